"""Commands for people, their ratings, and keeping both safe."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.words import Role, Verdict
from .options import Database, Folder, Out, Settings, State
from .output import as_table, say, write
from .results import prepared


def token(
    study: Folder,
    user: Annotated[str, Option(help="Created if need be.", show_default=False)],
    role: Annotated[Role | None, Option(help="Of a new user; by default lead.")] = None,
    label: Annotated[str, Option(help="What it is for.")] = "",
    state: State = None,
    database: Database = None,
) -> None:
    """Print a new API token."""
    from ..services.access import credentials as accounts
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.study import Study

    with Study(study, state, None, database) as opened:
        print(
            accounts.issue(opened, AT_THE_TERMINAL, "token", user, role, label, default_role="lead")
        )


def link(
    study: Folder,
    user: Annotated[str | None, Option(help="Created if need be; by default you.")] = None,
    role: Annotated[Role | None, Option(help="Of a new user; by default reviewer.")] = None,
    state: State = None,
    database: Database = None,
) -> None:
    """Print a single-use sign-in link to the running server."""
    from ..services.access import credentials as accounts
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.study import Study

    with Study(study, state, None, database) as opened:
        address = opened.preference("address")
        if not address:
            raise InputError(f"{study} has not been served yet; `lesionqc serve` prints a link")
        name = user or accounts.owner(opened).name
        secret = accounts.issue(opened, AT_THE_TERMINAL, "invitation", name, role)
    print(f"{address}/signin?key={secret}")


def import_(
    study: Folder,
    ratings: Annotated[
        Path, Argument(help="PALS's selected_subjects.txt, a spreadsheet or an export.")
    ],
    method: Annotated[str, Option(help="Where the file names none.")] = "",
    reviewer: Annotated[str, Option(help="Where the file names none.")] = "imported",
    flag: Annotated[Verdict, Option(help="The verdict for a listed or failed mask.")] = "poor",
    save: Annotated[bool, Option("--save", help="Without it, this is a preview.")] = False,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Add ratings from elsewhere. No review is overwritten."""
    from ..core.limits import MAX_TABLE_BYTES
    from ..services.access import credentials as accounts
    from ..services.reviewing.imports import import_ratings

    with ratings.open("rb") as file, prepared(study, state, settings, database) as opened:
        outcome = import_ratings(
            opened,
            accounts.owner(opened),
            file.read(MAX_TABLE_BYTES + 1),
            ratings.name,
            method=method,
            reviewer=reviewer,
            flag=flag,
            preview=not save,
        )
    columns = ("case", "method", "verdict", "reviewer", "reasons", "note", "skipped")
    write(as_table({name: name for name in columns}, map(vars, outcome.ratings)))
    done = "Added" if save else "With --save, this would add"
    say(f"{done} {outcome.added:,} reviews; {outcome.skipped:,} skipped")


def history(study: Folder, out: Out = None, state: State = None, database: Database = None) -> None:
    """Print every review ever given, as CSV."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.exports import export_history
    from ..services.study import Study

    with Study(study, state, None, database) as opened:
        write(export_history(opened, AT_THE_TERMINAL), out)


def backup(
    study: Folder,
    file: Annotated[
        Path | None, Argument(help="A new zip file; by default in the state folder.")
    ] = None,
    state: State = None,
    database: Database = None,
) -> None:
    """Save all that cannot be rebuilt, and print where. The server may be running."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.study import Study
    from ..services.workspace.backup import back_up

    with Study(study, state, None, database) as opened:
        print(back_up(opened, AT_THE_TERMINAL, file))


def restore(
    study: Folder,
    file: Annotated[Path, Argument(help="Made by `lesionqc backup`.", show_default=False)],
    state: State = None,
    database: Database = None,
) -> None:
    """Return to a backup. What it replaces is backed up first. The server may be running."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.workspace import backup as backups

    before = backups.restore_folder(study, state, database, AT_THE_TERMINAL, file)
    say(f"Restored {file}. What it replaced is in {before}")


def move(
    study: Folder,
    to: Annotated[
        str, Option(metavar="URL", help="An empty PostgreSQL database.", show_default=False)
    ],
    state: State = None,
) -> None:
    """Move a study's reviews from SQLite to PostgreSQL. Stop its server first."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.study import Study
    from ..services.workspace.backup import move_to_postgres

    with Study(study, state) as opened, opened.as_only_server():
        old = move_to_postgres(opened, AT_THE_TERMINAL, to)
    say(f"Moved. From now on pass --database, or set LESIONQC_DATABASE. The old file is {old}")

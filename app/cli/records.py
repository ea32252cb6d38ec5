"""Commands for people, their ratings, and keeping both safe."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.text import counted
from ..core.words import Role, Verdict
from .options import Database, Folder, Out, Settings, State
from .output import as_table, say, write
from .preparing import prepared


def token(
    study: Folder,
    user: Annotated[str, Option(help="Created if need be.", show_default=False)],
    role: Annotated[Role | None, Option(help="Of a new user; by default lead.")] = None,
    label: Annotated[str, Option(help="What it is for.")] = "",
    state: State = None,
    database: Database = None,
) -> None:
    """Print a new API token."""
    from ..services.access import credentials
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.workspace.opening import Workspace

    with Workspace.open(study, state, None, database) as opened:
        print(
            credentials.issue(
                opened.db, AT_THE_TERMINAL, "token", user, role, label, default_role="lead"
            )
        )


def link(
    study: Folder,
    user: Annotated[str | None, Option(help="Created if need be; by default you.")] = None,
    role: Annotated[Role | None, Option(help="Of a new user; by default reviewer.")] = None,
    state: State = None,
    database: Database = None,
) -> None:
    """Print a single-use sign-in link to the running server."""
    from ..services.access import credentials, people
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.workspace.opening import Workspace

    with Workspace.open(study, state, None, database) as opened:
        address = credentials.served_at(opened.db)
        name = user or people.owner(opened.db).name
        secret = credentials.issue(opened.db, AT_THE_TERMINAL, "invitation", name, role)
    print(f"{address}/signin?key={secret}")


def import_(
    study: Folder,
    ratings: Annotated[
        Path, Argument(help="PALS's selected_subjects.txt, a spreadsheet or an export.")
    ],
    method: Annotated[str, Option(help="Where the file names none.")] = "",
    reviewer: Annotated[str, Option(help="Where the file names none.")] = "imported",
    flag: Annotated[Verdict, Option(help="The verdict for a listed or failed mask.")] = "poor",
    grades: Annotated[str, Option(help="What your own grades mean: 1=pass,2=poor.")] = "",
    save: Annotated[bool, Option("--save", help="Without it, this is a preview.")] = False,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Add ratings from elsewhere. No review is overwritten."""
    from ..core.limits import MAX_TABLE_BYTES
    from ..services.access.people import owner
    from ..services.reviewing.rating_files import Defaults, parse_grades

    defaults = Defaults(method, reviewer, flag, parse_grades(grades))
    with ratings.open("rb") as file, prepared(study, state, settings, database) as opened:
        content = file.read(MAX_TABLE_BYTES + 1)
        outcome = opened.study.imports.add(
            owner(opened.study.db), content, ratings.name, defaults, preview=not save
        )
    columns = ("case", "method", "verdict", "reviewer", "reasons", "note", "skipped")
    write(as_table({name: name for name in columns}, map(vars, outcome.ratings)))
    done = "Added" if save else "With --save, this would add"
    say(f"{done} {counted(outcome.added, 'review')}; {outcome.skipped:,} skipped")
    if outcome.disputes:
        say(f"Newly disputed: {counted(outcome.disputes, 'mask')}")
    if outcome.unused_columns:
        say(f"These columns are not used: {', '.join(outcome.unused_columns)}")


def history(study: Folder, out: Out = None, state: State = None, database: Database = None) -> None:
    """Print every review ever given, as CSV."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.exports import export_history
    from ..services.workspace.opening import Workspace

    if out and out.suffix.lower() in (".xlsx", ".json"):
        raise InputError("the history is written as CSV; give --out a name that ends in .csv")
    with Workspace.open(study, state, None, database) as opened:
        write(export_history(opened.db, AT_THE_TERMINAL), out)


def backup(
    study: Folder,
    file: Annotated[
        Path | None, Argument(help="A new zip file; by default in the state folder.")
    ] = None,
    state: State = None,
    database: Database = None,
) -> None:
    """Save all that cannot be rebuilt, and print where. The server may be running."""
    from ..services.workspace.backup import back_up
    from ..services.workspace.opening import Workspace

    with Workspace.open(study, state, None, database) as opened:
        print(back_up(opened, file))


def check(study: Folder, state: State = None, database: Database = None) -> None:
    """Verify the database and every stored file, and say how to mend what is damaged."""
    from ..services.workspace.check import check_folder

    damage = check_folder(study, state, database)
    for line in damage:
        print(line)
    if damage:
        raise InputError(f"the check found {counted(len(damage), 'problem')}")
    say("The database and every stored file are whole")


def restore(
    study: Folder,
    file: Annotated[Path, Argument(help="Made by `lesionqc backup`.", show_default=False)],
    state: State = None,
    database: Database = None,
) -> None:
    """Return to a backup. What it replaces is backed up first. The server may be running."""
    from ..services.workspace.restore import restore_folder

    before = restore_folder(study, state, database, file)
    say(f"Restored {file}. What it replaced is in {before}")


def move(
    study: Folder,
    to: Annotated[
        str, Option(metavar="URL", help="An empty PostgreSQL database.", show_default=False)
    ],
    state: State = None,
) -> None:
    """Move a study's reviews from SQLite to PostgreSQL. Stop its server first."""
    from ..services.workspace.move import move_to_postgres
    from ..services.workspace.opening import Workspace

    with Workspace.open(study, state) as opened, opened.as_only_server():
        old = move_to_postgres(opened, to)
    say(f"Moved. From now on pass --database, or set LESIONQC_DATABASE. The old file is {old}")

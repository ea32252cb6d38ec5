"""Commands that back up, check, restore and move a study's state."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.text import counted
from .opening import opened
from .options import Database, State, StudyFolder
from .output import say


def backup(
    study: StudyFolder,
    file: Annotated[
        Path | None, Argument(help="A new zip file; by default in the state folder.")
    ] = None,
    state: State = None,
    database: Database = None,
) -> None:
    """Save all that cannot be rebuilt, and print where. The server may be running."""
    from ..services.workspace.backup import back_up

    with opened(study, state, database) as workspace:
        print(back_up(workspace, file))


def check(study: StudyFolder, state: State = None, database: Database = None) -> None:
    """Verify the database and every stored file, and say how to mend what is damaged."""
    from ..services.workspace.check import check_folder

    damage = check_folder(study, state, database)
    for line in damage:
        print(line)
    if damage:
        raise InputError(f"the check found {counted(len(damage), 'problem')}")
    say("The database and every stored file are whole")


def restore(
    study: StudyFolder,
    file: Annotated[Path, Argument(help="Made by `lesionqc backup`.", show_default=False)],
    state: State = None,
    database: Database = None,
) -> None:
    """Return to a backup. What it replaces is backed up first. The server may be running."""
    from ..services.workspace.restore import restore_folder

    old_state = restore_folder(study, state, database, file)
    say(f"Restored {file}. What it replaced is in {old_state}")


def move(
    study: StudyFolder,
    to: Annotated[
        str, Option(metavar="URL", help="An empty PostgreSQL database.", show_default=False)
    ],
    state: State = None,
) -> None:
    """Move a study's reviews from SQLite to PostgreSQL. Stop its server first."""
    from ..services.workspace.move import move_to_postgres
    from ..services.workspace.opening import Workspace

    with Workspace.open(study, state) as workspace, workspace.as_only_server():
        old_file = move_to_postgres(workspace, to)
    say(f"Moved. From now on pass --database, or set LESIONQC_DATABASE. The old file is {old_file}")

"""Moving a study's database from SQLite to PostgreSQL."""

from contextlib import closing
from pathlib import Path

from ...core.errors import InputError
from ...store import cases, people
from ...store.copy import copy_tables
from ...store.database import now
from .folder import DATABASE_POINTER, new_backup_path
from .opening import Workspace, open_without_backup


def move_to_postgres(workspace: Workspace, url: str) -> Path:
    """Return where the SQLite file was put, after copying its rows to an empty database."""
    state, db = workspace.roots.state, workspace.db
    assert db.file is not None
    with closing(open_without_backup(url)) as target:
        with db.write() as session, target.write() as target_session:
            if people.everyone(target_session) or cases.inventory(target_session):
                raise InputError(f"{target.name} already holds a study; name an empty database")
            copy_tables(session, target_session)
        (state / DATABASE_POINTER).write_text(target.name)
    db.close()
    return db.file.rename(new_backup_path(state, now(), "before-move.sqlite"))

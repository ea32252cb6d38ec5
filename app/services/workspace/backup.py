"""Backing up all that cannot be rebuilt. The study may be in use."""

from pathlib import Path

from ...core.errors import InputError
from ...discovery.listing import DATABASE_FILE
from ...store.copy import copy_to_file
from ...store.database import now
from .archive import lacking_files, pack
from .folder import new_backup_path, scratch_folder
from .opening import Workspace


def back_up(workspace: Workspace, target: Path | None = None) -> Path:
    """Return the path of a new backup: `target`, or by default one in the state folder."""
    state = workspace.roots.state
    target = target or new_backup_path(state, now(), "backup.zip")
    if target.exists():
        raise InputError(f"{target} exists; name a new file")
    with scratch_folder(state) as scratch:
        with workspace.db.read() as session:
            copy_to_file(workspace.db, session, scratch / DATABASE_FILE)
            lost_files = lacking_files(session, state)
        if lost_files:
            raise InputError(
                f"a backup would lack {lost_files[0]}, which is damaged or gone; "
                "`lesionqc check` says how to mend it"
            )
        pack(workspace.roots, scratch / DATABASE_FILE, target)
    return target

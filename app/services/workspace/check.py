"""Verifying a study's state: its database, and every stored file against its digest."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import UnavailableError
from ...discovery.listing import DATABASE_FILE
from ...store import files, frozen
from ...store.copy import is_damaged
from ...store.database import Database
from ...store.records import AddedFile
from ..setup import DAMAGE
from .folder import locate
from .opening import Workspace, is_lost
from .stored_files import is_whole, relative_to_state

_HOW_TO_RESTORE = "Bring it back from a backup with `lesionqc restore`"


def check_folder(folder: Path, state: Path | None, url: str | None) -> list[str]:
    """Return a sentence for each damaged thing, even if the database is too damaged to open."""
    file = locate(folder, state).state / DATABASE_FILE
    if url is None and is_lost(file.parent):
        return [f"The database {file} is empty or gone. {_HOW_TO_RESTORE}."]
    if url is None and file.exists() and is_damaged(file):
        return [f"The database {file} is damaged. {_HOW_TO_RESTORE}."]
    with Workspace.open(folder, state, database=url) as workspace:
        return note_damage(workspace, check_database=False)


def note_damage(workspace: Workspace, *, check_database: bool = True) -> list[str]:
    """Return a sentence for each damaged file or frozen result, and store them for the pages.

    With `check_database`, raise UnavailableError if the SQLite file itself is damaged.
    """
    db = workspace.db
    if db.file and check_database and is_damaged(db.file):
        raise UnavailableError(f"the database {db.file} is damaged. {_HOW_TO_RESTORE}")
    damage = [*_damaged_files(workspace), *_damaged_results(db)]
    with db.write() as session:
        DAMAGE.put(session, damage)
    return damage


def require_undamaged(db: Database) -> None:
    """Raise UnavailableError if the last check found damage."""
    with db.read() as session:
        if DAMAGE.get(session):
            raise UnavailableError("some of the study's state is damaged; run `lesionqc check`")


def _damaged_files(workspace: Workspace) -> Iterator[str]:
    """Yield a sentence for each upload or correction, of any version, that is not whole."""
    with workspace.db.read() as session:
        versions = files.everything(session)
        current_versions = set(files.current(session).values())
    # The current version comes last, and so speaks for a file that several versions share.
    by_path = {
        file.path: file for file in sorted(versions, key=current_versions.__contains__) if file.path
    }
    for stored_path, file in by_path.items():
        path = workspace.roots.state / relative_to_state(stored_path)
        if not is_whole(path):
            yield _describe_damage(file, path, is_current=file in current_versions)


def _describe_damage(file: AddedFile, path: Path, *, is_current: bool) -> str:
    subject = "The file" if is_current else "An earlier version of the file"
    fault = "damaged" if path.exists() else "gone"
    return (
        f"{subject} “{file.slot}” of case {file.case}, by {file.author.name}, is {fault}: {path}. "
        f"To mend it, copy {path.parent.name}/{path.name} out of a later backup (a zip file), "
        "run `lesionqc restore` with that backup, or save or upload the same mask again."
    )


def _damaged_results(db: Database) -> Iterator[str]:
    """Yield a sentence for each set of frozen results that cannot be decompressed."""
    with db.read() as session:
        contents = {results.name: results.content for results in frozen.newest_first(session)}
    for name, content in contents.items():
        try:
            gzip.decompress(content)
        except (OSError, EOFError, zlib.error):
            yield f"The frozen results “{name}” are damaged. {_HOW_TO_RESTORE}."

"""Verifying a study's state: its database, and every stored file against its digest."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import UnavailableError
from ...store import files, frozen
from ...store.copy import is_damaged
from ...store.database import Database
from ...store.records import AddedFile
from ..setup import DAMAGE
from .folder import DATABASE_FILE, locate
from .opening import Workspace, is_lost
from .stored_files import is_whole, name_of

_RESTORE = "Bring it back from a backup with `lesionqc restore`"


def check_folder(folder: Path, state: Path | None, url: str | None) -> list[str]:
    """Return a sentence for each damaged thing, even if the database is too damaged to open."""
    file = locate(folder, state).state / DATABASE_FILE
    if url is None and is_lost(file.parent):
        return [f"The database {file} is empty or gone. {_RESTORE}."]
    if url is None and file.exists() and is_damaged(file):
        return [f"The database {file} is damaged. {_RESTORE}."]
    with Workspace.open(folder, state, None, url) as workspace:
        return note_damage(workspace, in_full=True)


def note_damage(workspace: Workspace, *, in_full: bool = False) -> list[str]:
    """Look for damage, and keep what is found for the pages and for /health."""
    db = workspace.db
    if db.file and not in_full and is_damaged(db.file):
        raise UnavailableError(f"the database {db.file} is damaged. {_RESTORE}")
    damage = [*_damaged_files(workspace), *_damaged_results(db)]
    with db.write() as session:
        DAMAGE.put(session, damage)
    return damage


def require_undamaged(db: Database) -> None:
    with db.read() as session:
        if DAMAGE.get(session):
            raise UnavailableError("some of the study's state is damaged; run `lesionqc check`")


def _damaged_files(workspace: Workspace) -> Iterator[str]:
    with workspace.db.read() as session:
        every, current = files.everything(session), set(files.current(session).values())
    # The one that counts comes last, and so speaks for a file that several versions share.
    by_path = {file.path: file for file in sorted(every, key=current.__contains__) if file.path}
    for path, file in by_path.items():
        if not is_whole(stored := workspace.roots.state / name_of(path)):
            yield _tell(file, stored, counts=file in current)


def _tell(file: AddedFile, stored: Path, *, counts: bool) -> str:
    what = (
        f"{'The' if counts else 'An earlier version of the'} file “{file.slot}” of case {file.case}"
    )
    return (
        f"{what}, by {file.author.name}, is {'damaged' if stored.exists() else 'gone'}: {stored}. "
        f"To mend it, copy {stored.parent.name}/{stored.name} out of a later backup (a zip file), "
        "run `lesionqc restore` with that backup, or save or upload the same mask again."
    )


def _damaged_results(db: Database) -> Iterator[str]:
    with db.read() as session:
        packed = {stored.name: stored.content for stored in frozen.newest_first(session)}
    for name, content in packed.items():
        try:
            gzip.decompress(content)
        except (OSError, EOFError, zlib.error):
            yield f"The frozen results “{name}” are damaged. {_RESTORE}."

"""The zip file of a backup: a study's database, its stored files, its settings and its places."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from ...core.case import Roots
from ...core.errors import InputError
from ...discovery.listing import DATABASE_FILE
from ...discovery.settings import SETTINGS_FILE
from ...store import files
from ...store.copy import is_damaged
from ...store.database import Database
from .folder import FILES_FOLDER, PRIVATE_FILE_MODE, find_settings
from .opening import open_without_backup
from .places import PLACES_FILE
from .stored_files import is_whole, relative_to_state

_STORED_FILE = re.compile(rf"{FILES_FOLDER}/[0-9a-f]+(\.\w+)+")


def pack(roots: Roots, database_copy: Path, target: Path) -> None:
    """Write a backup to `target`, and flush it to the disk. It is zipped beside `database_copy`."""
    zip_path = database_copy.with_suffix(".zip")
    with zipfile.ZipFile(zip_path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(database_copy, DATABASE_FILE)
        # After the database, so that every file that it names is there.
        for file in sorted((roots.state / FILES_FOLDER).glob("*")):
            archive.write(file, f"{FILES_FOLDER}/{file.name}", zipfile.ZIP_STORED)
        if settings := find_settings(roots):
            archive.write(settings, SETTINGS_FILE)
        if (places := roots.state / PLACES_FILE).exists():
            archive.write(places, PLACES_FILE)
    target.touch(PRIVATE_FILE_MODE)
    with zip_path.open("rb") as zip_file, target.open("wb") as target_file:
        shutil.copyfileobj(zip_file, target_file)
        target_file.flush()
        os.fsync(target_file.fileno())


@contextmanager
def unpack(backup: Path, folder: Path, state: Path) -> Iterator[Database]:
    """Yield the database of a backup, which is extracted into `folder`.

    Raise InputError unless each file that the database needs is whole in the backup or in `state`.
    """
    refusal = f"{backup} is not a whole lesionqc backup"
    try:
        with zipfile.ZipFile(backup) as archive:
            archive.extract(DATABASE_FILE, folder)
            archive.extractall(folder, [name for name in archive.namelist() if _is_backed_up(name)])
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError):
        raise InputError(refusal) from None
    database_file = folder / DATABASE_FILE
    if not database_file.stat().st_size or is_damaged(database_file):
        raise InputError(f"{refusal}: its database is damaged")
    with closing(open_without_backup(database_file)) as db:
        with db.read() as session:
            lost_files = [
                name for name in lacking_files(session, folder) if not is_whole(state / name)
            ]
        if lost_files:
            raise InputError(f"{refusal}: it lacks {lost_files[0]}, or that file is damaged")
        yield db


def lacking_files(session: Session, folder: Path) -> list[str]:
    """Return the names of the current uploads and corrections that are not whole in `folder`."""
    names = {relative_to_state(file.path or "") for file in files.current(session).values()}
    return sorted(name for name in names if not is_whole(folder / name))


def _is_backed_up(name: str) -> bool:
    return name in (SETTINGS_FILE, PLACES_FILE) or bool(_STORED_FILE.fullmatch(name))

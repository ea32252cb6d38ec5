"""Backing up, restoring and moving all that cannot be rebuilt. The study may be in use."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import InputError
from ...discovery.settings import SETTINGS_FILE
from ...store import people, preferences
from ...store.copy import copy_tables, copy_to_file, is_damaged
from ...store.database import Database, now
from ...store.migrate import migrate
from ..access.user import User
from ..study import Study
from .folder import (
    DATABASE_FILE,
    DATABASE_POINTER,
    FILES_FOLDER,
    find_settings,
    locate,
    new_backup_path,
)

_KEPT_FILE = re.compile(rf"{FILES_FOLDER}/[0-9a-f]+(\.\w+)+")


def back_up(study: Study, user: User, target: Path | None = None) -> Path:
    user.require("lead")
    target = target or new_backup_path(study.roots.state, now(), "backup.zip")
    if target.exists():
        raise InputError(f"{target} exists; name a new file")
    with _scratch(study) as scratch:
        copy_to_file(study.db, scratch / DATABASE_FILE)
        with zipfile.ZipFile(scratch / "backup.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(scratch / DATABASE_FILE, DATABASE_FILE)
            # After the database, so that every file that it names is there.
            for file in sorted((study.roots.state / FILES_FOLDER).glob("*")):
                archive.write(file, f"{FILES_FOLDER}/{file.name}", zipfile.ZIP_STORED)
            if settings := find_settings(study.roots):
                archive.write(settings, SETTINGS_FILE)
        target.touch(0o600)
        with (scratch / "backup.zip").open("rb") as made, target.open("wb") as kept:
            shutil.copyfileobj(made, kept)
            kept.flush()
            os.fsync(kept.fileno())
    return target


def restore_folder(
    folder: Path, state: Path | None, url: str | None, user: User, source: Path
) -> Path:
    """As `restore`, and also where the database is too damaged to open."""
    file = locate(folder, state).state / DATABASE_FILE
    damaged = None
    if url is None and file.exists() and is_damaged(file):
        with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
            _unpack(source, Path(scratch))
        damaged = file.rename(new_backup_path(file.parent, now(), "damaged.sqlite"))
    with Study(folder, state, None, url) as study:
        before = restore(study, user, source)
    return damaged or before


def restore(study: Study, user: User, source: Path) -> Path:
    """Returns a backup of what was replaced. Settings that are in place are left as they are."""
    user.require("lead")
    with _scratch(study) as scratch:
        _unpack(source, scratch)
        with _opened(scratch / DATABASE_FILE) as saved:
            before = back_up(
                study, user, new_backup_path(study.roots.state, now(), "before-restore.zip")
            )
            for file in (scratch / FILES_FOLDER).glob("*"):
                (study.roots.state / FILES_FOLDER).mkdir(exist_ok=True)
                if not (target := study.roots.state / FILES_FOLDER / file.name).exists():
                    file.rename(target)
            if (scratch / SETTINGS_FILE).exists() and not find_settings(study.roots):
                (scratch / SETTINGS_FILE).rename(study.roots.state / SETTINGS_FILE)
            _replace_rows(study, saved)
    return before


def move_to_postgres(study: Study, user: User, url: str) -> Path:
    """Returns where the old database was put."""
    user.require("lead")
    assert study.db.file is not None
    with _opened(url) as target:
        with study.db.write() as old, target.write() as new:
            if people.everyone(new) or preferences.get(new, "found"):
                raise InputError(f"{target.name} already holds a study; name an empty database")
            copy_tables(old, new)
        (study.roots.state / DATABASE_POINTER).write_text(target.name)
    study.db.close()
    return study.db.file.rename(new_backup_path(study.roots.state, now(), "before-move.sqlite"))


def _replace_rows(study: Study, saved: Database) -> None:
    """Who may sign in stays as it is now: a restore must not revive a revoked token."""
    secret = study.secret
    with saved.read() as old, study.db.write() as live:
        current, valid = people.everyone(live), people.valid_credentials(live)
        copy_tables(old, live)
        preferences.put(live, secret=secret)
        preferences.note_change(live)
        people.revoke(live)
        ids = {}
        for person in current:
            known = people.named(live, person.name)
            ids[person.id] = known.id if known else people.add(live, person.name, person.role)
            people.change(live, ids[person.id], role=person.role, active=person.active)
        for row in valid:
            kept = ("kind", "digest", "label", "created_at", "expires_at")
            people.add_credential(
                live, user_id=ids[row.user_id], **{k: getattr(row, k) for k in kept}
            )


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            archive.extract(DATABASE_FILE, folder)
            names = [n for n in archive.namelist() if n == SETTINGS_FILE or _KEPT_FILE.fullmatch(n)]
            archive.extractall(folder, names)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError):
        raise InputError(f"{source} is not a whole lesionqc backup") from None


@contextmanager
def _opened(where: Path | str) -> Iterator[Database]:
    database = Database(where)
    try:
        migrate(database, back_up=lambda revision: None)
        yield database
    finally:
        database.close()


@contextmanager
def _scratch(study: Study) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=study.roots.state) as folder:
        yield Path(folder)

"""Backing up, restoring and moving all that cannot be rebuilt. The study may be in use."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from sqlalchemy.orm import Session

from ...core.errors import InputError
from ...discovery.settings import SETTINGS_FILE
from ...store import cases, files, people, values
from ...store.copy import copy_tables, copy_to_file, is_damaged
from ...store.database import Database, now
from ...store.migrate import migrate
from ...store.records import Credential
from ..setup import DAMAGE
from .folder import (
    DATABASE_FILE,
    DATABASE_POINTER,
    FILES_FOLDER,
    find_settings,
    locate,
    new_backup_path,
    private_folder,
)
from .identity import holds_the_same_masks
from .opening import Workspace, is_lost
from .places import PLACES_FILE, find_places
from .stored_files import is_whole, name_of

_STORED_FILE = re.compile(rf"{FILES_FOLDER}/[0-9a-f]+(\.\w+)+")


def back_up(workspace: Workspace, target: Path | None = None) -> Path:
    state = workspace.roots.state
    target = target or new_backup_path(state, now(), "backup.zip")
    if target.exists():
        raise InputError(f"{target} exists; name a new file")
    with _scratch(state) as scratch:
        with workspace.db.read() as session:
            copy_to_file(workspace.db, session, scratch / DATABASE_FILE)
            damaged = _damaged_files(session, state)
        if damaged:
            raise InputError(
                f"a backup would lack {damaged[0]}, which is damaged or gone; "
                "`lesionqc check` says how to mend it"
            )
        _pack(workspace, scratch / DATABASE_FILE, target)
    return target


def restore_folder(folder: Path, state: Path | None, url: str | None, source: Path) -> Path:
    """As `restore`, and also where the database is too damaged to open."""
    file = locate(folder, state).state / DATABASE_FILE
    damaged = None
    if url is None and (is_lost(file.parent) or (file.exists() and is_damaged(file))):
        with _scratch(file.parent) as scratch, _unpacked(source, scratch, file.parent):
            file.touch()
            damaged = file.rename(new_backup_path(file.parent, now(), "damaged.sqlite"))
        file.touch(0o600)
        _opened(file).close()
    with Workspace.open(folder, state, None, url) as workspace:
        before = restore(workspace, source)
    return damaged or before


def restore(workspace: Workspace, source: Path) -> Path:
    """Return to a backup, and return the backup of what it replaced. Settings in place stay."""
    state, db = workspace.roots.state, workspace.db
    before = new_backup_path(state, now(), "before-restore.zip")
    with _scratch(state) as scratch, _unpacked(source, scratch, state) as saved:
        roots = replace(workspace.roots, places=workspace.roots.places or find_places(scratch))
        with saved.read() as old, db.read() as live:
            is_own = values.SECRET.get(old) == values.SECRET.get(live)
        if not (is_own or holds_the_same_masks(saved, roots)):
            raise InputError(f"{source} is the backup of another study than {roots.study}")
        if (scratch / PLACES_FILE).exists() and not (state / PLACES_FILE).exists():
            (scratch / PLACES_FILE).rename(state / PLACES_FILE)
        for file in (scratch / FILES_FOLDER).glob("*"):
            if is_whole(file):
                file.replace(private_folder(state / FILES_FOLDER) / file.name)
        if (scratch / SETTINGS_FILE).exists() and not find_settings(workspace.roots):
            (scratch / SETTINGS_FILE).rename(state / SETTINGS_FILE)
        # In one transaction, so that no verdict falls between the copy and the replacing.
        with saved.read() as old, db.write() as live:
            copy_to_file(db, live, scratch / "replaced.sqlite")
            _pack(workspace, scratch / "replaced.sqlite", before)
            _replace_rows(old, live)
    return before


def move_to_postgres(workspace: Workspace, url: str) -> Path:
    """Move the reviews, and return where the old database was put."""
    state, db = workspace.roots.state, workspace.db
    assert db.file is not None
    with closing(_opened(url)) as target:
        with db.write() as old, target.write() as new:
            if people.everyone(new) or cases.inventory(new):
                raise InputError(f"{target.name} already holds a study; name an empty database")
            copy_tables(old, new)
        (state / DATABASE_POINTER).write_text(target.name)
    db.close()
    return db.file.rename(new_backup_path(state, now(), "before-move.sqlite"))


def _pack(workspace: Workspace, database: Path, target: Path) -> None:
    packed = database.with_suffix(".zip")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(database, DATABASE_FILE)
        # After the database, so that every file that it names is there.
        for file in sorted((workspace.roots.state / FILES_FOLDER).glob("*")):
            archive.write(file, f"{FILES_FOLDER}/{file.name}", zipfile.ZIP_STORED)
        if settings := find_settings(workspace.roots):
            archive.write(settings, SETTINGS_FILE)
        if (places := workspace.roots.state / PLACES_FILE).exists():
            archive.write(places, PLACES_FILE)
    target.touch(0o600)
    with packed.open("rb") as made, target.open("wb") as kept:
        shutil.copyfileobj(made, kept)
        kept.flush()
        os.fsync(kept.fileno())


def _replace_rows(old: Session, live: Session) -> None:
    """Who may sign in stays as it is now: a restore must not revive a revoked token."""
    secret = values.SECRET.get(live)
    members, valid = people.everyone(live), people.valid_credentials(live)
    copy_tables(old, live)
    values.SECRET.put(live, secret)
    DAMAGE.put(live, [])
    values.note_change(live)
    people.revoke_all(live)
    ids: dict[int, int] = {}
    by_key = {person.key: person for person in people.everyone(live)}
    for member in sorted(members, key=lambda member: member.key not in by_key):
        namesake = people.named(live, member.name)
        if namesake and namesake.id in ids.values() and member.key not in by_key:
            namesake.name = f"{namesake.name} ({namesake.id})"  # another person had the name then
            namesake = None
        person = by_key.get(member.key) or namesake or people.add(live, member.name, member.role)
        person.name = person.name if namesake else member.name
        person.role, person.active, ids[member.id] = member.role, member.active, person.id
        live.flush()
    live.add_all(
        Credential(
            user_id=ids[one.user_id],
            kind=one.kind,
            digest=one.digest,
            label=one.label,
            created_at=one.created_at,
            expires_at=one.expires_at,
        )
        for one in valid
    )


@contextmanager
def _unpacked(source: Path, folder: Path, state: Path) -> Iterator[Database]:
    """Open a backup's database, once each file that it names is whole there or in the state."""
    not_whole = f"{source} is not a whole lesionqc backup"
    try:
        with zipfile.ZipFile(source) as archive:
            archive.extract(DATABASE_FILE, folder)
            names = archive.namelist()
            archive.extractall(folder, [n for n in names if _is_backed_up(n)])
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError):
        raise InputError(not_whole) from None
    if not (folder / DATABASE_FILE).stat().st_size or is_damaged(folder / DATABASE_FILE):
        raise InputError(f"{not_whole}: its database is damaged")
    with closing(_opened(folder / DATABASE_FILE)) as saved:
        with saved.read() as session:
            lacking = [n for n in _damaged_files(session, folder) if not is_whole(state / n)]
        if lacking:
            raise InputError(f"{not_whole}: it lacks {lacking[0]}, or that file is damaged")
        yield saved


def _is_backed_up(name: str) -> bool:
    return name in (SETTINGS_FILE, PLACES_FILE) or bool(_STORED_FILE.fullmatch(name))


def _damaged_files(session: Session, folder: Path) -> list[str]:
    """Of the uploads and corrections that count."""
    names = {name_of(file.path or "") for file in files.current(session).values()}
    return sorted(name for name in names if not is_whole(folder / name))


def _opened(where: Path | str) -> Database:
    database = Database(where)
    migrate(database, back_up=lambda revision: None)
    return database


@contextmanager
def _scratch(state: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=state) as folder:
        yield Path(folder)

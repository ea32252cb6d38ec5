"""Opening a study's state folder and database."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ...core.case import Roots
from ...core.errors import ConflictError, InputError
from ...discovery.listing import DATABASE_FILE
from ...store import values
from ...store.copy import copy_to_file
from ...store.database import Database, now
from ...store.migrate import migrate
from .folder import (
    DATABASE_POINTER,
    PRIVATE_FILE_MODE,
    locate,
    make_state_folder,
    new_backup_path,
    remember_settings,
)
from .identity import has_been_used, require_same_study
from .places import Places, remember_places

_SECRET_BYTES = 32
_PUBLIC_ID_CHARS = 10  # browsers hold cookies and unsent changes under it, so it must not change


@dataclass(frozen=True)
class Workspace:
    """A study's folders and its open database, which leaving a `with` block closes."""

    roots: Roots
    db: Database
    public_id: str  # tells this study from others in one browser

    @classmethod
    def open(
        cls,
        folder: Path,
        state: Path | None = None,
        settings: Path | None = None,
        database: str | None = None,
        places: Places | None = None,
    ) -> Self:
        """Return a study's workspace, with its state made or migrated as needed.

        `database` is a PostgreSQL URL. `settings` and `places` are remembered for later commands.
        """
        roots = locate(folder, state, places)
        make_state_folder(roots)
        db = _open_database(roots.state, database)
        try:
            require_same_study(db, roots)
            if settings:
                remember_settings(roots, settings)
            if places:
                remember_places(roots.state, roots.places)
            digest = hashlib.sha256(_study_secret(db).encode()).hexdigest()
            return cls(roots, db, digest[:_PUBLIC_ID_CHARS])
        except BaseException:
            db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @property
    def name(self) -> str:
        """The name of the study's folder."""
        return self.roots.study.name

    @contextmanager
    def as_only_server(self) -> Iterator[None]:
        """Take the server's lock, or raise ConflictError. On PostgreSQL, any number may run."""
        lock = FileLock(self.roots.state / "server.lock", blocking=False)
        try:
            if self.db.file:
                lock.acquire()
        except Timeout:
            raise ConflictError(
                f"a server is already running on {self.roots.state}. Use that one "
                "(`lesionqc link` prints a new sign-in link), or stop it first"
            ) from None
        try:
            yield
        finally:
            lock.release()


def is_lost(state: Path) -> bool:
    """Whether a SQLite database was once here, and is now gone or has no bytes."""
    file = state / DATABASE_FILE
    if file.exists() and file.stat().st_size:
        return False
    return has_been_used(state) and not (state / DATABASE_POINTER).exists()


def open_without_backup(file_or_url: Path | str) -> Database:
    """Return a database in the current format. It is new or a copy, so it needs no backup."""
    db = Database(file_or_url)
    migrate(db, back_up=lambda old_format: None)
    return db


def _open_database(state: Path, url: str | None) -> Database:
    """Return the study's database in the current format, backed up before any migration."""
    file, pointer = state / DATABASE_FILE, state / DATABASE_POINTER
    # Either mix-up would split the reviews between two databases.
    if url is None and pointer.exists():
        raise InputError(f"this study's reviews are in {pointer.read_text()}; pass --database")
    if url and file.exists():
        raise InputError(f"this study's reviews are in {file}; move them with `lesionqc move`")
    if url is None and is_lost(state):
        raise InputError(
            f"the database {file} is empty or gone, although this study has been used. Bring it "
            f"back with `lesionqc restore`. To start again without any reviews, remove {state}"
        )
    if url is None and not file.exists():
        file.touch(PRIVATE_FILE_MODE)  # the state folder may be one that others can read
    db = Database(url or file)

    def back_up(old_format: str) -> None:
        with db.read() as session:
            copy_to_file(db, session, new_backup_path(state, now(), f"format-{old_format}.sqlite"))

    migrate(db, back_up)
    if url:
        pointer.write_text(db.name)
    return db


def _study_secret(db: Database) -> str:
    """Return the study's random secret, which is made on first use."""
    with db.read() as session:
        if secret := values.SECRET.get(session):
            return secret
    with db.write() as session:
        secret = values.SECRET.get(session) or secrets.token_hex(_SECRET_BYTES)
        values.SECRET.put(session, secret)
    return secret

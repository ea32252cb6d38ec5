"""An open study: its folder, its state, and the choices that hold for all of it."""

import hashlib
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from sqlalchemy import Connection

from ..core.case import Method
from ..core.errors import ConflictError, InputError
from ..discovery.settings import ReviewSettings
from ..store import preferences
from ..store.copy import copy_to_file
from ..store.database import Database, now
from ..store.migrate import migrate
from .preparation.cache import PictureCache
from .preparation.workers import Helper
from .recent import Recent
from .workspace.folder import (
    DATABASE_FILE,
    DATABASE_POINTER,
    locate,
    make_private,
    new_backup_path,
    remember_settings,
)


@dataclass(frozen=True)
class Setup:
    """What the last look at the folder found, and what the lead has chosen."""

    methods: list[Method]
    review: ReviewSettings
    fixed: list[str]  # the review settings that lesionqc.toml sets, and no page can change
    facts: dict[str, list[str]]  # with their values, where there are few enough for a filter
    error: str | None  # why the last look at the folder failed


class Study:
    def __init__(
        self,
        folder: Path,
        state: Path | None = None,
        settings: Path | None = None,
        database: str | None = None,
    ) -> None:
        self.roots = locate(folder, state)
        self.name = self.roots.study.name
        make_private(self.roots)
        self.db = _open_database(self.roots.state, database)
        self.pictures = PictureCache(self.roots.state / "cache" / "pictures")
        self.looking = threading.RLock()  # an older look at the files must not undo a newer one
        self.work_arrived = threading.Event()
        self.jobs_arrived = threading.Event()
        self.scenes = Recent(2)
        self.results = Recent(2)
        self.slow_results = Recent(16)
        self.helper = Helper()
        if settings:
            remember_settings(self.roots, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.helper.close()
        self.db.close()

    @cached_property
    def secret(self) -> str:
        """Seeds the aliases of blinded methods."""
        if not self.preference("secret"):
            with self.db.write() as connection:
                if not preferences.get(connection, "secret"):
                    preferences.put(connection, secret=secrets.token_hex(32))
        return str(self.preference("secret"))

    @cached_property
    def public_id(self) -> str:
        """Tells this study from others in one browser."""
        return hashlib.sha256(self.secret.encode()).hexdigest()[:10]

    @contextmanager
    def as_only_server(self) -> Iterator[None]:
        """On PostgreSQL, any number may serve."""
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

    def preference(self, key: str) -> Any:
        with self.db.read() as connection:
            return preferences.get(connection, key).get(key)

    def setup(self) -> Setup:
        with self.db.read() as connection:
            return read_setup(connection)


def read_setup(connection: Connection) -> Setup:
    stored = preferences.get(connection, "found", "review", "error")
    found = stored.get("found") or {"methods": [], "review": {}, "facts": {}}
    return Setup(
        [Method(**method) for method in found["methods"]],
        ReviewSettings(**(stored.get("review", {}) | found["review"])),
        list(found["review"]),
        found["facts"],
        stored.get("error"),
    )


def _open_database(state: Path, url: str | None) -> Database:
    file, elsewhere = state / DATABASE_FILE, state / DATABASE_POINTER
    # Either mix-up would split the reviews between two databases.
    if url is None and elsewhere.exists():
        raise InputError(f"this study's reviews are in {elsewhere.read_text()}; pass --database")
    if url and file.exists():
        raise InputError(f"this study's reviews are in {file}; move them with `lesionqc move`")
    database = Database(url or file)
    migrate(
        database,
        lambda old: copy_to_file(database, new_backup_path(state, now(), f"format-{old}.sqlite")),
    )
    if url:
        elsewhere.write_text(database.name)
    return database

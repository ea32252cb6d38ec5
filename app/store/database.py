"""Connections and transactions, on SQLite or PostgreSQL."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Generic, TypeVarTuple

from sqlalchemy import (
    URL,
    ColumnElement,
    Select,
    SQLColumnExpression,
    Text,
    bindparam,
    create_engine,
    event,
    make_url,
)
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError
from sqlalchemy.orm import Session

from ..core.chunks import in_chunks
from ..core.errors import InputError, UnavailableError

Ts = TypeVarTuple("Ts")
_WAIT_SECONDS = 5
_MAX_PARAMETERS = 500  # more values are written into the statement
_IDS_PER_QUERY = 5000
_SQLITE_CACHE_KIB = 64 * 1024
_TURN_WAIT_SECONDS = 20
# For PostgreSQL. The lock is any fixed number.
_TAKE_TURN = (
    f"SELECT set_config('lock_timeout', '{_TURN_WAIT_SECONDS}s', true), "
    "pg_advisory_xact_lock(7106915)"
)


def now(plus: timedelta = timedelta()) -> str:
    """Return the time in UTC, as text that sorts by time."""
    return (datetime.now(UTC) + plus).isoformat(timespec="seconds")


def among(column: SQLColumnExpression[str], values: Sequence[str]) -> ColumnElement[bool]:
    """Return an `IN` test that takes more values than a database takes as parameters."""
    is_long = len(values) > _MAX_PARAMETERS
    return column.in_(bindparam(None, list(values), Text, expanding=True, literal_execute=is_long))


class ForCases(Generic[*Ts]):
    """A query about some cases that is built once, as building takes longer than running it."""

    def __init__(self, query: Select[*Ts], case: SQLColumnExpression[str]) -> None:
        self._query = query.where(case.in_(bindparam("ids", type_=Text, expanding=True)))

    def rows(self, session: Session, ids: Sequence[str]) -> Iterator[tuple[*Ts]]:
        """Yield the query's rows for these cases."""
        for chunk in in_chunks(ids, _IDS_PER_QUERY):
            yield from session.execute(self._query, {"ids": chunk})


class Database:
    """Writers take turns, so what a transaction has read stays true until it commits."""

    def __init__(self, where: Path | str) -> None:
        self.file = where if isinstance(where, Path) else None
        url = URL.create("sqlite", database=str(where)) if self.file else _postgres(str(where))
        self.name = str(self.file or url)  # a URL prints without its password
        options = {"timeout": _WAIT_SECONDS} if self.file else {"connect_timeout": _WAIT_SECONDS}
        try:
            self.engine = create_engine(
                url, connect_args=options, pool_pre_ping=not self.file, hide_parameters=True
            )
        except ImportError:
            raise InputError(
                "PostgreSQL needs an extra: pip install 'lesionqc[postgres]'"
            ) from None
        # SQLite makes a blocked connection sleep and poll; a lock wakes it at once.
        self._turn = threading.Lock()
        if self.file:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Yield a session that sees one state of the database. Its records outlive the block."""
        with self._session() as session:
            if self.file:
                session.connection().exec_driver_sql("BEGIN")
            else:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self, *, rehearse: bool = False) -> Iterator[Session]:
        """Yield a session whose changes are on disk when the block ends, unless it rehearses."""
        with self._session() as session:
            session.connection().exec_driver_sql("BEGIN IMMEDIATE" if self.file else _TAKE_TURN)
            yield session
            if not rehearse:
                session.commit()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _session(self) -> Iterator[Session]:
        if self.file and not self._turn.acquire(timeout=_TURN_WAIT_SECONDS):
            raise UnavailableError("the database is busy; try again")
        try:
            with Session(self.engine, expire_on_commit=False) as session:
                yield session
        except DatabaseError as error:
            if not (isinstance(error, OperationalError) or type(error) is DatabaseError):
                raise
            cause = str(error.orig).splitlines()[0]
            raise UnavailableError(f"the database cannot be used: {cause}") from None
        finally:
            if self.file:
                self._turn.release()


def _postgres(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("--database takes an address such as postgresql://USER@HOST/NAME")
    return url.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # transactions are begun above, not by the driver
    # Not WAL, which is unsafe on network shares. macOS reaches the disk only with fullfsync.
    for setting in ("journal_mode=TRUNCATE", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {setting}")
    connection.execute(f"PRAGMA cache_size=-{_SQLITE_CACHE_KIB}")

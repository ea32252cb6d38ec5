"""Whole databases copied: for backups, restores and the move to PostgreSQL."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, MetaData, Table, Text, func, select, text
from sqlalchemy.orm import Session

from .database import Database
from .derived import Case

metadata = Case.metadata  # of every table
_ROWS_AT_ONCE = 2000
_CHECK_WAIT_SECONDS = 30


def copy_to_file(database: Database, session: Session, file: Path) -> None:
    """Write a copy in SQLite of what a transaction found, whatever the schema's age."""
    if database.file:
        # By a connection of its own, as SQLite copies from none that is writing.
        with closing(sqlite3.connect(database.file)) as old, closing(sqlite3.connect(file)) as copy:
            session.execute(text("SELECT 1 FROM sqlite_master"))  # holds off other writers
            old.backup(copy)
    else:
        source = session.connection()
        schema = MetaData()
        schema.reflect(source)
        for column in (column for table in schema.tables.values() for column in table.c):
            column.type, column.server_default = column.type.as_generic(), None
            if isinstance(column.type, Text):
                column.type = Text()  # without PostgreSQL's collation
        with closing(Database(file)) as copied, copied.write() as writing:
            target = writing.connection()
            schema.create_all(target)
            for table in schema.sorted_tables:
                _copy_rows(source, target, table)


def copy_tables(old: Session, new: Session) -> None:
    """Replace all that the target holds. Both have this release's schema."""
    source, target = old.connection(), new.connection()
    new.expunge_all()
    new.info.clear()
    _clear(target)
    for table in metadata.sorted_tables:
        _copy_rows(source, target, table)
        if target.dialect.name == "postgresql" and table.autoincrement_column is not None:
            sequence = func.pg_get_serial_sequence(table.name, "id")
            next_id = func.coalesce(func.max(table.c.id), 0) + 1
            target.execute(select(func.setval(sequence, next_id, False)))


def _copy_rows(source: Connection, target: Connection, table: Table) -> None:
    for rows in source.execute(select(table)).mappings().partitions(_ROWS_AT_ONCE):
        target.execute(table.insert(), [dict(row) for row in rows])


def _clear(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"TRUNCATE {', '.join(metadata.tables)}")
        return
    # The triggers that keep reviews append-only step aside, within this transaction alone.
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"
    triggers = connection.exec_driver_sql(query).all()
    for name, _ in triggers:
        connection.exec_driver_sql(f"DROP TRIGGER {name}")
    for table in reversed(metadata.sorted_tables):
        connection.execute(table.delete())
    for _, definition in triggers:
        connection.exec_driver_sql(definition)


def is_damaged(file: Path) -> bool:
    """Whether SQLite finds a database's file to be corrupt."""
    try:
        with closing(sqlite3.connect(file, timeout=_CHECK_WAIT_SECONDS)) as connection:
            return bool(connection.execute("PRAGMA quick_check").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

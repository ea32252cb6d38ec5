"""Bringing a database to this release's schema."""

from collections.abc import Callable

from sqlalchemy import inspect
from sqlalchemy.exc import ProgrammingError

from ..core.errors import InputError
from .database import Database

REVISION = "0003"  # the latest in migrations/; known here so that most starts need no Alembic
_NOT_PERMITTED = ("42501", "3F000")  # PostgreSQL: no privilege; no schema that may be used


def migrate(database: Database, back_up: Callable[[str], object]) -> None:
    """Upgrade the schema. `back_up` is called with the old revision before anything is changed."""
    with database.read() as session:
        connection = session.connection()
        has_schema = inspect(connection).has_table("alembic_version")
        query = "SELECT version_num FROM alembic_version"
        stored_revision = connection.exec_driver_sql(query).scalar() if has_schema else None
    if stored_revision == REVISION:
        return
    if stored_revision and stored_revision > REVISION:
        raise InputError(
            f"{database.name} was written by a newer lesionqc (format {stored_revision}; "
            f"this one knows {REVISION}). Upgrade lesionqc to open it"
        )
    if stored_revision:
        back_up(stored_revision)

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "lesionqc.migrations:.")
    try:
        with database.write() as session:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")
    except ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) not in _NOT_PERMITTED:
            raise
        raise InputError(
            f"{database.name} does not let this user make or change its tables. Ask its "
            "administrator to run: GRANT CREATE ON SCHEMA public TO the user"
        ) from None

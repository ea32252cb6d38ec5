"""Bringing a database to this release's schema."""

from collections.abc import Callable

from sqlalchemy import inspect

from ..core.errors import InputError
from .database import Database

REVISION = "0001"  # the latest in migrations/; known here so that most starts need no Alembic


def migrate(database: Database, back_up: Callable[[str], object]) -> None:
    """`back_up` is called with the old revision before anything is changed."""
    with database.read() as connection:
        known = inspect(connection).has_table("alembic_version")
        query = "SELECT version_num FROM alembic_version"
        stored = connection.exec_driver_sql(query).scalar() if known else None
    if stored == REVISION:
        return
    if stored and stored > REVISION:
        raise InputError(
            f"{database.name} was written by a newer lesionqc (format {stored}; this one knows "
            f"{REVISION}). Upgrade lesionqc to open it"
        )
    if stored:
        back_up(stored)

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "lesionqc.migrations:.")
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")

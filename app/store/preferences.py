"""Small values that belong to the whole study, by key."""

import secrets
from typing import Any

from sqlalchemy import Connection, select

from .records import preferences


def get(connection: Connection, *keys: str) -> dict[str, Any]:
    rows = connection.execute(select(preferences).where(preferences.c.key.in_(keys)))
    return {row.key: row.value for row in rows}


def put(connection: Connection, **values: Any) -> None:
    for key, value in values.items():
        changed = preferences.update().where(preferences.c.key == key)
        if not connection.execute(changed, {"value": value}).rowcount:
            connection.execute(preferences.insert(), {"key": key, "value": value})


def note_change(connection: Connection) -> None:
    """Whatever was computed from the rows before this is out of date."""
    put(connection, revision=secrets.token_hex(8))

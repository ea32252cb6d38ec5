"""Users and their credentials."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, or_, select

from .common import Record, insert, insert_one, update
from .database import now
from .records import credentials, users


def everyone(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(users).order_by(users.c.id)).all()


def named(connection: Connection, name: str) -> Record | None:
    return next((u for u in everyone(connection) if u.name.casefold() == name.casefold()), None)


def add(connection: Connection, name: str, role: str) -> int:
    return insert_one(connection, users, name=name, role=role, active=True, preferences={})


def change(connection: Connection, user_id: int, **values: Any) -> None:
    update(connection, users, [{"id": user_id, **values}])


def preferences_of(connection: Connection, user_id: int) -> dict[str, Any]:
    return dict(connection.scalar(select(users.c.preferences).where(users.c.id == user_id)) or {})


def add_credential(connection: Connection, **values: Any) -> None:
    connection.execute(credentials.delete().where(credentials.c.expires_at <= now()))
    insert(connection, credentials, [{"created_at": now(), **values}])


def _valid() -> Any:
    unexpired = or_(credentials.c.expires_at.is_(None), credentials.c.expires_at > now())
    columns = (credentials, users.c.name, users.c.role)
    return select(*columns).join(users).where(users.c.active, unexpired)


def credential(connection: Connection, digest: str) -> Record | None:
    return connection.execute(_valid().where(credentials.c.digest == digest)).first()


def valid_credentials(connection: Connection) -> Sequence[Record]:
    return connection.execute(_valid().order_by(credentials.c.id)).all()


def revoke(connection: Connection, **matching: Any) -> None:
    connection.execute(credentials.delete().filter_by(**matching))

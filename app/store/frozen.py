"""Results frozen under a name."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from .common import Record, insert_one
from .database import now
from .records import snapshots, users

_DESCRIBED = select(
    *(snapshots.c[name] for name in ("id", "name", "created_at", "policy", "software")),
    users.c.name.label("author"),
).join(users)


def add(connection: Connection, **values: Any) -> int:
    return insert_one(connection, snapshots, created_at=now(), **values)


def describe_all(connection: Connection) -> Sequence[Record]:
    return connection.execute(_DESCRIBED.order_by(snapshots.c.id.desc())).all()


def get(connection: Connection, snapshot_id: int) -> Record | None:
    query = _DESCRIBED.add_columns(snapshots.c.content).where(snapshots.c.id == snapshot_id)
    return connection.execute(query).first()

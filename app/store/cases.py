"""Cases and their masks as preparation writes them."""

from collections.abc import Sequence
from time import time
from typing import Any

from sqlalchemy import Connection, func, select, true
from sqlalchemy import case as choose

from .common import Record, Values, insert, update
from .database import among
from .records import case_facts, cases, masks

_IS_DUE = (cases.c.due == true()) & (cases.c.present == true())
_END_OF_TIME = 1e11  # in seconds


def get(connection: Connection, case: str) -> Record | None:
    return get_many(connection, [case]).get(case)


def get_many(connection: Connection, ids: Sequence[str]) -> dict[str, Record]:
    rows = connection.execute(select(cases).where(among(cases.c.id, ids)))
    return {row.id: row for row in rows if row.present}


def inventory(connection: Connection) -> dict[str, Record]:
    """Every case ever seen, with just enough to tell whether it has changed."""
    rows = connection.execute(select(cases.c.id, cases.c.stamp, cases.c.present, cases.c.facts))
    return {row.id: row for row in rows}


def stamps_of(
    connection: Connection, ids: Sequence[str], *, present_only: bool = False
) -> dict[str, str]:
    query = select(cases.c.id, cases.c.stamp, cases.c.present).where(among(cases.c.id, ids))
    return {
        row.id: row.stamp for row in connection.execute(query) if row.present or not present_only
    }


def add(connection: Connection, rows: Sequence[Values]) -> None:
    fresh = {"priority": 0, "state": "unreviewed", "open": True, "concern": 0, "has_final": False}
    insert(connection, cases, [fresh | row for row in rows])


def change(connection: Connection, rows: Sequence[Values]) -> None:
    update(connection, cases, rows)


def set_facts(connection: Connection, facts: dict[str, dict[str, str]]) -> None:
    connection.execute(case_facts.delete().where(among(case_facts.c.case, list(facts))))
    rows = [
        {"case": case, "name": name, "value": value[:200]}  # long text fits no index or filter
        for case, known in facts.items()
        for name, value in known.items()
    ]
    insert(connection, case_facts, rows)
    change(connection, [{"id": case, "facts": known} for case, known in facts.items()])


def masks_of(connection: Connection, ids: Sequence[str], *columns: str) -> Sequence[Record]:
    chosen = [masks.c[name] for name in ("case", "method", *columns)]
    return connection.execute(select(*chosen).where(among(masks.c.case, ids))).all()


def add_masks(connection: Connection, rows: Sequence[Values]) -> None:
    insert(connection, masks, rows)


def change_masks(connection: Connection, rows: Sequence[Values]) -> None:
    update(connection, masks, rows)


def drop_masks(connection: Connection, method: str, ids: Sequence[str]) -> None:
    connection.execute(masks.delete().where(masks.c.method == method, among(masks.c.case, ids)))


def due(connection: Connection, limit: int) -> Sequence[Record]:
    """Those that someone waits for, longest first; then the rest in their order."""
    query = select(cases.c.id, cases.c.stamp, cases.c.files).where(_IS_DUE).limit(limit)
    return connection.execute(query.order_by(cases.c.priority.desc())).all()


def count_due(connection: Connection, ids: Sequence[str] | None = None) -> int:
    query = select(func.count()).where(_IS_DUE)
    return connection.scalar(query if ids is None else query.where(among(cases.c.id, ids))) or 0


def hurry(connection: Connection, ids: Sequence[str], **also: Any) -> None:
    """First come, first served, so that nobody starves; but a person goes before a bulk job."""
    place = _END_OF_TIME - time() if len(ids) == 1 else 1
    priority = choose((cases.c.priority > place, cases.c.priority), else_=place)
    statement = cases.update().where(among(cases.c.id, ids))
    connection.execute(statement.values(priority=priority, **also))


def failed(connection: Connection) -> list[str]:
    return list(connection.scalars(select(cases.c.id).where(cases.c.failed == true())))


def due_among(connection: Connection, ids: Sequence[str]) -> set[str]:
    rows = connection.execute(select(cases.c.id, _IS_DUE).where(among(cases.c.id, ids)))
    return {case for case, is_due in rows if is_due}


def count_present(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(cases.c.present == true())) or 0

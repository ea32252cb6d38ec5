"""Uploads, corrections, and corrections still in the making."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from ..core.words import CORRECTED
from .common import Record, insert, update
from .database import among, now
from .records import added_files, draft_steps, users


def add(connection: Connection, **values: Any) -> None:
    insert(connection, added_files, [{"created_at": now(), **values}])


def current(connection: Connection) -> dict[tuple[str, str], str]:
    rows = connection.execute(select(added_files).order_by(added_files.c.id))
    latest = {(row.case, row.slot): row.path for row in rows}
    return {place: path for place, path in latest.items() if path}


def of_case(connection: Connection, case: str) -> Sequence[Record]:
    query = select(added_files, users.c.name.label("author")).join(users)
    return connection.execute(
        query.where(added_files.c.case == case).order_by(added_files.c.id)
    ).all()


def last_correction(connection: Connection, case: str) -> Record | None:
    return next((row for row in of_case(connection, case)[::-1] if row.slot == CORRECTED), None)


def _draft(case: str, user_id: int) -> Any:
    return (draft_steps.c.case == case) & (draft_steps.c.user_id == user_id)


def draft_actions(connection: Connection, case: str, user_id: int) -> Sequence[Record]:
    query = select(*draft_steps.c["id", "action", "replaces"]).where(_draft(case, user_id))
    return connection.execute(query.order_by(draft_steps.c.id)).all()


def draft_mask(connection: Connection, step_id: int) -> bytes:
    query = select(draft_steps.c.mask).where(draft_steps.c.id == step_id)
    return bytes(connection.execute(query).scalar_one())


def add_draft_step(connection: Connection, **values: Any) -> None:
    insert(connection, draft_steps, [values])


def set_replaces(connection: Connection, step_id: int, correction_id: int) -> None:
    update(connection, draft_steps, [{"id": step_id, "replaces": correction_id}])


def drop_draft_steps(connection: Connection, step_ids: Sequence[int]) -> None:
    connection.execute(draft_steps.delete().where(among(draft_steps.c.id, step_ids)))


def count_drafts(connection: Connection) -> int:
    """Of cases in which anyone has one."""
    return connection.scalar(select(func.count(draft_steps.c.case.distinct()))) or 0


def with_drafts(connection: Connection, user_id: int, ids: Sequence[str]) -> set[str]:
    own = (draft_steps.c.user_id == user_id, among(draft_steps.c.case, ids))
    return set(connection.scalars(select(draft_steps.c.case).where(*own)))

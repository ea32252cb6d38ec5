"""Reviews and exclusions, which only ever grow, and the opinions that follow from them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select, and_, exists, func, select

from .common import Record, Values, insert
from .database import among, now
from .records import cases, exclusions, final_choices, masks, opinions, reviews, users

_SIGNED = select(reviews, users.c.name.label("reviewer")).join(users).order_by(reviews.c.id)
_SAME_MASK = and_(masks.c.case == reviews.c.case, masks.c.method == reviews.c.method)


def add(connection: Connection, rows: Sequence[Values]) -> None:
    insert(connection, reviews, [{"created_at": now(), **row} for row in rows])


def of_cases(connection: Connection, ids: Sequence[str]) -> Sequence[Record]:
    return connection.execute(_SIGNED.where(among(reviews.c.case, ids))).all()


def of_batch(connection: Connection, batch: str) -> Sequence[Record]:
    return connection.execute(_SIGNED.where(reviews.c.batch == batch)).all()


def after(connection: Connection, last_id: int, limit: int) -> Sequence[Record]:
    """The history in order, each review with its mask's version as it is now."""
    query: Select[Any] = _SIGNED.add_columns(masks.c.version.label("current_version"))
    query = query.outerjoin(masks, _SAME_MASK).where(reviews.c.id > last_id)
    return connection.execute(query.limit(limit)).all()


def reviewed_cases(connection: Connection) -> list[str]:
    return list(connection.scalars(select(reviews.c.case).distinct()))


def any_of_method(connection: Connection, method: str) -> bool:
    return bool(connection.scalar(select(exists().where(reviews.c.method == method))))


def without_a_mask(connection: Connection) -> Sequence[Record]:
    """How many verdicts each vanished mask had."""
    there = exists().where(
        _SAME_MASK, masks.c.status != "missing", cases.c.id == masks.c.case, cases.c.present
    )
    query = select(reviews.c.case, reviews.c.method, func.count(reviews.c.verdict).label("reviews"))
    query = query.where(~there).group_by(reviews.c.case, reviews.c.method)
    return connection.execute(query.order_by(reviews.c.case, reviews.c.method)).all()


def set_opinions(connection: Connection, ids: Sequence[str], rows: Sequence[Values]) -> None:
    connection.execute(opinions.delete().where(among(opinions.c.case, ids)))
    insert(connection, opinions, rows)


def all_opinions(connection: Connection) -> Sequence[Record]:
    """Of the cases that count, each beside the mask's standing verdict."""
    own = (opinions.c.case, opinions.c.method, users.c.name, opinions.c.verdict)
    query = (
        select(*own, masks.c.verdict.label("standing"))
        .join(users)
        .join(masks, and_(masks.c.case == opinions.c.case, masks.c.method == opinions.c.method))
        .join(cases, cases.c.id == opinions.c.case)
        .where(cases.c.present, cases.c.excluded.is_(None), opinions.c.verdict.is_not(None))
    )
    return connection.execute(query.order_by(cases.c.sort_key, opinions.c.method)).all()


def add_exclusion(connection: Connection, **values: Any) -> None:
    insert(connection, exclusions, [{"created_at": now(), **values}])


def exclusions_of(connection: Connection, case: str) -> Sequence[Record]:
    query = select(exclusions, users.c.name.label("reviewer")).join(users)
    return connection.execute(
        query.where(exclusions.c.case == case).order_by(exclusions.c.id)
    ).all()


def final_choices_of(connection: Connection, ids: Sequence[str]) -> dict[str, Record]:
    rows = connection.execute(select(final_choices).where(among(final_choices.c.case, ids)))
    return {row.case: row for row in rows}


def set_final_choice(connection: Connection, case: str, choice: Values | None) -> None:
    connection.execute(final_choices.delete().where(final_choices.c.case == case))
    if choice:
        insert(connection, final_choices, [{"case": case, "created_at": now(), **choice}])


def cases_with_old_reviews(connection: Connection) -> list[str]:
    """Those where only the expert's mask has changed since some review."""
    query = select(reviews.c.case).distinct().join(masks, _SAME_MASK)
    only_expert = (reviews.c.version != masks.c.version, reviews.c.mask_digest == masks.c.digest)
    return list(connection.scalars(query.where(*only_expert)))


def opinions_of(connection: Connection, ids: Sequence[str]) -> Sequence[Record]:
    said = (opinions.c[name] for name in ("verdict", "reasons", "note"))
    query = select(opinions.c.case, opinions.c.method, users.c.name, *said).join(users)
    given = opinions.c.verdict.is_not(None)
    return connection.execute(
        query.where(among(opinions.c.case, ids), given).order_by(users.c.id)
    ).all()

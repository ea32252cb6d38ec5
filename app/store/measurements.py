"""Every mask of the study, for statistics and for hints about the cohort."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select
from sqlalchemy.orm import Session

from ..core.measurement import Agreement
from .cases import PRESENT
from .database import Database
from .derived import MASK_COLUMNS, Case, CaseMask
from .records import Review

_CASES_AT_ONCE = 500  # so that no verdict waits for a large study


def as_columns(
    db: Database, *names: str, methods: Sequence[str] | None = None
) -> dict[str, tuple[Any, ...]]:
    """Return the named columns of masks or of their cases, with an entry per mask."""
    rows = (row for chunk in in_chunks(db, names, methods) for row in chunk)
    return dict.fromkeys(names, ()) | dict(zip(names, zip(*rows, strict=True), strict=False))


def in_chunks(
    db: Database, names: Sequence[str], methods: Sequence[str] | None
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    of_cases = Case.__table__.c
    columns: list[ColumnElement[Any]] = [
        MASK_COLUMNS[name] if name in MASK_COLUMNS else of_cases[name] for name in names
    ]
    query = select(*columns).join_from(Case, CaseMask, CaseMask.case == Case.id)
    query = query if methods is None else query.where(CaseMask.method.in_(methods))
    after = ""
    while True:
        with db.read() as session:
            following = select(Case.sort_key).where(PRESENT, Case.sort_key > after)
            keys = session.scalars(following.order_by(Case.sort_key).limit(_CASES_AT_ONCE)).all()
            if not keys:
                return
            chunk = query.where(PRESENT, Case.sort_key > after, Case.sort_key <= keys[-1])
            rows = (
                session.connection().execute(chunk.order_by(Case.sort_key, CaseMask.method)).all()
            )
        yield rows
        after = keys[-1]


def last_review(session: Session) -> int:
    return session.scalar(select(func.max(Review.id))) or 0


def verdicts_since(session: Session, review: int) -> Sequence[tuple[str, str, str | None, bool]]:
    """Return the case, method, verdict and `decided` of the masks in cases reviewed since."""
    query = select(CaseMask.case, CaseMask.method, MASK_COLUMNS.verdict, MASK_COLUMNS.decided)
    reviewed = select(Review.case).where(Review.id > review)
    return session.execute(query.where(CaseMask.case.in_(reviewed))).all()


def agreements(session: Session) -> dict[str, list[Agreement]]:
    rows = session.execute(
        select(Case.id, Case.agreements).where(PRESENT, Case.agreements.is_not(None))
    )
    return {case: found or [] for case, found in rows}

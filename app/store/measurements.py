"""Every mask of the study, for statistics and for the hints that need the whole study."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Row, func, select, true
from sqlalchemy.orm import Session

from ..core.hints import Hint
from ..core.measurement import METRICS, Agreement
from .cases import PRESENT
from .database import Database
from .derived import MASK_COLUMNS, Case, CaseMask
from .records import Review

Record = TypeVar("Record", bound=NamedTuple)

_CASES_AT_ONCE = 500  # so that no verdict waits for a large study


def rows_as(db: Database, record: type[Record]) -> Iterator[Record]:
    """Yield a record for each mask, in the order of the cases.

    The record's fields name columns of the mask or of its case.
    """
    for rows in _in_chunks(db, record._fields, true()):
        yield from map(record._make, rows)


def with_metrics(
    db: Database, record: type[Record], methods: Sequence[str]
) -> Iterator[tuple[list[Record], list[Sequence[float | None]]]]:
    """Yield some methods' masks as `rows_as` does, but a few cases at a time.

    Beside each list of records come their metrics, in the order of `METRICS`.
    """
    width = len(record._fields)
    for rows in _in_chunks(db, (*record._fields, *METRICS), CaseMask.method.in_(methods)):
        yield [record._make(row[:width]) for row in rows], [row[width:] for row in rows]


def study_hints(session: Session) -> dict[tuple[str, str], list[Hint] | None]:
    """Return, by case and method, the stored hints that compare a mask with its whole study."""
    query = select(CaseMask.case, CaseMask.method, CaseMask.study_hints)
    rows = session.execute(query.where(CaseMask.study_hints.is_not(None)))
    return {(case, method): hints for case, method, hints in rows}


def last_review(session: Session) -> int:
    """Return the ID of the latest review, or 0."""
    return session.scalar(select(func.max(Review.id))) or 0


def verdicts_since(session: Session, review: int) -> Sequence[tuple[str, str, str | None, bool]]:
    """Return the case, method, verdict and `decided` of the masks in cases reviewed since."""
    query = select(CaseMask.case, CaseMask.method, MASK_COLUMNS.verdict, MASK_COLUMNS.decided)
    reviewed = select(Review.case).where(Review.id > review)
    return session.execute(query.where(CaseMask.case.in_(reviewed))).all()


def agreements(session: Session) -> dict[str, list[Agreement]]:
    """Return, by case, how well its experts agree with each other and with each method."""
    rows = session.execute(
        select(Case.id, Case.agreements).where(PRESENT, Case.agreements.is_not(None))
    )
    return {case: pairs or [] for case, pairs in rows}


def _in_chunks(
    db: Database, names: Sequence[str], is_wanted: ColumnElement[bool]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Yield the named columns of the wanted masks, with a transaction for every few cases."""
    case_columns = Case.__table__.c
    columns = [MASK_COLUMNS[name] if name in MASK_COLUMNS else case_columns[name] for name in names]
    query = select(*columns).join_from(Case, CaseMask, CaseMask.case == Case.id).where(is_wanted)
    query = query.order_by(Case.sort_key, CaseMask.method)
    last_key = ""
    while True:
        with db.read() as session:
            following = select(Case.sort_key).where(PRESENT, Case.sort_key > last_key)
            keys = session.scalars(following.order_by(Case.sort_key).limit(_CASES_AT_ONCE)).all()
            if not keys:
                return
            chunk = query.where(PRESENT, Case.sort_key > last_key, Case.sort_key <= keys[-1])
            rows = session.connection().execute(chunk).all()
        yield rows
        last_key = keys[-1]

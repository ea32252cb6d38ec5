"""Every mask of the study, for statistics and for hints about the cohort."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, select

from .cases import PRESENT
from .database import Database
from .derived import MASK_COLUMNS, Case, CaseMask

_CASES_AT_ONCE = 500  # so that no verdict waits for a large study


def as_columns(
    db: Database, *names: str, methods: Sequence[str] | None = None
) -> dict[str, tuple[Any, ...]]:
    """Return the named columns of masks or of their cases, with an entry per mask."""
    columns = zip(*_rows(db, names, methods), strict=True)
    return dict.fromkeys(names, ()) | dict(zip(names, columns, strict=False))


def _rows(
    db: Database, names: Sequence[str], methods: Sequence[str] | None
) -> Iterator[Row[*tuple[Any, ...]]]:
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
        yield from rows
        after = keys[-1]

"""Results frozen under a name."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from .records import FrozenResults


def newest_first(session: Session) -> Sequence[FrozenResults]:
    return session.scalars(select(FrozenResults).order_by(FrozenResults.id.desc())).all()


def get(session: Session, snapshot_id: int) -> FrozenResults | None:
    return session.get(FrozenResults, snapshot_id)

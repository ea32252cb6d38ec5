"""Cases and their masks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, select, true, update
from sqlalchemy.orm import Session

from ..core.case import CaseFiles
from ..core.errors import NotFoundError
from .database import ForCases, among
from .derived import MASK_COLUMNS, Case, CaseFact, CaseMask
from .records import FinalChoice, FirstGeometry

PRESENT = Case.present == true()  # spelt out, or SQLite would not use the index
_CASES = ForCases(select(Case), Case.id)
_MASKS = ForCases(select(CaseMask), CaseMask.case)


class Known(NamedTuple):
    """Just enough of a case to tell whether it has changed."""

    stamp: str
    present: bool
    facts: dict[str, str]
    warp: str | None


def get(session: Session, case: str) -> Case:
    found = session.get(Case, case)
    if found is None or not found.present:
        raise NotFoundError(f"there is no case {case}")
    return found


def get_many(session: Session, ids: Sequence[str], *, gone_too: bool = False) -> dict[str, Case]:
    return {case.id: case for (case,) in _CASES.rows(session, ids) if case.present or gone_too}


def inventory(session: Session) -> dict[str, Known]:
    """Return every case ever seen."""
    rows = session.execute(select(Case.id, Case.stamp, Case.present, Case.facts, Case.warp))
    return {row[0]: Known(*row[1:]) for row in rows}


def subjects(session: Session) -> dict[str, str]:
    """Return each case's subject."""
    rows = session.execute(select(Case.id, Case.subject).where(PRESENT))
    return dict(rows.all())


def count_present(session: Session) -> int:
    return session.scalar(select(func.count()).where(PRESENT)) or 0


def mark_gone(session: Session, ids: Sequence[str]) -> None:
    session.execute(update(Case).where(among(Case.id, ids)).values(present=False))


def set_facts(session: Session, facts: dict[Case, dict[str, str]]) -> None:
    session.execute(delete(CaseFact).where(among(CaseFact.case, [case.id for case in facts])))
    for case, known in facts.items():
        case.facts = known
        # Long text fits no index or filter.
        session.add_all(CaseFact(case=case.id, name=n, value=v[:200]) for n, v in known.items())


def masks_of(session: Session, ids: Sequence[str]) -> dict[str, dict[str, CaseMask]]:
    """Return the masks by case and method."""
    masks: dict[str, dict[str, CaseMask]] = defaultdict(dict)
    for (mask,) in _MASKS.rows(session, ids):
        masks[mask.case][mask.method] = mask
    return masks


def with_a_file(session: Session, method: str) -> set[str]:
    """Return the cases that count, and have a mask of this method."""
    own = CaseMask.method == method, CaseMask.stamp.is_not(None)
    query = select(Case.id).join(CaseMask, CaseMask.case == Case.id)
    return set(session.scalars(query.where(PRESENT, Case.excluded.is_(None), *own)))


def with_a_mask(session: Session, method: str) -> set[str]:
    """Return the cases in which this method's file holds, or is still being read."""
    has_file = CaseMask.method == method, CaseMask.stamp.is_not(None)
    is_sound = MASK_COLUMNS["status"].in_(("ok", "pending"))
    return set(session.scalars(select(CaseMask.case).where(*has_file, is_sound)))


def included_files(session: Session) -> Sequence[CaseFiles]:
    query = select(Case.files).where(PRESENT, Case.excluded.is_(None))
    return session.scalars(query.order_by(Case.sort_key)).all()


def seconds_in(session: Session, stages: Sequence[str]) -> dict[str, float]:
    """Return how long some stages took in each case that has run them all."""
    rows = session.execute(select(Case.id, Case.runs).where(PRESENT))
    ran = ((case, [runs[name].seconds for name in stages if name in runs]) for case, runs in rows)
    return {case: sum(seconds) for case, seconds in ran if len(seconds) == len(stages)}


def first_geometries(session: Session, ids: Sequence[str]) -> dict[tuple[str, str, str], str]:
    """Return them by case, method and version."""
    found = session.scalars(select(FirstGeometry).where(among(FirstGeometry.case, ids)))
    return {(first.case, first.method, first.version): first.geometry for first in found}


def rename_method(session: Session, old: str, new: str) -> None:
    """Move the choices of final masks, and the voxel sizes that versions depend on."""
    for kind in (FinalChoice, FirstGeometry):
        session.execute(delete(kind).where(kind.method == new))
        session.execute(update(kind).where(kind.method == old).values(method=new))


def with_file_problems(session: Session, limit: int) -> Sequence[Case]:
    query = select(Case).where(PRESENT, Case.file_problems.is_not(None))
    return session.scalars(query.order_by(Case.sort_key).limit(limit)).all()

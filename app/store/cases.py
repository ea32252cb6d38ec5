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


_MAX_INDEXED_CHARS = 200  # of a fact; longer text fits no index or filter


class CaseSummary(NamedTuple):
    """Just enough of a case to tell whether it has changed."""

    stamp: str
    present: bool
    facts: dict[str, str]
    warp: str | None


def get(session: Session, case: str) -> Case:
    """Return a case that is in the study, or refuse."""
    row = session.get(Case, case)
    if row is None or not row.present:
        raise NotFoundError(f"there is no case {case}")
    return row


def get_many(session: Session, ids: Sequence[str], *, gone_too: bool = False) -> dict[str, Case]:
    """Return the cases by ID, leaving out any that is not known."""
    return {case.id: case for (case,) in _CASES.rows(session, ids) if case.present or gone_too}


def inventory(session: Session) -> dict[str, CaseSummary]:
    """Return a summary of every case ever seen, by ID."""
    rows = session.execute(select(Case.id, Case.stamp, Case.present, Case.facts, Case.warp))
    return {row[0]: CaseSummary(*row[1:]) for row in rows}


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
    for case, case_facts in facts.items():
        case.facts = case_facts
        session.add_all(
            CaseFact(case=case.id, name=name, value=value[:_MAX_INDEXED_CHARS])
            for name, value in case_facts.items()
        )


def masks_of(session: Session, ids: Sequence[str]) -> dict[str, dict[str, CaseMask]]:
    """Return the masks by case and method."""
    masks: dict[str, dict[str, CaseMask]] = defaultdict(dict)
    for (mask,) in _MASKS.rows(session, ids):
        masks[mask.case][mask.method] = mask
    return masks


def with_a_file(session: Session, method: str) -> set[str]:
    """Return the cases that count, and have a mask of this method."""
    has_file = CaseMask.method == method, CaseMask.stamp.is_not(None)
    query = select(Case.id).join(CaseMask, CaseMask.case == Case.id)
    return set(session.scalars(query.where(PRESENT, Case.excluded.is_(None), *has_file)))


def any_file_of(session: Session, method: str) -> bool:
    """Whether any case of the study has a file of this method."""
    query = select(Case.id).join(CaseMask, CaseMask.case == Case.id).limit(1)
    has_file = CaseMask.method == method, CaseMask.stamp.is_not(None)
    return session.scalar(query.where(PRESENT, *has_file)) is not None


def with_a_mask(session: Session, method: str) -> set[str]:
    """Return the cases in which this method's file holds, or is still being read."""
    has_file = CaseMask.method == method, CaseMask.stamp.is_not(None)
    is_sound = MASK_COLUMNS["status"].in_(("ok", "pending"))
    return set(session.scalars(select(CaseMask.case).where(*has_file, is_sound)))


def included_files(session: Session) -> Sequence[CaseFiles]:
    """Return the files of each case that is not excluded, in order."""
    query = select(Case.files).where(PRESENT, Case.excluded.is_(None))
    return session.scalars(query.order_by(Case.sort_key)).all()


def seconds_in(session: Session, stages: Sequence[str]) -> dict[str, float]:
    """Return the CPU seconds that some stages took in each case that has run them all."""
    rows = session.execute(select(Case.id, Case.runs).where(PRESENT))
    times = ((case, [runs[name].seconds for name in stages if name in runs]) for case, runs in rows)
    return {case: sum(seconds) for case, seconds in times if len(seconds) == len(stages)}


def cache_keys(session: Session) -> set[str]:
    """Return the key of every cached file that a case of the study uses."""
    runs_by_case = session.scalars(select(Case.runs).where(PRESENT))
    return {key for runs in runs_by_case for run in runs.values() for key in run.files.values()}


def first_geometries(session: Session, ids: Sequence[str]) -> dict[tuple[str, str, str], str]:
    """Return the geometry that each mask was first seen with, by case, method and version."""
    rows = session.scalars(select(FirstGeometry).where(among(FirstGeometry.case, ids)))
    return {(row.case, row.method, row.version): row.geometry for row in rows}


def rename_method(session: Session, old: str, new: str) -> None:
    """Move the choices of final masks, and the voxel sizes that versions depend on."""
    for table in (FinalChoice, FirstGeometry):
        session.execute(delete(table).where(table.method == new))
        session.execute(update(table).where(table.method == old).values(method=new))


def with_file_problems(session: Session, limit: int) -> Sequence[Case]:
    """Return the first cases whose scan or expert's mask needs mending."""
    query = select(Case).where(PRESENT, Case.file_problems.is_not(None))
    return session.scalars(query.order_by(Case.sort_key).limit(limit)).all()

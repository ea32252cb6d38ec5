"""Uploads, corrections, and corrections still in the making."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ..core.case import Basis
from . import jobs
from .database import ForCases
from .records import AddedFile, DraftStep

_BEGUN = select(DraftStep.case, DraftStep.user_id).where(~DraftStep.tentative)
_DRAFTS = ForCases(_BEGUN.distinct(), DraftStep.case)


def everything(session: Session) -> Sequence[AddedFile]:
    """Return every version of every upload and correction, oldest first."""
    return session.scalars(select(AddedFile).order_by(AddedFile.id)).all()


def current(session: Session) -> dict[tuple[str, str], AddedFile]:
    """Return the file that counts, by case and slot."""
    latest = {(file.case, file.slot): file for file in everything(session) if not file.held}
    return {case_and_slot: file for case_and_slot, file in latest.items() if file.path}


def slots_in_use(session: Session) -> set[str]:
    """Return the names that added files have, or that a job is about to give some."""
    planned = {job.recipe.name for job in jobs.unfinished(session) if job.recipe}
    return planned | {slot for _, slot in current(session)}


def versions(session: Session, case: str, slot: str) -> Sequence[AddedFile]:
    """Return every version of one upload or correction, oldest first."""
    query = select(AddedFile).where(AddedFile.case == case, AddedFile.slot == slot)
    return session.scalars(query.order_by(AddedFile.id)).all()


def latest(session: Session, case: str, slot: str) -> AddedFile | None:
    """Return the version that counts, which may be a withdrawal."""
    return next((file for file in versions(session, case, slot)[::-1] if not file.held), None)


def complete_basis(session: Session, case: str, basis: Basis) -> None:
    """Name the scan in the records that hold for it, and were made when none could be named."""
    for table in (AddedFile, DraftStep):
        records: Sequence[Any] = session.scalars(select(table).where(table.case == case)).all()
        for record in records:
            if record.basis and not record.basis.scan and record.basis.holds_for(basis):
                record.basis = replace(record.basis, scan=basis.scan, contrast=basis.contrast)


def any_for(session: Session, case: str) -> bool:
    """Whether anything was ever added to a case."""
    return session.scalar(select(AddedFile.id).where(AddedFile.case == case).limit(1)) is not None


def draft(session: Session, case: str, user_id: int) -> Sequence[DraftStep]:
    """Return the steps of one person's unsaved correction, in order."""
    query = select(DraftStep).where(DraftStep.case == case, DraftStep.user_id == user_id)
    return session.scalars(query.order_by(DraftStep.id)).all()


def draft_mask(session: Session, step: int) -> bytes | None:
    """Return the mask after a step, as a compressed NIfTI file."""
    return session.scalar(select(DraftStep.mask).where(DraftStep.id == step))


def count_drafts(session: Session) -> int:
    """Return the number of cases in which anyone has an unsaved correction."""
    return (
        session.scalar(select(func.count(DraftStep.case.distinct())).where(~DraftStep.tentative))
        or 0
    )


def with_drafts(session: Session, user_id: int, ids: Sequence[str]) -> set[str]:
    """Return the cases among `ids` in which one person has an unsaved correction."""
    return {case for case, author in _DRAFTS.rows(session, ids) if author == user_id}


def waiting_for_a_lead(session: Session) -> list[AddedFile]:
    """Return the held versions after which no lead has restored or withdrawn one."""
    cases_with_held = select(AddedFile.case).where(AddedFile.held)
    query = select(AddedFile).where(AddedFile.case.in_(cases_with_held)).order_by(AddedFile.id)
    waiting: list[AddedFile] = []
    paths: set[str | None] = {None}
    for file in session.scalars(query):
        if file.held:
            waiting.append(file)
        elif file.path in paths and file.author.role == "lead":
            waiting = [
                version
                for version in waiting
                if (version.case, version.slot) != (file.case, file.slot)
            ]
        paths.add(file.path)
    return waiting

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
    return session.scalars(select(AddedFile).order_by(AddedFile.id)).all()


def current(session: Session) -> dict[tuple[str, str], AddedFile]:
    """Return the file that counts, by case and slot."""
    latest = {(file.case, file.slot): file for file in everything(session) if not file.held}
    return {place: file for place, file in latest.items() if file.path}


def slots_in_use(session: Session) -> set[str]:
    """Return the names that added files have, or that a job is about to give some."""
    planned = {job.recipe.name for job in jobs.unfinished(session) if job.recipe}
    return planned | {slot for _, slot in current(session)}


def versions(session: Session, case: str, slot: str) -> Sequence[AddedFile]:
    query = select(AddedFile).where(AddedFile.case == case, AddedFile.slot == slot)
    return session.scalars(query.order_by(AddedFile.id)).all()


def latest(session: Session, case: str, slot: str) -> AddedFile | None:
    """Return the version that counts, which may be a withdrawal."""
    return next((file for file in versions(session, case, slot)[::-1] if not file.held), None)


def complete_basis(session: Session, case: str, now: Basis) -> None:
    """Name the scan in the records that hold for it, and were made when none could be named."""
    for kind in (AddedFile, DraftStep):
        records: Sequence[Any] = session.scalars(select(kind).where(kind.case == case)).all()
        for record in records:
            if record.basis and not record.basis.scan and record.basis.holds_for(now):
                record.basis = replace(record.basis, scan=now.scan, contrast=now.contrast)


def any_for(session: Session, case: str) -> bool:
    return session.scalar(select(AddedFile.id).where(AddedFile.case == case).limit(1)) is not None


def draft(session: Session, case: str, user_id: int) -> Sequence[DraftStep]:
    query = select(DraftStep).where(DraftStep.case == case, DraftStep.user_id == user_id)
    return session.scalars(query.order_by(DraftStep.id)).all()


def draft_mask(session: Session, step: int) -> bytes | None:
    return session.scalar(select(DraftStep.mask).where(DraftStep.id == step))


def count_drafts(session: Session) -> int:
    """Count the cases in which anyone has one."""
    return (
        session.scalar(select(func.count(DraftStep.case.distinct())).where(~DraftStep.tentative))
        or 0
    )


def with_drafts(session: Session, user_id: int, ids: Sequence[str]) -> set[str]:
    return {case for case, author in _DRAFTS.rows(session, ids) if author == user_id}


def waiting_for_a_lead(session: Session) -> list[AddedFile]:
    """Return the held versions after which no lead has restored or withdrawn one."""
    with_held = select(AddedFile.case).where(AddedFile.held)
    query = select(AddedFile).where(AddedFile.case.in_(with_held)).order_by(AddedFile.id)
    waiting: list[AddedFile] = []
    paths: set[str | None] = {None}
    for file in session.scalars(query):
        if file.held:
            waiting.append(file)
        elif file.path in paths and file.author.role == "lead":
            waiting = [one for one in waiting if (one.case, one.slot) != (file.case, file.slot)]
        paths.add(file.path)
    return waiting

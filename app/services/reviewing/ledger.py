"""The one way in for reviews. They are only ever added."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ...core.blinding import Public
from ...core.review import Judgement
from ...store import jobs, reviews
from ...store.records import Review
from ..access.user import User
from ..preparation.jobs import RECOMPUTE
from ..revisions import Revisable, Revisions
from ..standing import update_standing

_MAX_JOBS_AT_ONCE = 50  # beyond which one job checks the whole study
_BATCH_ID_BYTES = 12


@dataclass(frozen=True)
class Batch:
    """How many masks one action reviewed, and how many it skipped."""

    id: Public[str]  # for undoing it
    reviewed: Public[int]
    skipped: Public[int]
    digest: Public[str] = ""  # of a selection's masks and verdicts, to confirm a preview with


def new_batch_id() -> str:
    return secrets.token_urlsafe(_BATCH_ID_BYTES)


def append(session: Session, user: User, new_reviews: Sequence[Review]) -> None:
    """Add reviews, and derive what follows. An approval queues a check of the case's files."""
    ids = list(dict.fromkeys(review.case for review in new_reviews))
    revisions = Revisions(session, ids)
    last_judgements = {
        (_record_of(review), review.version): review.judgement
        for review in reviews.of_cases(session, ids)
    }
    for review in new_reviews:
        record = _record_of(review)
        old_fields = vars(last_judgements.get((record, review.version), Judgement()))
        new_fields = vars(review.judgement)
        changes = {name: value for name, value in new_fields.items() if value != old_fields[name]}
        revisions.add(user, record, changes)
        last_judgements[record, review.version] = review.judgement
    session.add_all(new_reviews)
    update_standing(session, ids, keeps_baseline=True)
    approved_cases = {review.case for review in new_reviews if review.judgement.verdict == "pass"}
    if len(approved_cases) < _MAX_JOBS_AT_ONCE:
        for case in approved_cases:
            jobs.queue(session, RECOMPUTE, case)
    else:
        jobs.queue(session, RECOMPUTE, None)


def copy_review(
    review: Review,
    origin: str,
    *,
    judgement: Judgement | None = None,
    version: str | None = None,
    batch: str | None = None,
) -> Review:
    """Return an unsaved copy of a review, by the same author, with the fields that are named."""
    return Review(
        case=review.case,
        method=review.method,
        version=version or review.version,
        mask_digest=review.mask_digest,
        user_id=review.user_id,
        decision=review.decision,
        judgement=judgement or review.judgement,
        origin=origin,
        batch=batch,
    )


def lineage(review: Review) -> tuple[int, bool, str, str, str]:
    """Return the key that a review shares with those that it replaces: author, mask and version."""
    return review.user_id, review.decision, review.case, review.method, review.version


def _record_of(review: Review) -> Revisable:
    """Return the record whose revision a review raises."""
    return Revisable.review(review.case, review.method, review.user_id, decision=review.decision)

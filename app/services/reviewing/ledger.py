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

_MOST_JOBS_AT_ONCE = 50  # beyond which one job looks at the whole study


@dataclass(frozen=True)
class Batch:
    id: Public[str]  # for undoing it
    reviewed: Public[int]
    skipped: Public[int]
    digest: Public[str] = ""  # of a selection's masks and verdicts, to confirm a preview with


def new_batch_id() -> str:
    return secrets.token_urlsafe(12)


def append(session: Session, user: User, added: Sequence[Review]) -> None:
    """Add reviews, and derive what follows. An approval queues a check of the case's files."""
    ids = list(dict.fromkeys(review.case for review in added))
    revisions = Revisions(session, ids)
    last = {(record_of(r), r.version): r.judgement for r in reviews.of_cases(session, ids)}
    for review in added:
        place = record_of(review), review.version
        before = vars(last.get(place, Judgement()))
        changed = {name: new for name, new in vars(review.judgement).items() if new != before[name]}
        revisions.add(user, record_of(review), changed)
        last[place] = review.judgement
    session.add_all(added)
    update_standing(session, ids, keeps_baseline=True)
    approved = {review.case for review in added if review.judgement.verdict == "pass"}
    for case in approved if len(approved) < _MOST_JOBS_AT_ONCE else [None]:
        jobs.queue(session, RECOMPUTE, case)


def repeated(
    review: Review,
    origin: str,
    *,
    judgement: Judgement | None = None,
    version: str | None = None,
    batch: str | None = None,
) -> Review:
    """Return a new review in the name of an old one's author."""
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
    """Return what a review shares with those that it replaces."""
    return review.user_id, review.decision, review.case, review.method, review.version


def record_of(review: Review) -> Revisable:
    return Revisable.review(review.case, review.method, review.user_id, decision=review.decision)

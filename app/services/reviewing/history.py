"""Everything that was ever said of a mask, or done to its case."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ...core.blinding import EVERY_SECRET, NO_SECRET, Event, Hidden, Public, redact
from ...core.kinds import CORRECTION
from ...core.review import Judgement
from ...store import cases, files, reviews
from ...store.database import Database
from ...store.records import AddedFile, Exclusion, Review
from ..access.user import User
from ..access.visibility import Visibility, visibility_of

EventKind = Literal["exclusion", "correction"]
HISTORY_COLUMNS = (
    "case",
    "method",
    "verdict",
    "reasons",
    "note",
    "reviewer",
    "reviewed_at",
    "version",
    "stale",
    "decision",
    "origin",
)
_REVEALED_BY: dict[EventKind, Hidden] = {"exclusion": NO_SECRET}
_REVIEWS_PER_READ = 2000  # so that no transaction stays open while the history is sent


@dataclass(frozen=True, kw_only=True)
class PastReview(Judgement, Event):
    """One review in the history, with its method under the name that the reader knows."""

    case: Public[str]
    method: Public[str]
    reviewer: Public[str]
    reviewed_at: Public[str]
    version: Public[str]
    stale: Public[bool]
    decision: Public[bool]
    origin: Public[str]
    is_own: Public[bool]

    def reveals(self) -> Hidden:
        return NO_SECRET if self.is_own else frozenset({"verdicts"})


@dataclass(frozen=True)
class CaseEvent(Event):
    """An exclusion or a correction of a case, or the withdrawal of either."""

    kind: Public[EventKind]
    what: Public[str]
    who: Public[str]
    when: Public[str]

    def reveals(self) -> Hidden:
        return _REVEALED_BY.get(self.kind, EVERY_SECRET)


@dataclass(frozen=True)
class CaseHistory:
    reviews: Public[list[PastReview]]
    events: Public[list[CaseEvent]]


def case_history(db: Database, user: User, case: str) -> CaseHistory:
    """Return the reviews and events of a case that this person may see, oldest first."""
    with db.read() as session:
        visibility = Visibility.of(session, user, cases.get(session, case).id)
        masks = cases.masks_of(session, [case])[case]
        versions = {method: mask.assessment.version for method, mask in masks.items()}
        case_reviews = reviews.of_cases(session, [case])
        events = [
            *map(_exclusion_event, reviews.exclusions_of(session, case)),
            *map(_correction_event, files.versions(session, case, CORRECTION.key)),
        ]
    rows = (
        _past_review(review, versions.get(review.method), visibility) for review in case_reviews
    )
    history = CaseHistory(list(filter(None, rows)), sorted(events, key=lambda event: event.when))
    return redact(history, visibility.hidden)


def full_history(db: Database, user: User) -> Iterator[PastReview]:
    """Yield every review of the study that this person may see, oldest first."""
    visibility = visibility_of(db, user)
    last_id = 0
    while True:
        with db.read() as session:
            chunk = reviews.after(session, last_id, _REVIEWS_PER_READ)
        if not chunk:
            return
        rows = (_past_review(review, version, visibility) for review, version in chunk)
        yield from redact(list(filter(None, rows)), visibility.hidden)
        last_id = chunk[-1][0].id


def _exclusion_event(exclusion: Exclusion) -> CaseEvent:
    action = f"excluded: {exclusion.reason}" if exclusion.reason else "taken back in"
    description = f"{action}. {exclusion.note}".removesuffix(". ")
    return CaseEvent("exclusion", description, exclusion.author.name, exclusion.created_at)


def _correction_event(file: AddedFile) -> CaseEvent:
    description = f"corrected: {file.origin}" if file.path else "correction withdrawn"
    return CaseEvent("correction", description, file.author.name, file.created_at)


def _past_review(
    review: Review, mask_version: str | None, visibility: Visibility
) -> PastReview | None:
    """Return a review as a person sees it, or None if its method is gone and needs an alias."""
    method = visibility.methods(review.case).get(review.method)
    if method is None and "methods" in visibility.hidden:
        return None
    return PastReview(
        **vars(review.judgement),
        case=review.case,
        method=method.name if method else review.method,
        reviewer=review.author.name,
        reviewed_at=review.created_at,
        version=review.version,
        stale=review.version != mask_version,
        decision=review.decision,
        origin=review.origin,
        is_own=review.user_id == visibility.user.id,
    )

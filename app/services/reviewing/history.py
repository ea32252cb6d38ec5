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
    *("case", "method", "verdict", "reasons", "note", "reviewer", "reviewed_at", "version"),
    *("stale", "decision", "origin"),
)
_REVEALED_BY: dict[EventKind, Hidden] = {"exclusion": NO_SECRET}


@dataclass(frozen=True, kw_only=True)
class PastReview(Judgement, Event):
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
    with db.read() as session:
        visibility = Visibility.of(session, user, cases.get(session, case).id)
        masks = cases.masks_of(session, [case])[case]
        versions = {method: mask.assessment.version for method, mask in masks.items()}
        past = reviews.of_cases(session, [case])
        events = [_of_exclusion(one) for one in reviews.exclusions_of(session, case)]
        events += [_of_correction(one) for one in files.versions(session, case, CORRECTION.key)]
    named = (_as_named(review, versions.get(review.method), visibility) for review in past)
    history = CaseHistory(list(filter(None, named)), sorted(events, key=lambda event: event.when))
    return redact(history, visibility.hidden)


def full_history(db: Database, user: User) -> Iterator[PastReview]:
    visibility, last = visibility_of(db, user), 0
    while True:
        with db.read() as session:
            chunk = reviews.after(session, last, 2000)
        if not chunk:
            return
        named = (_as_named(review, version, visibility) for review, version in chunk)
        yield from redact(list(filter(None, named)), visibility.hidden)
        last = chunk[-1][0].id


def _of_exclusion(exclusion: Exclusion) -> CaseEvent:
    what = f"excluded: {exclusion.reason}" if exclusion.reason else "taken back in"
    what = f"{what}. {exclusion.note}".removesuffix(". ")
    return CaseEvent("exclusion", what, exclusion.author.name, exclusion.created_at)


def _of_correction(file: AddedFile) -> CaseEvent:
    what = f"corrected: {file.origin}" if file.path else "correction withdrawn"
    return CaseEvent("correction", what, file.author.name, file.created_at)


def _as_named(review: Review, version: str | None, visibility: Visibility) -> PastReview | None:
    """Return None for a method that is gone, and so has no alias."""
    shown = visibility.methods(review.case).get(review.method)
    if shown is None and "methods" in visibility.hidden:
        return None
    return PastReview(
        **vars(review.judgement),
        case=review.case,
        method=shown.name if shown else review.method,
        reviewer=review.author.name,
        reviewed_at=review.created_at,
        version=review.version,
        stale=review.version != version,
        decision=review.decision,
        origin=review.origin,
        is_own=review.user_id == visibility.user.id,
    )

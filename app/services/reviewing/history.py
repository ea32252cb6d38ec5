"""Everything that was ever said of a mask, and carrying it over to a new expert's mask."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.words import CORRECTED, Verdict
from ...store import cases, files, reviews
from ...store.common import Record
from ..access.user import User
from ..access.visibility import Sight
from ..cases.rows import no_such_case
from ..standing import latest_reviews
from ..study import Study
from .verdicts import Batch, again, append


@dataclass(frozen=True)
class PastReview:
    case: str
    method: str
    verdict: Verdict | None
    reasons: list[str]
    note: str
    reviewer: str
    reviewed_at: str
    version: str
    stale: bool
    decision: bool
    origin: str


@dataclass(frozen=True)
class Event:
    what: str
    who: str
    when: str


@dataclass(frozen=True)
class CaseHistory:
    reviews: list[PastReview]
    events: list[Event]  # exclusions and corrections


def case_history(study: Study, user: User, case: str) -> CaseHistory:
    sight = Sight.of(study, user)
    with study.db.read() as connection:
        if cases.get(connection, case) is None:
            raise no_such_case(case)
        versions = {m.method: m.version for m in cases.masks_of(connection, [case], "version")}
        past = reviews.of_cases(connection, [case])
        exclusions = reviews.exclusions_of(connection, case)
        corrections = [row for row in files.of_case(connection, case) if row.slot == CORRECTED]

    events = []
    for row in exclusions:
        what = f"excluded: {row.reason}" if row.reason else "taken back in"
        events.append(Event(f"{what}. {row.note}".removesuffix(". "), row.reviewer, row.created_at))
    for row in corrections:
        what = "corrected" if "methods" in sight.hidden else f"corrected: {row.origin}"
        events.append(
            Event(what if row.path else "correction withdrawn", row.author, row.created_at)
        )
    seen = (_as_seen(review, versions.get(review.method), sight) for review in past)
    return CaseHistory(list(filter(None, seen)), sorted(events, key=lambda event: event.when))


def full_history(study: Study, user: User) -> Iterator[PastReview]:
    sight, last = Sight.of(study, user), 0
    while True:
        with study.db.read() as connection:
            chunk = reviews.after(connection, last, 2000)
        if not chunk:
            return
        yield from filter(None, (_as_seen(r, r.current_version, sight) for r in chunk))
        last = chunk[-1].id


def carry_forward(study: Study, user: User, *, preview: bool = False) -> Batch:
    """Repeat, on the record, the stale verdicts of masks whose own voxels have not changed."""
    user.require("lead")
    batch, origin = secrets.token_urlsafe(12), f"carried forward by {user.name}"
    with study.db.read() if preview else study.db.write() as connection:
        ids = reviews.cases_with_old_reviews(connection)
        history = defaultdict(list)
        for review in reviews.of_cases(connection, ids):
            history[review.case, review.method].append(review)
        carried = []
        for mask in cases.masks_of(connection, ids, "version", "digest"):
            same = [r for r in history[mask.case, mask.method] if r.mask_digest == mask.digest]
            current = {
                (r.user_id, r.decision) for r in latest_reviews(same, mask.version) if r.verdict
            }
            earlier = {(r.user_id, r.decision): r for r in same if r.version != mask.version}
            for author, review in earlier.items():
                if mask.version and review.verdict and author not in current:
                    carried.append(again(review, origin, batch) | {"version": mask.version})
        if not preview:
            append(connection, carried)
    return Batch(batch, len(carried), 0)


def _as_seen(review: Record, version: str | None, sight: Sight) -> PastReview | None:
    if "verdicts" in sight.hidden and review.user_id != sight.user.id:
        return None
    shown = sight.methods(review.case).get(review.method)
    if shown is None and "methods" in sight.hidden:
        return None
    return PastReview(
        review.case,
        shown.name if shown else review.method,
        review.verdict,
        review.reasons,
        review.note,
        review.reviewer,
        review.created_at,
        review.version,
        review.version != version,
        review.decision,
        review.origin,
    )

"""Giving, withdrawing and undoing verdicts, and setting cases aside."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from ...core.errors import ConflictError, NotFoundError
from ...core.limits import MAX_NOTE_CHARS
from ...core.words import SERIOUS_HINTS, ExclusionReason, Verdict
from ...discovery.settings import Name
from ...store import cases, jobs, marks, people, preferences, reviews
from ...store.common import Record, Values
from ..access.user import User
from ..access.visibility import Sight
from ..cases.mask_row import MaskRow
from ..cases.rows import CaseView, all_masks, case_views, get_case, no_such_case
from ..cases.selection import Selection, Text
from ..preparation.jobs import wait_until_prepared
from ..preparation.watcher import recheck
from ..standing import restand
from ..study import Study, read_setup

Note = Annotated[str, Field(max_length=MAX_NOTE_CHARS, pattern=r"^[^\x00]*$")]
BatchId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")]


class Review(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict | None = Field(description="null withdraws your verdict")
    reasons: list[Name] | None = Field(default=None, max_length=50)
    note: Note | None = None
    version: Text | None = Field(
        default=None, description="Refuse if the mask is no longer this one"
    )
    decision: bool = Field(default=False, description="As a lead, settle a dispute")


class MaskReview(Review):
    case: Text
    method: Text


@dataclass(frozen=True)
class Batch:
    id: str  # for undoing it
    reviewed: int
    skipped: int


def review_mask(study: Study, user: User, case: str, method: str, review: Review) -> MaskRow:
    (view,) = review_masks(study, user, [MaskReview(case=case, method=method, **dict(review))])
    return next(row for row in view.masks if row.method == method)


def review_masks(
    study: Study, user: User, given: Sequence[MaskReview], batch: str | None = None
) -> list[CaseView]:
    """All are saved or none. A `batch` that was saved before is not saved again."""
    sight, ids = _save(study, user, given, batch)
    with study.db.read() as connection:
        return case_views(connection, sight, ids)


def review_selection(
    study: Study,
    user: User,
    selection: Selection,
    verdict: Verdict | Literal["suggested"],
    *,
    preview: bool = False,
) -> Batch:
    """No verdict is replaced or disputed this way, and no mask that looks wrong is passed."""
    user.require("reviewer")
    blind = "suggestions" in Sight.of(study, user).hidden
    given, skipped = [], 0
    for row in all_masks(study, user, selection):
        chosen = row.shortcut if verdict == "suggested" else verdict
        # Without a suggestion to see, which masks were left out would give it away.
        doubtful = chosen == "pass" and (blind or _looks_wrong(row))
        if (
            chosen
            and row.version
            and not (doubtful or row.excluded or row.verdict or (row.own and row.own.verdict))
        ):
            kept = {"reasons": row.own.reasons, "note": row.own.note} if row.own else {}
            place = {"case": row.case, "method": row.method, "version": row.version}
            given.append(MaskReview.model_validate({"verdict": chosen, **place, **kept}))
        elif row.status != "missing":
            skipped += 1
    batch = Batch(secrets.token_urlsafe(12), len(given), skipped)
    if not preview:
        _save(study, user, given, batch.id)
    return batch


def undo_batch(study: Study, user: User, batch: str) -> Batch:
    """Add, for each review in it that still stands, the one that stood before."""
    user.require("reviewer")
    with study.db.write() as connection:
        own = [
            r
            for r in reviews.of_batch(connection, batch)
            if r.user_id == user.id or user.may("lead")
        ]
        if not own:
            raise NotFoundError("you have no such batch of reviews")
        history = defaultdict(list)
        for past in reviews.of_cases(connection, list({review.case for review in own})):
            history[_author_and_mask(past)].append(past)
        undone = []
        for review in own:
            *earlier, last = history[_author_and_mask(review)]
            if last.id == review.id:
                before = earlier[-1] if earlier else None
                blank: Values = {"verdict": None, "reasons": [], "note": ""}
                content = {name: getattr(before, name) for name in blank} if before else blank
                undone.append(again(review, f"undone by {user.name}") | content)
        append(connection, undone)
    return Batch(batch, len(undone), len(own) - len(undone))


def exclude(
    study: Study, user: User, case: str, reason: ExclusionReason | None, note: str = ""
) -> CaseView:
    """No reason takes the case back in."""
    user.require("reviewer")
    with study.db.write() as connection:
        if cases.get(connection, case) is None:
            raise no_such_case(case)
        reviews.add_exclusion(connection, case=case, user_id=user.id, reason=reason, note=note)
        cases.change(connection, [{"id": case, "excluded": reason}])
        preferences.note_change(connection)
    return get_case(study, user, case)


def put_off(study: Study, user: User, case: str, later: bool) -> CaseView:
    user.require("reviewer")
    get_case(study, user, case)
    with study.db.write() as connection:
        (marks.put if later else marks.remove)(connection, "later", user.id, [case])
    return get_case(study, user, case)


def append(connection: Connection, rows: Sequence[Values]) -> None:
    """The one way in for reviews. An approval queues a check of the case's files."""
    reviews.add(connection, rows)
    ids = list(dict.fromkeys(row["case"] for row in rows))
    restand(connection, ids, read_setup(connection).review.reviews_needed)
    approved = {row["case"] for row in rows if row["verdict"] == "pass"}
    for case in approved if len(approved) < 50 else [None]:
        jobs.queue(connection, case)


def again(review: Record, origin: str, batch: str | None = None) -> Values:
    """A new review with the content of an old one."""
    names = ("case", "method", "version", "mask_digest", "user_id", "decision")
    kept = {name: getattr(review, name) for name in (*names, "verdict", "reasons", "note")}
    return kept | {"origin": origin, "batch": batch}


def _looks_wrong(row: MaskRow) -> bool:
    usual = row.suggestion in ("pass", None) and row.shortcut == row.suggestion
    return not (usual and SERIOUS_HINTS.isdisjoint(row.hints))


def _author_and_mask(review: Record) -> tuple[object, ...]:
    return review.user_id, review.decision, review.case, review.method, review.version


def _save(
    study: Study, user: User, given: Sequence[MaskReview], batch: str | None
) -> tuple[Sight, list[str]]:
    user.require("lead" if any(review.decision for review in given) else "reviewer")
    sight = Sight.of(study, user)
    ids = list(dict.fromkeys(review.case for review in given))
    recheck(study, ids)  # a verdict is for the mask as it is on disk now
    wait_until_prepared(study, ids)
    with study.db.write() as connection:
        if given and not (batch and reviews.of_batch(connection, batch)):
            append(connection, _checked(connection, sight, given, ids, batch))
            if len(ids) == 1:
                remembered = people.preferences_of(connection, user.id)
                people.change(connection, user.id, preferences=remembered | {"last_case": ids[0]})
    study.jobs_arrived.set()
    return sight, ids


def _checked(
    connection: Connection,
    sight: Sight,
    given: Sequence[MaskReview],
    ids: Sequence[str],
    batch: str | None,
) -> list[Values]:
    present = cases.stamps_of(connection, ids, present_only=True)
    stored = cases.masks_of(connection, ids, "status", "version", "digest", "decided")
    masks = {(mask.case, mask.method): mask for mask in stored}
    rows = []
    for review in given:
        if review.case not in present:
            raise no_such_case(review.case)
        name = f"the mask {review.method} of case {review.case}"
        mask = masks.get((review.case, sight.key_of(review.case, review.method)))
        if mask is None:
            raise NotFoundError(f"{name} does not exist")
        if mask.version is None:
            raise ConflictError(f"{name} is {mask.status}, so there is nothing to review")
        if review.version not in (None, mask.version):
            raise ConflictError(f"{name} has changed since you saw it; look at it again")
        rows.append(
            {
                "case": mask.case,
                "method": mask.method,
                "version": mask.version,
                "mask_digest": mask.digest,
                "user_id": sight.user.id,
                "verdict": review.verdict,
                "reasons": list(dict.fromkeys(review.reasons or ())),
                "note": (review.note or "").strip(),
                # Once a lead has decided, only another decision can change the verdict.
                "decision": review.decision or bool(mask.decided and sight.user.may("lead")),
                "origin": "",
                "batch": batch,
            }
        )
    return rows

"""Giving and withdrawing verdicts: on one mask, on several, or on a whole selection."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from ...core.blinding import Public
from ...core.errors import ConflictError, NotFoundError
from ...core.hints import SERIOUS_HINTS
from ...core.limits import MAX_NOTE_CHARS
from ...core.review import Judgement
from ...core.words import DISPUTED, Verdict
from ...discovery.settings import Name
from ...store import cases, reviews
from ...store.database import Database
from ...store.derived import CaseMask
from ...store.records import Review
from ..access.people import remember
from ..access.user import User
from ..access.visibility import Visibility, visibility_of
from ..cases.mask_row import MaskRow
from ..cases.rows import Cases, CaseView, case_views
from ..cases.selection import Selection, Text
from ..preparation.watcher import Watcher
from ..revisions import Revisable, Revisions
from ..standing import latest_reviews
from .ledger import Batch, append, new_batch_id

Note = Annotated[str, Field(max_length=MAX_NOTE_CHARS, pattern=r"^[^\x00]*$")]
RevisionNumber = Annotated[
    int | None, Field(ge=0, lt=2**31, description="Refuse if it has changed since this revision")
]


class ReviewFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict | None = Field(default=None, description="null withdraws your verdict")
    reasons: list[Name] | None = Field(default=None, max_length=50)
    note: Note | None = None
    version: Text | None = Field(default=None, description="Refuse if the mask is no longer this")
    revision: RevisionNumber = None
    decision: bool = Field(default=False, description="As a lead, settle a dispute")

    def judgement(self) -> Judgement:
        reasons = list(dict.fromkeys(self.reasons or ()))
        return Judgement(self.verdict, reasons, (self.note or "").strip())


class WholeReview(ReviewFields):
    """It replaces all of your last review."""

    verdict: Verdict | None = Field(description="null withdraws your verdict")


class ReviewChange(ReviewFields):
    """It changes only the fields that it names."""

    case: Text
    method: Text


class MaskReview(WholeReview, ReviewChange):
    pass


@dataclass(frozen=True)
class Refusal:
    case: Public[str]
    method: Public[str]
    detail: Public[str]


@dataclass(frozen=True)
class Saved:
    cases: Public[list[CaseView]]
    refused: Public[list[Refusal]]


@dataclass(frozen=True)
class Verdicts:
    db: Database
    watcher: Watcher
    cases: Cases
    jobs_arrived: threading.Event

    def give_one(self, user: User, case: str, method: str, review: WholeReview) -> MaskRow:
        (view,) = self.give(user, [MaskReview(case=case, method=method, **dict(review))])
        named = (row for row in view.masks if row.method == method)
        return next(named, None) or next(r for r in view.masks if r.version == review.version)

    def give(
        self, user: User, given: Sequence[MaskReview], request: str | None = None
    ) -> list[CaseView]:
        """Save all of the reviews, or none."""
        self._save(user, given, request or user.request or None, each_alone=False)
        return self._views(user, given)

    def change(self, user: User, changes: Sequence[ReviewChange]) -> Saved:
        """Save each change that can be saved, and say why the others cannot."""
        refused = self._save(user, changes, user.request or None, each_alone=True)
        return Saved(self._views(user, changes), refused)

    def give_to_selection(
        self,
        user: User,
        selection: Selection,
        verdict: Verdict | Literal["suggested"],
        *,
        preview: bool = False,
        previewed: str | None = None,
    ) -> Batch:
        """Review the selected masks that have no verdict. None that looks wrong is passed."""
        user.require("reviewer")
        batch = user.request or new_batch_id()
        with self.db.read() as session:
            if sent := _sent_before(session, user, batch):
                return Batch(batch, len(sent), 0)
        blind = "suggestions" in visibility_of(self.db, user).hidden
        changes, skipped = [], 0
        for row in self.cases.all_masks(user, selection):
            chosen = row.shortcut if verdict == "suggested" else verdict
            # Without a suggestion to see, which masks were left out would give it away.
            doubtful = chosen == "pass" and (blind or _looks_wrong(row))
            judged = row.verdict or (row.own and row.own.verdict)
            if chosen and row.version and not (doubtful or row.excluded or judged):
                changes.append(
                    ReviewChange(
                        case=row.case,
                        method=row.method,
                        version=row.version,
                        revision=row.revision,
                        verdict=chosen,
                    )
                )
            elif row.status != "missing":
                skipped += 1
        planned = [(one.case, one.method, one.version, one.verdict) for one in changes]
        digest = hashlib.sha256(repr(planned).encode()).hexdigest()[:16]
        if previewed not in (None, digest):
            raise ConflictError("the selection has changed since its preview; look at it again")
        origin = "given to a selection"
        refused = (
            [] if preview else self._save(user, changes, batch, each_alone=True, origin=origin)
        )
        return Batch(batch, len(changes) - len(refused), skipped + len(refused), digest)

    def _views(self, user: User, changes: Sequence[ReviewChange]) -> list[CaseView]:
        with self.db.read() as session:
            return case_views(session, Visibility.of(session, user), _case_ids(changes))

    def _save(
        self,
        user: User,
        changes: Sequence[ReviewChange],
        request: str | None,
        *,
        each_alone: bool,
        origin: str = "",
    ) -> list[Refusal]:
        user.require("lead" if any(change.decision for change in changes) else "reviewer")
        ids = _case_ids(changes)
        self.watcher.bring_up_to_date(ids)  # a verdict is for the mask as it is on disk now
        added, refused = [], []
        with self.db.write() as session:
            checker = _Checker(session, user, ids)
            sent = {(r.case, r.method) for r in _sent_before(session, user, request)}
            for change in changes if each_alone or not sent else ():
                try:
                    mask = checker.mask_of(change)
                    if (mask.case, mask.method) not in sent:
                        added.append(checker.review(mask, change, origin, request))
                except (ConflictError, NotFoundError) as error:
                    if not each_alone:
                        raise
                    refused.append(Refusal(change.case, change.method, str(error)))
            if added:
                append(session, user, added)
            if added and len(ids) == 1:
                remember(session, user, {"last_case": ids[0]})
        self.jobs_arrived.set()
        return refused


class _Checker:
    """Turns what was sent into reviews, against the masks as one transaction finds them."""

    def __init__(self, session: Session, user: User, ids: Sequence[str]) -> None:
        self._user = user
        self._visibility = Visibility.of(session, user)
        self._session, self._present = session, cases.get_many(session, ids)
        self._masks, self._history = cases.masks_of(session, ids), reviews.by_mask(session, ids)
        self._revisions = Revisions(session, ids)

    def mask_of(self, change: ReviewChange) -> CaseMask:
        if change.case not in self._present:
            raise NotFoundError(f"there is no case {change.case}")
        visibility = self._visibility
        if visibility.hidden:
            visibility = Visibility.of(self._session, self._user, change.case)
        shown = visibility.visible_methods(change.case)
        masks = [mask for key, mask in self._masks[change.case].items() if key in shown]
        found = [mask for mask in masks if shown[mask.method].name == change.method]
        if change.version and not found:  # its name changed with the blinding, or a lead renamed it
            found = [mask for mask in masks if mask.assessment.version == change.version]
        if len(found) != 1:
            raise NotFoundError(f"case {change.case} has no mask named {change.method}")
        return found[0]

    def review(
        self, mask: CaseMask, change: ReviewChange, origin: str, batch: str | None
    ) -> Review:
        name, version = f"the mask {change.method} of case {mask.case}", mask.assessment.version
        if version is None:
            raise ConflictError(
                f"{name} is {mask.assessment.status}, so there is nothing to review"
            )
        if change.version not in (None, version):
            raise ConflictError(f"{name} changed after you saw it; look at it again")

        latest = latest_reviews(self._history[mask.case, mask.method], version)
        own = [r.judgement for r in latest if r.user_id == self._user.id and not r.decision]
        is_whole = isinstance(change, WholeReview)
        decision = change.decision or self._decides(mask, change, own)
        if decision != change.decision and change.revision is not None:
            state = "decided" if mask.standing.decided else "disputed"
            raise ConflictError(f"{name} has been {state} since you saw it; look at it again")
        decided = [r.judgement for r in latest if r.decision]
        before = (decided if decision else own) or [Judgement()]
        sent = vars(change.judgement())
        sent = sent if is_whole else {k: v for k, v in sent.items() if k in change.model_fields_set}
        record = Revisable.review(mask.case, mask.method, self._user.id, decision=decision)
        self._revisions.require_seen(self._user, record, change.revision, sent)
        return Review(
            case=mask.case,
            method=mask.method,
            version=version,
            mask_digest=mask.digest,
            user_id=self._user.id,
            judgement=replace(before[-1], **sent),
            decision=decision,
            origin=origin,
            batch=batch,
        )

    def _decides(self, mask: CaseMask, change: ReviewChange, own: list[Judgement]) -> bool:
        """A lead's verdict settles a dispute between others, and replaces an earlier decision."""
        is_party = any(judgement.verdict for judgement in own)
        settles = mask.standing.verdict == DISPUTED and bool(change.verdict) and not is_party
        return self._user.may("lead") and (mask.standing.decided or settles)


def _sent_before(session: Session, user: User, request: str | None) -> list[Review]:
    sent = reviews.of_batch(session, request) if request else ()
    return [review for review in sent if review.user_id == user.id]


def _case_ids(changes: Sequence[ReviewChange]) -> list[str]:
    return list(dict.fromkeys(change.case for change in changes))


def _looks_wrong(row: MaskRow) -> bool:
    usual = row.suggestion in ("pass", None) and row.shortcut == row.suggestion
    return not (usual and SERIOUS_HINTS.isdisjoint(row.hints))

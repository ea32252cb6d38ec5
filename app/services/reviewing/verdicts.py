"""Giving and withdrawing verdicts: on one mask, on several, or on a whole selection."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ...core.blinding import Public
from ...core.errors import ConflictError, NotFoundError
from ...store import reviews
from ...store.database import Database
from ...store.records import Review
from ..access.people import update_preferences
from ..access.user import User
from ..access.visibility import Visibility, visibility_of
from ..cases.case_view import CaseView, case_views
from ..cases.mask_row import MaskRow
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..preparation.watcher import Watcher
from .ledger import Batch, append, new_batch_id
from .review_checker import ReviewChecker
from .review_requests import MaskReview, ReviewChange, WholeReview
from .selection_plan import SelectionVerdict, plan_selection


@dataclass(frozen=True)
class Refusal:
    """A change that was not saved, and why."""

    case: Public[str]
    method: Public[str]
    detail: Public[str]


@dataclass(frozen=True)
class Saved:
    """The cases after some changes, and the changes that were refused."""

    cases: Public[list[CaseView]]
    refused: Public[list[Refusal]]


@dataclass(frozen=True)
class Verdicts:
    """Saves the reviews that people send. A request that is sent again is saved only once."""

    db: Database
    watcher: Watcher
    cases: Cases
    jobs_arrived: threading.Event

    def give_one(self, user: User, case: str, method: str, review: WholeReview) -> MaskRow:
        """Return a mask's row, after saving a review of it."""
        (view,) = self.give(user, [MaskReview(case=case, method=method, **dict(review))])
        by_name = (row for row in view.masks if row.method == method)
        by_version = (row for row in view.masks if row.version == review.version)
        return next(by_name, None) or next(by_version)

    def give(
        self, user: User, mask_reviews: Sequence[MaskReview], request_id: str | None = None
    ) -> list[CaseView]:
        """Return the reviewed cases, after saving all of the reviews. One refusal saves none."""
        self._save(user, mask_reviews, request_id or user.request or None, all_or_none=True)
        return self._case_views(user, mask_reviews)

    def change(self, user: User, changes: Sequence[ReviewChange]) -> Saved:
        """Return the cases after each change that can be saved, and why the others cannot."""
        refusals = self._save(user, changes, user.request or None, all_or_none=False)
        return Saved(self._case_views(user, changes), refusals)

    def give_to_selection(
        self,
        user: User,
        selection: Selection,
        verdict: SelectionVerdict,
        *,
        preview: bool = False,
        previewed: str | None = None,
    ) -> Batch:
        """Return the batch that reviews the selected masks that have no verdict.

        A `preview` saves nothing. `previewed` is a preview's digest, which must still hold.
        """
        user.require("reviewer")
        batch = user.request or new_batch_id()
        with self.db.read() as session:
            if saved_reviews := _saved_before(session, user, batch):
                return Batch(batch, len(saved_reviews), 0)
        suggestions_hidden = "suggestions" in visibility_of(self.db, user).hidden
        rows = self.cases.all_masks(user, selection)
        plan = plan_selection(rows, verdict, suggestions_hidden=suggestions_hidden)
        digest = plan.digest
        if previewed not in (None, digest):
            raise ConflictError("the selection has changed since its preview; look at it again")
        refusals = []
        if not preview:
            origin = "given to a selection"
            refusals = self._save(user, plan.changes, batch, all_or_none=False, origin=origin)
        return Batch(batch, len(plan.changes) - len(refusals), plan.skipped + len(refusals), digest)

    def _case_views(self, user: User, changes: Sequence[ReviewChange]) -> list[CaseView]:
        with self.db.read() as session:
            return case_views(session, Visibility.of(session, user), _case_ids(changes))

    def _save(
        self,
        user: User,
        changes: Sequence[ReviewChange],
        request_id: str | None,
        *,
        all_or_none: bool,
        origin: str = "",
    ) -> list[Refusal]:
        """Return the refusals, after saving the other changes. With `all_or_none`, one raises."""
        user.require("lead" if any(change.decision for change in changes) else "reviewer")
        ids = _case_ids(changes)
        self.watcher.bring_up_to_date(ids)  # a verdict is for the mask as it is on disk now
        new_reviews, refusals = [], []
        with self.db.write() as session:
            checker = ReviewChecker(session, user, ids)
            saved_verdicts = defaultdict(set)  # by mask, if this request was sent before
            for review in _saved_before(session, user, request_id):
                saved_verdicts[review.case, review.method].add(review.judgement.verdict)
            for change in changes:
                try:
                    mask = checker.mask_of(change)
                    key = mask.case, mask.method
                    is_repeat = change.verdict in saved_verdicts.get(key, ())
                    if all_or_none and saved_verdicts and not is_repeat:
                        raise ConflictError("this request's key was already used for other reviews")
                    if key not in saved_verdicts:
                        new_reviews.append(checker.review(mask, change, origin, request_id))
                except (ConflictError, NotFoundError) as error:
                    if all_or_none:
                        raise
                    refusals.append(Refusal(change.case, change.method, str(error)))
            if new_reviews:
                append(session, user, new_reviews)
                if len(ids) == 1:
                    update_preferences(session, user, {"last_case": ids[0]})
        self.jobs_arrived.set()
        return refusals


def _saved_before(session: Session, user: User, request_id: str | None) -> list[Review]:
    """Return the reviews that this person's request saved when it was first sent."""
    batch_reviews = reviews.of_batch(session, request_id) if request_id else ()
    return [review for review in batch_reviews if review.user_id == user.id]


def _case_ids(changes: Sequence[ReviewChange]) -> list[str]:
    return list(dict.fromkeys(change.case for change in changes))

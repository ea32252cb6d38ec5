"""Checking a review that was sent against the mask's version and the review's revision."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from ...core.errors import ConflictError, NotFoundError
from ...core.review import Judgement
from ...core.words import DISPUTED
from ...store import cases, reviews
from ...store.derived import CaseMask
from ...store.records import Review
from ..access.user import User
from ..access.visibility import Visibility
from ..revisions import Revisable, Revisions
from ..standing import latest_reviews
from .review_requests import ReviewChange, WholeReview


class ReviewChecker:
    """Turns one person's changes into reviews, against some cases as one transaction finds them."""

    def __init__(self, session: Session, user: User, ids: Sequence[str]) -> None:
        self._session = session
        self._user = user
        self._visibility = Visibility.of(session, user)
        self._cases = cases.get_many(session, ids)
        self._masks = cases.masks_of(session, ids)
        self._histories = reviews.by_mask(session, ids)
        self._revisions = Revisions(session, ids)

    def mask_of(self, change: ReviewChange) -> CaseMask:
        """Return the mask that a change names, or raise NotFoundError if this person sees none."""
        if change.case not in self._cases:
            raise NotFoundError(f"there is no case {change.case}")
        visibility = self._visibility
        if visibility.hidden:
            visibility = Visibility.of(self._session, self._user, change.case)
        methods = visibility.visible_methods(change.case)
        masks = [mask for key, mask in self._masks[change.case].items() if key in methods]
        matches = [mask for mask in masks if methods[mask.method].name == change.method]
        if change.version and not matches:
            # Its name changed with the blinding, or a lead renamed it.
            matches = [mask for mask in masks if mask.assessment.version == change.version]
        if len(matches) != 1:
            raise NotFoundError(f"case {change.case} has no mask named {change.method}")
        return matches[0]

    def review(
        self, mask: CaseMask, change: ReviewChange, origin: str, batch: str | None
    ) -> Review:
        """Return the unsaved review that a change makes of this person's last one.

        Raise ConflictError if the mask, its dispute or that review changed after they saw it.
        """
        title = f"the mask {change.method} of case {mask.case}"
        version = mask.assessment.version
        if version is None:
            raise ConflictError(
                f"{title} is {mask.assessment.status}, so there is nothing to review"
            )
        if change.version not in (None, version):
            raise ConflictError(f"{title} changed after you saw it; look at it again")

        current_reviews = latest_reviews(self._histories[mask.case, mask.method], version)
        user_judgements = [
            review.judgement
            for review in current_reviews
            if review.user_id == self._user.id and not review.decision
        ]
        is_decision = change.decision or self._counts_as_decision(mask, change, user_judgements)
        if is_decision != change.decision and change.revision is not None:
            state = "decided" if mask.standing.decided else "disputed"
            raise ConflictError(f"{title} has been {state} since you saw it; look at it again")

        decisions = [review.judgement for review in current_reviews if review.decision]
        earlier_judgements = (decisions if is_decision else user_judgements) or [Judgement()]
        fields = vars(change.judgement())
        if not isinstance(change, WholeReview):
            fields = {name: fields[name] for name in fields if name in change.model_fields_set}
        record = Revisable.review(mask.case, mask.method, self._user.id, decision=is_decision)
        self._revisions.require_seen(self._user, record, change.revision, fields)
        return Review(
            case=mask.case,
            method=mask.method,
            version=version,
            mask_digest=mask.digest,
            user_id=self._user.id,
            judgement=replace(earlier_judgements[-1], **fields),
            decision=is_decision,
            origin=origin,
            batch=batch,
        )

    def _counts_as_decision(
        self, mask: CaseMask, change: ReviewChange, user_judgements: list[Judgement]
    ) -> bool:
        """Whether this is a lead who settles a dispute between others, or replaces a decision."""
        is_party = any(judgement.verdict for judgement in user_judgements)
        settles = mask.standing.verdict == DISPUTED and bool(change.verdict) and not is_party
        return self._user.may("lead") and (mask.standing.decided or settles)

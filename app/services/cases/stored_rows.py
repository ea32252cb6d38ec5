"""Building one person's mask rows from the store. Nothing else reads masks for a user."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from ...core.blinding import redact
from ...core.hints import codes_of
from ...core.review import Judgement
from ...core.words import DISPUTED, Verdict
from ...render.view import Palette
from ...store import cases, derived, reviews, selections
from ...store.derived import Case
from ...store.selections import Criteria, SelectedMask
from ..access.visibility import ShownMethod, Visibility
from ..revisions import Revisable, Revisions
from ..standing import latest_reviews
from .mask_row import LatestReview, MaskRow

# Below this, accepting a case's suggestions does not pass a mask: it needs its own verdict.
_MIN_DICE_FOR_SHORTCUT = 0.3


def selected_rows(
    session: Session, visibility: Visibility, criteria: Criteria, ids: Sequence[str]
) -> list[MaskRow]:
    """Return the redacted rows of some cases that meet the criteria, in the order of `ids`."""
    cases_by_id, revisions = cases.get_many(session, ids), Revisions(session, ids)
    rows = unredacted_rows(
        session, visibility, criteria, cases_by_id, revisions, "paper", with_all_reviews=False
    )
    return redact([row for case in ids for row in rows[case]], visibility.hidden)


def unredacted_rows(
    session: Session,
    visibility: Visibility,
    criteria: Criteria,
    cases_by_id: Mapping[str, Case],
    revisions: Revisions,
    palette: Palette,
    *,
    with_all_reviews: bool,
) -> dict[str, list[MaskRow]]:
    """Return the rows that meet the criteria, by case. The caller must redact them.

    `with_all_reviews` adds everyone's latest review, and a decision that a lead has begun.
    """
    user_id, ids = visibility.user.id, list(cases_by_id)
    masks = {(mask.case, mask.method): mask for mask in selections.masks(session, criteria, ids)}
    reviews_by_mask = reviews.opinions_of(session, ids)

    def row_of(mask: SelectedMask, case: Case, method: ShownMethod) -> MaskRow:
        mask_reviews = reviews_by_mask.get((case.id, mask.method), [])
        own_review = next((review for review in mask_reviews if review.user_id == user_id), None)
        hints = [*(mask.hints or ()), *(mask.study_hints or ())]
        review_revision, decision_revision = (
            revisions.of(Revisable.review(case.id, mask.method, user_id, decision=is_decision))
            for is_decision in (False, True)
        )
        is_being_decided = decision_revision and mask.standing.verdict == DISPUTED
        return MaskRow(
            case=case.id,
            method=method.name,
            **vars(mask.assessment),
            **vars(mask.metrics),
            **vars(mask.standing),
            hints=codes_of(hints),
            hint_details=hints,
            subject=case.subject,
            excluded=case.excluded,
            facts=visible_facts(visibility, case),
            kind=mask.kind,
            has_file=mask.stamp is not None,
            label=method.label,
            colour=method.colour,
            tag=method.tag,
            shortcut=_shortcut_verdict(mask),
            own=_as_latest_review(own_review) if own_review else None,
            revision=review_revision,
            decision_revision=decision_revision,
            decision=(
                _pending_decision(session, mask) if with_all_reviews and is_being_decided else None
            ),
            opinions=[
                _as_latest_review(review)
                for review in mask_reviews
                if with_all_reviews and review.judgement.verdict
            ],
        )

    rows = defaultdict(list)
    for case in cases_by_id.values():
        for key, method in visibility.methods(case.id, palette).items():
            if mask := masks.get((case.id, key)):
                rows[case.id].append(row_of(mask, case, method))
    return rows


def visible_facts(visibility: Visibility, case: Case) -> dict[str, str]:
    return {name: value for name, value in case.facts.items() if name in visibility.facts}


def _shortcut_verdict(mask: SelectedMask) -> Verdict | None:
    """Return the verdict that accepting the suggestions gives a mask, if any."""
    suggestion, dice = mask.assessment.suggestion, mask.metrics.dice
    return None if suggestion == "pass" and (dice or 0) < _MIN_DICE_FOR_SHORTCUT else suggestion


def _pending_decision(session: Session, mask: SelectedMask) -> Judgement | None:
    """Return the note and reasons that a lead has given to a decision that has no verdict yet."""
    history = reviews.by_mask(session, [mask.case])[mask.case, mask.method]
    decisions = [
        review for review in latest_reviews(history, mask.assessment.version) if review.decision
    ]
    return decisions[-1].judgement if decisions else None


def _as_latest_review(review: derived.Opinion) -> LatestReview:
    return LatestReview(
        **vars(review.judgement), reviewer=review.author.name, reviewed_at=review.reviewed_at
    )

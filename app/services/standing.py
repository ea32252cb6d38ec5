"""What follows from reviews: each mask's verdict, and each case's state and final masks."""

from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from ..core.chunks import in_chunks
from ..core.hints import HINTS
from ..core.kinds import KINDS
from ..core.review import Standing, StandingVerdict, case_state
from ..core.words import DISPUTED, FLAGS, Verdict
from ..store import cases, reviews, values
from ..store.database import Database
from ..store.derived import Case, CaseMask, Opinion
from ..store.records import FinalChoice, Review
from .setup import read_setup

# Weights in the worst-first order, on the scale of the hints' weights.
_CONCERN_BY_SUGGESTION: dict[Verdict | None, float] = {"misclassified": 4, "empty": 3}
_CONCERN_IF_UNSCORED = 2.0


def latest_reviews(history: Iterable[Review], version: str | None) -> list[Review]:
    """Return each person's last review and last decision on this version, oldest first."""
    by_author = {
        (review.user_id, review.decision): review for review in history if review.version == version
    }
    return sorted(by_author.values(), key=lambda review: review.id)


def update_standing(session: Session, ids: Sequence[str], *, keeps_baseline: bool = False) -> None:
    """Derive again all that follows from these cases' reviews and masks."""
    rows = cases.get_many(session, ids, gone_too=True).values()
    derive_standing(
        session, list(rows), cases.masks_of(session, ids), keeps_baseline=keeps_baseline
    )


def derive_standing(
    session: Session,
    rows: Sequence[Case],
    masks: dict[str, dict[str, CaseMask]],
    *,
    keeps_baseline: bool = False,
) -> None:
    """Do as `update_standing`, for rows that are already read. `masks` is by case and method."""
    ids = [case.id for case in rows]
    with session.no_autoflush:  # so that each row is written once
        reviews_needed = read_setup(session).review.reviews_needed
        histories = reviews.by_mask(session, ids)
        opinions = reviews.opinions_of(session, ids)
        final_choices = reviews.final_choices_of(session, ids)
        values.note_change(session, keeps_baseline=keeps_baseline)
    for case in rows:
        for mask in masks[case.id].values():
            history = histories[case.id, mask.method]
            current_reviews = latest_reviews(history, mask.assessment.version)
            standing = _standing(mask, history, current_reviews, reviews_needed)
            if standing != mask.standing:
                mask.standing = standing
            _update_opinions(session, opinions.pop((case.id, mask.method), []), current_reviews)
        _update_case(case, masks[case.id].values(), histories, final_choices.get(case.id))
    for opinions_without_mask in opinions.values():
        _update_opinions(session, opinions_without_mask, [])


def update_every_standing(db: Database) -> None:
    """Derive again the standing of every case that has a review, a chunk to a transaction."""
    with db.read() as session:
        ids = reviews.reviewed_cases(session)
    for chunk in in_chunks(ids):
        with db.write() as session:
            update_standing(session, chunk)


def _standing(
    mask: CaseMask, history: list[Review], current_reviews: list[Review], reviews_needed: int
) -> Standing:
    """Return a mask's standing verdict, with the reasons, notes and reviewers behind it.

    It is blank until there are enough reviews, and `disputed` while they differ. A lead's decision
    settles it.
    """
    decisions = [
        review for review in current_reviews if review.decision and review.judgement.verdict
    ]
    grounds = decisions[-1:] or [review for review in current_reviews if not review.decision]
    votes = [review for review in grounds if review.judgement.verdict]
    verdicts = {review.judgement.verdict for review in votes}
    verdict: StandingVerdict | None = None
    if decisions or len(votes) >= reviews_needed:
        verdict = DISPUTED if len(verdicts) > 1 else verdicts.pop()
    notes = dict.fromkeys(review.judgement.note for review in grounds if review.judgement.note)
    version = mask.assessment.version
    has_old_verdict = any(
        review.judgement.verdict and review.version != version for review in history
    )
    return Standing(
        verdict,
        list(dict.fromkeys(reason for review in grounds for reason in review.judgement.reasons)),
        " | ".join(notes) or None,
        ", ".join(review.author.name for review in votes) or None,
        max((review.created_at for review in votes), default=None),
        decided=bool(decisions),
        stale=bool(version and has_old_verdict and not votes) or _has_lost_its_images(mask),
    )


def _has_lost_its_images(mask: CaseMask) -> bool:
    """Whether the mask is a correction of images that the case no longer has."""
    return KINDS[mask.kind].follows_review and mask.assessment.status == "missing"


def _update_opinions(
    session: Session, opinions: list[Opinion], current_reviews: list[Review]
) -> None:
    """Change, delete and add a mask's stored opinions, until they match its current reviews."""
    by_user = {review.user_id: review for review in current_reviews if not review.decision}
    for opinion in opinions:
        if review := by_user.pop(opinion.user_id, None):
            opinion.judgement, opinion.reviewed_at = review.judgement, review.created_at
        else:
            session.delete(opinion)
    session.add_all(
        Opinion(
            case=review.case,
            method=review.method,
            user_id=review.user_id,
            judgement=review.judgement,
            reviewed_at=review.created_at,
        )
        for review in by_user.values()
    )


def _update_case(
    case: Case, masks: Iterable[CaseMask], histories: reviews.ByMask, choice: FinalChoice | None
) -> None:
    """Set a case's state, its concern and the masks that can be final, from their standings."""
    present_masks = [mask for mask in masks if mask.assessment.status != "missing"]
    case.state = case_state([mask.standing.verdict for mask in present_masks])
    case.open = any(
        not mask.standing.verdict
        for mask in present_masks
        if mask.stamp and mask.assessment.status != "unreadable"
    )
    case.concern = max(
        (_concern(mask) for mask in present_masks if not KINDS[mask.kind].follows_review), default=0
    )
    candidates = {
        mask.method: mask.assessment.version
        for mask in present_masks
        if _can_be_final(mask, histories[case.id, mask.method])
    }
    if choice and candidates.get(choice.method) == choice.version:
        case.finals = [choice.method]
    else:
        case.finals = sorted(candidates)
    case.has_final = bool(candidates)


def _can_be_final(mask: CaseMask, history: Sequence[Review]) -> bool:
    """Whether a mask is approved, or is a correction whose voxels nobody has flagged."""
    if mask.standing.verdict or KINDS[mask.kind].needs_approval or not mask.assessment.version:
        return mask.standing.verdict == "pass"
    last_verdicts = {
        review.user_id: review.judgement.verdict
        for review in history
        if review.mask_digest == mask.digest
    }
    return not any(verdict in FLAGS for verdict in last_verdicts.values())


def _concern(mask: CaseMask) -> float:
    """Return how likely a mask is to need a flag, on no scale but that of the worst-first order."""
    for_suggestion = _CONCERN_BY_SUGGESTION.get(mask.assessment.suggestion, 0)
    for_hints = sum(HINTS[code].weight for code in {hint.code for hint in mask.all_hints})
    is_unscored = mask.assessment.status in ("unreadable", "other_space")
    for_status = _CONCERN_IF_UNSCORED if is_unscored else 0.0
    for_dice = 0.0 if mask.metrics.dice is None else 1 - mask.metrics.dice
    return for_suggestion + for_hints + for_status + for_dice

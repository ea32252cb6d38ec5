"""Reviews -> each mask's standing verdict, and each case's state and final masks."""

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

_SUSPECT: dict[Verdict | None, float] = {"misclassified": 4, "empty": 3}


def latest_reviews(history: Iterable[Review], version: str | None) -> list[Review]:
    """Return each person's last review and last decision on this version, oldest first."""
    latest = {(r.user_id, r.decision): r for r in history if r.version == version}
    return sorted(latest.values(), key=lambda review: review.id)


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
    """As `update_standing`, for cases and masks that are already in hand."""
    ids = [case.id for case in rows]
    with session.no_autoflush:  # so that each row is written once
        needed = read_setup(session).review.reviews_needed
        history, opinions = reviews.by_mask(session, ids), reviews.opinions_of(session, ids)
        choices = reviews.final_choices_of(session, ids)
        values.note_change(session, keeps_baseline=keeps_baseline)
    for case in rows:
        for mask in masks[case.id].values():
            past = history[case.id, mask.method]
            latest = latest_reviews(past, mask.assessment.version)
            if (standing := _standing(mask, past, latest, needed)) != mask.standing:
                mask.standing = standing
            _keep_opinions(session, opinions.pop((case.id, mask.method), []), latest)
        _sum_up(case, masks[case.id].values(), history, choices.get(case.id))
    for left_over in opinions.values():
        _keep_opinions(session, left_over, [])


def update_every_standing(db: Database) -> None:
    with db.read() as session:
        reviewed = reviews.reviewed_cases(session)
    for chunk in in_chunks(reviewed):
        with db.write() as session:
            update_standing(session, chunk)


def _standing(mask: CaseMask, past: list[Review], latest: list[Review], needed: int) -> Standing:
    """Blank until there are enough reviews, `disputed` while they differ; a decision settles it."""
    decisions = [review for review in latest if review.decision and review.judgement.verdict]
    behind = decisions[-1:] or [review for review in latest if not review.decision]
    given = [review for review in behind if review.judgement.verdict]
    verdicts = {review.judgement.verdict for review in given}
    verdict: StandingVerdict | None = None
    if decisions or len(given) >= needed:
        verdict = DISPUTED if len(verdicts) > 1 else verdicts.pop()
    notes = dict.fromkeys(review.judgement.note for review in behind if review.judgement.note)
    version = mask.assessment.version
    outdated = any(review.judgement.verdict and review.version != version for review in past)
    return Standing(
        verdict,
        list(dict.fromkeys(tag for review in behind for tag in review.judgement.reasons)),
        " | ".join(notes) or None,
        ", ".join(review.author.name for review in given) or None,
        max((review.created_at for review in given), default=None),
        decided=bool(decisions),
        stale=bool(version and outdated and not given) or _is_outlived(mask),
    )


def _is_outlived(mask: CaseMask) -> bool:
    """Whether it is a correction of images that the case no longer has."""
    return KINDS[mask.kind].follows_review and mask.assessment.status == "missing"


def _keep_opinions(session: Session, stored: list[Opinion], latest: list[Review]) -> None:
    wanted = {review.user_id: review for review in latest if not review.decision}
    for opinion in stored:
        if review := wanted.pop(opinion.user_id, None):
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
        for review in wanted.values()
    )


def _sum_up(
    case: Case, masks: Iterable[CaseMask], history: reviews.ByMask, choice: FinalChoice | None
) -> None:
    there = [mask for mask in masks if mask.assessment.status != "missing"]
    usable = {
        mask.method: mask.assessment.version
        for mask in there
        if _can_be_final(mask, history[case.id, mask.method])
    }
    chosen = [choice.method] if choice and usable.get(choice.method) == choice.version else []
    case.state = case_state([mask.standing.verdict for mask in there])
    readable = (mask for mask in there if mask.stamp and mask.assessment.status != "unreadable")
    case.open = any(not mask.standing.verdict for mask in readable)
    case.concern = max((_concern(m) for m in there if not KINDS[m.kind].follows_review), default=0)
    case.finals, case.has_final = chosen or sorted(usable), bool(usable)


def _can_be_final(mask: CaseMask, past: Sequence[Review]) -> bool:
    """A correction needs no approval, unless someone has flagged its voxels."""
    if mask.standing.verdict or KINDS[mask.kind].needs_approval or not mask.assessment.version:
        return mask.standing.verdict == "pass"
    last_words = {r.user_id: r.judgement.verdict for r in past if r.mask_digest == mask.digest}
    return not any(word in FLAGS for word in last_words.values())


def _concern(mask: CaseMask) -> float:
    """How likely a mask is to need a flag, on no scale but that of the worst-first order."""
    hints = sum(HINTS[code].weight for code in {hint.code for hint in mask.all_hints})
    unscored = 2.0 * (mask.assessment.status in ("unreadable", "other_space"))
    misfit = 0.0 if mask.metrics.dice is None else 1 - mask.metrics.dice
    return _SUSPECT.get(mask.assessment.suggestion, 0) + hints + unscored + misfit

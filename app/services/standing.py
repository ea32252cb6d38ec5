"""Reviews -> each mask's standing verdict, and each case's state."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection

from ..core.words import CORRECTED, DISPUTED, FLAGS, HINTS
from ..store import cases, preferences, reviews
from ..store.common import Record, Values

_STANDING = ("verdict", "reasons", "note", "reviewer", "reviewed_at", "decided", "stale")
_SUSPECT = {"misclassified": 4.0, "empty": 3.0}


def latest_reviews(history: Iterable[Record], version: str | None) -> list[Record]:
    """Each person's latest review of this version and each lead's last decision, oldest first."""
    latest = {(r.user_id, r.decision): r for r in history if r.version == version}
    return sorted(latest.values(), key=lambda review: review.id)


def standing(latest: Sequence[Record], needed: int) -> Values:
    """Blank until there are enough reviews, `disputed` while they differ; a decision settles it."""
    decisions = [review for review in latest if review.decision and review.verdict]
    behind = decisions[-1:] or [review for review in latest if not review.decision]
    given = [review for review in behind if review.verdict]
    verdicts = {review.verdict for review in given}
    enough = bool(decisions) or len(given) >= needed
    return {
        "verdict": None if not enough else DISPUTED if len(verdicts) > 1 else verdicts.pop(),
        "reasons": list(dict.fromkeys(tag for review in behind for tag in review.reasons)) or None,
        "note": " | ".join(dict.fromkeys(review.note for review in behind if review.note)) or None,
        "reviewer": ", ".join(review.reviewer for review in given) or None,
        "reviewed_at": max((review.created_at for review in given), default=None),
        "decided": bool(decisions),
    }


def restand(connection: Connection, ids: Sequence[str], needed: int) -> None:
    """Derive again all that follows from these cases' reviews and masks."""
    history = defaultdict(list)
    for review in reviews.of_cases(connection, ids):
        history[review.case, review.method].append(review)
    columns = ("status", "version", "digest", "suggestion", "dice", "hint_codes", *_STANDING)

    changed, opinions = [], []
    by_case: dict[str, list[Values]] = {case: [] for case in ids}
    for mask in cases.masks_of(connection, ids, *columns):
        key = {"case": mask.case, "method": mask.method}
        past = history.get((mask.case, mask.method), [])
        latest = latest_reviews(past, mask.version)
        outdated = any(review.verdict and review.version != mask.version for review in past)
        stale = bool(mask.version and outdated and not any(review.verdict for review in latest))
        derived: Values = {**standing(latest, needed), "stale": stale}
        stored = mask._asdict()
        if any((stored[name] or None) != (derived[name] or None) for name in _STANDING):
            changed.append(key | derived)
        opinions += [key | _opinion(review) for review in latest if not review.decision]
        if mask.status != "missing":
            usable = _is_usable(mask, derived["verdict"], past)
            by_case[mask.case].append(stored | derived | {"usable": usable})

    chosen = reviews.final_choices_of(connection, ids)
    cases.change_masks(connection, changed)
    reviews.set_opinions(connection, ids, opinions)
    cases.change(connection, [_case(case, own, chosen.get(case)) for case, own in by_case.items()])
    preferences.note_change(connection)


def case_state(verdicts: Sequence[str | None]) -> str:
    """`verdicts` has one entry per mask that is not missing."""
    if any(verdict in FLAGS for verdict in verdicts):
        return "flagged"
    if DISPUTED in verdicts:
        return DISPUTED
    if not verdicts:
        return "no mask"
    return "approved" if all(verdict == "pass" for verdict in verdicts) else "unreviewed"


def _opinion(review: Record) -> Values:
    shared = {name: getattr(review, name) for name in ("user_id", "verdict", "reasons", "note")}
    return shared | {"reviewed_at": review.created_at}


def _is_usable(mask: Record, verdict: str | None, past: Sequence[Record]) -> bool:
    """As a final mask. A correction needs no approval, unless someone has flagged its voxels."""
    if verdict or mask.method != CORRECTED or mask.version is None:
        return verdict == "pass"
    last_words = {r.user_id: r.verdict for r in past if r.mask_digest == mask.digest}
    return not any(word in FLAGS for word in last_words.values())


def _case(case: str, masks: list[Values], choice: Record | None) -> Values:
    usable = {mask["method"]: mask["version"] for mask in masks if mask["usable"]}
    chosen = [choice.method] if choice and usable.get(choice.method) == choice.version else []
    return {
        "id": case,
        "state": case_state([mask["verdict"] for mask in masks]),
        "open": any(not mask["verdict"] and mask["status"] != "unreadable" for mask in masks),
        "concern": max(map(_concern, masks), default=0.0),
        "finals": chosen or list(usable),
        "has_final": bool(usable),
    }


def _concern(mask: dict[str, Any]) -> float:
    """How likely a mask is to need a flag, on no scale but that of the worst-first order."""
    hints = sum(HINTS.get(code, 0) for code in (mask["hint_codes"] or "").split())
    unscored = 2.0 * (mask["status"] in ("unreadable", "other_space"))
    misfit = 0.0 if mask["dice"] is None else 1 - mask["dice"]
    return float(_SUSPECT.get(mask["suggestion"], 0) + hints + unscored + misfit)

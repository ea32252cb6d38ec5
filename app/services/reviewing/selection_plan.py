"""Which masks of a selection get which verdict, when one is given to all of them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ...core.hints import SERIOUS_HINTS
from ...core.words import Verdict
from ..cases.mask_row import MaskRow
from .review_requests import ReviewChange

_DIGEST_CHARS = 16

SelectionVerdict = Verdict | Literal["suggested"]


@dataclass(frozen=True)
class SelectionPlan:
    changes: list[ReviewChange]
    skipped: int  # masks that exist, and get no verdict

    @property
    def digest(self) -> str:
        """A name for these masks and verdicts, by which a preview is confirmed."""
        verdicts = [
            (change.case, change.method, change.version, change.verdict) for change in self.changes
        ]
        return hashlib.sha256(repr(verdicts).encode()).hexdigest()[:_DIGEST_CHARS]


def plan_selection(
    rows: Iterable[MaskRow], verdict: SelectionVerdict, *, suggestions_hidden: bool
) -> SelectionPlan:
    """Return a change for each mask that has no verdict. None that looks wrong is passed."""
    changes = []
    skipped = 0
    for row in rows:
        mask_verdict = row.shortcut if verdict == "suggested" else verdict
        # Without a suggestion to see, which masks were left out would give it away.
        is_doubtful = mask_verdict == "pass" and (suggestions_hidden or _looks_wrong(row))
        has_verdict = row.verdict or (row.own and row.own.verdict)
        if mask_verdict and row.version and not (is_doubtful or row.excluded or has_verdict):
            changes.append(
                ReviewChange(
                    case=row.case,
                    method=row.method,
                    version=row.version,
                    revision=row.revision,
                    verdict=mask_verdict,
                )
            )
        elif row.status != "missing":
            skipped += 1
    return SelectionPlan(changes, skipped)


def _looks_wrong(row: MaskRow) -> bool:
    """Whether a mask has a serious hint, a suggested flag, or too little overlap to pass unseen."""
    may_pass = row.suggestion in ("pass", None) and row.shortcut == row.suggestion
    return not (may_pass and SERIOUS_HINTS.isdisjoint(row.hints))

"""What people say of a mask, and the verdict that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .blinding import Public, RevealsVerdicts
from .words import DISPUTED, FLAGS, CaseState, Verdict

StandingVerdict = Verdict | Literal["disputed"]


@dataclass(frozen=True)
class Judgement:
    """What one person says. Whether someone may see it depends on whose it is."""

    verdict: Public[Verdict | None] = None
    reasons: Public[list[str]] = field(default_factory=list)
    note: Public[str] = ""


@dataclass(frozen=True)
class Standing:
    """What the reviews of a mask come to."""

    verdict: RevealsVerdicts[StandingVerdict | None] = None
    reasons: RevealsVerdicts[list[str]] = field(default_factory=list)
    note: RevealsVerdicts[str | None] = None
    reviewer: RevealsVerdicts[str | None] = None
    reviewed_at: RevealsVerdicts[str | None] = None
    decided: RevealsVerdicts[bool] = False  # by a lead, after a dispute
    stale: RevealsVerdicts[bool] = False  # it was reviewed, but has changed since


class GivenVerdict(NamedTuple):
    """One person's verdict on a mask, beside the one that stands."""

    case: str
    method: str
    reviewer: str
    verdict: Verdict
    standing: StandingVerdict | None


def case_state(verdicts: Sequence[StandingVerdict | None]) -> CaseState:
    """Return a case's state from the verdicts of its masks, leaving out those that are missing."""
    if any(verdict in FLAGS for verdict in verdicts):
        return "flagged"
    if DISPUTED in verdicts:
        return DISPUTED
    if not verdicts:
        return "no mask"
    return "approved" if all(verdict == "pass" for verdict in verdicts) else "unreviewed"

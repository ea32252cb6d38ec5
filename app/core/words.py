"""The fixed vocabulary that every layer shares."""

from typing import Final, Literal, get_args

Verdict = Literal["pass", "empty", "misclassified", "poor"]
Status = Literal["ok", "pending", "missing", "unreadable", "other_space"]
Alignment = Literal["same grid", "crop", "resampled", "transformed", "registered", "empty"]
CaseState = Literal["approved", "flagged", "disputed", "unreviewed", "no mask"]
Policy = Literal["approved", "paper", "all"]
Role = Literal["viewer", "reviewer", "lead"]
ExclusionReason = Literal["bad scan", "bad expert mask", "not eligible"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
STATUSES: tuple[Status, ...] = get_args(Status)
POLICIES: tuple[Policy, ...] = get_args(Policy)
ROLES: tuple[Role, ...] = get_args(Role)
FLAGS = ("empty", "misclassified", "poor")
NO_MASK: tuple[Status, ...] = ("missing", "unreadable")  # nothing to score or review
DISPUTED: Final = "disputed"

# The two places in a case that are not a mask under review.
EXPERT = "expert"
SCAN = "scan"

# Upper bounds, in mm³, of the size classes in which single lesions count as found or missed.
LESION_SIZES = {"under 0.1 mL": 100, "0.1 to 1 mL": 1e3, "1 to 10 mL": 1e4, "over 10 mL": 1e12}

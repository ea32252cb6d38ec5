"""The fixed vocabulary that every layer shares."""

from typing import Literal, get_args

Verdict = Literal["pass", "empty", "misclassified", "poor"]
Status = Literal["ok", "pending", "missing", "unreadable", "other_space"]
Policy = Literal["approved", "paper", "all"]
Role = Literal["viewer", "reviewer", "lead"]
Hidden = Literal["verdicts", "metrics", "suggestions", "methods"]
ExclusionReason = Literal["bad scan", "bad expert mask", "not eligible"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
STATUSES: tuple[Status, ...] = get_args(Status)
POLICIES: tuple[Policy, ...] = get_args(Policy)
ROLES: tuple[Role, ...] = get_args(Role)
FLAGS = ("empty", "misclassified", "poor")
NO_MASK: tuple[Status, ...] = ("missing", "unreadable")  # nothing to score or review
DISPUTED = "disputed"

EXPERT = "expert"
SCAN = "scan"
CORRECTED = "corrected"
HAND_DRAWN = "manual"  # the method under which the expert's own masks are reviewed

METRICS = {
    "dice": "Dice",
    "hd_mm": "Hausdorff distance (mm)",
    "hd95_mm": "HD95 (mm)",
    "assd_mm": "ASSD (mm)",
    "dmin_mm": "Least distance (mm)",
    "precision": "Precision",
    "recall": "Recall",
    "lesion_f1": "Lesion F1",
    "lesions": "Lesions",
    "expert_lesions": "Expert lesions",
    "volume_mm3": "Volume (mm³)",
    "expert_volume_mm3": "Expert volume (mm³)",
}

# Every hint, with how far it moves a case up the worst-first order.
HINTS = {
    "mirrored": 3.0,
    "wrong_side": 3.0,
    "duplicate": 3.0,
    "expert_suspect": 2.0,
    "low_overlap": 2.0,
    "outside_head": 2.0,
    "below_threshold": 1.0,
    "distant_cluster": 1.0,
    "methods_disagree": 1.0,
    "volume_outlier": 1.0,
    "other_grid": 0.5,
    "labels_merged": 0.2,
    "qform_differs": 0.2,
}

SERIOUS_HINTS = frozenset(code for code, weight in HINTS.items() if weight >= 2)

# Upper bounds, in mm³, of the size classes in which single lesions count as found or missed.
LESION_SIZES = {"under 0.1 mL": 100, "0.1 to 1 mL": 1e3, "1 to 10 mL": 1e4, "over 10 mL": 1e12}

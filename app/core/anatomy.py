"""What is known of a case's place in standard space."""

from dataclasses import dataclass
from typing import Literal

from .blinding import Public

SPACE_NAME = "MNI152NLin2009aSym"
LEVELS_MM = (-32, -14, 2, 16, 30, 46)  # the axial slices that a printed map shows
ONE_SIDED_SHARE = 0.75  # of a lesion's voxels

FitKind = Literal["nonlinear", "through t1", "affine", "standard", "none"]
# Whether a case's masks may enter maps and tables of standard space, or why not.
Placement = Literal["placed", "waiting", "poor", "rejected", "impossible"]

FIT_WORDS: dict[FitKind, str] = {
    "nonlinear": "an affine and a nonlinear warp of the T1",
    "through t1": "a rigid move to the case's T1, and then that T1's affine and nonlinear warp",
    "affine": "an affine alone, as the case has no T1",
    "standard": "none, as the case is in standard space already",
    "none": "none",
}
PLACEMENT_WORDS: dict[Placement, str] = {
    "placed": "in standard space",
    "waiting": "still being registered",
    "poor": "poorly registered",
    "rejected": "registration rejected",
    "impossible": "cannot be registered",
}


@dataclass(frozen=True)
class Fit:
    """How a case was registered, and how well."""

    kind: Public[FitKind]
    score: Public[float | None] = None  # the correlation with the template, outside of any lesion
    problem: Public[str | None] = None  # why it is poor, or could not be made
    is_t1: Public[bool] = False  # the scan that the masks were drawn on
    has_skull: Public[bool] = False
    scan: Public[str] = ""  # the scans' digests, to which a person's rejection belongs

    @property
    def placement(self) -> Placement:
        return "impossible" if self.kind == "none" else "poor" if self.problem else "placed"


@dataclass(frozen=True)
class Location:
    """Where a mask lies in standard space."""

    volume_mm3: float
    side: str | None = None
    centre_mm: tuple[float, ...] = ()
    file: str = ""  # its voxels, by their name in the cache


def side_of(share_on_the_right: float) -> str:
    """Return left, right or both, from the share of a lesion's voxels that lie on the right."""
    if share_on_the_right >= ONE_SIDED_SHARE:
        return "right"
    return "left" if share_on_the_right <= 1 - ONE_SIDED_SHARE else "both"


def why_no_opinion(placement: Placement, fit: Fit | None) -> str | None:
    """Return why a scan cannot be compared with normal anatomy, as far as that is known yet."""
    if placement == "rejected":
        return "the scan's registration was rejected"
    if fit and fit.kind != "none" and not fit.is_t1:
        apart = ", or is in another space than the masks" if fit.kind == "standard" else ""
        return f"the scan does not look like a T1{apart}"
    return fit.problem if fit else None

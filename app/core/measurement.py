"""What is measured of a mask. Workers, the database, rows and statistics all use these records."""

from dataclasses import dataclass, field, fields
from typing import Annotated, Literal, get_args

from .anatomy import Location
from .blinding import Public, Reveals, RevealsMethods, RevealsMetrics, RevealsSuggestions
from .case import Basis
from .hints import Hint
from .words import Alignment, Status, Verdict

Better = Literal["higher", "lower"]


@dataclass(frozen=True)
class Metric:
    """How one field of `Metrics` is named and compared."""

    label: str
    better: Better | None = None  # methods are tested on every metric that says this
    is_share: bool = False  # it lies between 0 and 1
    is_error: bool = False  # it has a sign, which summaries and tests drop
    is_distance: bool = False  # an empty mask has none, and loses on it


Number = RevealsMetrics[float | None]
Count = RevealsMetrics[int | None]
# The detector's own masks get none, which would tell them from the others.
SecondOpinion = Annotated[float | None, Reveals(frozenset({"metrics", "methods"}))]


@dataclass(frozen=True)
class Metrics:
    """One mask against the expert's. What is undefined is None. docs/metrics.md defines each."""

    dice: Annotated[Number, Metric("Dice", "higher", is_share=True)] = None
    hd_mm: Annotated[Number, Metric("Hausdorff distance (mm)", "lower", is_distance=True)] = None
    hd95_mm: Annotated[Number, Metric("HD95 (mm)", "lower", is_distance=True)] = None
    assd_mm: Annotated[Number, Metric("ASSD (mm)", "lower", is_distance=True)] = None
    dmin_mm: Annotated[Number, Metric("Least distance (mm)")] = None
    precision: Annotated[Number, Metric("Precision", "higher", is_share=True)] = None
    recall: Annotated[Number, Metric("Recall", "higher", is_share=True)] = None
    lesion_f1: Annotated[Number, Metric("Lesion F1", "higher", is_share=True)] = None
    lesions: Annotated[Count, Metric("Lesions")] = None
    expert_lesions: Annotated[Count, Metric("Expert lesions")] = None
    volume_mm3: Annotated[Number, Metric("Volume (mm³)")] = None
    expert_volume_mm3: Annotated[Number, Metric("Expert volume (mm³)")] = None
    lesion_f1_matched: Annotated[Number, Metric("Matched lesion F1", "higher", is_share=True)] = (
        None
    )
    volume_error_mm3: Annotated[Number, Metric("Volume error (mm³)", "lower", is_error=True)] = None
    lesion_count_error: Annotated[Count, Metric("Count error", "lower", is_error=True)] = None
    surface_dice: Annotated[Number, Metric("Surface Dice", "higher", is_share=True)] = None
    pr_auc: Annotated[Number, Metric("PR-AUC", "higher", is_share=True)] = None
    normal_share: Annotated[SecondOpinion, Metric("Share that looks normal", is_share=True)] = None
    missed_ml: Annotated[SecondOpinion, Metric("Abnormal tissue left out (mL)")] = None


METRICS: dict[str, Metric] = {metric.name: get_args(metric.type)[-1] for metric in fields(Metrics)}


@dataclass(frozen=True, kw_only=True)
class Measures:
    """The two numbers that a person watches while a mask is changed."""

    volume_mm3: Number = None
    dice: Number = None


@dataclass(frozen=True)
class Assessment:
    """What reading a mask's file showed."""

    status: Public[Status] = "pending"
    problem: RevealsMethods[str | None] = None  # in words, which may name the file
    suggestion: RevealsSuggestions[Verdict | None] = None
    version: Public[str | None] = None
    value_rule: RevealsMethods[str | None] = None  # how the file's values became a mask
    alignment: RevealsMethods[Alignment | None] = None  # how it came onto the expert's grid


@dataclass(frozen=True)
class Score:
    """What comparing one mask with the expert's gives."""

    metrics: Metrics = field(default_factory=Metrics)
    suggestion: Verdict | None = None
    hints: list[Hint] = field(default_factory=list)
    detection: list[list[int]] | None = None  # expert lesions found, and in all, by size class


@dataclass(frozen=True)
class MaskResult:
    """All that the score stage says of one mask."""

    assessment: Assessment
    metrics: Metrics = field(default_factory=Metrics)
    hints: list[Hint] = field(default_factory=list)
    digest: str | None = None  # of its own voxels, without the expert's
    geometry: str | None = None  # the size and direction of its voxels and the expert's
    detection: list[list[int]] | None = None
    agreement: dict[str, float] | None = None  # Dice with each other method


@dataclass(frozen=True)
class Addition:
    """What a stage after the score adds to a mask's row."""

    metrics: dict[str, float | None] = field(default_factory=dict)
    hints: list[Hint] = field(default_factory=list)
    location: Location | None = None


@dataclass(frozen=True)
class Agreement:
    """How well an expert's mask matches another expert's, or a method's."""

    first: str
    second: str
    of_experts: bool
    dice: float | None
    hd95_mm: float | None = None
    lesion_f1_matched: float | None = None


@dataclass(frozen=True)
class CaseResult:
    """All that the score stage says of one case."""

    masks: dict[str, MaskResult]
    expert_digest: str | None = None
    expert_side: str | None = None
    in_template: bool = False
    notes: list[str] = field(default_factory=list)  # about the scan and the expert's mask
    file_problems: list[str] = field(default_factory=list)  # those notes that need mending
    basis: Basis | None = None  # for a correction whose record names no scan yet
    agreements: list[Agreement] = field(default_factory=list)  # where there are several experts

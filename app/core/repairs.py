"""The repairs that act on a whole mask. Pages, commands and recipes all take them from here."""

from dataclasses import dataclass
from typing import Literal

from .errors import InputError
from .kinds import MaskKind

RepairAction = Literal[
    "threshold", "drop_small", "keep_largest", "keep_left", "keep_right", "clip", "fill_holes",
    "smooth", "grow", "shrink", "mirror", "union", "intersection", "majority", "trim", "add_missed",
    "detect",
]  # fmt: skip


@dataclass(frozen=True)
class Amount:
    """The values that a repair takes."""

    default: float
    least: float
    most: float
    step: float  # of its slider
    unit: str = ""


@dataclass(frozen=True)
class RepairKind:
    label: str
    record: str  # for a mask's provenance; {} stands for the amount
    amount: Amount | None = None
    starts: bool = False  # its result owes nothing to the mask before it
    needs_map: bool = False  # of what looks abnormal in the scan


_MILLIMETRES = Amount(1, 0.5, 8, 0.5, "mm")
REPAIRS: dict[RepairAction, RepairKind] = {
    "threshold": RepairKind(
        "Threshold the probability map", "above {}", Amount(0.5, 0.01, 0.99, 0.01), starts=True
    ),
    "drop_small": RepairKind(
        "Drop small clusters", "clusters under {} mL dropped", Amount(0.1, 0, 20, 0.01, "mL")
    ),
    "keep_largest": RepairKind("Keep the largest cluster", "largest cluster kept"),
    "keep_left": RepairKind("Keep the left hemisphere", "left hemisphere kept"),
    "keep_right": RepairKind("Keep the right hemisphere", "right hemisphere kept"),
    "clip": RepairKind("Clip to the brain", "clipped to the brain"),
    "fill_holes": RepairKind("Fill holes", "holes filled"),
    "smooth": RepairKind("Smooth", "smoothed by {} mm", Amount(1.5, 0.5, 5, 0.5, "mm")),
    "grow": RepairKind("Grow", "grown by {} mm", _MILLIMETRES),
    "shrink": RepairKind("Shrink", "shrunk by {} mm", _MILLIMETRES),
    "mirror": RepairKind("Mirror left and right", "mirrored"),
    "union": RepairKind("Union of the methods", "from the union", starts=True),
    "intersection": RepairKind("Intersection of the methods", "from the intersection", starts=True),
    "majority": RepairKind("Majority of the methods", "from the majority", starts=True),
    "trim": RepairKind("Trim what looks normal", "normal tissue trimmed", needs_map=True),
    "add_missed": RepairKind("Add what looks abnormal", "abnormal tissue added", needs_map=True),
    "detect": RepairKind(
        "Detect the lesion in the scan",
        "detected in the scan above {}",
        Amount(0.5, 0.1, 0.9, 0.05),
        starts=True,
        needs_map=True,
    ),
}


@dataclass(frozen=True)
class Repair:
    """One step of a recipe or of a correction."""

    action: RepairAction
    value: float | None = None

    @property
    def amount(self) -> float:
        """Its value, or the default. One outside of its range is refused."""
        limits = REPAIRS[self.action].amount
        if limits is None:
            if self.value is not None:
                raise InputError(f"{self.action} takes no value")
            return 0
        if self.value is not None and not limits.least <= self.value <= limits.most:
            span = f"{limits.least:g} to {limits.most:g} {limits.unit}".strip()
            raise InputError(f"{self.action} takes a value from {span}, not {self.value:g}")
        return limits.default if self.value is None else self.value

    def in_words(self) -> str:
        """Return the step as a mask's provenance records it."""
        return REPAIRS[self.action].record.format(f"{self.amount:g}")


@dataclass(frozen=True)
class Recipe:
    """Repairs for one method's masks in many cases. What they give is kept under a new name."""

    name: str
    method: str  # blank if it starts from the scan alone
    steps: tuple[Repair, ...]
    as_method: bool = False  # it is compared with the other methods, and is not just a repair

    @property
    def needs_map(self) -> bool:
        return any(REPAIRS[step.action].needs_map for step in self.steps)

    @property
    def kind(self) -> MaskKind:
        """The kind of the masks that it makes."""
        if not self.as_method:
            return "repair"
        return "detected" if self.steps[0].action == "detect" else "method"

    def in_words(self) -> str:
        """Return the recipe as a mask's provenance records it."""
        start = [f"from {self.method}"] if self.method else []
        return ", ".join([*start, *(step.in_words() for step in self.steps)])

"""A mask row: the one shape in which masks leave lesionqc."""

from dataclasses import dataclass, field

from ...core.hints import Hint
from ...core.words import Status, Verdict


@dataclass(frozen=True)
class Opinion:
    """One person's latest review of a mask as it is now."""

    reviewer: str
    verdict: Verdict | None
    reasons: list[str]
    note: str


@dataclass
class MaskRow:
    """An undefined value is None, and so is one that blinding hides."""

    case: str
    method: str
    status: Status
    problem: str | None = None
    suggestion: Verdict | None = None
    hints: list[str] = field(default_factory=list)
    verdict: str | None = None
    reasons: list[str] = field(default_factory=list)
    note: str | None = None
    reviewer: str | None = None
    reviewed_at: str | None = None
    version: str | None = None
    dice: float | None = None
    hd_mm: float | None = None
    hd95_mm: float | None = None
    assd_mm: float | None = None
    dmin_mm: float | None = None
    precision: float | None = None
    recall: float | None = None
    lesion_f1: float | None = None
    lesions: int | None = None
    expert_lesions: int | None = None
    volume_mm3: float | None = None
    expert_volume_mm3: float | None = None
    value_rule: str | None = None  # how the file's values became a mask
    alignment: str | None = None  # how it came onto the expert's grid
    subject: str | None = None
    excluded: str | None = None
    stale: bool = False  # it was reviewed, but has changed since
    # The rest is in JSON only, but for the facts, which become columns of their own.
    facts: dict[str, str] = field(default_factory=dict)
    hint_details: list[Hint] = field(default_factory=list)
    label: str = ""
    colour: str = ""
    tag: str = ""
    shortcut: Verdict | None = None  # what accepting the case's suggestions gives this mask
    decided: bool = False  # by a lead, after a dispute
    own: Opinion | None = None
    opinions: list[Opinion] = field(default_factory=list)  # in a case's own rows: all verdicts


_NAMES = list(MaskRow.__annotations__)
COLUMNS = _NAMES[: _NAMES.index("facts")]

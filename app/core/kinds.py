"""The kinds of mask. How a mask is treated follows from its kind, never from its name."""

from dataclasses import dataclass
from typing import Literal

MaskKind = Literal["method", "detected", "consensus", "expert", "repair", "correction"]


@dataclass(frozen=True)
class Treatment:
    """How every mask of one kind is treated."""

    final_rank: int  # of the masks that could be final, the lowest is, unless the lab orders them
    scored: bool = True  # against the expert's mask
    in_every_case: bool = True  # so a case without it has a row that says "missing"
    automatic: bool = False  # a program made it, and can be run again
    follows_review: bool = False  # seeing that it exists would reveal that someone found a fault
    judged: bool = True  # against the map of what looks abnormal
    needs_approval: bool = True  # before it can be final


KINDS: dict[MaskKind, Treatment] = {
    "method": Treatment(3, automatic=True),
    "detected": Treatment(3, automatic=True, judged=False),  # made from that map
    "consensus": Treatment(2),
    "expert": Treatment(1, scored=False),
    "repair": Treatment(2, in_every_case=False, follows_review=True),  # made by a recipe
    "correction": Treatment(0, in_every_case=False, follows_review=True, needs_approval=False),
}
AUTOMATIC = tuple(kind for kind, treatment in KINDS.items() if treatment.automatic)
AFTER_REVIEW = tuple(kind for kind, treatment in KINDS.items() if treatment.follows_review)


@dataclass(frozen=True)
class Method:
    """One source of masks in a study. Reviews belong to its key."""

    key: str
    label: str
    colour: str | None = None  # if the lab chose one
    compared: bool = True
    kind: MaskKind = "method"

    @property
    def treatment(self) -> Treatment:
        return KINDS[self.kind]


# The masks that lesionqc names itself.
DETECTED = "detected"
CORRECTION = Method("corrected", "Corrected", "#4dd8ff", compared=False, kind="correction")
HAND_DRAWN = Method("manual", "Hand-drawn", kind="expert")  # the expert's masks, under review
OWN_METHODS = {method.key: method for method in (HAND_DRAWN, CORRECTION)}

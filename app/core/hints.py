"""Hints: things that were computed and deserve a look. docs/metrics.md explains each."""

from dataclasses import dataclass

from .blinding import EVERY_SECRET, Event, Hidden, Public


@dataclass(frozen=True)
class HintKind:
    weight: float  # how far it moves a case up the worst-first order
    reveals: Hidden = EVERY_SECRET


_OF_THE_MASK: Hidden = frozenset({"metrics"})
_OF_THE_FILE: Hidden = frozenset({"metrics", "methods"})  # how it was made tells which tool made it

HINTS = {
    "mirrored": HintKind(3, _OF_THE_MASK),
    "wrong_side": HintKind(3, _OF_THE_MASK),
    "duplicate": HintKind(3, _OF_THE_MASK),
    "expert_suspect": HintKind(2, _OF_THE_MASK),
    "low_overlap": HintKind(2, _OF_THE_MASK),
    "outside_head": HintKind(2, _OF_THE_MASK),
    "missed_lesion": HintKind(2, _OF_THE_MASK),
    "covers_normal_tissue": HintKind(1.5, _OF_THE_MASK),
    "below_threshold": HintKind(1, _OF_THE_FILE),
    "distant_cluster": HintKind(1, _OF_THE_MASK),
    "registration_poor": HintKind(1, _OF_THE_MASK),
    "methods_disagree": HintKind(1, _OF_THE_MASK),
    "volume_outlier": HintKind(1, _OF_THE_FILE),
    "other_grid": HintKind(0.5, _OF_THE_FILE),
    "labels_merged": HintKind(0.2, _OF_THE_FILE),
    "qform_differs": HintKind(0.2, _OF_THE_FILE),
}
_SERIOUS_WEIGHT = 2
SERIOUS_HINTS = frozenset(code for code, kind in HINTS.items() if kind.weight >= _SERIOUS_WEIGHT)


@dataclass(frozen=True)
class Hint(Event):
    """Something about a mask that deserves a look."""

    code: Public[str]  # a key of HINTS
    reason: Public[str]
    point_mm: Public[list[float] | None] = None  # where to look, in world space

    def reveals(self) -> Hidden:
        return HINTS[self.code].reveals


def codes_of(hints: list[Hint]) -> list[str]:
    """Return the code of each hint once, in order."""
    return list(dict.fromkeys(hint.code for hint in hints))

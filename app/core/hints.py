"""Something computed that deserves a look."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hint:
    code: str  # a key of words.HINTS
    reason: str
    point_mm: list[float] | None = None  # where to look, in world space

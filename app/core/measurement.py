"""What scoring a mask gives. Plain data, so it crosses processes and fits in the database."""

from dataclasses import dataclass

from .hints import Hint


@dataclass(frozen=True)
class Score:
    metrics: dict[str, float | None]
    suggestion: str | None
    hints: list[Hint]
    detection: list[list[int]] | None = None  # expert lesions found, and in all, by size class

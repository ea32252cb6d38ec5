"""How much a part measures. Each part names its full amounts, and a size cuts them down."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

_FEWEST_CASES = 2  # so that there is a next case
_NO_LIMIT = sys.maxsize


@dataclass(frozen=True, kw_only=True)
class Size:
    """The defaults cut nothing down."""

    voxel_step: int = 1  # images keep one voxel in this many, along each axis
    head_scale: float = 1  # a server does not register a head that is too small for an adult's
    case_divisor: int = 1
    most_repeats: int = _NO_LIMIT
    most_registrations: int = _NO_LIMIT  # in one table; each takes seconds, however coarse the scan
    most_pause_ms: int = _NO_LIMIT
    cases_per_study: int = 1  # of the unusual cases; each study needs a server and a page

    def cases(self, full_count: int) -> int:
        """Return how many cases stand in for `full_count`."""
        return max(full_count // self.case_divisor, _FEWEST_CASES)

    def first_cases(self, cases: Sequence[T]) -> Sequence[T]:
        """Return as many of the cases as stand in for all of them."""
        return cases[: self.cases(len(cases))]

    def to_register(self, scans: Sequence[T]) -> Sequence[T]:
        """Return as many of the scans as may be registered."""
        return scans[: self.most_registrations]

    def repeats(self, full_count: int) -> int:
        """Return how often to do what the full size does `full_count` times."""
        return min(full_count, self.most_repeats)

    def pause_ms(self, full_ms: int) -> int:
        """Return how long to wait where a person would wait for `full_ms`."""
        return min(full_ms, self.most_pause_ms)


FULL = Size()
TINY = Size(
    voxel_step=5,
    head_scale=0.4,
    case_divisor=5000,
    most_repeats=1,
    most_registrations=1,
    most_pause_ms=0,
    cases_per_study=8,
)

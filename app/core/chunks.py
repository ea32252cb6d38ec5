"""Long work in short transactions, so that a verdict never waits behind it."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

_CASES_PER_TRANSACTION = 200


def in_chunks(items: Sequence[T], size: int = _CASES_PER_TRANSACTION) -> Iterator[Sequence[T]]:
    """Yield the items in order, `size` at a time."""
    return (items[start : start + size] for start in range(0, len(items), size))

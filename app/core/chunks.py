"""Long work in short transactions, so that a verdict never waits behind it."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")


def in_chunks(items: Sequence[T], size: int = 200) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))

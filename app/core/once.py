"""Working something out once, however many ask for it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from cachetools import LRUCache, cached

T = TypeVar("T")


class Once(Protocol):
    def __call__(self, key: Hashable, make: Callable[[], T], /) -> T: ...


def once_per_key(size: int) -> Once:
    """Return a cache in which requests that come together share one computation."""

    @cached(LRUCache(size), key=lambda key, make: key, condition=threading.Condition())
    def get(key: Hashable, make: Callable[[], Any]) -> Any:
        return make()

    return get

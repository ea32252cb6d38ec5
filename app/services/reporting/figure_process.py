"""One process for slow work, such as figures and the bootstrap, where it holds up no verdict."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from ...core.errors import UnavailableError
from ...core.once import once_per_key
from ..preparation.pools import Pool, local_pool

T = TypeVar("T")
_CACHED_RESULTS = 16


class FigureProcess:
    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._pool_lock = threading.Lock()
        self._once = once_per_key(_CACHED_RESULTS)

    def run_once(self, key: Hashable, function: Callable[..., T], *arguments: object) -> T:
        """Return a function's result, cached by `key`, which must stand for the arguments."""
        return self._once((function.__name__, key), lambda: self.run(function, *arguments))

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Return a function's result from the process, which starts when it is first needed."""
        with self._pool_lock:
            self._pool = pool = self._pool or local_pool(1)
        try:
            return pool.executor.submit(function, *arguments).result()
        except BrokenExecutor:
            self.close()
            raise UnavailableError("the process that draws the figures died; try again") from None

    def close(self) -> None:
        """Stop the process. The next call starts another."""
        with self._pool_lock:
            if self._pool:
                self._pool.close()
            self._pool = None

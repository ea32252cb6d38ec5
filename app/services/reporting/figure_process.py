"""One process for slow work, such as figures and the bootstrap, where it holds up no verdict."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from ...core.errors import UnavailableError
from ..preparation.pools import Pool, local_pool

T = TypeVar("T")


class FigureProcess:
    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._starting = threading.Lock()

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Return a function's result from the process, which starts when it is first needed."""
        with self._starting:
            self._pool = pool = self._pool or local_pool(1)
        try:
            return pool.executor.submit(function, *arguments).result()
        except BrokenExecutor:
            self.close()
            raise UnavailableError("the process that draws the figures died; try again") from None

    def close(self) -> None:
        with self._starting:
            if self._pool:
                self._pool.close()
            self._pool = None

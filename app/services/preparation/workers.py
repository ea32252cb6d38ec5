"""Pools that run one plain function per case: local processes, or a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ...core.errors import InputError, UnavailableError

T = TypeVar("T")

_WORKER_ENVIRONMENT = {
    # Parallel over cases, not within one.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc hands each volume's memory back at once, and faulting it in again costs more than
    # inflating the file.
    "MALLOC_MMAP_THRESHOLD_": str(2**29),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
_MOST_BY_DEFAULT = 8  # login nodes have many cores, and many users


@dataclass(frozen=True)
class Pool:
    executor: Executor
    width: Callable[[], int]  # how many cases it works on at once
    close: Callable[[], None]


class Helper:
    """One process for slow work, such as figures, where it holds up no verdict."""

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._starting = threading.Lock()

    def run(self, function: Callable[..., T], *arguments: object) -> T:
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


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_BY_DEFAULT)


def pool_maker(jobs: int | None, scheduler: str | None) -> Callable[[], Pool]:
    if scheduler is None:
        return partial(local_pool, jobs or default_jobs())
    dask_pool(scheduler).close()  # a wrong address is an error now, not a stall later
    return partial(dask_pool, scheduler)


def local_pool(jobs: int) -> Pool:
    for name, value in _WORKER_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    executor = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start_worker)

    def close() -> None:
        for process in list((executor._processes or {}).values()):  # they hold nothing unsaved
            process.kill()
        executor.shutdown(cancel_futures=True)

    return Pool(executor, lambda: jobs, close)


def dask_pool(address: str) -> Pool:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs an extra: pip install 'lesionqc[cluster]'") from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    return Pool(
        client.get_executor(pure=False),
        lambda: max(sum(client.nthreads().values()), 1),
        client.close,
    )


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    gc.set_threshold(20_000)  # importing the libraries would set off hundreds of collections
    if hasattr(os, "nice"):
        os.nice(10)  # reviewers come first
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

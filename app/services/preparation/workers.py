"""Pools that run one plain function per case: local processes, or a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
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
    is_alive: Callable[[], bool] = lambda: True


PoolMaker = Callable[[bool], Pool]  # is told whether the pool is for slow stages


class FigureProcess:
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


def pool_maker(jobs: int | None, scheduler: str | None, *, serving: bool = True) -> PoolMaker:
    """While `serving`, slow stages give way to all else. A command's are what someone waits for."""
    if scheduler is None:
        return lambda slow: local_pool(jobs or default_jobs(), slow and serving)
    dask_pool(scheduler).close()  # a wrong address is an error now, not a stall later
    return lambda slow: dask_pool(scheduler, slow)


def local_pool(jobs: int, slow: bool = False) -> Pool:
    for name, value in _WORKER_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(jobs, context, _start_worker, (theirs, slow))

    def close() -> None:
        ours.close()  # ends the workers at once; they hold nothing unsaved
        executor.shutdown(cancel_futures=True)
        theirs.close()

    return Pool(executor, lambda: jobs, close)


def dask_pool(address: str, slow: bool = False) -> Pool:
    """Slow stages leave one of the cluster's threads free. With no other, they run here."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs an extra: pip install 'lesionqc[cluster]'") from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None

    def threads() -> int:
        return int(sum(client.nthreads().values())) - slow

    if slow and threads() < 1:
        client.close()
        return local_pool(1, slow)
    return Pool(
        client.get_executor(pure=False),
        lambda: max(threads(), 1),
        client.close,
        lambda: bool(client.status == "running"),
    )


def _start_worker(lifeline: Connection, slow: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    gc.set_threshold(20_000)  # importing the libraries would set off hundreds of collections
    if hasattr(os, "nice"):
        os.nice(19 if slow else 5)  # reviewers come first, and then the cases that they wait for
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    """The other end closes when the pool does, or when the parent dies."""
    wait([lifeline])
    os._exit(1)

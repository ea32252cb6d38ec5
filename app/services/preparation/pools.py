"""Pools that run one plain function per case: local processes, or a Dask cluster."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Protocol

from ...core.errors import InputError

_WORKER_ENVIRONMENT = {
    # Parallel over cases, not within one.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    # glibc hands each volume's memory back at once, and faulting it in again costs more than
    # inflating the file.
    "MALLOC_MMAP_THRESHOLD_": str(2**29),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
_MAX_BY_DEFAULT = 8  # login nodes have many cores, and many users
_CONNECT_SECONDS = 15
_ALLOCATIONS_PER_COLLECTION = 20_000  # or importing the libraries sets off hundreds of collections
_QUICK_NICENESS, _SLOW_NICENESS = 5, 19  # reviewers come first, then the cases that they wait for


@dataclass(frozen=True)
class Pool:
    executor: Executor
    width: Callable[[], int]  # how many cases it works on at once
    close: Callable[[], None]
    is_alive: Callable[[], bool] = lambda: True


class PoolMaker(Protocol):
    def __call__(self, slow: bool) -> Pool: ...


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_BY_DEFAULT)


def pool_maker(workers: int | None, scheduler: str | None, *, serving: bool = True) -> PoolMaker:
    """Return what makes local pools of so many workers, or else connects to a Dask scheduler.

    While `serving`, slow work gives way to all else. A command's is what someone waits for.
    """
    if scheduler is None:
        return lambda slow: local_pool(workers or default_workers(), slow and serving)
    dask_pool(scheduler).close()  # a wrong address is an error now, not a stall later
    return lambda slow: dask_pool(scheduler, slow)


def local_pool(workers: int, slow: bool = False) -> Pool:
    """Return a pool of processes that end with this one. A `slow` pool has the least priority."""
    for name, value in _WORKER_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    context = multiprocessing.get_context("spawn")
    workers_end, parents_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, _start_worker, (workers_end, slow))

    def close() -> None:
        parents_end.close()  # ends the workers at once; they hold nothing unsaved
        executor.shutdown(cancel_futures=True)
        workers_end.close()

    return Pool(executor, lambda: workers, close)


def dask_pool(address: str, slow: bool = False) -> Pool:
    """Return a cluster as a pool. Slow work leaves one thread free; with no other, it runs here."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs an extra: pip install 'lesionqc[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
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
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if hasattr(os, "nice"):
        os.nice(_SLOW_NICENESS if slow else _QUICK_NICENESS)
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    """End this worker once the other end closes, as it does with the pool or the parent."""
    wait([lifeline])
    os._exit(1)

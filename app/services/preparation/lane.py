"""One pool of workers, kept busy from some backlogs. All retrying and blaming is done here."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from time import monotonic
from typing import Any

from ...core.errors import UnavailableError
from .pools import Pool
from .tasks import Backlog, Outcome, Task

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
_SECONDS_BETWEEN_WRITES = 0.5  # a transaction for every case would cost a tenth of the work
_IDLE_SECONDS = 60  # after which the workers give their memory back

_EXPECTED = (BrokenExecutor, MemoryError, UnavailableError)  # and so logged without a trace

AnyBacklog = Backlog[Any, Any]


class Lane:
    """Hands out a few tasks at a time, so that a case that someone waits for goes next.

    An earlier backlog goes before a later one. `wake` is called whenever another step is due.
    """

    def __init__(
        self,
        backlogs: Sequence[AnyBacklog],
        make_pool: Callable[[], Pool],
        wake: Callable[[], None],
        *,
        tasks_per_worker: int,
    ) -> None:
        self._backlogs, self._make_pool, self._wake = backlogs, make_pool, wake
        self._tasks_per_worker = tasks_per_worker
        self._pool: Pool | None = None
        self._running: dict[Future[Any], tuple[AnyBacklog, Task[Any]]] = {}
        self._unrecorded: list[tuple[AnyBacklog, Outcome[Any, Any]]] = []
        self._failures: Counter[tuple[type, str]] = Counter()  # by kind of task and case
        self._busy_at = self._recorded_at = monotonic()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def step(self) -> bool:
        """Return whether anything was recorded, after taking results and handing out tasks."""
        if self._pool and not self._pool.is_alive():
            log.warning("the cluster is gone; connecting again")
            self.close()  # its cases are still due, and none is to blame
        self._collect()
        is_awaited = any(outcome.task.awaited for _, outcome in self._unrecorded)
        has_recorded = is_awaited and self._record()
        try:
            self._hand_out()  # before the writing, so that no worker waits for it
        finally:
            if not self._running or monotonic() - self._recorded_at > _SECONDS_BETWEEN_WRITES:
                has_recorded |= self._record()
        if self._running:
            self._busy_at = monotonic()
        else:
            self._failures.clear()  # their work is no longer due, or it would be running again
            if monotonic() - self._busy_at > _IDLE_SECONDS:
                self.close()
        return has_recorded

    def close(self) -> None:
        """Stop the workers. What they had is still due."""
        self._running.clear()
        if self._pool:
            pool, self._pool = self._pool, None
            pool.close()

    def _collect(self) -> None:
        is_broken = False
        for future in [future for future in self._running if future.done()]:
            backlog, task = self._running.pop(future)
            try:
                outcome = Outcome(task, future.result())
            except (Exception, CancelledError) as error:
                is_broken |= isinstance(error, BrokenExecutor)
                self._failures[_key(task)] += 1
                if self._failures[_key(task)] < MAX_ATTEMPTS:
                    continue
                outcome = Outcome(task, failure=_cause(error))
                trace = None if isinstance(error, _EXPECTED) else error
                log.error("case %s failed: %s", task.case, outcome.failure, exc_info=trace)
            self._failures.pop(_key(task), None)
            self._unrecorded.append((backlog, outcome))
        if is_broken:
            log.warning("a worker died; starting new ones")
            self.close()

    def _record(self) -> bool:
        """Return whether there was anything to store. If storing fails, the work is still due."""
        unrecorded, self._unrecorded = self._unrecorded, []
        for backlog in self._backlogs:
            if outcomes := [outcome for source, outcome in unrecorded if source is backlog]:
                backlog.record(outcomes)
                self._recorded_at = monotonic()
                self._wake()
        return bool(unrecorded)

    def _hand_out(self) -> None:
        # A task that has failed runs alone, so that only the one that kills a worker is blamed.
        if any(self._has_failed(task) for _, task in self._running.values()):
            return
        capacity = (self._pool.width() if self._pool else 1) * self._tasks_per_worker
        for backlog in self._backlogs:
            if len(self._running) >= capacity:
                return
            for task in backlog.next_tasks(capacity - len(self._running), self._busy_cases()):
                if self._has_failed(task) and self._running:
                    return
                self._submit(backlog, task)
                if self._has_failed(task):
                    return

    def _submit(self, backlog: AnyBacklog, task: Task[Any]) -> None:
        if self._pool is None:
            self._pool = self._make_pool()
            self._wake()  # only now is its width known
        try:
            future = self._pool.executor.submit(task.work)
        except Exception as error:  # the pool broke while it was idle
            self.close()
            raise UnavailableError(f"the workers are gone: {error}") from None
        self._running[future] = backlog, task
        future.add_done_callback(lambda _: self._wake())

    def _has_failed(self, task: Task[Any]) -> bool:
        return _key(task) in self._failures

    def _busy_cases(self) -> list[str]:
        running = [task.case for _, task in self._running.values()]
        return running + [outcome.task.case for _, outcome in self._unrecorded]


def _key(task: Task[Any]) -> tuple[type, str]:
    return type(task), task.case


def _cause(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor | MemoryError):
        return "its worker died, probably for lack of memory"
    return str(error) if isinstance(error, UnavailableError) else repr(error)

"""Feeding due cases to a pool, a few at a time, so that one that is waited for goes next."""

import logging
from collections import Counter
from concurrent.futures import BrokenExecutor, CancelledError, Future
from time import monotonic

from ...core.errors import UnavailableError
from ...pipeline.stage import Output, run_task
from .recording import Dispatch, Outcome, Recorder
from .workers import Pool, PoolMaker

log = logging.getLogger(__name__)

_MOST_ATTEMPTS = 3
_SECONDS_BETWEEN_WRITES = 0.5  # a transaction for every case would cost a tenth of the work
_IDLE_SECONDS = 60  # after which the workers give their memory back


class Feeder:
    """Slow stages have a feeder and a pool of their own, so no reviewer waits behind one."""

    def __init__(self, recorder: Recorder, make_pool: PoolMaker, *, slow: bool) -> None:
        self._recorder, self._make_pool, self._slow = recorder, make_pool, slow
        self._pool: Pool | None = None
        self._running: dict[Future[dict[str, Output]], Dispatch] = {}
        self._finished: list[Outcome] = []  # and not yet stored
        self._deaths: Counter[str] = Counter()
        self._busy_at = self._stored_at = monotonic()

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def step(self) -> None:
        """Store what has finished, and top the pool up."""
        if self._pool and not self._pool.is_alive():
            log.warning("the cluster is gone; connecting again")
            self.close()  # its cases are still due, and none is to blame
        self._collect()
        overdue = monotonic() - self._stored_at > _SECONDS_BETWEEN_WRITES
        if overdue or not self._running or any(done.order.awaited for done in self._finished):
            self._store()
        self._submit()
        if self._running:
            self._busy_at = monotonic()
        elif monotonic() - self._busy_at > _IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        self._running.clear()
        if self._pool:
            pool, self._pool = self._pool, None
            pool.close()

    def _collect(self) -> None:
        done = [future for future in self._running if future.done()]
        outcomes = [self._outcome(future, self._running.pop(future)) for future in done]
        if any(not f.cancelled() and isinstance(f.exception(), BrokenExecutor) for f in done):
            log.warning("a worker died; starting new ones")
            self.close()
        self._finished += filter(None, outcomes)

    def _store(self) -> None:
        finished, self._finished = self._finished, []  # if this fails, the cases are still due
        if finished:
            self._recorder.record(finished)
            self._stored_at = monotonic()
            self._recorder.queue.jobs_arrived.set()

    def _outcome(self, future: Future[dict[str, Output]], order: Dispatch) -> Outcome | None:
        """Return None if the case is to be tried again."""
        case = order.task.case.id
        try:
            outcome = Outcome(order, future.result())
        except (Exception, CancelledError) as error:
            self._deaths[case] += 1
            if self._deaths[case] < _MOST_ATTEMPTS:
                return None
            log.error("case %s could not be prepared", case, exc_info=error)
            outcome = Outcome(order, failure=_cause(error))
        self._deaths.pop(case, None)
        return outcome

    def _submit(self) -> None:
        busy = [order.task.case.id for order in self._running.values()]
        # After a death, cases run one by one, so that only the one that causes it is blamed.
        if self._deaths.keys() & busy:
            return
        if not (self._pool or self._recorder.next_orders(1, busy, slow=self._slow)):
            return
        self._pool = pool = self._pool or self._make_pool(self._slow)
        room = pool.width() * (1 if self._slow else 2) - len(busy)
        busy += [done.order.task.case.id for done in self._finished]
        for order in self._recorder.next_orders(room, busy, slow=self._slow) if room > 0 else ():
            suspect = order.task.case.id in self._deaths
            if suspect and self._running:
                return
            try:
                future = pool.executor.submit(run_task, order.task)
            except Exception as error:  # the pool broke while it was idle
                self.close()
                raise UnavailableError(f"the workers are gone: {error}") from None
            self._running[future] = order
            future.add_done_callback(lambda _: self._recorder.queue.work_arrived.set())
            if suspect:
                return


def _cause(error: BaseException) -> str:
    if isinstance(error, BrokenExecutor | MemoryError):
        return "its worker died, probably for lack of memory"
    return str(error) if isinstance(error, UnavailableError) else repr(error)

"""Feeding due cases to a pool, a few at a time, so that one that is waited for goes next."""

import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future
from time import monotonic

from ...core.case import CaseFiles
from ...core.errors import UnavailableError
from ...pipeline.task import CaseResult, MaskResult, run_task
from ..study import Study
from .recording import Stamped, due_tasks, record, record_cohort_hints
from .workers import Pool

log = logging.getLogger(__name__)

_MOST_ATTEMPTS = 3
_SECONDS_BETWEEN_WRITES = 0.25  # a transaction for every case would cost a tenth of the work
_IDLE_SECONDS = 60  # after which the workers give their memory back


class Feeder:
    def __init__(self, study: Study, make_pool: Callable[[], Pool]) -> None:
        self._study, self._make_pool = study, make_pool
        self._pool: Pool | None = None
        self._running: dict[Future[CaseResult], Stamped] = {}
        self._finished: list[tuple[Stamped, CaseResult]] = []  # and not yet stored
        self._deaths: Counter[str] = Counter()
        self._busy_at = self._stored_at = monotonic()

    @property
    def pool(self) -> Pool:
        self._pool = self._pool or self._make_pool()
        return self._pool

    def step(self) -> None:
        """Store what has finished, and top the pool up."""
        self._collect()
        if not self._running or monotonic() - self._stored_at > _SECONDS_BETWEEN_WRITES:
            self._store()
        self._submit()
        if self._running:
            self._busy_at = monotonic()
        elif self._study.preference("cohort_due"):
            record_cohort_hints(self._study)
            self._study.jobs_arrived.set()
        elif monotonic() - self._busy_at > _IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        self._running.clear()
        if self._pool:
            self._pool.close()
            self._pool = None

    def _collect(self) -> None:
        done = [future for future in self._running if future.done()]
        outcomes = [(self._running[future], self._outcome(future)) for future in done]
        broken = any(not f.cancelled() and isinstance(f.exception(), BrokenExecutor) for f in done)
        for future in done:
            del self._running[future]
        if broken:
            log.warning("a worker died; starting new ones")
            self.close()
        self._finished += [(stamped, result) for stamped, result in outcomes if result]

    def _store(self) -> None:
        finished, self._finished = self._finished, []  # if this fails, the cases are still due
        if finished:
            record(self._study, finished)
            self._stored_at = monotonic()
            self._study.jobs_arrived.set()

    def _outcome(self, future: Future[CaseResult]) -> CaseResult | None:
        """None if the case is to be tried again."""
        case = self._running[future][0].case
        try:
            result = future.result()
        except (Exception, CancelledError) as error:
            self._deaths[case.id] += 1
            if self._deaths[case.id] < _MOST_ATTEMPTS:
                return None
            log.error("case %s could not be prepared", case.id, exc_info=error)
            result = _failure(case, error)
        self._deaths.pop(case.id, None)
        return result

    def _submit(self) -> None:
        busy = {task.case.id for task, _ in self._running.values()}
        # After a death, cases run one by one, so that only the one that causes it is blamed.
        if busy & self._deaths.keys():
            return
        if not (self._pool or due_tasks(self._study, 1, busy)):
            return
        room = 2 * self.pool.width() - len(busy)
        busy |= {task.case.id for (task, _), _ in self._finished}
        for stamped in due_tasks(self._study, room, busy) if room > 0 else ():
            suspect = stamped[0].case.id in self._deaths
            if suspect and self._running:
                return
            try:
                future = self.pool.executor.submit(run_task, stamped[0])
            except RuntimeError as error:  # the pool broke while it was idle
                self.close()
                raise UnavailableError(f"the workers are gone: {error}") from None
            self._running[future] = stamped
            future.add_done_callback(lambda _: self._study.work_arrived.set())
            if suspect:
                return


def _failure(case: CaseFiles, error: BaseException) -> CaseResult:
    cause = str(error) if isinstance(error, UnavailableError) else repr(error)
    if isinstance(error, BrokenExecutor | MemoryError):
        cause = "its worker died, probably for lack of memory"
    problem = f"the case could not be prepared: {cause}; “Look again” or a restart retries it"
    masks = dict.fromkeys(case.masks, MaskResult("unreadable", problem))
    return CaseResult(masks, notes=[f"{problem}."], failed=True)

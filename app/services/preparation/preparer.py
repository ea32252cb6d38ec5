"""Keeping a study prepared in the background, for as long as a server or a command runs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from ...core.errors import InputError, LesionQCError, UnavailableError
from ...pipeline.stage import Stage
from ...store import cases, values
from ...store.derived import Job
from .feeder import Feeder
from .jobs import Jobs
from .producer import Producer
from .queue import CaseQueue
from .recording import Recorder
from .watcher import Watcher
from .workers import PoolMaker

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25  # how soon a request made through another process is noticed
_LEAST_SECONDS_BETWEEN_LOOKS = 5
_FIRST_LOOK_SECONDS = 2
_MOST_SECONDS_STUCK = 10
_LOOKING_SHARE = 0.02  # of the time, at most, goes to looking for changed files


class Preparer:
    """Of all processes on one state folder, the one that holds the lock does the work."""

    def __init__(
        self, watcher: Watcher, jobs: Jobs, queue: CaseQueue, recorder: Recorder, pools: PoolMaker
    ) -> None:
        self._troubles: dict[Callable[[], None], str | None] = {}  # by loop
        self._watcher, self._jobs, self._queue, self._recorder = watcher, jobs, queue, recorder
        self._quick, self._slow = (Feeder(recorder, pools, slow=slow) for slow in (False, True))
        self._producer, self._may_produce = Producer(watcher, pools), threading.Event()
        self._lock = FileLock(watcher.roots.state / "preparing.lock", thread_local=False)
        self._asking = threading.Lock()
        self._stopping = threading.Event()
        self._looked = threading.Event()
        self._next_look, self._fine_at = 0.0, time.monotonic()

    @property
    def trouble(self) -> str | None:
        """Why no progress is being made."""
        return next(filter(None, list(self._troubles.values())), None)

    @contextmanager
    def running(self, *, watching: bool = False, slow_stages: bool = False) -> Iterator[None]:
        """Prepare cases during the block. While `watching`, changed files are picked up."""
        self._recorder.only_slow = None if slow_stages else ()
        self._queue.resume()
        loops = [(self._feed, self._queue.work_arrived), (self._produce, self._may_produce)]
        loops += [(self._watch, self._queue.jobs_arrived)] if watching else []
        threads = [threading.Thread(target=self._repeat, args=loop, daemon=True) for loop in loops]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            for (_, wake), thread in zip(loops, threads, strict=True):
                wake.set()
                thread.join()
            self._quick.close()
            self._slow.close()
            self._producer.close()
            self._lock.release(force=True)

    def wait_for_first_look(self) -> None:
        """Wait briefly, so that the first page has cases to show."""
        if self._is_leading():
            self._looked.wait(_FIRST_LOOK_SECONDS)

    def finish(
        self, report: Callable[[int], object] = lambda left: None, *, slow: bool = False
    ) -> None:
        """Return once nothing is due, or with `slow` no slow stage either.

        `report` hears how many cases are left.
        """
        while True:
            self._queue.jobs_arrived.clear()
            with self._queue.db.read() as session:
                left = cases.count_due(session)
                if slow:
                    left = max(left, cases.count_due(session, slow=True))
                unsettled = values.COHORT_HINTS_DUE.get(session)
            report(left)
            if not (left or unsettled):
                return
            self._give_up_if_stuck()
            self._queue.jobs_arrived.wait(_TICK_SECONDS)

    def allow(self, stages: Sequence[Stage]) -> None:
        """Let a command run these slow stages, in the cases that it waits for."""
        if self._recorder.only_slow is not None:
            self._recorder.only_slow = stages

    def analyse(
        self, ids: Sequence[str], stages: Sequence[Stage], report: Callable[[int], object]
    ) -> None:
        """Return once some slow stages have run for some cases, and all that follows from them."""
        self.allow(stages)

        def check(left: int) -> None:
            report(left)
            self._give_up_if_stuck()

        self._queue.wait_for_stages(ids, stages, check)
        self.finish()

    def _give_up_if_stuck(self) -> None:
        if not self.trouble:
            self._fine_at = time.monotonic()
        elif time.monotonic() - self._fine_at > _MOST_SECONDS_STUCK:
            raise UnavailableError(self.trouble)

    def finish_job(self, job_id: int, report: Callable[[int], object]) -> None:
        """Return once a job that makes masks has ended, and its masks are scored."""
        while True:
            with self._queue.db.read() as session:
                job = session.get_one(Job, job_id)
            report(job.total - job.done)
            if job.finished_at:
                return self.finish()
            self._give_up_if_stuck()
            time.sleep(_TICK_SECONDS)

    def _produce(self) -> None:
        if self._producer.step():
            self._may_produce.set()

    def _feed(self) -> None:
        self._quick.step()
        if not self._quick.is_busy and self._recorder.record_cohort_hints():
            self._queue.jobs_arrived.set()
        if self._recorder.only_slow != ():
            self._slow.step()

    def _repeat(self, step: Callable[[], None], wake: threading.Event) -> None:
        while not self._stopping.is_set():
            wake.clear()
            try:
                if self._is_leading():
                    step()
                self._troubles[step] = None
            except Exception as error:  # a full disk or a locked database may pass
                expected = isinstance(error, LesionQCError | OSError)
                if (trouble := f"preparation is held up: {error}") != self._troubles.get(step):
                    log.error("%s", trouble, exc_info=not expected)
                self._troubles[step] = trouble
                self._stopping.wait(1)
            wake.wait(_TICK_SECONDS)

    def _is_leading(self) -> bool:
        with self._asking, suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def _watch(self) -> None:
        if (started := time.monotonic()) >= self._next_look:
            with suppress(InputError):  # stored, and shown on every page
                self._watcher.refresh()
            self._looked.set()
            pause = (time.monotonic() - started) / _LOOKING_SHARE
            self._next_look = time.monotonic() + max(pause, _LEAST_SECONDS_BETWEEN_LOOKS)
        self._jobs.advance()
        self._stopping.wait(0.1)  # under a stream of approvals, take them a batch at a time

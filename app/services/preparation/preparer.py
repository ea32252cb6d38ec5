"""Keeping a study prepared in the background, for as long as a server or a command runs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from ...core.errors import InputError, LesionQCError, UnavailableError
from ...store import cases, preferences
from ..study import Study
from .feeder import Feeder
from .jobs import advance_jobs
from .watcher import refresh, retry_failed
from .workers import Pool

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25  # how soon a request made through another process is noticed
_LEAST_SECONDS_BETWEEN_LOOKS = 5
_FIRST_LOOK_SECONDS = 2
_LOOKING_SHARE = 0.02  # of the time, at most, goes to looking for changed files


class Preparer:
    """Of all processes on one state folder, the one that holds the lock does the work."""

    def __init__(self, study: Study, make_pool: Callable[[], Pool]) -> None:
        self.study = study
        self.trouble: str | None = None  # why no progress is being made
        self._feeder = Feeder(study, make_pool)
        self._lock = FileLock(study.roots.state / "preparing.lock", thread_local=False)
        self._asking = threading.Lock()
        self._stopping = threading.Event()
        self._looked = threading.Event()
        self._next_look = 0.0

    @contextmanager
    def running(self, *, watching: bool = False) -> Iterator[None]:
        """While `watching`, files that appear, change or vanish are picked up."""
        study = self.study
        retry_failed(study)
        loops = [(self._feeder.step, study.work_arrived)]
        loops += [(self._watch, study.jobs_arrived)] if watching else []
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
            self._feeder.close()
            self._lock.release(force=True)

    def wait_for_first_look(self) -> None:
        """So that the first page has cases to show. A very large study is not waited for."""
        if self._is_leading():
            self._looked.wait(_FIRST_LOOK_SECONDS)

    def finish(self, report: Callable[[int], object] = lambda left: None) -> None:
        """Return once nothing is due. `report` hears how many cases are left."""
        troubled_since = time.monotonic()
        while True:
            self.study.jobs_arrived.clear()
            with self.study.db.read() as connection:
                left = cases.count_due(connection)
                unsettled = preferences.get(connection, "cohort_due").get("cohort_due")
            report(left)
            if not (left or unsettled):
                return
            if not self.trouble:
                troubled_since = time.monotonic()
            elif time.monotonic() - troubled_since > 10:
                raise UnavailableError(self.trouble)
            self.study.jobs_arrived.wait(_TICK_SECONDS)

    def _repeat(self, step: Callable[[], None], wake: threading.Event) -> None:
        while not self._stopping.is_set():
            wake.clear()
            try:
                if self._is_leading():
                    step()
                if step == self._feeder.step:
                    self.trouble = None
            except Exception as error:  # a full disk or a locked database may pass
                expected = isinstance(error, LesionQCError | OSError)
                if (trouble := f"preparation is held up: {error}") != self.trouble:
                    log.error("%s", trouble, exc_info=not expected)
                self.trouble = trouble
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
                refresh(self.study)
            self._looked.set()
            pause = (time.monotonic() - started) / _LOOKING_SHARE
            self._next_look = time.monotonic() + max(pause, _LEAST_SECONDS_BETWEEN_LOOKS)
        advance_jobs(self.study)
        self._stopping.wait(0.05)  # under a stream of approvals, take them a batch at a time

"""The one runner of all work on cases, for as long as a server or a command runs."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from filelock import FileLock, Timeout

from ...core.errors import LesionQCError, UnavailableError
from ...pipeline.stage import Stage
from ...store import due, job_cases, jobs, values
from .jobs import Jobs
from .lane import AnyBacklog, Lane
from .pools import PoolMaker
from .queue import PAUSED
from .recipe_backlog import RecipeBacklog
from .recording import StageRecorder
from .stage_backlog import StageBacklog
from .stage_files import StageFiles
from .study_hints import update_study_hints
from .watcher import Watcher

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25  # how soon a request made through another process is noticed
_SECONDS_BETWEEN_JOBS = 0.1  # under a stream of approvals, take them a batch at a time
_SECONDS_AFTER_TROUBLE = 1
_MAX_SECONDS_STUCK = 10
_FIRST_SURVEY_SECONDS = 2
_MIN_SECONDS_BETWEEN_SURVEYS = 5
_SURVEY_SHARE = 0.02  # of the time, at most, goes to surveying the folder

OnProgress = Callable[[int], object]  # is told how many cases are left


class Runner:
    """Of all processes on one state folder, the one that holds the lock does the work.

    A server's runner does all that is due, and watches the folder. A command's prepares every
    case, but does only the slow stages and the jobs that the command waits for.
    """

    def __init__(
        self, watcher: Watcher, jobs: Jobs, files: StageFiles, pools: PoolMaker, *, serving: bool
    ) -> None:
        self._watcher, self._jobs, self._queue, self._serving = watcher, jobs, files.queue, serving
        self._files, self._is_cache_swept = files, False
        self._awaited_jobs: set[int] = set()

        stages = partial(StageBacklog, files, StageRecorder(files))
        slow_work: list[AnyBacklog]
        if serving:
            awaited_stages = stages(slow=True, awaited_only=True)
            slow_work = [awaited_stages, RecipeBacklog(files), stages(slow=True)]
        else:
            names = self._queue.awaited_stages
            awaited_stages = stages(slow=True, awaited_only=True, stage_names=names)
            slow_work = [awaited_stages, RecipeBacklog(files, self._awaited_jobs)]
        # Slow work has a pool of its own, so that no reviewer waits behind it.
        wake = self._queue.work_arrived.set
        self._quick = Lane([stages()], partial(pools, slow=False), wake, tasks_per_worker=2)
        self._slow = Lane(slow_work, partial(pools, slow=True), wake, tasks_per_worker=1)

        self._lock = FileLock(watcher.roots.state / "preparing.lock", thread_local=False)
        self._locking = threading.Lock()
        self._stopping, self._surveyed, self._progressed = (threading.Event() for _ in range(3))
        self._troubles: dict[Callable[[], None], str | None] = {}  # by the step that met it
        self._next_survey_at = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Work in the background during the block. What failed before is tried again."""
        self._queue.resume()
        loops = {
            self._feed_lanes: self._queue.work_arrived,
            self._survey_and_advance_jobs: self._queue.jobs_arrived,
        }
        threads = [
            threading.Thread(target=self._repeat, args=loop, daemon=True) for loop in loops.items()
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            for wake, thread in zip(loops.values(), threads, strict=True):
                wake.set()
                thread.join()
            self._quick.close()
            self._slow.close()
            self._lock.release(force=True)

    def is_leading(self) -> bool:
        """Whether this process does the work, as no other has the lock."""
        with self._locking, suppress(Timeout):
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        return self._lock.is_locked

    def wait_for_first_survey(self) -> None:
        """Wait briefly, so that the first page has cases to show."""
        if self.is_leading():
            self._surveyed.wait(_FIRST_SURVEY_SECONDS)

    def wait_for_all_cases(self, on_progress: OnProgress = lambda cases_left: None) -> None:
        """Wait until every case is ready to review."""
        self._wait(self._count_down_cases(), on_progress)

    def wait_for_stages(
        self, ids: Sequence[str], stages: Sequence[Stage], on_progress: OnProgress
    ) -> None:
        """Wait for some slow stages in some cases, and for all that follows from them."""
        self._wait(self._queue.count_down(ids, stages), on_progress)
        self.wait_for_all_cases()

    def wait_for_job(self, job_id: int, on_progress: OnProgress) -> None:
        """Wait until a job that makes masks has ended, and its masks are scored."""
        self._awaited_jobs.add(job_id)
        self._queue.work_arrived.set()
        self._wait(self._count_down_job(job_id), on_progress)
        self.wait_for_all_cases()

    def _wait(self, countdown: Iterable[int], on_progress: OnProgress) -> None:
        """Report each count until the countdown ends. Give up if the work stays held up."""
        untroubled_at = time.monotonic()
        for cases_left in countdown:
            on_progress(cases_left)
            if not (trouble := next(filter(None, list(self._troubles.values())), None)):
                untroubled_at = time.monotonic()
            elif time.monotonic() - untroubled_at > _MAX_SECONDS_STUCK:
                raise UnavailableError(trouble)
            self._progressed.wait(_TICK_SECONDS)
            self._progressed.clear()

    def _count_down_cases(self) -> Iterator[int]:
        while True:
            with self._queue.db.read() as session:
                cases_left, lacks_hints = due.count(session), values.STUDY_HINTS_DUE.get(session)
                if cases_left and PAUSED.get(session):
                    raise UnavailableError("a lead has cancelled the preparation of the cases")
            if not (cases_left or lacks_hints):
                return
            yield cases_left

    def _count_down_job(self, job_id: int) -> Iterator[int]:
        while True:
            with self._queue.db.read() as session:
                if not jobs.unfinished_among(session, [job_id]):
                    return
                cases_left = job_cases.count_due(session, job_id)
            yield cases_left

    def _feed_lanes(self) -> None:
        has_recorded = self._quick.step()
        has_recorded |= not self._quick.is_busy and update_study_hints(self._queue.db)
        if self._slow.step() or has_recorded:
            self._queue.jobs_arrived.set()
            self._progressed.set()

    def _survey_and_advance_jobs(self) -> None:
        """Survey the folder and move the jobs on. Either can take long, so no lane waits for it."""
        if self._serving:
            self._survey_if_due()
            self._jobs.start_queued()
        if (self._serving or self._awaited_jobs) and self._jobs.end_finished():
            self._progressed.set()
        self._stopping.wait(_SECONDS_BETWEEN_JOBS)

    def _survey_if_due(self) -> None:
        if (started := time.monotonic()) >= self._next_survey_at:
            is_surveyed = self._watcher.refresh_quietly()
            self._surveyed.set()
            pause = (time.monotonic() - started) / _SURVEY_SHARE
            self._next_survey_at = time.monotonic() + max(pause, _MIN_SECONDS_BETWEEN_SURVEYS)
            if is_surveyed and not self._is_cache_swept:
                self._files.drop_strays()
                self._is_cache_swept = True

    def _repeat(self, step: Callable[[], None], wake: threading.Event) -> None:
        while not self._stopping.is_set():
            wake.clear()
            try:
                if self.is_leading():
                    step()
                self._troubles[step] = None
            except Exception as error:  # a full disk or a locked database may not last
                is_expected = isinstance(error, LesionQCError | OSError)
                if (trouble := f"preparation is held up: {error}") != self._troubles.get(step):
                    log.error("%s", trouble, exc_info=not is_expected)
                self._troubles[step] = trouble
                self._stopping.wait(_SECONDS_AFTER_TROUBLE)
            wake.wait(_TICK_SECONDS)

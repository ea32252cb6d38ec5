"""The cases that have a stage to run, and waiting for them."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...core.case import CaseFiles, Roots
from ...core.chunks import in_chunks
from ...core.errors import UnavailableError
from ...core.text import counted
from ...pipeline.stage import Stage
from ...pipeline.stamps import Stamps, stamp
from ...store import cases, due, job_cases, jobs, values
from ...store.database import Database
from ...store.derived import Case
from ...store.values import Value

HURRIED_AT_ONCE = 200  # cases

_MAX_WAIT_SECONDS = 60  # of a request
_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.02, 1
_POLL_SHARE = 0.1  # of the time waited so far: a crowd that asks often would slow the work
# More cases than these would not be done within a request.
_MAX_CASES_AWAITED = 40
_MAX_CASES_AWAITED_IN_FIRST_STAGES = 800  # those that go first are brief

# After a job is cancelled. Only the cases that someone waits for are then prepared.
PAUSED = Value("paused", bool, False)


@dataclass(frozen=True)
class CaseQueue:
    db: Database
    roots: Roots
    stages: Sequence[Stage]
    work_arrived: threading.Event = field(default_factory=threading.Event)
    jobs_arrived: threading.Event = field(default_factory=threading.Event)
    # The names of the slow stages that this process has waited for. A command runs no others.
    awaited_stages: set[str] = field(default_factory=set)

    def stamp(self, files: CaseFiles) -> Stamps:
        return stamp(files, self.roots, self.stages)

    def outdated(self, case: Case, *, slow: bool) -> list[Stage]:
        """Return the slow stages, or the quick ones, whose inputs have changed since they ran."""
        stages = (stage for stage in self.stages if stage.slow == slow)
        return [stage for stage in stages if not case.current_run(stage.name)]

    def update(self, case: Case) -> None:
        """Note whether a case is due, after its keys or runs have changed."""
        case.due = bool(self.outdated(case, slow=False))
        case.slow_due = bool(self.outdated(case, slow=True))
        case.failed = any(run.failure for run in case.runs.values())

    def outdate(self, case: Case, stage: Stage) -> None:
        """Make a stage due. Its last run is kept without a key, as it names files to be dropped."""
        if run := case.runs.get(stage.name):
            case.runs = case.runs | {stage.name: replace(run, key="")}
        self.update(case)

    def run_again(self, case: str, stage: Stage) -> None:
        with self.db.write() as session:
            self.outdate(cases.get(session, case), stage)
            values.note_change(session)

    def resume(self) -> None:
        """End a pause, and make due again all that failed for a cause that may be over."""
        with self.db.read() as session:
            has_failures = due.failed_cases(session) or jobs.with_failed_cases(session)
            if not (has_failures or PAUSED.get(session)):
                return
        with self.db.write() as session:
            PAUSED.put(session, False)
            for case in due.failed_cases(session):
                case.runs = {name: run for name, run in case.runs.items() if not run.failure}
                self.update(case)
            for job in jobs.with_failed_cases(session):
                job_cases.move_failed(session, job.id, "due")
                jobs.reopen(job)
        self.work_arrived.set()

    def hurry_unfinished(self, ids: Sequence[str], stages: Sequence[Stage]) -> list[str]:
        """Return the cases in which one of these stages has yet to run, and move them forward."""
        with self.db.read() as session:
            unfinished = [
                case
                for case in cases.get_many(session, ids).values()
                if case.due or not all(case.current_run(stage.name) for stage in stages)
            ]
        if unfinished:
            self.awaited_stages.update(stage.name for stage in stages)
        if behind := [case.id for case in unfinished if case.priority < due.BULK_PRIORITY]:
            self._hurry(behind)
        return [case.id for case in unfinished]

    def count_down(self, ids: Sequence[str], stages: Sequence[Stage]) -> Iterator[int]:
        """Yield how many of these cases still lack one of these slow stages, until none does."""
        hurried: list[str] = []
        asked = 0
        while hurried or asked < len(ids):
            following = ids[asked : asked + HURRIED_AT_ONCE - len(hurried)]
            asked += len(following)
            if hurried := self.hurry_unfinished([*hurried, *following], stages):
                yield len(hurried) + len(ids) - asked

    def wait_until_analysed(self, ids: Sequence[str], stages: Sequence[Stage]) -> None:
        """Wait for slow stages, or refuse if a request could not wait so long."""
        all_go_first = all(stage.goes_first for stage in stages)
        max_cases = _MAX_CASES_AWAITED_IN_FIRST_STAGES if all_go_first else _MAX_CASES_AWAITED
        started = time.monotonic()
        for cases_left in self.count_down(ids, stages):
            if cases_left > max_cases or not _may_poll_again(started):
                for chunk in in_chunks(ids):  # so that they are done by the next request
                    self.hurry_unfinished(chunk, stages)
                cases_are = counted(cases_left, "case is", "cases are")
                raise UnavailableError(f"{cases_are} still being analysed; try again later")

    def wait_until_prepared(self, ids: Sequence[str]) -> None:
        """Move cases to the front, and wait until they are ready to review."""
        started, is_hurried = time.monotonic(), False
        while ids:
            with self.db.read() as session:
                ids = sorted(due.quick_among(session, ids))
            if ids and not is_hurried:
                self._hurry(ids)
                is_hurried = True
            if ids and not _may_poll_again(started):
                raise UnavailableError(f"case {ids[0]} is still being prepared; try again shortly")

    def _hurry(self, ids: Sequence[str]) -> None:
        with self.db.write() as session:
            due.hurry(session, ids)
        self.work_arrived.set()


def _may_poll_again(started: float) -> bool:
    """Return True after a pause, or False if a request that began to wait then has to give up."""
    if (waited := time.monotonic() - started) > _MAX_WAIT_SECONDS:
        return False
    time.sleep(min(_FIRST_POLL_SECONDS + waited * _POLL_SHARE, _LAST_POLL_SECONDS))
    return True

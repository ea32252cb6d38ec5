"""The cases that have a stage to run, and waiting for them."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...core.case import CaseFiles, Roots
from ...core.chunks import in_chunks
from ...core.errors import NotFoundError, UnavailableError
from ...core.text import counted
from ...pipeline.stage import Stage
from ...pipeline.stamps import Stamps, stamp
from ...store import cases, values
from ...store.database import Database
from ...store.derived import Case
from ...store.values import Value
from .cache import ANATOMY_FOLDER, FileCache

_POLL_SECONDS = 0.02
_AWAITED_AT_ONCE = 200
_MOST_AWAITED_BRIEFLY = 40  # cases; more would not be done within a request

# After a job is cancelled. Only the cases that someone waits for are then prepared.
PAUSED = Value("paused", bool, False)


@dataclass(frozen=True)
class CaseQueue:
    db: Database
    roots: Roots
    stages: Sequence[Stage]
    work_arrived: threading.Event = field(default_factory=threading.Event)
    jobs_arrived: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def pictures(self) -> FileCache:
        return FileCache(self.roots.state / "cache" / "pictures")

    @cached_property
    def anatomy(self) -> FileCache:
        return FileCache(self.roots.state / ANATOMY_FOLDER, None)

    def cache_of(self, stage: Stage) -> FileCache:
        return self.anatomy if stage.slow else self.pictures

    def stamp(self, files: CaseFiles) -> Stamps:
        return stamp(files, self.roots, self.stages)

    def outdated(self, case: Case, *, slow: bool) -> tuple[Stage, ...]:
        """Return the slow stages, or the others, whose inputs have changed since they last ran."""
        done = {name: run.key for name, run in case.runs.items()}
        return tuple(
            stage
            for stage in self.stages
            if stage.slow == slow and done.get(stage.name, "") != case.keys.get(stage.name)
        )

    def update(self, case: Case) -> None:
        """Note whether a case is due, after its keys or runs have changed."""
        case.due = bool(self.outdated(case, slow=False))
        case.slow_due = bool(self.outdated(case, slow=True))
        case.failed = any(run.failure for run in case.runs.values())

    def run_again(self, case: str, stage: Stage) -> None:
        with self.db.write() as session:
            row = cases.get(session, case)
            row.runs = {name: run for name, run in row.runs.items() if name != stage.name}
            self.update(row)
            values.note_change(session)

    def resume(self) -> None:
        """End a pause, and try again what failed for a cause that may have passed."""
        with self.db.read() as session:
            if not (cases.failed(session) or PAUSED.get(session)):
                return
        with self.db.write() as session:
            PAUSED.put(session, False)
            for case in cases.failed(session):
                case.runs = {name: run for name, run in case.runs.items() if not run.failure}
                self.update(case)
        self.work_arrived.set()

    def hurry_unfinished(self, ids: Sequence[str], stages: Sequence[Stage]) -> list[str]:
        """Return the cases in which one of these stages has yet to run, and move them forward."""
        with self.db.read() as session:
            found = cases.get_many(session, ids).values()
        left = [c for c in found if c.due or not all(c.current_run(s.name) for s in stages)]
        if behind := [case.id for case in left if case.priority < 1]:
            with self.db.write() as session:
                cases.hurry(session, behind)
            self.work_arrived.set()
        return [case.id for case in left]

    def wait_for_stages(
        self, ids: Sequence[str], stages: Sequence[Stage], check: Callable[[int], object]
    ) -> None:
        """Return once slow stages have run. `check` hears how many are left, and may give up."""
        waiting: list[str] = []
        others = list(ids)
        while waiting or others:
            room = _AWAITED_AT_ONCE - len(waiting)
            waiting, others = (
                self.hurry_unfinished([*waiting, *others[:room]], stages),
                others[room:],
            )
            if waiting:
                check(len(waiting) + len(others))
                time.sleep(0.2)

    def wait_briefly(
        self, ids: Sequence[str], stages: Sequence[Stage], seconds: float = 60
    ) -> None:
        end = time.monotonic() + seconds
        most = _MOST_AWAITED_BRIEFLY * (20 if all(stage.goes_first for stage in stages) else 1)

        def check(left: int) -> None:
            if time.monotonic() > end or left > most:
                for chunk in in_chunks(ids):  # so that they are done by then
                    self.hurry_unfinished(chunk, stages)
                are = counted(left, "case is", "cases are")
                raise UnavailableError(f"{are} still being analysed; try again later")

        self.wait_for_stages(ids, stages, check)

    def file_of(self, case: str, stage: Stage, name: str) -> bytes:
        """Return a file of a slow stage. Wait for it if need be, also if it has left the cache."""
        for _ in range(3):
            with self.db.read() as session:
                run = cases.get(session, case).current_run(stage.name)
            if run and name not in run.files:
                cause = run.failure or (run.fit and run.fit.problem) or "it gives no such result"
                raise NotFoundError(f"case {case} could not be analysed: {cause}")
            if run and (content := self.anatomy.get(run.files[name])):
                return content
            if run:
                self.run_again(case, stage)
            self.wait_briefly([case], [stage])
        raise UnavailableError(f"the files of case {case} keep changing; try again")

    def wait_for(self, ids: Sequence[str], seconds: float = 60) -> None:
        """Move cases to the front, and return once they are ready to review."""
        started, hurried = time.monotonic(), False
        while ids:
            with self.db.read() as session:
                due = cases.due_among(session, ids)
            if not due:
                return
            if (waited := time.monotonic() - started) > seconds:
                raise UnavailableError(
                    f"case {min(due)} is still being prepared; try again shortly"
                )
            if not hurried:
                with self.db.write() as session:
                    cases.hurry(session, list(due))
                self.work_arrived.set()
                hurried = True
            # A crowd that asks often would slow the work.
            time.sleep(min(_POLL_SECONDS + waited / 10, 1))

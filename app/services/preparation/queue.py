"""The cases that have a stage to run, and waiting for them."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.errors import UnavailableError
from ...pipeline.stage import Stage
from ...store import cases
from ...store.database import Database
from ...store.derived import Case
from ...store.values import Value

_POLL_SECONDS = 0.02

# After a job is cancelled. Only the cases that someone waits for are then prepared.
PAUSED = Value("paused", bool, False)


@dataclass(frozen=True)
class CaseQueue:
    db: Database
    stages: Sequence[Stage]
    work_arrived: threading.Event = field(default_factory=threading.Event)
    jobs_arrived: threading.Event = field(default_factory=threading.Event)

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
            time.sleep(
                min(_POLL_SECONDS + waited / 10, 1)
            )  # a crowd that asks often slows the work

"""The stages that cases have yet to run, as tasks for the runner."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from ...pipeline.stage import run_stages
from ...store import cases, due
from ...store.derived import Case
from .queue import PAUSED
from .recording import StageOutcome, StageRecorder, StageTask
from .stage_files import StageFiles

_MAX_CASES_COUNTED = 300  # it is counted for each task, and only has to tell few from many


@dataclass(frozen=True)
class StageBacklog:
    files: StageFiles
    recorder: StageRecorder
    slow: bool = False  # it holds the slow stages, or else the quick ones
    awaited_only: bool = False  # it holds only the cases that someone waits for
    stage_names: Collection[str] | None = None  # if it holds only some of the stages

    def next_tasks(self, count: int, busy: Collection[str]) -> list[StageTask]:
        if self.stage_names is not None and not self.stage_names:
            return []
        with self.files.queue.db.read() as session:
            awaited_only = self.awaited_only or PAUSED.get(session)
            if self.slow and not awaited_only:  # reviewers need the quick stages first
                awaited_only = bool(due.next_cases(session, 1))
            rows = due.next_cases(session, count, busy, slow=self.slow, awaited_only=awaited_only)
            cases_due = due.count(session, slow=self.slow, limit=_MAX_CASES_COUNTED) if rows else 0
        tasks = [self._task(case, cases_due) for case in rows]
        if blocking := [task.case for task in tasks if task.awaited and not task.stages]:
            self._send_back(blocking)
        return [task for task in tasks if task.stages]

    def record(self, outcomes: Sequence[StageOutcome]) -> None:
        self.recorder.record(outcomes)

    def _task(self, case: Case, cases_due: int) -> StageTask:
        """Return a case's outdated stages, and any whose files they need and the cache has lost."""
        queue, is_awaited = self.files.queue, case.priority > 0
        stages = queue.outdated(case, slow=self.slow)
        if self.stage_names is not None:
            stages = [stage for stage in stages if stage.name in self.stage_names]
        if is_awaited:
            stages = [stage for stage in stages if stage.goes_first] or stages
        earlier_files = {}
        for stage in stages:  # the list grows as it is read
            for earlier in (earlier for earlier in stage.after if earlier not in stages):
                if (cached := self.files.all_of(case, earlier)) is None:
                    stages.append(earlier)
                else:
                    earlier_files[earlier.name] = cached
        in_order = tuple(stage for stage in queue.stages if stage in stages)
        return StageTask(
            case=case.id,
            work=partial(run_stages, in_order, case.files, queue.roots, earlier_files, cases_due),
            awaited=is_awaited,
            stages=in_order,
            keys={stage.name: case.keys.get(stage.name, "") for stage in in_order},
            methods=tuple(case.files.masks),
        )

    def _send_back(self, ids: Sequence[str]) -> None:
        """Take from the front the cases that an interrupted command left there for other stages."""
        with self.files.queue.db.write() as session:
            for case in cases.get_many(session, ids).values():
                case.priority = 0
        self.files.queue.work_arrived.set()

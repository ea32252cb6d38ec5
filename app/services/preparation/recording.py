"""Storing what the stages gave, and all that follows from it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import monotonic

from sqlalchemy.orm import Session

from ...core.measurement import Assessment, CaseResult, MaskResult
from ...pipeline.stage import Output, Stage
from ...pipeline.stages import SCORE
from ...store import cases, due, files, values
from ...store.database import now
from ...store.derived import Case, CaseMask, StageRun
from ...store.records import FirstGeometry
from .inventory import set_result, settle
from .stage_files import StageFiles
from .tasks import RETRY_ADVICE, Outcome, Task

# While more cases than this wait for their slow stages, the results are read again only so often.
_MANY_CASES, _SECONDS_BETWEEN_BASELINES = 600, 120
_VERSION_CHARS = 16


@dataclass(frozen=True, kw_only=True)
class StageTask(Task[dict[str, Output]]):
    stages: tuple[Stage, ...]
    keys: dict[str, str]  # that the stages had when it was handed out
    methods: tuple[str, ...]  # of the case's masks


StageOutcome = Outcome[StageTask, dict[str, Output]]


@dataclass
class StageRecorder:
    files: StageFiles
    _baseline_at: float = 0

    def record(self, outcomes: Sequence[StageOutcome]) -> None:
        """Store what the workers gave. It is dropped if its inputs have changed meanwhile."""
        queue, ids = self.files.queue, [outcome.task.case for outcome in outcomes]
        new_runs = {outcome.task.case: self._runs_of(outcome) for outcome in outcomes}
        with queue.db.write() as session:
            rows, masks = cases.get_many(session, ids, gone_too=True), cases.masks_of(session, ids)
            old_runs = {case.id: case.runs for case in rows.values()}
            present = {case.id: case for case in rows.values() if case.present}
            geometries = cases.first_geometries(session, ids)
            for outcome in outcomes:
                case = present.get(outcome.task.case)
                if case is None or not outcome.task.keys.items() <= case.keys.items():
                    continue
                # Whoever waits for this case may want more than the stages that go first.
                goes_on = all(stage.goes_first for stage in outcome.task.stages)
                case.priority = case.priority / 2 if goes_on else 0
                case.runs = case.runs | new_runs[case.id]
                queue.update(case)
                for result in _results(outcome):
                    _set_case(session, case, result)
                    for method, mask_result in result.masks.items():
                        _set_mask(session, masks[case.id][method], mask_result, geometries)
            keeps_baseline = self._results_may_wait(session, outcomes)
            settle(session, queue, list(present.values()), masks, keeps_baseline=keeps_baseline)
            if any(map(_results, outcomes)):
                values.MEASURED_AT.put(session, now())
                values.STUDY_HINTS_DUE.put(session, True)
        for case in rows.values():
            self.files.drop_unused(case, [*old_runs[case.id].items(), *new_runs[case.id].items()])

    def _runs_of(self, outcome: StageOutcome) -> dict[str, StageRun]:
        """Return a run for each stage of a task, whose files are now in the cache."""
        runs, task = {}, outcome.task
        for stage in task.stages:
            output = outcome.result[stage.name] if outcome.result else Output()
            runs[stage.name] = StageRun(
                task.keys[stage.name],
                self.files.keep(task.case, stage, output.files),
                outcome.failure,
                output.additions,
                output.fit,
                output.seconds,
            )
        return runs

    def _results_may_wait(self, session: Session, outcomes: Sequence[StageOutcome]) -> bool:
        """Whether the Results page can do without these for now, as it reads every case again."""
        is_background = not any(_results(outcome) or outcome.task.awaited for outcome in outcomes)
        is_recent = monotonic() - self._baseline_at < _SECONDS_BETWEEN_BASELINES
        with session.no_autoflush:
            if is_background and is_recent and due.count(session, slow=True) > _MANY_CASES:
                return True
        self._baseline_at = monotonic()
        return False


def _results(outcome: StageOutcome) -> list[CaseResult]:
    """Return the measurements in an outcome. A score that failed makes every mask unreadable."""
    if outcome.failure and SCORE.name in outcome.task.keys:
        problem = f"the case could not be prepared: {outcome.failure}; {RETRY_ADVICE}"
        failed = MaskResult(Assessment("unreadable", problem))
        return [CaseResult(dict.fromkeys(outcome.task.methods, failed), notes=[f"{problem}."])]
    return [output.result for output in (outcome.result or {}).values() if output.result]


def _set_case(session: Session, case: Case, result: CaseResult) -> None:
    case.expert_digest, case.expert_side = result.expert_digest, result.expert_side
    case.in_template, case.notes = result.in_template, result.notes
    case.file_problems, case.agreements = result.file_problems or None, result.agreements or None
    if result.basis:
        files.complete_basis(session, case.id, result.basis)


def _set_mask(
    session: Session,
    mask: CaseMask,
    result: MaskResult,
    first_geometries: dict[tuple[str, str, str], str],
) -> None:
    """Store a mask's result. Its version tells voxels of 1 mm from 2 mm, as no digest does."""
    if (version := result.assessment.version) and result.geometry:
        first = first_geometries.get((mask.case, mask.method, version))
        if first is None:
            session.add(
                FirstGeometry(
                    case=mask.case, method=mask.method, version=version, geometry=result.geometry
                )
            )
        elif first != result.geometry:
            digest = hashlib.sha256(f"{version} {result.geometry}".encode()).hexdigest()
            assessment = replace(result.assessment, version=digest[:_VERSION_CHARS])
            result = replace(result, assessment=assessment)
    set_result(mask, result)

"""Between the database and the workers: the tasks that are due, and what came of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import monotonic

from sqlalchemy.orm import Session

from ...core.chunks import in_chunks
from ...core.measurement import Assessment, CaseResult, MaskResult
from ...metrics.cohort import Measured, cohort_hints
from ...pipeline.stage import Output, Stage, Task
from ...pipeline.stages import SCORE
from ...store import cases, files, measurements, values
from ...store.database import Database, now
from ...store.derived import Case, CaseMask, StageRun
from ...store.records import FirstGeometry
from ..standing import derive_standing
from .additions import index_hints
from .inventory import set_result, settle
from .queue import PAUSED, CaseQueue

_SECONDS_BETWEEN_BASELINES, _FEW_LEFT = 120, 600


@dataclass(frozen=True)
class Dispatch:
    """A task, with the keys that its stages had when it was handed out."""

    task: Task
    keys: dict[str, str]
    awaited: bool


@dataclass(frozen=True)
class Outcome:
    order: Dispatch
    outputs: dict[str, Output] = field(default_factory=dict)
    failure: str | None = None


@dataclass
class Recorder:
    db: Database
    queue: CaseQueue
    # A command runs only the slow stages that it needs, and only where it waits for them.
    only_slow: Sequence[Stage] | None = None
    _told_at: float = 0

    def next_orders(self, count: int, busy: Sequence[str], *, slow: bool) -> list[Dispatch]:
        with self.db.read() as session:
            if slow and cases.next_due(session, 1, (), slow=False):
                return []
            paused = PAUSED.get(session) or (slow and self.only_slow is not None)
            due = cases.next_due(session, count, busy, slow=slow)
        orders = [self._order(case, slow) for case in due]
        # A command that was interrupted leaves its cases in front, where they would block ours.
        if stuck := [own.task.case.id for own in orders if own.awaited and not own.task.stages]:
            with self.db.write() as session:
                for case in cases.get_many(session, stuck).values():
                    case.priority = 0
            self.queue.work_arrived.set()
        return [order for order in orders if order.task.stages and (order.awaited or not paused)]

    def record(self, outcomes: Sequence[Outcome]) -> None:
        """Store what the workers gave. It is dropped if its inputs have changed meanwhile."""
        runs = [self._keep_files(outcome) for outcome in outcomes]
        ids = [outcome.order.task.case.id for outcome in outcomes]
        replaced: set[str] = set()
        with self.db.write() as session:
            known, masks = cases.get_many(session, ids), cases.masks_of(session, ids)
            first_seen = cases.first_geometries(session, ids)
            for outcome, ran in zip(outcomes, runs, strict=True):
                case = known.get(outcome.order.task.case.id)
                if case is None or any(case.keys.get(name) != ran[name].key for name in ran):
                    continue
                before = self._files_of(case)
                # Whoever waits for this case may want more than the stages that go first.
                goes_on = all(stage.goes_first for stage in outcome.order.task.stages)
                case.runs, case.priority = case.runs | ran, case.priority / 2 if goes_on else 0
                replaced |= before - self._files_of(case)
                self.queue.update(case)
                for result in _results(outcome):
                    _set_case(case, result)
                    for method, own in result.masks.items():
                        _set_mask(session, masks[case.id][method], own, first_seen)
                    if result.basis:
                        files.complete_basis(session, case.id, result.basis)
            may_wait = self._may_wait(session, outcomes)
            settle(session, self.queue, list(known.values()), masks, keeps_baseline=may_wait)
            if any(map(_results, outcomes)):
                values.MEASURED_AT.put(session, now())
                values.COHORT_HINTS_DUE.put(session, True)
        for name in replaced:
            self.queue.pictures.drop(name)

    def record_cohort_hints(self) -> bool:
        """Work out the hints that need the whole study, if they are due. Return if they were."""
        with self.db.read() as session:
            if not values.COHORT_HINTS_DUE.get(session):
                return False
        columns = measurements.as_columns(self.db, *Measured._fields, "cohort_hints")
        stored = columns.pop("cohort_hints")
        measured = [Measured(*row) for row in zip(*columns.values(), strict=True)]
        found = cohort_hints(measured)
        changed = {
            mask.case
            for mask, hints in zip(measured, stored, strict=True)
            if found.get((mask.case, mask.method)) != hints
        }
        for chunk in in_chunks(sorted(changed)):
            with self.db.write() as session:
                masks, rows = cases.masks_of(session, chunk), cases.get_many(session, chunk)
                for mask in (mask for own in masks.values() for mask in own.values()):
                    mask.cohort_hints = found.get((mask.case, mask.method))
                    index_hints(mask)
                derive_standing(session, list(rows.values()), masks)
        with self.db.write() as session:
            values.COHORT_HINTS_DUE.put(session, False)
        return True

    def _may_wait(self, session: Session, outcomes: Sequence[Outcome]) -> bool:
        """Whether the Results page can do without these for now, as it reads every case again."""
        is_background = not any(_results(own) or own.order.awaited for own in outcomes)
        is_recent = monotonic() - self._told_at < _SECONDS_BETWEEN_BASELINES
        with session.no_autoflush:
            if is_background and is_recent and cases.count_due(session, slow=True) > _FEW_LEFT:
                return True
        self._told_at = monotonic()
        return False

    def _order(self, case: Case, slow: bool) -> Dispatch:
        """A stage whose files another needs runs again too, if they have left the cache."""
        stages = list(self.queue.outdated(case, slow=slow))
        if slow and self.only_slow is not None:
            stages = [stage for stage in stages if stage in self.only_slow]
        if case.priority > 0:
            stages = [stage for stage in stages if stage.goes_first] or stages
        earlier = {}
        for stage in stages:  # the list grows as it is read
            for other in (other for other in stage.after if other not in stages):
                if (cached := self._cached_files(case, other)) is None:
                    stages.append(other)
                else:
                    earlier[other.name] = cached
        in_order = tuple(stage for stage in self.queue.stages if stage in stages)
        keys = {stage.name: case.keys.get(stage.name, "") for stage in stages}
        return Dispatch(
            Task(case.files, self.queue.roots, in_order, earlier), keys, case.priority > 0
        )

    def _cached_files(self, case: Case, stage: Stage) -> dict[str, bytes] | None:
        run = case.current_run(stage.name)
        if run is None or run.failure:
            return None
        found = {name: self.queue.cache_of(stage).get(key) for name, key in run.files.items()}
        whole = {name: content for name, content in found.items() if content is not None}
        return whole if len(whole) == len(found) else None

    def _keep_files(self, outcome: Outcome) -> dict[str, StageRun]:
        runs = {}
        for stage in outcome.order.task.stages:
            output, cache = outcome.outputs.get(stage.name, Output()), self.queue.cache_of(stage)
            kept = {name: cache.put(content) for name, content in output.files.items()}
            key = outcome.order.keys[stage.name]
            runs[stage.name] = StageRun(
                key, kept, outcome.failure, output.additions, output.fit, output.seconds
            )
        return runs

    def _files_of(self, case: Case) -> set[str]:
        """Only the quick stages' files are ever dropped: cases may share the others."""
        runs = (case.runs.get(stage.name) for stage in self.queue.stages if not stage.slow)
        return {name for run in runs if run for name in run.files.values()}


def _results(outcome: Outcome) -> list[CaseResult]:
    task = outcome.order.task
    if outcome.failure and SCORE.name in outcome.order.keys:
        problem = f"the case could not be prepared: {outcome.failure}; "
        problem += "“Look again” or a restart retries it"
        failed = MaskResult(Assessment("unreadable", problem))
        return [CaseResult(dict.fromkeys(task.case.masks, failed), notes=[f"{problem}."])]
    return [output.result for output in outcome.outputs.values() if output.result]


def _set_case(case: Case, result: CaseResult) -> None:
    case.expert_digest, case.expert_side = result.expert_digest, result.expert_side
    case.in_template, case.notes = result.in_template, result.notes
    case.file_problems, case.agreements = result.file_problems or None, result.agreements or None


def _set_mask(
    session: Session,
    mask: CaseMask,
    result: MaskResult,
    first_seen: dict[tuple[str, str, str], str],
) -> None:
    """A digest does not tell voxels of 1 mm from voxels of 2 mm, so the version has to."""
    if (version := result.assessment.version) and result.geometry:
        first = first_seen.get((mask.case, mask.method, version))
        if first is None:
            session.add(
                FirstGeometry(
                    case=mask.case, method=mask.method, version=version, geometry=result.geometry
                )
            )
        elif first != result.geometry:
            version = hashlib.sha256(f"{version} {result.geometry}".encode()).hexdigest()[:16]
            result = replace(result, assessment=replace(result.assessment, version=version))
    set_result(mask, result)

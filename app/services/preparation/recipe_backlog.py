"""The masks that jobs have yet to make, by a recipe or by detection, as tasks for the runner."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from ...core.repairs import Recipe
from ...pipeline.recipe import RecipeResult, apply_recipe
from ...pipeline.stage import MAP, WARP, Stage
from ...pipeline.stages import ABNORMALITY, REGISTER, TO_THE_MAP
from ...store import cases, job_cases, jobs
from ...store.derived import Case
from ...store.records import AddedFile
from ..workspace.stored_files import keep_content
from .abnormality import why_no_map
from .stage_files import StageFiles
from .tasks import Outcome, Task


@dataclass(frozen=True, kw_only=True)
class RecipeTask(Task[RecipeResult]):
    job_id: int


RecipeOutcome = Outcome[RecipeTask, RecipeResult]


@dataclass(frozen=True)
class RecipeBacklog:
    """The oldest job goes first, unless its next cases wait for a stage."""

    files: StageFiles
    job_ids: Collection[int] | None = None  # if it holds only some of the jobs

    def next_tasks(self, count: int, busy: Collection[str]) -> list[RecipeTask]:
        if self.job_ids is not None and not self.job_ids:
            return []
        with self.files.queue.db.read() as session:
            recipes = {job.id: job.recipe for job in jobs.unfinished(session) if job.recipe}
        for job_id, recipe in recipes.items():
            is_in_backlog = self.job_ids is None or job_id in self.job_ids
            if is_in_backlog and (tasks := self._tasks(job_id, recipe, count, busy)):
                return tasks
        return []

    def record(self, outcomes: Sequence[RecipeOutcome]) -> None:
        state = self.files.queue.roots.state
        contents = (outcome.result and outcome.result.content for outcome in outcomes)
        paths = [keep_content(state, content) if content else None for content in contents]
        with self.files.queue.db.write() as session:
            for outcome, path in zip(outcomes, paths, strict=True):
                _record(session, outcome, path)

    def _tasks(
        self, job_id: int, recipe: Recipe, count: int, busy: Collection[str]
    ) -> list[RecipeTask]:
        """Return tasks for a job's next cases. Those that lack a stage go for that first."""
        with self.files.queue.db.read() as session:
            ids = job_cases.next_due(session, job_id, count, busy)
            rows = cases.get_many(session, ids)
            if recipe.method and not cases.any_file_of(session, recipe.method):
                why_not = f"no mask of {recipe.method} is there any more"
                gone = partial(RecipeResult, why_not=why_not, is_transient=True)
                return [RecipeTask(case=case, work=gone, job_id=job_id) for case in ids]
        works = {case: recipe_work(recipe, rows.get(case), self.files) for case in ids}
        if waiting := [case for case, work in works.items() if work is None]:
            self.files.queue.hurry_unfinished(waiting, stages_before(recipe))
        return [
            RecipeTask(case=case, work=work, job_id=job_id) for case, work in works.items() if work
        ]


def stages_before(recipe: Recipe) -> Sequence[Stage]:
    """Return the slow stages that a case may have to wait for, before it can follow a recipe."""
    return TO_THE_MAP if recipe.needs_map else (REGISTER,)


def recipe_work(
    recipe: Recipe, case: Case | None, files: StageFiles
) -> Callable[[], RecipeResult] | None:
    """Return what any worker can run for one case, or None while it waits for a stage."""
    if case is None:
        return partial(RecipeResult, why_not="the case is no longer in the study")
    if case.files.needs_registration:  # or a mask from standard space would seem unusable
        if not (run := case.current_run(REGISTER.name)):
            return None
        if run.failure:
            why_not = f"its scan could not be registered: {run.failure}"
            return partial(RecipeResult, why_not=why_not, is_transient=True)
        if case.warp and not files.has(case.id, REGISTER, run.files[WARP]):
            return None
    work = partial(apply_recipe, recipe, case.files, files.queue.roots)
    if not recipe.needs_map:
        return work
    if case.due or not (run := case.current_run(ABNORMALITY.name)):
        return None
    if why := run.failure or why_no_map(case):
        why_not = f"there is no map of what looks abnormal: {why}"
        return partial(RecipeResult, why_not=why_not, is_transient=bool(run.failure))
    content = files.get(case.id, ABNORMALITY, run.files[MAP])
    return partial(work, content) if content else None


def _record(session: Session, outcome: RecipeOutcome, path: str | None) -> None:
    """Add a case's mask, whose file is at `path`, or note why it got none."""
    task = outcome.task
    result = outcome.result or RecipeResult(why_not=outcome.failure or "", is_transient=True)
    if (row := job_cases.get_due(session, task.job_id, task.case)) is None:
        return  # the job was cancelled meanwhile
    row.why_not = result.why_not
    row.state = "made" if path else "failed" if result.is_transient else "left out"
    job = jobs.get(session, task.job_id)
    assert job is not None
    assert job.recipe is not None
    job.state = "running"
    if path:
        session.add(
            AddedFile(
                case=task.case,
                slot=job.recipe.name,
                kind=job.recipe.kind,
                path=path,
                origin=job.recipe.in_words(),
                basis=None if job.recipe.kind == "method" else result.basis,
                user_id=job.user_id or 0,
            )
        )

"""Carrying out the jobs that make masks, a few cases at a time. They go on after a restart."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from ...core.errors import InputError, NotFoundError, UnavailableError
from ...core.repairs import Recipe
from ...pipeline.recipe import RecipeResult, apply_recipe
from ...pipeline.stages import TO_THE_MAP
from ...store import cases, jobs
from ...store.derived import Case, Job
from ...store.records import AddedFile
from ..workspace.stored_files import keep_content
from .abnormality import map_file
from .queue import CaseQueue
from .watcher import Watcher
from .workers import Pool, PoolMaker

_CASES_PER_WORKER = 4
_MOST_ATTEMPTS = 4


def task_of(recipe: Recipe, case: Case, queue: CaseQueue) -> Callable[[], RecipeResult]:
    """Return the work for one case, in a form that any worker can run."""
    try:
        content = map_file(queue, case.id) if recipe.needs_map else b""
    except (InputError, NotFoundError) as error:
        return partial(RecipeResult, why_not=str(error))
    return partial(apply_recipe, recipe, case.files, queue.roots, content)


@dataclass
class Producer:
    watcher: Watcher
    make_pool: PoolMaker
    _pool: Pool | None = None
    _failures: int = 0

    def step(self) -> bool:
        """Make the next few masks of the oldest job. Return whether to go on at once."""
        with self.watcher.db.read() as session:
            job = jobs.next_with_recipe(session)
        if job is None or job.recipe is None:
            self.close()
            return False
        self._pool = pool = self._pool or self.make_pool(True)
        # After a failure, cases run one by one, so that only the one that causes it is blamed.
        ids = (job.cases or [])[job.done :][
            : 1 if self._failures else _CASES_PER_WORKER * pool.width()
        ]
        upcoming = (job.cases or [])[job.done :][: 2 * len(ids)]  # so that no worker runs dry
        if job.recipe.needs_map and set(
            self.watcher.queue.hurry_unfinished(upcoming, TO_THE_MAP)
        ) & set(ids):
            return False
        with self.watcher.db.read() as session:
            found = cases.get_many(session, ids).values()
        tasks = {case.id: task_of(job.recipe, case, self.watcher.queue) for case in found}
        try:
            running = {case: pool.executor.submit(task) for case, task in tasks.items()}
            made = {case: future.result() for case, future in running.items()}
        except Exception as error:
            self.close()
            self._failures += 1
            if self._failures < _MOST_ATTEMPTS:
                raise UnavailableError(f"a worker failed: {error!r}") from None
            if isinstance(error, UnavailableError):  # the next case would fare no better
                return self._give_up(job, str(error))
            made = {ids[0]: RecipeResult(why_not=f"its worker failed: {error!r}")}
        self._failures = 0
        self._record(job, job.recipe, ids, made)
        return True

    def close(self) -> None:
        if self._pool:
            pool, self._pool = self._pool, None
            pool.close()

    def _give_up(self, job: Job, cause: str) -> bool:
        self._failures = 0
        self._finish(job, cause)
        return True

    def _finish(self, job: Job, error: str | None = None) -> None:
        with suppress(InputError):  # stored, and shown on every page
            self.watcher.refresh()
        with self.watcher.db.write() as session:
            for live in jobs.among_unfinished(session, [job.id]):
                jobs.finish(live, error)

    def _record(
        self, job: Job, recipe: Recipe, ids: Sequence[str], made: dict[str, RecipeResult]
    ) -> None:
        state, is_last = self.watcher.roots.state, job.done + len(ids) >= job.total
        paths = {
            case: keep_content(state, own.content) for case, own in made.items() if own.content
        }
        with self.watcher.db.write() as session:
            for live in jobs.among_unfinished(session, [job.id]):  # unless it was cancelled
                session.add_all(
                    AddedFile(
                        case=case,
                        slot=recipe.name,
                        kind=recipe.kind,
                        path=path,
                        origin=recipe.in_words(),
                        basis=None if recipe.kind == "method" else made[case].basis,
                        user_id=job.user_id or 0,
                    )
                    for case, path in paths.items()
                )
                live.state, live.done = "running", live.done + len(ids)
                left_out = {case: own.why_not for case, own in made.items() if not own.content}
                live.left_out = (live.left_out or {}) | left_out
        if is_last:
            self._finish(job)

"""Carrying out the jobs that make masks, a few cases at a time. They go on after a restart."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass

from ...core.repairs import Recipe
from ...pipeline.recipe import Made, follow
from ...store import cases, jobs
from ...store.derived import Job
from ...store.records import AddedFile
from ..workspace.stored_files import keep_content
from .watcher import Watcher
from .workers import Pool, PoolMaker

_CASES_PER_WORKER = 4


@dataclass
class Producer:
    watcher: Watcher
    make_pool: PoolMaker
    _pool: Pool | None = None

    def step(self) -> bool:
        """Make the next few masks of the oldest job. Return whether there was one."""
        with self.watcher.db.read() as session:
            job = jobs.next_with_recipe(session)
        if job is None or job.recipe is None:
            self.close()
            return False
        self._pool = pool = self._pool or self.make_pool(True)
        ids = (job.cases or [])[job.done :][: _CASES_PER_WORKER * pool.width()]
        with self.watcher.db.read() as session:
            found = cases.get_many(session, ids)
        running = {
            case.id: pool.executor.submit(follow, job.recipe, case.files, self.watcher.roots)
            for case in found.values()
        }
        self._record(job, job.recipe, ids, {case: self._made(own) for case, own in running.items()})
        return True

    def close(self) -> None:
        if self._pool:
            pool, self._pool = self._pool, None
            pool.close()

    def _made(self, future: Future[Made]) -> Made:
        try:
            return future.result()
        except Exception as error:
            if isinstance(error, BrokenExecutor):
                self.close()
            return Made(why_not=f"its worker failed: {error!r}")

    def _record(self, job: Job, recipe: Recipe, ids: Sequence[str], made: dict[str, Made]) -> None:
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
                        kind="method" if recipe.as_method else "repair",
                        path=path,
                        origin=recipe.in_words(),
                        basis=None if recipe.as_method else made[case].basis,
                        user_id=job.user_id or 0,
                    )
                    for case, path in paths.items()
                )
                live.state, live.done = "running", live.done + len(ids)
                left_out = {case: own.why_not for case, own in made.items() if not own.content}
                live.left_out = (live.left_out or {}) | left_out
        if is_last:
            self.watcher.refresh()
            with self.watcher.db.write() as session:
                for live in jobs.among_unfinished(session, [job.id]):
                    jobs.finish(live)

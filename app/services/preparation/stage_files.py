"""The files that stages make: keeping them, dropping old ones, and making lost ones again."""

from collections.abc import Iterable, Mapping

from ...core.case import STATE_PREFIX
from ...core.errors import NotFoundError, UnavailableError
from ...core.limits import MAX_PICTURE_CACHE_BYTES
from ...pipeline.stage import Stage
from ...store import cases
from ...store.derived import Case, StageRun
from .cache import FileCache, relative_path
from .queue import CaseQueue

_PICTURE_FOLDER, _ANATOMY_FOLDER = "cache/pictures", "cache/anatomy"
_MAX_READS = 3  # a case's files may change while its stage runs again


class StageFiles:
    def __init__(self, queue: CaseQueue) -> None:
        self.queue = queue
        self._pictures = FileCache(queue.roots.state / _PICTURE_FOLDER, MAX_PICTURE_CACHE_BYTES)
        # No capacity: a cohort needs every case's at once, and each takes seconds to make.
        self._anatomy = FileCache(queue.roots.state / _ANATOMY_FOLDER)

    def cache_of(self, stage: Stage) -> FileCache:
        return self._anatomy if stage.slow else self._pictures

    def keep(self, case: str, stage: Stage, files: Mapping[str, bytes]) -> dict[str, str]:
        """Return the keys in the cache of a stage's new files, by their names."""
        return {name: self.cache_of(stage).put(case, content) for name, content in files.items()}

    def drop_unused(self, case: Case, runs: Iterable[tuple[str, StageRun]]) -> None:
        """Remove those files of some runs that a case no longer uses. Each comes with its stage."""
        in_use = {key for run in case.runs.values() for key in run.files.values()}
        caches = {stage.name: self.cache_of(stage) for stage in self.queue.stages}
        for name, run in runs:
            for key in set(run.files.values()) - in_use if name in caches else ():
                caches[name].drop(key)

    def drop_strays(self) -> None:
        """Remove the anatomy that no case of the study uses, such as that of cases that left."""
        with self.queue.db.read() as session:
            in_use = cases.cache_keys(session)
        self._anatomy.drop_all_but(in_use)

    def all_of(self, case: Case, stage: Stage) -> dict[str, bytes] | None:
        """Return every file of a stage by its name, or None if the stage has to run for that."""
        run = case.current_run(stage.name)
        if run is None or run.failure:
            return None
        files = {}
        for name, key in run.files.items():
            if (content := self.cache_of(stage).get(key)) is None:
                return None
            files[name] = content
        return files

    def get(self, case: str, stage: Stage, key: str) -> bytes | None:
        """Return a file by its key, or None if it has left the cache and is now made again."""
        if (content := self.cache_of(stage).get(key)) is None:
            self.queue.run_again(case, stage)
        return content

    def has(self, case: str, stage: Stage, key: str) -> bool:
        """Return whether a file is in the cache. If it is not, have it made again."""
        if not (is_cached := self.cache_of(stage).has(key)):
            self.queue.run_again(case, stage)
        return is_cached

    def wait_for(self, case: str, stage: Stage, *names: str) -> bytes:
        """Return the first of the named files that a stage gives, once it has run."""
        for _ in range(_MAX_READS):
            with self.queue.db.read() as session:
                run = cases.get(session, case).current_run(stage.name)
            if run:
                key = next((run.files[name] for name in names if name in run.files), None)
                if key is None:
                    raise NotFoundError(_why_no_file(case, stage, run))
                if content := self.get(case, stage, key):
                    return content
            if stage.slow:
                self.queue.wait_until_analysed([case], [stage])
            else:
                self.queue.wait_until_prepared([case])
        raise UnavailableError(f"the files of case {case} keep changing; try again")


def anatomy_path(key: str) -> str:
    """Return the path by which a worker finds a file of a slow stage."""
    return f"{STATE_PREFIX}{_ANATOMY_FOLDER}/{relative_path(key)}"


def _why_no_file(case: str, stage: Stage, run: StageRun) -> str:
    if not stage.slow:
        return f"case {case} has no picture: none of its files can be read"
    cause = run.failure or (run.fit and run.fit.problem) or "it gives no such result"
    return f"case {case} could not be analysed: {cause}"

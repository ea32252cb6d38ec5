"""Applying a recipe of repairs to a selection of cases. What it makes still has to be reviewed."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import ceil

from ...core.chunks import in_chunks
from ...core.errors import ConflictError, InputError, NotFoundError, UnavailableError
from ...core.kinds import DETECTED
from ...core.measurement import Measures
from ...core.repairs import REPAIRS, Recipe, Repair
from ...discovery.mapping import unused_name
from ...pipeline.stages import TO_THE_MAP
from ...pipeline.stamps import stamp
from ...store import cases, job_cases, jobs
from ...store.database import Database
from ...store.derived import Job
from ..access.user import User
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..preparation.jobs import JobRow, Jobs
from ..preparation.method_names import check_new_method, names_in_use
from ..preparation.recipe_backlog import recipe_work, stages_before
from ..preparation.stage_files import StageFiles
from ..setup import read_setup

_CASES_PREVIEWED = 12
_MAX_WAITS = 3  # a case's files may change while its stages run
_MAX_CHARS_FROM_METHOD = 80  # of a default name, which has to stay within the limit on names
_DETECTION = Recipe(DETECTED, "", (Repair("detect"),), as_method=True)


@dataclass(frozen=True)
class Trial:
    case: str
    before: Measures | None
    after: Measures | None
    why_not: str


@dataclass(frozen=True)
class RecipePreview:
    name: str
    in_words: str
    cases: int
    trials: list[Trial]  # of a few cases from across the selection


@dataclass(frozen=True)
class Recipes:
    """A request that repeats an unfinished or `resumed` job, on the same files, gets that job."""

    db: Database
    files: StageFiles
    cases: Cases
    jobs: Jobs

    def preview(self, user: User, recipe: Recipe, selection: Selection) -> RecipePreview:
        """Return what a recipe would do in a few of the selected cases. Nothing is stored."""
        ids = self._cases_for(user, recipe, selection)
        recipe, sample = self._named(recipe), ids[:: ceil(len(ids) / _CASES_PREVIEWED)]
        if recipe.needs_map:
            self.files.queue.hurry_unfinished(sample, TO_THE_MAP)  # to make them side by side
        trials = [self._trial(recipe, case) for case in sample]
        return RecipePreview(recipe.name, recipe.in_words(), len(ids), trials)

    def start(
        self, user: User, recipe: Recipe, selection: Selection, resumed: Collection[int] = ()
    ) -> JobRow:
        """Return the job that follows a recipe in the selected cases."""
        ids = self._cases_for(user, recipe, selection)
        for job in self._jobs_like(recipe, resumed):
            if job.recipe and job.files_key == self._files_key(ids, job.recipe.name):
                return self.jobs.get(user, job.id)
        recipe = self._named(recipe)
        return self.jobs.follow_recipe(user, recipe, ids, self._files_key(ids, recipe.name))

    def detect(self, user: User, resumed: Collection[int] = ()) -> JobRow:
        """Return the job that detects lesions in each case that has a scan and no such mask."""
        user.require("lead")
        with self.db.read() as session:
            with_mask = cases.with_a_mask(session, DETECTED)
            with_scan = [files.id for files in cases.included_files(session) if files.scan]
        ids = [case for case in with_scan if case not in with_mask]
        for job in self._jobs_like(_DETECTION, resumed):
            with self.db.read() as session:
                is_repeated = job_cases.case_ids(session, job.id).issuperset(ids)
            if is_repeated:
                return self.jobs.get(user, job.id)
        if not ids:
            raise ConflictError(
                f"every scan has a mask named {DETECTED}" if with_scan else "no case has a scan"
            )
        return self.jobs.follow_recipe(user, _DETECTION, ids)

    def _trial(self, recipe: Recipe, case: str) -> Trial:
        for _ in range(_MAX_WAITS):
            with self.db.read() as session:
                row = cases.get(session, case)
            if work := recipe_work(recipe, row, self.files):
                result = work()
                return Trial(case, result.before, result.after, result.why_not)
            self.files.queue.wait_until_analysed([case], stages_before(recipe))
        raise UnavailableError(f"the files of case {case} keep changing; try again")

    def _jobs_like(self, recipe: Recipe, resumed: Collection[int]) -> list[Job]:
        """Return the unfinished or resumed jobs that have this recipe. A blank name fits any."""
        with self.db.read() as session:
            candidates = [*jobs.unfinished(session), *(jobs.get(session, job) for job in resumed)]
        return [
            job
            for job in candidates
            if job and job.recipe and not job.cancelled
            if job.recipe == replace(recipe, name=recipe.name.strip() or job.recipe.name)
        ]

    def _files_key(self, ids: Sequence[str], new_method: str) -> str:
        """Return a key that changes with any file of these cases, except the new masks."""
        digest = hashlib.sha256()
        for chunk in in_chunks(sorted(ids)):
            with self.db.read() as session:
                rows = cases.get_many(session, chunk)
            for files in (rows[case].files for case in chunk if case in rows):
                masks = {
                    method: mask for method, mask in files.masks.items() if method != new_method
                }
                stamps = stamp(replace(files, masks=masks, owed={}), self.files.queue.roots, ())
                digest.update(stamps.case.encode())
        return digest.hexdigest()

    def _named(self, recipe: Recipe) -> Recipe:
        """Return a recipe under its own name or the default one, if that name is free."""
        with self.db.read() as session:
            default = f"{recipe.method[:_MAX_CHARS_FROM_METHOD]} repaired"
            name = recipe.name.strip() or unused_name(default, names_in_use(session))
            check_new_method(session, name)
        return replace(recipe, name=name)

    def _cases_for(self, user: User, recipe: Recipe, selection: Selection) -> list[str]:
        """Return the selected cases that have a mask to repair. A faulty recipe is refused."""
        user.require("lead")
        if not recipe.steps:
            raise InputError("a recipe needs one step or more")
        recipe.in_words()  # refuses a value that is out of range
        if late := [step.action for step in recipe.steps[1:] if REPAIRS[step.action].starts]:
            raise InputError(f"{late[0]} starts afresh, so it can only be the first step")
        with self.db.read() as session:
            setup = read_setup(session)
            if any(not job.finished_at for job in jobs.owing_masks(session, recipe.method)):
                raise ConflictError(f"the masks named {recipe.method} are still being made")
        if (source := setup.method(recipe.method)) is None:
            keys = ", ".join(method.key for method in setup.methods)
            raise NotFoundError(f"there is no method {recipe.method}; there are {keys}")
        is_selected = selection.model_dump(exclude_defaults=True, exclude={"sort", "method"})
        if recipe.as_method and (is_selected or not source.treatment.automatic):
            raise InputError(
                "a new method has to be made from all masks of an automated method. Cases or "
                "masks that a person picked would make its comparison with the others unfair"
            )
        self.cases.wait_for_verdicts(selection)
        selected = self.cases.ids(user, selection.model_copy(update={"method": recipe.method}))
        with self.db.read() as session:
            with_file = cases.with_a_file(session, recipe.method)
        if not (ids := [case for case in selected if case in with_file]):
            raise InputError(f"no selected case has a mask of {recipe.method}")
        return ids

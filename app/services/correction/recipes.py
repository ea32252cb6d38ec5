"""Applying a recipe of repairs to a selection of cases. What it makes still has to be reviewed."""

from dataclasses import dataclass, replace

from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.kinds import DETECTED
from ...core.measurement import Measures
from ...core.repairs import REPAIRS, Recipe, Repair
from ...discovery.mapping import unused_name
from ...pipeline.stages import TO_THE_MAP
from ...store import cases
from ...store.database import Database
from ..access.user import User
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..preparation.jobs import JobRow, Jobs
from ..preparation.producer import task_of
from ..preparation.queue import CaseQueue
from ..preparation.uploads import check_new_method, names_in_use
from ..setup import read_setup

_CASES_PREVIEWED = 12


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
    db: Database
    queue: CaseQueue
    cases: Cases
    jobs: Jobs

    def preview(self, user: User, recipe: Recipe, selection: Selection) -> RecipePreview:
        recipe, ids = self._checked(user, recipe, selection)
        with self.db.read() as session:
            sample = cases.get_many(session, ids[:: -(-len(ids) // _CASES_PREVIEWED)])
        if recipe.needs_map:
            self.queue.hurry_unfinished(
                list(sample), TO_THE_MAP
            )  # so that they are made side by side
        made = {case: task_of(recipe, sample[case], self.queue)() for case in ids if case in sample}
        trials = [Trial(case, own.before, own.after, own.why_not) for case, own in made.items()]
        return RecipePreview(recipe.name, recipe.in_words(), len(ids), trials)

    def start(self, user: User, recipe: Recipe, selection: Selection) -> JobRow:
        return self.jobs.follow_recipe(user, *self._checked(user, recipe, selection))

    def detect(self, user: User) -> JobRow:
        """Start detecting lesions, in each case that has a scan and no such mask yet."""
        user.require("lead")
        with self.db.read() as session:
            done = cases.with_a_mask(session, DETECTED)
            ids = [files.id for files in cases.included_files(session) if files.scan]
        if not (left := [case for case in ids if case not in done]):
            raise ConflictError(
                f"every scan has a mask named {DETECTED}" if ids else "no case has a scan"
            )
        return self.jobs.follow_recipe(user, Recipe(DETECTED, "", (Repair("detect"),), True), left)

    def _checked(
        self, user: User, recipe: Recipe, selection: Selection
    ) -> tuple[Recipe, list[str]]:
        """Return the recipe with a name of its own, and the cases that it is for."""
        user.require("lead")
        if not recipe.steps:
            raise InputError("a recipe needs one step or more")
        recipe.in_words()  # refuses a value that is out of range
        if late := [step.action for step in recipe.steps[1:] if REPAIRS[step.action].starts]:
            raise InputError(f"{late[0]} starts afresh, so it can only be the first step")
        with self.db.read() as session:
            setup = read_setup(session)
            if (source := setup.method(recipe.method)) is None:
                known = ", ".join(method.key for method in setup.methods)
                raise NotFoundError(f"there is no method {recipe.method}; there are {known}")
            usual = unused_name(f"{recipe.method[:80]} repaired", names_in_use(session))
            check_new_method(session, name := recipe.name.strip() or usual)
        is_selected = selection.model_dump(exclude_defaults=True, exclude={"sort", "method"})
        if recipe.as_method and (is_selected or not source.treatment.automatic):
            raise InputError(
                "a new method has to be made from all masks of an automated method. Cases or "
                "masks that a person picked would make its comparison with the others unfair"
            )
        self.cases.wait_for_verdicts(selection)
        ids = self.cases.ids(user, selection.model_copy(update={"method": recipe.method}))
        with self.db.read() as session:
            usable = cases.with_a_file(session, recipe.method)
        if not (ids := [case for case in ids if case in usable]):
            raise InputError(f"no selected case has a mask of {recipe.method}")
        return replace(recipe, name=name), ids

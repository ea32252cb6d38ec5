"""Recipes of repairs, and removing the methods that recipes and uploads add."""

from typing import Annotated

from pydantic import Field

from ...core.repairs import Recipe, Repair, RepairAction
from ...services.cases.selection import Text
from ...services.correction.recipes import RecipePreview
from ...services.preparation.jobs import JobRow
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name
from .bodies import Body, Exact
from .routing import resource

router = resource("Corrections")

_MAX_STEPS = 20


class RecipeStep(Body):
    """One repair, and its amount if it takes one."""

    action: RepairAction
    value: Annotated[float | None, Field(allow_inf_nan=False)] = None


class RecipeRequest(Body):
    """Repairs to make, in order, to one method's masks in the selected cases."""

    method: Text
    steps: Annotated[list[RecipeStep], Field(max_length=_MAX_STEPS)]
    selection: Exact = Exact()
    name: Text = Field(default="", description="For the new masks; by default METHOD repaired")
    as_method: bool = Field(default=False, description="Compare them with the other methods")

    def to_recipe(self) -> Recipe:
        steps = tuple(Repair(step.action, step.value) for step in self.steps)
        return Recipe(self.name, self.method, steps, self.as_method)


@router.post("/recipes/preview")
def preview_recipe(study: CurrentStudy, user: CurrentUser, body: RecipeRequest) -> RecipePreview:
    """What a recipe would do to a few of the selected cases."""
    return study.recipes.preview(user, body.to_recipe(), body.selection)


@router.post("/recipes", status_code=202)
def follow_recipe(study: CurrentStudy, user: CurrentUser, body: RecipeRequest) -> JobRow:
    """Repair a method's masks in the selected cases. The new masks get a name of their own."""
    return study.recipes.start(user, body.to_recipe(), body.selection)


@router.post("/detect", status_code=202)
def detect(study: CurrentStudy, user: CurrentUser) -> JobRow:
    """Find lesions in each T1 that has no mask of the method `detected` yet."""
    return study.recipes.detect(user)


@router.delete("/methods/{method}", status_code=204)
def remove_method(study: CurrentStudy, user: CurrentUser, method: Name) -> None:
    """Withdraw every mask that was uploaded, or made here, under this name. Reviews are kept."""
    study.uploads.remove_method(user, method)

"""Applying a recipe in one case, on any worker."""

from dataclasses import dataclass

from ..core.case import Basis, CaseFiles, Roots
from ..core.errors import InputError, NotFoundError
from ..core.measurement import Measures
from ..core.repairs import Recipe


@dataclass(frozen=True)
class RecipeResult:
    content: bytes | None = None  # the new mask's file
    why_not: str = ""
    basis: Basis | None = None
    before: Measures | None = None
    after: Measures | None = None
    is_transient: bool = False  # `why_not` may not last, so the case is worth trying again


def apply_recipe(
    recipe: Recipe, files: CaseFiles, roots: Roots, map_file: bytes = b""
) -> RecipeResult:
    """Return a case's new mask as a NIfTI file, or why it gets none."""
    # Here, so that only workers import the numerical libraries.
    from ..imaging.mask import Mask
    from ..imaging.write import mask_file
    from .images import CaseImages
    from .load import load_case
    from .repair import measure, repaired

    roots.require_study()
    loaded = load_case(files, roots.locate)
    if recipe.method and recipe.method not in loaded.in_space:
        return RecipeResult(why_not=f"it has no mask of {recipe.method} that can be used")
    images = CaseImages(files, loaded, roots.locate, lambda: map_file)
    try:
        original = loaded.exact(recipe.method) if recipe.method else Mask.empty(images.scene.grid)
        mask = original
        for step in recipe.steps:
            mask = repaired(mask, step, recipe.method, images)
    except (InputError, NotFoundError) as error:
        return RecipeResult(why_not=str(error))
    measures = measure(original, images), measure(mask, images)
    if mask.digest == original.digest and not recipe.as_method:
        return RecipeResult(None, "the recipe changes nothing", None, *measures)
    return RecipeResult(mask_file(mask), "", loaded.basis(), *measures)

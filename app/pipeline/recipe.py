"""Following a recipe in one case, on any worker."""

from dataclasses import dataclass

from ..core.case import Basis, CaseFiles, Roots
from ..core.errors import InputError
from ..core.measurement import Measures
from ..core.repairs import Recipe


@dataclass(frozen=True)
class Made:
    content: bytes | None = None  # the new mask's file
    why_not: str = ""
    basis: Basis | None = None
    before: Measures | None = None
    after: Measures | None = None


def follow(recipe: Recipe, files: CaseFiles, roots: Roots) -> Made:
    # Here, so that only workers import the numerical libraries.
    from ..imaging.write import mask_file
    from .images import CaseImages
    from .load import load_case
    from .repair import measure, repaired

    loaded = load_case(files, roots.locate)
    if recipe.method not in loaded.in_space:
        return Made(why_not=f"it has no mask of {recipe.method} that can be used")
    images = CaseImages(files, loaded, roots.locate)
    mask = first = loaded.exact(recipe.method)
    try:
        for step in recipe.steps:
            mask = repaired(mask, step, recipe.method, images)
    except InputError as error:
        return Made(why_not=str(error))
    measures = measure(first, images), measure(mask, images)
    if mask.digest == first.digest and not recipe.as_method:
        return Made(None, "the recipe changes nothing", None, *measures)
    return Made(mask_file(mask), "", loaded.basis(), *measures)

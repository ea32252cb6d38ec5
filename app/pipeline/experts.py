"""How well a case's experts agree with each other, and each method with each of them."""

from itertools import combinations

from ..core.case import CaseFiles
from ..core.errors import InputError
from ..core.kinds import KINDS
from ..core.measurement import Agreement
from ..core.words import EXPERT
from ..imaging.resample import resample_mask
from ..imaging.spaces import align
from ..metrics.score import score
from ..metrics.shape import Shape
from .loaded import LoadedCase
from .sources import Locate, read_source


def agreements(
    case: CaseFiles, loaded: LoadedCase, locate: Locate
) -> tuple[list[Agreement], list[str]]:
    """Return them, and what is wrong with any expert's file."""
    is_unusable = case.expert and EXPERT not in loaded.in_space
    if len(case.experts) < 2 or loaded.scene is None or is_unusable:
        return [], []
    experts, problems, grid = {}, [], loaded.scene.grid
    for name, source in sorted(case.experts.items()):
        try:
            if (aligned := align(read_source(source, locate).mask, grid, loaded.scan_grid)) is None:
                raise InputError("it is on another grid than the reference")
            experts[name] = Shape(loaded.without_ignored(resample_mask(aligned.mask, grid)))
        except InputError as error:
            problems.append(f"The mask of the expert {name}: {error}")
    found = []
    for (first, one), (second, other) in combinations(experts.items(), 2):
        own = score(one, other, tolerance_mm=case.tolerance_mm).metrics
        found.append(Agreement(first, second, True, own.dice, own.hd95_mm, own.lesion_f1_matched))
    for method in (key for key in loaded.in_space if case.expert and key != EXPERT):
        if KINDS[loaded.masks[method].kind].scored:
            shape = loaded.scored_shape(method)
            found += [
                Agreement(method, n, False, shape.dice_with(own)) for n, own in experts.items()
            ]
    return found if len(experts) > 1 else [], problems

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


def expert_agreements(
    case: CaseFiles, loaded_case: LoadedCase, locate: Locate
) -> tuple[list[Agreement], list[str]]:
    """Return the agreements of a case with several experts, and the problems of their files."""
    lacks_its_reference = case.expert and EXPERT not in loaded_case.in_space
    if len(case.experts) < 2 or loaded_case.scene is None or lacks_its_reference:
        return [], []
    grid = loaded_case.scene.grid
    experts, problems = {}, []
    for name, source in sorted(case.experts.items()):
        try:
            aligned_mask = align(read_source(source, locate).mask, grid, loaded_case.scan_grid)
            if aligned_mask is None:
                raise InputError("it is on another grid than the reference")
            mask = resample_mask(aligned_mask.mask, grid)
            experts[name] = Shape(loaded_case.without_ignored(mask))
        except InputError as error:
            problems.append(f"The mask of the expert {name}: {error}")
    if len(experts) < 2:
        return [], problems
    agreements = []
    for first, second in combinations(experts, 2):
        metrics = score(experts[first], experts[second], tolerance_mm=case.tolerance_mm).metrics
        agreements.append(
            Agreement(first, second, True, metrics.dice, metrics.hd95_mm, metrics.lesion_f1_matched)
        )
    for method in loaded_case.in_space:
        if case.expert and method != EXPERT and KINDS[loaded_case.masks[method].kind].scored:
            shape = loaded_case.scored_shape(method)
            agreements += [
                Agreement(method, name, False, shape.dice_with(expert))
                for name, expert in experts.items()
            ]
    return agreements, problems

"""The stage that gives each of a case's masks its metrics, suggestion and hints."""

from dataclasses import replace

from ..core.case import CaseFiles
from ..core.errors import InputError
from ..core.measurement import Assessment, CaseResult, MaskResult, Score
from ..core.words import EXPERT
from ..imaging.probability import ProbabilityMap, read_probabilities
from ..imaging.read import naming
from ..imaging.resample import resample_mask
from ..metrics.distance import MANY_MASKS
from ..metrics.graded import pr_auc
from ..metrics.score import score
from ..metrics.shape import Shape
from ..metrics.triage import Triage
from .experts import expert_agreements
from .loaded import LoadedCase
from .sources import Locate

# Chronic lesions on FLAIR and CT have dark cores with bright rims, so those say nothing.
_LESIONS_ARE_DARK = {"t1": True, "t2": False, "dwi": False, "adc": True}


def score_case(
    case: CaseFiles, loaded_case: LoadedCase, locate: Locate, *, masks_to_score: int = MANY_MASKS
) -> CaseResult:
    """Return the result of each of a case's masks, and the problems of its files.

    A process that will score only a few masks in all says how many, and so ends sooner.
    """
    problems = [f"The scan: {loaded_case.scan_problem}"] if loaded_case.scan_problem else []
    if loaded_case.expert and loaded_case.expert.problem:
        problems.append(f"The expert's mask: {loaded_case.expert.problem}")
    agreements, expert_problems = expert_agreements(case, loaded_case, locate)
    problems += expert_problems
    notes = [*loaded_case.notes, *problems]
    if loaded_case.scene is None:
        failures = {
            method: MaskResult(Assessment(mask.status, mask.problem))
            for method, mask in loaded_case.masks.items()
        }
        return CaseResult(failures, notes=notes, file_problems=problems)

    triage = Triage(
        loaded_case.scene,
        {name: loaded_case.shapes[name] for name in loaded_case.in_space},
        frozenset(method for method, source in case.masks.items() if source.compared),
        case.hemisphere,
        _LESIONS_ARE_DARK.get(case.contrast),
        case.contrast == "dwi",
    )
    expert = loaded_case.expert.reading if loaded_case.expert else None
    return CaseResult(
        {
            method: _mask_result(method, case, loaded_case, triage, locate, masks_to_score)
            for method in loaded_case.masks
        },
        expert.mask.digest if expert else None,
        triage.side(EXPERT) if expert else None,
        loaded_case.scene.in_template,
        notes,
        problems,
        loaded_case.basis() if _a_basis_lacks_the_scan(case, loaded_case) else None,
        agreements,
    )


def _a_basis_lacks_the_scan(case: CaseFiles, loaded_case: LoadedCase) -> bool:
    """Whether a correction still holds, but would be lost with the masks that it is tied to."""
    bases = (
        source.basis for method, source in case.masks.items() if loaded_case.masks[method].reading
    )
    return any(basis and not basis.scan for basis in bases) and loaded_case.basis().scan is not None


def _mask_result(
    method: str,
    case: CaseFiles,
    loaded_case: LoadedCase,
    triage: Triage,
    locate: Locate,
    masks_to_score: int,
) -> MaskResult:
    loaded_mask = loaded_case.masks[method]
    reading, problem = loaded_mask.reading, loaded_mask.problem
    if reading is None:
        return MaskResult(Assessment(loaded_mask.status, problem))
    expert, file_hints = loaded_case.reference_for(method), list(reading.hints)
    if expert:
        file_hints += [
            replace(hint, reason=f"the expert's mask: {hint.reason}") for hint in expert.hints
        ]
    elif loaded_case.expert and loaded_case.expert.problem:
        problem = f"not scored: the expert's mask {loaded_case.expert.problem}"

    mask_score = Score()
    if loaded_mask.status == "ok":
        mask_score = _score(method, loaded_case, triage, case.tolerance_mm, masks_to_score)
    metrics = mask_score.metrics
    if metrics.dice is not None:
        try:
            if probabilities := probabilities_of(case, loaded_case, method, locate):
                metrics = replace(metrics, pr_auc=pr_auc(probabilities, triage.shapes[EXPERT].mask))
        except InputError as error:
            problem = f"no PR-AUC: {error}"
    case_hints = triage.hints(method) if loaded_mask.alignment else []
    masks = [reading.mask, expert.mask] if expert else [reading.mask]
    return MaskResult(
        Assessment(
            loaded_mask.status,
            problem,
            mask_score.suggestion,
            loaded_case.version(method),
            reading.rule,
            loaded_mask.alignment,
        ),
        metrics,
        [*case_hints, *mask_score.hints, *file_hints],
        reading.mask.digest,
        " ".join(mask.grid.geometry for mask in masks if mask.count),
        mask_score.detection,
        triage.agreement.get(method),
    )


def _score(
    method: str, loaded_case: LoadedCase, triage: Triage, tolerance_mm: float, masks_to_score: int
) -> Score:
    """Return a mask's score. It is resampled for that only if there is a lesion to compare with."""
    loaded_mask = loaded_case.masks[method]
    assert loaded_mask.reading is not None
    original_mask = loaded_mask.reading.mask
    if loaded_case.reference_for(method) is None:
        if not loaded_mask.keeps_its_voxels:
            return score(Shape(original_mask), None, masks_to_score=masks_to_score)
        is_supported = triage.is_supported(method)
        return score(triage.shapes[method], None, is_supported, masks_to_score=masks_to_score)
    expert = triage.shapes[EXPERT]
    if not (expert.mask.count or loaded_mask.keeps_its_voxels):
        return score(Shape(original_mask), expert)  # an empty mask is the same on any grid
    mask_score = score(loaded_case.scored_shape(method), expert, None, tolerance_mm, masks_to_score)
    # A speck can fall between the centres of coarser voxels, but the method did mark something.
    if original_mask.count and mask_score.suggestion == "empty":
        return replace(mask_score, suggestion="misclassified")
    return mask_score


def probabilities_of(
    case: CaseFiles, loaded_case: LoadedCase, method: str, locate: Locate
) -> ProbabilityMap | None:
    """Return a method's map on the scene's grid: its own file, or else its graded mask."""
    loaded_mask, scene = loaded_case.masks[method], loaded_case.scene
    reading, expert = loaded_mask.reading, loaded_case.reference_for(method)
    if not (reading and expert and scene and loaded_mask.alignment) or reading.is_moved:
        return None
    if source := case.probabilities.get(method):
        if source.problem:
            raise InputError(source.problem)
        probabilities = read_probabilities(locate(source.paths[0]))
        grid = probabilities.grid
        if grid.offset_in(reading.mask.grid) is None and grid.offset_in(scene.grid) is None:
            raise InputError("the probability map is on another grid than its mask")
    elif reading.graded_values:
        with naming(case.masks[method].paths[0]):
            probabilities = ProbabilityMap.of(*reading.graded_values, reading.mask.grid)
    else:
        return None
    probabilities = probabilities.on_grid(scene.grid)
    if expert.ignored_mask:
        return probabilities.without(resample_mask(expert.ignored_mask, scene.grid))
    return probabilities

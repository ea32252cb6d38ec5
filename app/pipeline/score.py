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
from .experts import agreements
from .loaded import LoadedCase
from .sources import Locate

# Chronic lesions on FLAIR and CT have dark cores with bright rims, so those say nothing.
_LESIONS_ARE_DARK = {"t1": True, "t2": False, "dwi": False, "adc": True}


def score_case(
    case: CaseFiles, loaded: LoadedCase, locate: Locate, *, masks_to_score: int = MANY_MASKS
) -> CaseResult:
    problems = [f"The scan: {loaded.scan_problem}"] if loaded.scan_problem else []
    if loaded.expert and loaded.expert.problem:
        problems.append(f"The expert's mask: {loaded.expert.problem}")
    of_experts, troubles = agreements(case, loaded, locate)
    problems += troubles
    notes = [*loaded.notes, *problems]
    if loaded.scene is None:
        failed = {
            name: MaskResult(Assessment(m.status, m.problem)) for name, m in loaded.masks.items()
        }
        return CaseResult(failed, notes=notes, file_problems=problems)

    triage = Triage(
        loaded.scene,
        {name: loaded.shapes[name] for name in loaded.in_space},
        frozenset(name for name, source in case.masks.items() if source.compared),
        case.hemisphere,
        _LESIONS_ARE_DARK.get(case.contrast),
        case.contrast == "dwi",
    )
    expert = loaded.expert.reading if loaded.expert else None
    return CaseResult(
        {
            method: _measure(method, case, loaded, triage, locate, masks_to_score)
            for method in loaded.masks
        },
        expert.mask.digest if expert else None,
        triage.side(EXPERT) if expert else None,
        loaded.scene.in_template,
        notes,
        problems,
        loaded.basis() if _lacks_a_scan(case, loaded) else None,
        of_experts,
    )


def _lacks_a_scan(case: CaseFiles, loaded: LoadedCase) -> bool:
    """Whether a correction still holds, but would be lost with the masks that it is tied to."""
    held = (source.basis for key, source in case.masks.items() if loaded.masks[key].reading)
    return any(basis and not basis.scan for basis in held) and loaded.basis().scan is not None


def _measure(
    method: str,
    files: CaseFiles,
    case: LoadedCase,
    triage: Triage,
    locate: Locate,
    masks_to_score: int,
) -> MaskResult:
    loaded = case.masks[method]
    if loaded.reading is None:
        return MaskResult(Assessment(loaded.status, loaded.problem))
    expert = case.reference_for(method)
    problem, of_files = loaded.problem, list(loaded.reading.hints)
    if expert:
        of_files += [replace(h, reason=f"the expert's mask: {h.reason}") for h in expert.hints]
    elif case.expert and case.expert.problem:
        problem = f"not scored: the expert's mask {case.expert.problem}"

    scored = (
        _score(method, case, triage, files.tolerance_mm, masks_to_score)
        if loaded.status == "ok"
        else Score()
    )
    try:
        if scored.metrics.dice is not None and (
            graded := probabilities_of(files, case, method, locate)
        ):
            area = pr_auc(graded, triage.shapes[EXPERT].mask)
            scored = replace(scored, metrics=replace(scored.metrics, pr_auc=area))
    except InputError as error:
        problem = f"no PR-AUC: {error}"
    of_case = triage.hints(method) if loaded.alignment else []
    masks = [loaded.reading.mask, *([expert.mask] if expert else [])]
    return MaskResult(
        Assessment(
            loaded.status,
            problem,
            scored.suggestion,
            case.version(method),
            loaded.reading.rule,
            loaded.alignment,
        ),
        scored.metrics,
        [*of_case, *scored.hints, *of_files],
        loaded.reading.mask.digest,
        " ".join(mask.grid.geometry for mask in masks if mask.count),
        scored.detection,
        triage.agreement.get(method),
    )


def _score(
    method: str, case: LoadedCase, triage: Triage, tolerance_mm: float, masks_to_score: int
) -> Score:
    loaded = case.masks[method]
    assert loaded.reading is not None
    own = loaded.reading.mask
    if case.reference_for(method) is None:
        if not loaded.keeps_its_voxels:
            return score(Shape(own), None, masks_to_score=masks_to_score)
        return score(
            triage.shapes[method], None, triage.supported(method), masks_to_score=masks_to_score
        )
    expert = triage.shapes[EXPERT]
    if not (expert.mask.count or loaded.keeps_its_voxels):
        return score(Shape(own), expert)  # an empty mask is the same on any grid
    scored = score(
        case.scored_shape(method), expert, tolerance_mm=tolerance_mm, masks_to_score=masks_to_score
    )
    # A speck can fall between the centres of coarser voxels, but the method did mark something.
    vanished = own.count and scored.suggestion == "empty"
    return replace(scored, suggestion="misclassified") if vanished else scored


def probabilities_of(
    files: CaseFiles, case: LoadedCase, method: str, locate: Locate
) -> ProbabilityMap | None:
    """Return a method's map on the scene's grid: its own file, or else its graded mask."""
    own, source, reference = (
        case.masks[method].reading,
        files.probabilities.get(method),
        case.reference_for(method),
    )
    if not (own and reference and case.scene and case.masks[method].alignment) or own.is_moved:
        return None
    if source:
        if source.problem:
            raise InputError(source.problem)
        graded = read_probabilities(locate(source.paths[0]))
        if (
            graded.grid.offset_in(own.mask.grid) is None
            and graded.grid.offset_in(case.scene.grid) is None
        ):
            raise InputError("the probability map is on another grid than its mask")
    elif own.graded:
        with naming(files.masks[method].paths[0]):
            graded = ProbabilityMap.of(*own.graded, own.mask.grid)
    else:
        return None
    graded, ignored = graded.on(case.scene.grid), reference.ignored
    return graded.without(resample_mask(ignored, graded.grid)) if ignored else graded

"""A loaded case -> its measurements, hints and picture."""

from collections.abc import Mapping
from dataclasses import replace

from ..core.case import CaseFiles
from ..core.measurement import Score
from ..core.words import EXPERT
from ..metrics.score import score
from ..metrics.shape import Shape
from ..metrics.triage import Triage
from ..render.layers import Layers
from .load import LoadedCase, LoadedMask
from .stamps import MEASURING
from .task import CaseResult, MaskResult

# Chronic lesions on FLAIR and CT have dark cores with bright rims, so those say nothing.
_LESIONS_ARE_DARK = {"t1": True, "t2": False, "dwi": False}


def measure_case(
    case: CaseFiles, loaded: LoadedCase, scores: Mapping[str, Score], *, draw: bool = True
) -> CaseResult:
    """`scores` holds earlier results, so that a mask which did not change is not scored again."""
    scene, notes = loaded.scene, list(loaded.notes)
    if loaded.expert and loaded.expert.problem:
        notes.append(f"The expert's mask: {loaded.expert.problem}")
    if scene is None:
        failed = {
            name: MaskResult(mask.status, mask.problem) for name, mask in loaded.masks.items()
        }
        return CaseResult(failed, notes=notes)

    shapes = {name: Shape(mask) for name, mask in scene.masks.items()}
    triage = Triage(
        scene,
        {name: shape for name, shape in shapes.items() if name in loaded.in_space},
        frozenset(name for name, source in case.masks.items() if source.compared),
        case.hemisphere,
        _LESIONS_ARE_DARK.get(case.modality),
    )
    expert = loaded.expert.reading if loaded.expert else None
    return CaseResult(
        {name: _measure(name, mask, loaded, triage, scores) for name, mask in loaded.masks.items()},
        Layers.of_case(scene, shapes).to_bytes() if draw else None,
        expert.mask.digest if expert else None,
        triage.side(EXPERT) if expert else None,
        scene.in_template,
        notes,
    )


def _measure(
    method: str, loaded: LoadedMask, case: LoadedCase, triage: Triage, scores: Mapping[str, Score]
) -> MaskResult:
    if loaded.reading is None:
        return MaskResult(loaded.status, loaded.problem)
    own = loaded.reading.mask
    expert = case.reference_for(method)
    result = MaskResult(
        loaded.status,
        loaded.problem,
        case.version(method),
        own.digest,
        loaded.reading.rule,
        loaded.alignment,
        hints=list(loaded.reading.hints),
    )
    if expert:
        result.hints.extend(
            replace(h, reason=f"the expert's mask: {h.reason}") for h in expert.hints
        )
    elif case.expert and case.expert.problem:
        result = replace(result, problem=f"not scored: the expert's mask {case.expert.problem}")
    if loaded.status != "ok":
        return result

    key = f"{MEASURING} {result.version} {loaded.alignment} {own.grid.describe()}"
    scored = scores.get(key) or _score(method, loaded, triage, against_expert=expert is not None)
    return replace(
        result,
        score_key=key,
        score=scored,
        hints=[*(triage.hints(method) if loaded.alignment else []), *scored.hints, *result.hints],
        agreement=triage.agreement.get(method, {}),
    )


def _score(method: str, loaded: LoadedMask, triage: Triage, *, against_expert: bool) -> Score:
    assert loaded.reading is not None
    own = loaded.reading.mask
    on_own_voxels = loaded.alignment in ("same grid", "crop")
    if not against_expert:
        return score(triage.shapes[method] if on_own_voxels else Shape(own), None)
    expert = triage.shapes[EXPERT]
    if not (expert.mask.count or on_own_voxels):
        return score(Shape(own), expert)  # an empty mask is the same on any grid
    scored = score(triage.shapes[method], expert)
    # A speck can fall between the centres of coarser voxels, but the method did mark something.
    vanished = own.count and scored.suggestion == "empty"
    return replace(scored, suggestion="misclassified") if vanished else scored

"""One mask against the expert's: the metrics, and what they suggest. See docs/metrics.md."""

from dataclasses import replace

import numpy as np

from ..core.case import TOLERANCE_MM
from ..core.hints import Hint
from ..core.measurement import Metrics, Score
from ..core.words import LESION_SIZES, Verdict
from ..imaging.grid import Array
from .distance import MANY_MASKS, nearest_mm
from .matching import matches
from .shape import Shape, dice

LOW_DICE = 0.1
_DISTANT_FROM_EXPERT_MM = 20
_DISTANT_FROM_MAIN_MM = 30
_SLACK_MM = 1e-5  # headers hold 32-bit floats, so a 1 mm voxel can be a little more
_SPECK_MM3 = 20
_MAIN_SHARE = 0.6  # of a mask's volume


def score(
    shape: Shape,
    expert: Shape | None,
    supported: Array | None = None,
    tolerance_mm: float = TOLERANCE_MM,
    masks_to_score: int = MANY_MASKS,
) -> Score:
    """Score a mask against the expert's on the same grid. Whatever is undefined stays None.

    Without an expert, `supported` says which of its lesions the scan or another method bears out.
    """
    mask = shape.mask
    if expert is None:
        metrics = Metrics(volume_mm3=mask.volume_mm3, lesions=len(shape.sizes))
        strays = _strays_from_main(shape, supported, masks_to_score)
        return Score(metrics, None if mask.count else "empty", strays)

    in_each = shape.shared_with(expert)
    shared, hitting, found = int(in_each.sum()), in_each > 0, expert.shared_with(shape) > 0
    overlap = dice(shared, mask.count, expert.mask.count)
    hits = int(found.sum())
    metrics = Metrics(
        dice=overlap,
        precision=shared / mask.count if mask.count else None,
        recall=shared / expert.mask.count if expert.mask.count else None,
        lesion_f1=dice(hits, len(found), hits + int((~hitting).sum())),
        lesions=len(shape.sizes),
        expert_lesions=len(expert.sizes),
        volume_mm3=mask.volume_mm3,
        expert_volume_mm3=expert.mask.volume_mm3,
        lesion_f1_matched=dice(len(matches(shape, expert).ours), len(shape.sizes), len(found)),
        volume_error_mm3=mask.volume_mm3 - expert.mask.volume_mm3,
        lesion_count_error=len(shape.sizes) - len(expert.sizes),
        surface_dice=overlap,  # if either is empty
    )
    hints = []
    if mask.count and expert.mask.count:
        outward = nearest_mm(shape.surface, expert.surface, mask.grid, masks_to_score)
        inward = nearest_mm(expert.surface, shape.surface, mask.grid, masks_to_score)
        near = sum(np.count_nonzero(own <= tolerance_mm + _SLACK_MM) for own in (outward, inward))
        metrics = replace(
            metrics,
            surface_dice=float(near / (len(outward) + len(inward))),
            hd_mm=float(max(outward.max(), inward.max())),
            hd95_mm=float(max(_95th_percentile(outward), _95th_percentile(inward))),
            assd_mm=float(outward.mean() + inward.mean()) / 2,
            dmin_mm=0.0 if shared else float(outward.min()),
        )
        if shared:
            hints += _strays(shape, outward, ~hitting, _DISTANT_FROM_EXPERT_MM, "expert's mask")
    if shared and overlap < LOW_DICE:
        reason = f"barely touches the expert's mask (Dice {overlap:.3f})"
        hints.append(Hint("low_overlap", reason, shape.world(shape.centres[shape.sizes.argmax()])))
    suggestion: Verdict = "pass" if shared else "misclassified" if mask.count else "empty"
    return Score(metrics, suggestion, hints, _detection(expert, found))


def _95th_percentile(values: Array) -> float:
    """As NumPy's, which takes several times as long."""
    below, share = divmod(0.95 * (len(values) - 1), 1)
    ranked = np.partition(values, int(below))[int(below) :]
    return float(ranked[0] + share * (ranked[1:].min() - ranked[0]) if share else ranked[0])


def _detection(expert: Shape, found: Array) -> list[list[int]]:
    classes = np.searchsorted(
        list(LESION_SIZES.values()), expert.sizes * expert.mask.grid.voxel_mm3, "right"
    )
    return [
        np.bincount(of, minlength=len(LESION_SIZES)).tolist() for of in (classes[found], classes)
    ]


def _strays_from_main(shape: Shape, supported: Array | None, masks_to_score: int) -> list[Hint]:
    """Scattered infarcts have no main lesion, so none of them is a stray."""
    if len(shape.sizes) < 2 or shape.sizes.max() < _MAIN_SHARE * shape.mask.count:
        return []
    others = np.arange(len(shape.sizes)) != shape.sizes.argmax()
    apart = others[shape.surface_lesions]
    away = np.zeros(len(apart))
    away[apart] = nearest_mm(
        shape.surface[apart], shape.surface[~apart], shape.mask.grid, masks_to_score
    )
    suspects = others if supported is None else others & ~supported
    return _strays(shape, away, suspects, _DISTANT_FROM_MAIN_MM, "main lesion")


def _strays(shape: Shape, away: Array, suspects: Array, far_mm: float, what: str) -> list[Hint]:
    """`away` is each surface voxel's distance from `what`."""
    if not suspects.any():
        return []
    gaps, of_suspects = np.full(len(suspects), np.inf), suspects[shape.surface_lesions]
    np.minimum.at(gaps, shape.surface_lesions[of_suspects], away[of_suspects])
    volumes = shape.sizes * shape.mask.grid.voxel_mm3
    distant = np.flatnonzero(suspects & (gaps >= far_mm))
    if volumes[distant].sum() < _SPECK_MM3:
        return []
    largest = distant[volumes[distant].argmax()]
    reason = f"a cluster of {volumes[largest] / 1000:.3g} mL lies {gaps[largest]:.0f} mm from the "
    reason += what + (f", as do {len(distant) - 1} smaller ones" if len(distant) > 2 else "")
    return [Hint("distant_cluster", reason, shape.world(shape.centres[largest]))]

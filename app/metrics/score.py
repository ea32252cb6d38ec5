"""One mask against the expert's: the metrics, and what they suggest. See docs/metrics.md."""

from dataclasses import replace

import numpy as np

from ..core.case import TOLERANCE_MM
from ..core.hints import Hint
from ..core.measurement import Metrics, Score
from ..core.units import MM3_PER_ML
from ..core.words import LESION_SIZES, Verdict
from ..imaging.grid import Array
from .distance import MANY_MASKS, nearest_mm
from .matching import matches
from .shape import Shape, dice

_LOW_DICE = 0.1
_SLACK_MM = 1e-5  # headers hold 32-bit floats, so a 1 mm voxel can be a little more
_DISTANT_FROM_EXPERT_MM = 20
_DISTANT_FROM_MAIN_MM = 30
_MIN_DISTANT_MM3 = 20  # of all distant clusters together
_MIN_MAIN_SHARE = 0.6  # of a mask's volume


def score(
    shape: Shape,
    expert: Shape | None,
    is_supported: Array | None = None,
    tolerance_mm: float = TOLERANCE_MM,
    masks_to_score: int = MANY_MASKS,
) -> Score:
    """Return a mask's score against the expert's on the same grid. What is undefined stays None.

    Without an expert, `is_supported` says which lesions the scan or another method bears out.
    `masks_to_score` is for `nearest_mm`, and changes only the time that this takes.
    """
    mask = shape.mask
    if expert is None:
        metrics = Metrics(volume_mm3=mask.volume_mm3, lesions=len(shape.sizes))
        hints = _hints_of_strays_from_main(shape, is_supported, masks_to_score)
        return Score(metrics, None if mask.count else "empty", hints)

    shared_by_lesion = shape.shared_with(expert)
    shared_voxels = int(shared_by_lesion.sum())
    is_false = shared_by_lesion == 0  # of the mask's lesions
    is_hit = expert.shared_with(shape) > 0  # of the expert's
    hit_count, match_count = int(is_hit.sum()), len(matches(shape, expert).lesions)
    overlap = dice(shared_voxels, mask.count, expert.mask.count)
    metrics = Metrics(
        dice=overlap,
        precision=shared_voxels / mask.count if mask.count else None,
        recall=shared_voxels / expert.mask.count if expert.mask.count else None,
        lesion_f1=dice(hit_count, len(expert.sizes), hit_count + int(is_false.sum())),
        lesions=len(shape.sizes),
        expert_lesions=len(expert.sizes),
        volume_mm3=mask.volume_mm3,
        expert_volume_mm3=expert.mask.volume_mm3,
        lesion_f1_matched=dice(match_count, len(shape.sizes), len(expert.sizes)),
        volume_error_mm3=mask.volume_mm3 - expert.mask.volume_mm3,
        lesion_count_error=len(shape.sizes) - len(expert.sizes),
        surface_dice=overlap,  # if either is empty
    )
    hints = []
    if mask.count and expert.mask.count:
        outward_mm = nearest_mm(shape.surface, expert.surface, mask.grid, masks_to_score)
        inward_mm = nearest_mm(expert.surface, shape.surface, mask.grid, masks_to_score)
        near_count = sum(
            np.count_nonzero(distances <= tolerance_mm + _SLACK_MM)
            for distances in (outward_mm, inward_mm)
        )
        metrics = replace(
            metrics,
            surface_dice=float(near_count / (len(outward_mm) + len(inward_mm))),
            hd_mm=float(max(outward_mm.max(), inward_mm.max())),
            hd95_mm=float(max(_95th_percentile(outward_mm), _95th_percentile(inward_mm))),
            assd_mm=float(outward_mm.mean() + inward_mm.mean()) / 2,
            dmin_mm=0.0 if shared_voxels else float(outward_mm.min()),
        )
        if shared_voxels:
            hints += _hints_of_strays(
                shape, outward_mm, is_false, _DISTANT_FROM_EXPERT_MM, "expert's mask"
            )
    if shared_voxels and overlap < _LOW_DICE:
        reason = f"barely touches the expert's mask (Dice {overlap:.3f})"
        hints.append(Hint("low_overlap", reason, shape.main_point_mm()))
    suggestion: Verdict = "pass" if shared_voxels else "misclassified" if mask.count else "empty"
    return Score(metrics, suggestion, hints, _detection_by_size(expert, is_hit))


def _95th_percentile(distances: Array) -> float:
    """Return what `np.percentile` does, which takes several times as long."""
    rank, fraction = divmod(0.95 * (len(distances) - 1), 1)
    tail = np.partition(distances, int(rank))[int(rank) :]
    return float(tail[0] + fraction * (tail[1:].min() - tail[0]) if fraction else tail[0])


def _detection_by_size(expert: Shape, is_hit: Array) -> list[list[int]]:
    """Return two rows over LESION_SIZES: how many of the expert's lesions were hit, and exist."""
    volumes_mm3 = expert.sizes * expert.mask.grid.voxel_mm3
    size_classes = np.searchsorted(list(LESION_SIZES.values()), volumes_mm3, "right")
    return [
        np.bincount(classes, minlength=len(LESION_SIZES)).tolist()
        for classes in (size_classes[is_hit], size_classes)
    ]


def _hints_of_strays_from_main(
    shape: Shape, is_supported: Array | None, masks_to_score: int
) -> list[Hint]:
    """Return a hint if lesions lie far from the main one. Scattered infarcts have no main one."""
    if len(shape.sizes) < 2 or shape.sizes.max() < _MIN_MAIN_SHARE * shape.mask.count:
        return []
    is_minor = np.arange(len(shape.sizes)) != shape.sizes.argmax()
    on_minor = is_minor[shape.surface_lesions]
    distances_mm = np.zeros(len(on_minor))
    distances_mm[on_minor] = nearest_mm(
        shape.surface[on_minor], shape.surface[~on_minor], shape.mask.grid, masks_to_score
    )
    is_suspect = is_minor if is_supported is None else is_minor & ~is_supported
    return _hints_of_strays(shape, distances_mm, is_suspect, _DISTANT_FROM_MAIN_MM, "main lesion")


def _hints_of_strays(
    shape: Shape, distances_mm: Array, is_suspect: Array, least_gap_mm: float, landmark: str
) -> list[Hint]:
    """Return a hint if suspect lesions lie far from a landmark, or else none.

    `distances_mm` holds each surface voxel's distance from that landmark.
    """
    if not is_suspect.any():
        return []
    gaps_mm, on_suspect = np.full(len(is_suspect), np.inf), is_suspect[shape.surface_lesions]
    np.minimum.at(gaps_mm, shape.surface_lesions[on_suspect], distances_mm[on_suspect])
    volumes_mm3 = shape.sizes * shape.mask.grid.voxel_mm3
    strays = np.flatnonzero(is_suspect & (gaps_mm >= least_gap_mm))
    if volumes_mm3[strays].sum() < _MIN_DISTANT_MM3:
        return []
    largest = strays[volumes_mm3[strays].argmax()]
    volume_ml = volumes_mm3[largest] / MM3_PER_ML
    reason = f"a cluster of {volume_ml:.3g} mL lies {gaps_mm[largest]:.0f} mm from the {landmark}"
    if len(strays) > 2:
        reason += f", as do {len(strays) - 1} smaller ones"
    return [Hint("distant_cluster", reason, shape.point_mm(shape.centres[largest]))]

"""A probability map against the expert's mask: PR-AUC, and the metrics at every setting."""

import math

import numpy as np

from ..core.tuning import MIN_ML, THRESHOLDS
from ..core.units import MM3_PER_ML
from ..imaging.grid import Array
from ..imaging.mask import Mask
from ..imaging.probability import ProbabilityMap
from .matching import matches
from .shape import Shape, dice


def pr_auc(probabilities: ProbabilityMap, expert: Mask) -> float:
    """Return the area under the precision-recall curve by trapezoids, as ISLES'26 does.

    Only the thresholds at which the recall changes add any area, and they are few.
    """
    values = probabilities.values
    if not expert.count:
        return float(not values.any())
    in_lesion = expert.window(probabilities.start, probabilities.start + values.shape)
    hits = np.sort(values.T[in_lesion.T])
    hits = hits[np.searchsorted(hits, 0, "right") :]
    candidates = values.T[(hits[0] if hits.size else np.inf) <= values.T]
    candidates.sort()
    firsts = np.flatnonzero(np.diff(hits, prepend=0))  # of each distinct value
    levels = hits[firsts]
    # At each level: the lesion's voxels that reach it, all that reach it, and all that pass it.
    true_counts = np.append(len(hits) - firsts, 0)
    counts_from = len(candidates) - np.searchsorted(candidates, levels, "left")
    counts_above = len(candidates) - np.searchsorted(candidates, levels, "right")
    precision_from = true_counts[:-1] / counts_from
    precision_above = np.divide(
        true_counts[1:], counts_above, out=np.ones(len(levels)), where=counts_above > 0
    )
    area = -np.diff(true_counts) @ (precision_above + precision_from) / 2
    if misses := expert.count - len(hits):  # these are found only when the whole image is taken
        nonzero_count = np.count_nonzero(values > 0)
        last_precision = len(hits) / nonzero_count if nonzero_count else 1
        area += misses * (last_precision + expert.count / math.prod(expert.grid.shape)) / 2
    return float(area / expert.count)


def sweep(prediction: ProbabilityMap | Mask, expert: Shape) -> Array:
    """Return the metrics at every setting, shape (THRESHOLDS, MIN_ML, TUNED)."""
    if isinstance(prediction, Mask):
        return np.array([_by_least_size(Shape(prediction), expert)] * len(THRESHOLDS))
    rows = []
    for threshold in THRESHOLDS:
        mask = prediction.above(threshold)
        rows.append(_by_least_size(Shape(mask), expert))
        prediction = prediction.cropped_to(mask)  # each mask lies within the last
    return np.array(rows)


def _by_least_size(shape: Shape, expert: Shape) -> list[tuple[float, ...]]:
    """Return the metrics of TUNED for each of MIN_ML, with the smaller clusters dropped."""
    lesions, expert_lesions, shared_voxels = shape.overlaps(expert)
    voxel_mm3 = expert.mask.grid.voxel_mm3
    cells: list[tuple[float, ...]] = []
    for least_ml in MIN_ML:
        is_kept = shape.sizes * voxel_mm3 >= MM3_PER_ML * least_ml
        kept_voxels, kept_pairs = shape.sizes[is_kept].sum(), is_kept[lesions]
        hit_count = len(set(expert_lesions[kept_pairs]))
        false_count = is_kept.sum() - len(set(lesions[kept_pairs]))
        match_count = len(matches(shape, expert, is_kept).lesions)
        cell = (
            dice(shared_voxels[kept_pairs].sum(), kept_voxels, expert.mask.count),
            dice(match_count, is_kept.sum(), len(expert.sizes)),
            dice(hit_count, len(expert.sizes), hit_count + false_count),
            abs(kept_voxels - expert.mask.count) * voxel_mm3,
        )
        cells.append(cell)
    return cells

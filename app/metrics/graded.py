"""A probability map against the expert's mask: PR-AUC, and the metrics at every setting."""

import math

import numpy as np

from ..core.tuning import LEAST_ML, THRESHOLDS
from ..imaging.grid import Array
from ..imaging.mask import Mask
from ..imaging.probability import ProbabilityMap
from .matching import matches
from .shape import Shape, dice


def pr_auc(graded: ProbabilityMap, expert: Mask) -> float:
    """Return the area under the precision-recall curve by trapezoids, as ISLES'26 does.

    Only the thresholds at which the recall changes add any area, and they are few.
    """
    values = graded.values
    if not expert.count:
        return float(not values.any())
    inside = expert.window(graded.start, graded.start + values.shape)
    hits = np.sort(values.T[inside.T])
    hits = hits[np.searchsorted(hits, 0, "right") :]
    marked = values.T[(hits[0] if hits.size else np.inf) <= values.T]
    marked.sort()
    first = np.flatnonzero(np.diff(hits, prepend=0))  # of each distinct value
    # At each value, the lesion's voxels and all voxels that reach it, and that pass it.
    reach, levels = np.append(len(hits) - first, 0), hits[first]
    reaching, passing = (
        len(marked) - np.searchsorted(marked, levels, s) for s in ("left", "right")
    )
    before = np.divide(reach[1:], passing, out=np.ones(len(levels)), where=passing > 0)
    area = -np.diff(reach) @ (before + reach[:-1] / reaching) / 2
    if unmarked := expert.count - len(hits):  # found only when the whole image is taken
        nonzero = np.count_nonzero(values > 0)
        last = len(hits) / nonzero if nonzero else 1
        area += unmarked * (last + expert.count / math.prod(expert.grid.shape)) / 2
    return float(area / expert.count)


def sweep(graded: ProbabilityMap | Mask, expert: Shape) -> Array:
    """Return the metrics of TUNED, by threshold and least cluster size."""
    if isinstance(graded, Mask):
        return np.array([_by_least_size(Shape(graded), expert)] * len(THRESHOLDS))
    rows = []
    for threshold in THRESHOLDS:
        rows.append(_by_least_size(Shape(mask := graded.above(threshold)), expert))
        graded = graded.within(mask)  # each mask lies within the last
    return np.array(rows)


def _by_least_size(shape: Shape, expert: Shape) -> list[tuple[float, ...]]:
    (ours, theirs, voxels), truth, cells = shape.overlaps(expert), expert.mask, []
    for least in LEAST_ML:
        kept = shape.sizes * truth.grid.voxel_mm3 >= 1000 * least
        size, touching = shape.sizes[kept].sum(), kept[ours]
        hits, false = len(set(theirs[touching])), kept.sum() - len(set(ours[touching]))
        cell: tuple[float, ...] = (
            dice(voxels[touching].sum(), size, truth.count),
            dice(len(matches(shape, expert, kept).ours), kept.sum(), len(expert.sizes)),
            dice(hits, len(expert.sizes), hits + false),
            abs(size - truth.count) * truth.grid.voxel_mm3,
        )
        cells.append(cell)
    return cells

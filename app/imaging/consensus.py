"""One reference from several experts' masks, which lie on one grid."""

import math
from collections.abc import Sequence

import numpy as np

from .mask import Mask
from .morphology import marked_by_at_least

_MAX_ROUNDS = 1000
_CONVERGED_CHANGE = 1e-9  # of any pattern's chance of being lesion, in one round


def majority(masks: Sequence[Mask]) -> Mask:
    """Return the voxels that more than half of the masks mark."""
    return marked_by_at_least(masks, len(masks) // 2 + 1, masks[0].grid)


def staple(masks: Sequence[Mask]) -> Mask:
    """Return the voxels that are more likely lesion than not, by STAPLE (Warfield et al., 2004).

    Each expert is weighed by their estimated sensitivity and specificity. Voxels with the same
    votes share their fate, so this works on the few patterns of votes, and not on the image.
    """
    union = marked_by_at_least(masks, 1, masks[0].grid)
    if not union.count:
        return union
    codes = np.zeros(union.voxels.shape, np.min_scalar_type(2 ** len(masks)), "F")
    for bit, mask in enumerate(masks):
        codes |= mask.window(union.start, union.stop).astype(codes.dtype) << bit
    patterns, counts = np.unique(codes[union.voxels], return_counts=True)
    # The last pattern is that of the background, which nobody marks.
    counts = np.append(counts, max(math.prod(union.grid.shape) - union.count, 1))
    votes = (np.append(patterns, 0).astype(np.int64)[:, None] >> np.arange(len(masks))) & 1
    chances = votes.mean(axis=1)
    prior = np.average(chances, weights=counts)
    for _ in range(_MAX_ROUNDS):
        # Each pattern's likelihood if the voxel is lesion, and if it is not.
        rates = (np.average(votes, 0, counts * share) for share in (chances, 1 - chances))
        if_lesion, if_normal = (np.where(votes, rate, 1 - rate).prod(axis=1) for rate in rates)
        last_chances = chances
        chances = prior * if_lesion / (prior * if_lesion + (1 - prior) * if_normal)
        if np.abs(chances - last_chances).max() < _CONVERGED_CHANGE:
            break
    return Mask.of(np.isin(codes, patterns[chances[:-1] > 0.5]), union.grid, union.start)

"""One reference from several experts' masks, which lie on one grid."""

import math
from collections.abc import Sequence

import numpy as np

from .mask import Mask
from .morphology import held_by

_MOST_ROUNDS = 1000


def majority(masks: Sequence[Mask]) -> Mask:
    return held_by(masks, len(masks) // 2 + 1, masks[0].grid)


def staple(masks: Sequence[Mask]) -> Mask:
    """Weigh each expert by their estimated sensitivity and specificity (Warfield et al., 2004).

    Voxels with the same votes share their fate, so it works on the few patterns of votes.
    """
    marked = held_by(masks, 1, masks[0].grid)
    if not marked.count:
        return marked
    codes = np.zeros(marked.voxels.shape, np.min_scalar_type(2 ** len(masks)), "F")
    for bit, mask in enumerate(masks):
        codes |= mask.window(marked.start, marked.stop).astype(codes.dtype) << bit
    patterns, counts = np.unique(codes[marked.voxels], return_counts=True)
    counts = np.append(counts, max(math.prod(marked.grid.shape) - marked.count, 1))
    votes = (np.append(patterns, 0).astype(np.int64)[:, None] >> np.arange(len(masks))) & 1
    chances = votes.mean(axis=1)
    prior = np.average(chances, weights=counts)
    for _ in range(_MOST_ROUNDS):
        # Each pattern's likelihood if the voxel is lesion, and if it is not.
        rates = (np.average(votes, 0, counts * share) for share in (chances, 1 - chances))
        lesion, normal = (np.where(votes, rate, 1 - rate).prod(axis=1) for rate in rates)
        before, chances = chances, prior * lesion / (prior * lesion + (1 - prior) * normal)
        if np.abs(chances - before).max() < 1e-9:
            break
    return Mask.of(np.isin(codes, patterns[chances[:-1] > 0.5]), marked.grid, marked.start)

"""Masks as runs of voxels along x, which is how they travel to and from a page."""

from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError
from .grid import Grid
from .mask import Mask


def to_runs(mask: Mask) -> list[list[int]]:
    """Return the x, y, z and length of each run."""
    if not mask.count:
        return []
    # A gap after each row ends its last run.
    box = mask.window(mask.start, mask.stop + np.array([1, 0, 0]))
    edges = np.flatnonzero(np.diff(box.ravel("F"), prepend=False))
    starts = np.transpose(np.unravel_index(edges[::2], box.shape, "F"))
    lengths = edges[1::2] - edges[::2]
    runs: list[list[int]] = np.column_stack([starts + mask.start, lengths]).tolist()
    return runs


def from_runs(runs: Sequence[Sequence[int]], grid: Grid) -> Mask:
    """Return the mask of runs as `to_runs` gives them, or refuse one that leaves the grid."""
    voxels = np.zeros(grid.shape, bool, order="F")
    for x, y, z, length in runs:
        if min(x, y, z) < 0 or any(np.greater((x + length, y + 1, z + 1), grid.shape)):
            raise InputError(f"the stroke at ({x}, {y}, {z}) leaves the case's grid")
        voxels[x : x + length, y, z] = True
    return Mask.of(voxels, grid)

"""A simulated atlas for the demo, which cuts the template's brain into blocks."""

import numpy as np

from ..anatomy.atlas import Atlas, Part
from ..anatomy.template import STANDARD_GRID, standard_image
from ..services.cohort.atlas_files import ReadAtlas

_BLOCKS = ("back", "middle", "front", "lower")
_BLOCK_BORDERS_Y_MM = (-50, 5)  # between back, middle and front
_LOWER_BLOCK_TOP_MM, _LOWER_BLOCK_FRONT_MM = -22, -15


def demo_atlas() -> ReadAtlas:
    """Return an atlas of four blocks in each hemisphere."""
    names = [f"{side} {block}" for block in _BLOCKS for side in ("left", "right")]
    flat_indices = np.flatnonzero(standard_image())
    x, y, z = STANDARD_GRID.to_world(
        np.transpose(np.unravel_index(flat_indices, STANDARD_GRID.shape))
    ).T
    is_lower = (z < _LOWER_BLOCK_TOP_MM) & (y < _LOWER_BLOCK_FRONT_MM)
    blocks = np.where(is_lower, _BLOCKS.index("lower"), np.digitize(y, _BLOCK_BORDERS_Y_MM))
    labels = 1 + (x > 0) + 2 * blocks
    part = Part(flat_indices, labels, np.ones(len(flat_indices)))
    atlas = Atlas.of([part], dict(enumerate(names, 1)))
    return ReadAtlas(
        "simulated blocks", atlas, "A simulated atlas that cuts the brain into 8 blocks"
    )

"""A few neighbouring slices in one picture, so that the viewer loads only what is looked at."""

import io

import numpy as np
from PIL import Image

from ..imaging.grid import Array

SLICES_IN_A_SLAB = 8


def encode_slab(greys: Array, axis: int) -> bytes:
    """Stack the slices from top to bottom. Rows and columns are in voxel order."""
    stacked = np.concatenate(list(np.moveaxis(greys, axis, 0).transpose(0, 2, 1)))
    out = io.BytesIO()
    Image.fromarray(stacked).save(out, "JPEG", quality=95)
    return out.getvalue()

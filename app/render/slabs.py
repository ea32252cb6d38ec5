"""A few neighbouring slices in one picture, so that the viewer loads only what is looked at."""

import io

import numpy as np
from PIL import Image

from ..imaging.grid import Array

SLICES_IN_A_SLAB = 8
_JPEG_QUALITY = 95


def encode_slab(greys: Array, axis: int) -> bytes:
    """Return a JPEG of a box of 8-bit greys, shape (x, y, z), with its slices along `axis` stacked.

    The first slice is at the top. Rows and columns are in voxel order.
    """
    stack = np.concatenate(list(np.moveaxis(greys, axis, 0).transpose(0, 2, 1)))
    file = io.BytesIO()
    Image.fromarray(stack).save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()

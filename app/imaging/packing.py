"""A mask as a few kilobytes, for a reader who knows its grid."""

import deflate
import numpy as np

from .grid import Grid
from .mask import Mask

_BOX_BYTES = 24  # the start and the shape, as six 32-bit integers
_GZIP_LEVEL = 4


def pack_mask(mask: Mask) -> bytes:
    """Return the mask's box and a bit for each voxel in it, gzipped."""
    box = np.array([mask.start, mask.voxels.shape], "<i4").tobytes()
    bits = np.packbits(mask.voxels.ravel("F")).tobytes()
    return bytes(deflate.gzip_compress(box + bits, _GZIP_LEVEL))


def unpack_mask(content: bytes, grid: Grid) -> Mask:
    """Return the mask that `pack_mask` packed, on the grid that it had."""
    buffer = deflate.gzip_decompress(content)
    start, shape = np.frombuffer(buffer, "<i4", 6).reshape(2, 3).astype(int)
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8, offset=_BOX_BYTES), count=shape.prod())
    return Mask(bits.view(bool).reshape(shape, order="F"), start, grid)

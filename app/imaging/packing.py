"""A mask as a few kilobytes, for a reader who knows its grid."""

import deflate
import numpy as np

from .grid import Grid
from .mask import Mask

_BOX_BYTES = 24


def pack_mask(mask: Mask) -> bytes:
    box = np.array([mask.start, mask.voxels.shape], "<i4").tobytes()
    return bytes(deflate.gzip_compress(box + np.packbits(mask.voxels.ravel("F")).tobytes(), 4))


def unpack_mask(content: bytes, grid: Grid) -> Mask:
    inflated = deflate.gzip_decompress(content)
    start, shape = np.frombuffer(inflated, "<i4", 6).reshape(2, 3).astype(int)
    bits = np.unpackbits(np.frombuffer(inflated, np.uint8, offset=_BOX_BYTES), count=shape.prod())
    return Mask(bits.view(bool).reshape(shape, order="F"), start, grid)

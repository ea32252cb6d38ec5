"""Gzip, fast and never beyond the size that an image's header promises."""

import gzip
import io
from contextlib import suppress

import deflate

from ..core.errors import UnreadableError

GZIP_MAGIC = b"\x1f\x8b"
_MAX_RATIO = 1032  # the most that the deflate format can expand


def inflate(packed: bytes, size: int) -> bytes | bytearray:
    """The first `size` bytes of a gzip stream, with its checksum verified."""
    if size > len(packed) * _MAX_RATIO:
        raise UnreadableError("is cut short: it holds fewer voxels than its header says")
    with suppress(deflate.DeflateError):
        whole: bytearray = deflate.gzip_decompress(packed, size)
        if len(whole) == size:
            return whole
    # libdeflate takes one member of the exact size. bgzip writes many, and some programs pad.
    with gzip.open(io.BytesIO(packed)) as stream:
        return stream.read(size + 2**20)[:size]

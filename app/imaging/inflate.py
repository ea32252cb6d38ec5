"""Gzip, fast and never beyond the size that an image's header promises."""

import gzip
import io
from contextlib import suppress

import deflate

from ..core.errors import UnreadableError

GZIP_MAGIC = b"\x1f\x8b"
MAX_PADDING_BYTES = 2**20  # that are read past the voxels, to reach the stream's checksum
_MAX_RATIO = 1032  # the most that the deflate format can expand


def inflate(gzipped_bytes: bytes, size: int) -> bytes | bytearray:
    """Return the first `size` bytes of a gzip stream, with its checksum verified."""
    if size > len(gzipped_bytes) * _MAX_RATIO:
        raise UnreadableError("is cut short: it holds fewer voxels than its header says")
    with suppress(deflate.DeflateError):
        content: bytearray = deflate.gzip_decompress(gzipped_bytes, size)
        if len(content) == size:
            return content
    # libdeflate takes one member of the exact size. bgzip writes many, and some programs pad.
    with gzip.open(io.BytesIO(gzipped_bytes)) as stream:
        return stream.read(size + MAX_PADDING_BYTES)[:size]

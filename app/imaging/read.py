"""Any supported image -> a volume, or an error that names the file and the cause."""

import errno
import gzip
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nibabel.spatialimages import SpatialImage

from ..core.errors import (
    InputError,
    MissingFileError,
    TooLargeError,
    UnavailableError,
    UnreadableError,
)
from ..core.limits import MAX_IMAGE_BYTES
from .nifti import MAX_HEADER_BYTES, from_image, read_nifti, read_with_nibabel
from .volume import Volume

ImageLike = str | os.PathLike[str] | SpatialImage

# These say nothing of the file, so another try may work.
_TRANSIENT_ERRNOS = {
    errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EHOSTDOWN, errno.EAGAIN, errno.EMFILE,
}  # fmt: skip
_MAX_POINTER_BYTES = 1024
# How a file that only points to its content starts, and the command that fetches that.
_FETCH_COMMANDS = {
    b"/annex/objects/": "datalad get` or `git annex get",
    b"../": "datalad get` or `git annex get",  # an annex link, checked out without link support
    b"version https://git-lfs": "git lfs pull",
}


def read_volume(image: ImageLike, segments: Sequence[int | str] = ()) -> Volume:
    """Return the volume in a file or a nibabel image. `segments` picks among Slicer's."""
    with naming(image):
        if isinstance(image, SpatialImage):
            return from_image(image)
        path = Path(image)
        _check_present(path)
        name = path.name.lower()
        if name.endswith(".nrrd"):
            from .nrrd import read_nrrd

            return read_nrrd(path.read_bytes(), segments)
        if name.endswith((".mha", ".mhd")):
            from .metaimage import read_metaimage

            return read_metaimage(path)
        if name.endswith((".nii", ".nii.gz", ".voi")):
            return read_nifti(path.read_bytes())
        return read_with_nibabel(path)


def name_of(image: ImageLike) -> str:
    """Return the name of an image's file, for a message."""
    path = (image.get_filename() or "the image") if isinstance(image, SpatialImage) else image
    return Path(path).name


@contextmanager
def naming(image: ImageLike) -> Iterator[None]:
    """Put the file's name before whatever goes wrong with it."""
    name = name_of(image)
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name} {error}") from None
    except EOFError:
        raise UnreadableError(f"{name} is cut short: copy or download it again") from None
    except (zlib.error, gzip.BadGzipFile) as error:
        raise UnreadableError(f"{name} is damaged: {error}") from None
    except FileNotFoundError as error:
        raise MissingFileError(f"{Path(error.filename or name).name} does not exist") from None
    except OSError as error:
        if error.errno in _TRANSIENT_ERRNOS:
            raise UnavailableError(f"{name} cannot be read: {error.strerror}") from None
        cause = error.strerror or "it is damaged or cut short"
        raise UnreadableError(f"{name} cannot be read: {cause}") from None
    except MemoryError:
        raise
    except Exception as error:  # the parsers raise a dozen unrelated types on a bad file
        raise UnreadableError(f"{name} is not an image that can be read: {error}") from None


def _check_present(path: Path) -> None:
    """Refuse a file that is missing, empty, too large, or only a pointer to its content."""
    if path.is_symlink() and not path.exists():
        raise MissingFileError(
            "is a link to a file that is not downloaded or was moved; "
            "in a DataLad clone, fetch it with `datalad get` or `git annex get`"
        )
    size = path.stat().st_size
    if not path.is_file():
        raise UnreadableError("is not a file")
    if size > MAX_IMAGE_BYTES + MAX_HEADER_BYTES:
        raise TooLargeError(f"has {size:,} bytes; the limit is {MAX_IMAGE_BYTES:,}")
    if size == 0:
        raise UnreadableError("has 0 bytes: it was never written, or is still being written")
    if size < _MAX_POINTER_BYTES:
        content = path.read_bytes()
        for prefix, command in _FETCH_COMMANDS.items():
            if content.startswith(prefix):
                raise MissingFileError(f"is not downloaded; fetch it with `{command}`")

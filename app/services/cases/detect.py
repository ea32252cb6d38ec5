"""Detecting the lesions in a scan that belongs to no study."""

import gzip
import os
from typing import TYPE_CHECKING

from ...core.case import Source
from ...core.errors import InputError
from ...core.words import SCAN
from ...imaging.read import ImageLike, name_of
from ...pipeline.sources import read_scan

if TYPE_CHECKING:
    from nibabel import Nifti1Image


def detect(scan: ImageLike, *, out: str | os.PathLike[str] | None = None) -> "Nifti1Image":
    """Return a mask of the chronic stroke lesions in a T1, on the scan's own grid.

    A scan that is not a T1, or that cannot be registered well, raises `LesionQCError`.
    """
    from nibabel import Nifti1Image

    from ...imaging.write import mask_file
    from ...pipeline.detect import abnormality_of
    from ...pipeline.register import register_scan

    if out is not None and not str(out).lower().endswith((".nii", ".nii.gz")):
        raise InputError(f"the mask is a NIfTI file, so {out} should end in .nii.gz")
    if out is not None and os.path.lexists(out):  # it might be a scan, or someone's tracing
        raise InputError(f"{out} exists; name a new file")
    volume, problem, _ = read_scan(Source((SCAN,)), "", lambda _: scan)
    if volume is None:
        raise InputError(problem)
    try:
        lesions = abnormality_of(volume, register_scan(volume, "")).lesions(volume.grid)
    except InputError as error:
        raise InputError(f"no lesion can be detected in {name_of(scan)}: {error}") from None
    image = Nifti1Image.from_bytes(gzip.decompress(mask_file(lesions)))
    if out is not None:
        image.to_filename(out)
    return image

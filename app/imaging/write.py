"""Masks and scans as NIfTI bytes."""

import deflate
import nibabel as nib
import numpy as np

from .grid import Array, Grid
from .mask import Mask

_GZIP_LEVEL = 1  # the fastest


def nifti_gz(values: Array, grid: Grid, dtype: type = np.uint8) -> bytes:
    """Return a .nii.gz file of some values, in the axis order of the grid's own file."""
    image = nib.Nifti1Image(grid.to_stored(values.astype(dtype, copy=False)), grid.stored_affine)
    code = grid.form_code if grid.oriented else 0
    image.set_sform(grid.stored_affine, code)
    image.set_qform(grid.stored_affine, 0 if grid.is_sheared else code)
    image.header.set_xyzt_units("mm")
    return bytes(deflate.gzip_compress(image.to_bytes(), _GZIP_LEVEL))


def mask_file(mask: Mask) -> bytes:
    """Return a .nii.gz file of a mask on its whole grid, which grows if the mask passes it."""
    start, stop = np.minimum(mask.start, 0), np.maximum(mask.stop, mask.grid.shape)
    return nifti_gz(mask.window(start, stop), mask.grid.box(start, stop))

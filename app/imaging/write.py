"""Masks and scans as NIfTI bytes."""

import deflate
import nibabel as nib
import numpy as np

from .grid import Array, Grid
from .mask import Mask


def nifti_gz(values: Array, grid: Grid, kind: type = np.uint8) -> bytes:
    """In the axis order of the file that the grid came from."""
    image = nib.Nifti1Image(grid.to_stored(values.astype(kind, copy=False)), grid.stored_affine)
    code = grid.form_code if grid.oriented else 0
    image.set_sform(grid.stored_affine, code)
    image.set_qform(grid.stored_affine, 0 if grid.sheared else code)
    image.header.set_xyzt_units("mm")
    return bytes(deflate.gzip_compress(image.to_bytes(), 1))


def mask_file(mask: Mask) -> bytes:
    """On the mask's whole grid, which grows if the mask reaches past it."""
    start, stop = np.minimum(mask.start, 0), np.maximum(mask.stop, mask.grid.shape)
    return nifti_gz(mask.window(start, stop), mask.grid.box(start, stop))

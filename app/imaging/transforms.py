"""Bringing a mask back to native space through a registration's own output."""

from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np

from ..core.errors import UnreadableError
from .grid import Array, Grid, transform
from .mask import Mask
from .read import naming
from .resample import resample_mask
from .volume import checked_size

Moving = Literal["scan", "mask"]

_LEAST_SPAN = 0.4  # of the field of view: positions span about all of it, displacements little


def to_native(mask: Mask, path: Path, native: Grid, moving: Moving | None) -> Mask:
    """`moving` is the side that an affine registration moved; its file does not say."""
    with naming(path):
        if path.name.lower().endswith((".nii", ".nii.gz")):
            return _through_spm_field(mask, path, native)
        if moving is None:
            raise UnreadableError(
                'does not say which way it runs; set `moving = "scan"` if the scan was '
                'registered to the template, or `moving = "mask"` if the template was moved'
            )
        if moving == "mask":
            return resample_mask(mask, native, _fixed_to_moving(path, native, mask.grid))
        return resample_mask(mask, native, np.linalg.inv(_fixed_to_moving(path, mask.grid, native)))


def _fixed_to_moving(path: Path, fixed: Grid, moving: Grid) -> Array:
    from nitransforms.io import fsl, itk

    start = path.read_bytes()[:64]
    is_itk = start.startswith(b"#Insight") or b"\0" in start  # as text, or as ANTs' binary .mat
    reader = itk.ITKLinearTransform if is_itk else fsl.FSLLinearTransform
    stored = reader.from_filename(path)
    return np.asarray(stored.to_ras(reference=_as_image(fixed), moving=_as_image(moving)), float)


def _as_image(grid: Grid) -> Any:
    # FSL's coordinates depend on how each file orders its axes.
    return nib.Nifti1Image(np.broadcast_to(np.uint8(0), grid.stored_shape), grid.stored_affine)


def _through_spm_field(mask: Mask, path: Path, native: Grid) -> Mask:
    """An inverse deformation holds, at each native voxel, its position in the template."""
    image: Any = nib.load(path)
    checked_size(image.shape, 4)
    if image.shape[3:] not in ((1, 3), (3,)):
        raise UnreadableError(f"has the shape {image.shape}, not that of an SPM deformation field")
    grid = Grid.of_file(image.shape[:3], image.affine)
    if path.name.startswith("y_") or grid.offset_in(native) is None:
        raise UnreadableError("is not on the scan's grid; name SPM's inverse deformation, iy_*.nii")
    field = grid.from_stored(np.asarray(image.dataobj, np.float32).reshape(*image.shape[:3], 3))
    span = np.nanmax(field, axis=(0, 1, 2)) - np.nanmin(field, axis=(0, 1, 2))
    if (span < _LEAST_SPAN * grid.spacing * grid.shape).any():
        raise UnreadableError("holds displacements, as ANTs and FSL warps do, not SPM's positions")

    voxels = np.zeros(grid.shape, bool, order="F")
    for z in range(grid.shape[2]):  # a plane at a time keeps memory small
        positions = np.nan_to_num(field[:, :, z].reshape(-1, 3), nan=1e6)
        nearest = np.floor(transform(mask.grid.inverse, positions) + 0.5).astype(int)
        voxels[:, :, z] = mask.holds(nearest).reshape(grid.shape[:2])
    return resample_mask(Mask.of(voxels, grid), native)

"""Bringing a mask back to native space through a registration's own output."""

from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np
from nibabel.affines import apply_affine

from ..core.errors import UnreadableError
from .grid import Array, Grid, corners
from .mask import Mask
from .read import naming
from .resample import resample_mask
from .volume import checked_size

Moving = Literal["scan", "mask"]

_MAX_MATRIX_BYTES = 4096  # of FLIRT's text
_SIGNATURE_BYTES = 64  # a zero among them shows a binary file
_FSL_BOX_MM = (182, 218, 182)
_MIDDLE_SHARES = (0.3, 0.7)  # of the scan, along each axis
_MIN_SPAN_SHARE = 0.4  # of the field of view: points span about all of it, displacements little
_NOWHERE_MM = 1e6  # stands for a point that a deformation does not define
# A warp can be run backwards if nearly all of a sample of voxels come back to where they were.
_ROUND_TRIP_SAMPLES = 2000
_MAX_ROUND_TRIP_MM = 1
_MAX_ASTRAY_SHARE = 0.02


def to_native(
    mask: Mask,
    path: Path,
    native: Grid,
    moving: Moving | None,
    template: Grid | None = None,
    affine_path: Path | None = None,
) -> Mask:
    """Return a mask on the scan's grid, by the transform at `path`.

    A transform's file says neither which side was `moving` nor, for FLIRT, the `template`'s grid.
    `affine_path` is the file that goes with a warp of ANTs.
    """
    with naming(path):
        is_field = path.name.lower().endswith((".nii", ".nii.gz"))
        if is_field and (deformation := _spm_deformation(path, native)):
            return _through_deformation(mask, *deformation, native)
        if moving is None:
            raise UnreadableError(
                'does not say which way it runs; set `moving = "scan"` if the scan was '
                'registered to the template, or `moving = "mask"` if the template was moved'
            )
        with path.open("rb") as file:
            content = file.read(_MAX_MATRIX_BYTES)
        if is_field or content.startswith(b"#Insight") or b"\0" in content[:_SIGNATURE_BYTES]:
            return _through_itk(mask, path, affine_path, native, moving)
        if moving == "mask":
            to_mask = _flirt_affine(content, native, template or mask.grid)
        else:
            to_mask = np.linalg.inv(_flirt_affine(content, template or mask.grid, native))
        if not (template or _can_be_flirts_template(mask.grid, native, to_mask)):
            raise UnreadableError(
                "is a FLIRT matrix, which holds only for the grids of the two registered images, "
                "and the mask's grid seems to be another. Name the template's file as `reference`"
            )
        return resample_mask(mask, native, to_mask)


def _through_itk(
    mask: Mask, path: Path, affine_path: Path | None, native: Grid, moving: Moving
) -> Mask:
    """Return a mask on the native grid, by a transform from the fixed image to the moving one."""
    from . import itk

    is_inverse = "inverse" in path.name.lower() and path.suffix.lower() in (".nii", ".gz", ".h5")
    if affine_path is None and path.suffix.lower() in (".nii", ".gz"):
        prefix = path.name.lower().rpartition("warp")[0]
        for sibling in path.parent.glob("*.mat") if prefix else ():
            if sibling.name.lower().startswith(prefix):
                raise UnreadableError(
                    f"seems to be only half of a transform, with {sibling.name}. Join the two "
                    "into one field, with `antsApplyTransforms -o [FILE,1]`"
                )
    transform = itk.read_transform(path, affine_path, is_inverse=is_inverse)
    leads_to_mask = (moving == "mask") != is_inverse
    if transform.IsLinear():
        affine = itk.as_affine(transform)
        return resample_mask(mask, native, affine if leads_to_mask else np.linalg.inv(affine))
    warp = itk.as_warp(transform, native if leads_to_mask else mask.grid)
    if leads_to_mask:
        return warp.pull(mask, native)
    points = mask.grid.to_world(mask.points()[:: mask.count // _ROUND_TRIP_SAMPLES + 1])
    errors_mm = np.linalg.norm(warp.backward(warp.forward(points)) - points, axis=1)
    if (errors_mm > _MAX_ROUND_TRIP_MM).sum() > _MAX_ASTRAY_SHARE * len(points):
        raise UnreadableError("bends too sharply to be run backwards; name its inverse warp")
    return warp.push(mask, native)


def _flirt_affine(content: bytes, fixed_grid: Grid, moving_grid: Grid) -> Array:
    """Return a FLIRT matrix as an affine from the fixed image's mm to the moving image's."""
    from nitransforms.io import fsl

    words = content.decode("ascii").split()  # newer versions of FLIRT can write hexadecimal
    numbers = [float.fromhex(word) if "x" in word.lower() else float(word) for word in words]
    transform = fsl.FSLLinearTransform(np.reshape(numbers, (4, 4)))
    affine = transform.to_ras(reference=_blank_image(fixed_grid), moving=_blank_image(moving_grid))
    return np.asarray(affine, float)


def _can_be_flirts_template(grid: Grid, native: Grid, to_mask: Array) -> bool:
    """Whether a mask's grid is FSL's own MNI box, or else covers the middle of the scan."""
    if grid.looks_like_template:
        return bool(np.allclose(grid.spacing * grid.shape, _FSL_BOX_MM))
    middle = corners(*np.multiply.outer(_MIDDLE_SHARES, native.shape))
    voxels = apply_affine(grid.inverse @ to_mask @ native.affine, middle)
    return bool(((voxels >= -0.5) & (voxels <= grid.shape)).all())


def _blank_image(grid: Grid) -> Any:
    """Return a nibabel image in the file's own axis order, on which FSL's coordinates depend."""
    return nib.Nifti1Image(np.broadcast_to(np.uint8(0), grid.stored_shape), grid.stored_affine)


def _spm_deformation(path: Path, native: Grid) -> tuple[Array, Grid] | None:
    """Return each voxel's point in the template and their grid, or None for a field of ITK's."""
    image: Any = nib.load(path)
    checked_size(image.shape, np.dtype(np.float32).itemsize)
    if image.shape[3:] not in ((1, 3), (3,)):
        raise UnreadableError(f"has the shape {image.shape}, not that of a deformation field")
    grid = Grid.of_file(image.shape[:3], image.affine)
    field = grid.from_stored(np.asarray(image.dataobj, np.float32).reshape(*image.shape[:3], 3))
    span_mm = np.nanmax(field, axis=(0, 1, 2)) - np.nanmin(field, axis=(0, 1, 2))
    is_spm = path.name.startswith(("y_", "iy_"))
    if not is_spm and (span_mm < _MIN_SPAN_SHARE * grid.spacing * grid.shape).any():
        if image.shape[3:] == (3,):
            raise UnreadableError("is a warp of FSL's; bring the mask back with applywarp")
        return None
    if path.name.startswith("y_") or grid.offset_in(native) is None:
        raise UnreadableError("is not on the scan's grid; name SPM's inverse deformation, iy_*.nii")
    return field, grid


def _through_deformation(mask: Mask, field: Array, grid: Grid, native: Grid) -> Mask:
    """Return the native voxels whose point in the field lies in the mask."""
    voxels = np.zeros(grid.shape, bool, order="F")
    for z in range(grid.shape[2]):  # a plane at a time keeps memory small
        points = np.nan_to_num(field[:, :, z].reshape(-1, 3), nan=_NOWHERE_MM)
        mask_voxels = np.floor(apply_affine(mask.grid.inverse, points) + 0.5).astype(int)
        voxels[:, :, z] = mask.holds(mask_voxels).reshape(grid.shape[:2])
    return resample_mask(Mask.of(voxels, grid), native)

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

_FSL_BOX_MM = (182, 218, 182)
_LEAST_SPAN = 0.4  # of the field of view: positions span about all of it, displacements little


def to_native(
    mask: Mask,
    path: Path,
    native: Grid,
    moving: Moving | None,
    template: Grid | None = None,
    affine: Path | None = None,
) -> Mask:
    """Move a mask onto the scan's grid. `affine` is the file that goes with a warp of ANTs.

    A transform's file says neither which side was `moving` nor, for FLIRT, the `template`'s grid.
    """
    with naming(path):
        is_field = path.name.lower().endswith((".nii", ".nii.gz"))
        if is_field and (positions := _spm_positions(path, native)):
            return _through_positions(mask, *positions, native)
        if moving is None:
            raise UnreadableError(
                'does not say which way it runs; set `moving = "scan"` if the scan was '
                'registered to the template, or `moving = "mask"` if the template was moved'
            )
        with path.open("rb") as file:
            content = file.read(4096)
        if is_field or content.startswith(b"#Insight") or b"\0" in content[:64]:
            return _through_itk(mask, path, affine, native, moving)
        sides = (native, template or mask.grid)[:: 1 if moving == "mask" else -1]
        matrix = _flirt_matrix(content, *sides)
        to_mask = matrix if moving == "mask" else np.linalg.inv(matrix)
        if not (template or _can_be_flirts_template(mask.grid, native, to_mask)):
            raise UnreadableError(
                "is a FLIRT matrix, which holds only for the grids of the two registered images, "
                "and the mask's grid seems to be another. Name the template's file as `reference`"
            )
        return resample_mask(mask, native, to_mask)


def _through_itk(mask: Mask, path: Path, affine: Path | None, native: Grid, moving: Moving) -> Mask:
    """ITK's transforms lead from the fixed image's millimetres to the moving one's."""
    from . import itk

    is_inverse = "inverse" in path.name.lower() and path.suffix.lower() in (".nii", ".gz", ".h5")
    if affine is None and path.suffix.lower() in (".nii", ".gz"):
        shared_start = path.name.lower().rpartition("warp")[0]
        for other in path.parent.glob("*.mat") if shared_start else ():
            if other.name.lower().startswith(shared_start):
                raise UnreadableError(
                    f"seems to be only half of a transform, with {other.name}. Join the two "
                    "into one field, with `antsApplyTransforms -o [FILE,1]`"
                )
    stored = itk.read_transform(path, affine, is_inverse=is_inverse)
    leads_to_mask = (moving == "mask") != is_inverse
    if stored.IsLinear():
        matrix = itk.matrix_of(stored)
        return resample_mask(mask, native, matrix if leads_to_mask else np.linalg.inv(matrix))
    warp = itk.as_warp(stored, native if leads_to_mask else mask.grid)
    if leads_to_mask:
        return warp.pull(mask, native)
    places = mask.grid.to_world(mask.points()[:: mask.count // 2000 + 1])
    astray = np.linalg.norm(warp.backward(warp.forward(places)) - places, axis=1) > 1
    if astray.sum() > 0.02 * len(places):
        raise UnreadableError("bends too sharply to be run backwards; name its inverse warp")
    return warp.push(mask, native)


def _flirt_matrix(content: bytes, fixed: Grid, moving: Grid) -> Array:
    from nitransforms.io import fsl

    words = content.decode("ascii").split()  # newer versions of FLIRT can write hexadecimal
    numbers = np.reshape(
        [float.fromhex(w) if "x" in w.lower() else float(w) for w in words], (4, 4)
    )
    stored = fsl.FSLLinearTransform(numbers)
    return np.asarray(stored.to_ras(reference=_as_image(fixed), moving=_as_image(moving)), float)


def _can_be_flirts_template(grid: Grid, native: Grid, to_mask: Array) -> bool:
    """Whether a mask's grid is FSL's own MNI box, or else covers the middle of the scan."""
    if grid.looks_like_template:
        return bool(np.allclose(grid.spacing * grid.shape, _FSL_BOX_MM))
    middle = corners(*np.multiply.outer((0.3, 0.7), native.shape))
    inside = apply_affine(grid.inverse @ to_mask @ native.affine, middle)
    return bool(((inside >= -0.5) & (inside <= grid.shape)).all())


def _as_image(grid: Grid) -> Any:
    # FSL's coordinates depend on how each file orders its axes.
    return nib.Nifti1Image(np.broadcast_to(np.uint8(0), grid.stored_shape), grid.stored_affine)


def _spm_positions(path: Path, native: Grid) -> tuple[Array, Grid] | None:
    """Return each native voxel's position in the template, or None for a field of ITK's."""
    image: Any = nib.load(path)
    checked_size(image.shape, 4)
    if image.shape[3:] not in ((1, 3), (3,)):
        raise UnreadableError(f"has the shape {image.shape}, not that of a deformation field")
    grid = Grid.of_file(image.shape[:3], image.affine)
    field = grid.from_stored(np.asarray(image.dataobj, np.float32).reshape(*image.shape[:3], 3))
    span = np.nanmax(field, axis=(0, 1, 2)) - np.nanmin(field, axis=(0, 1, 2))
    is_spm = path.name.startswith(("y_", "iy_"))
    if not is_spm and (span < _LEAST_SPAN * grid.spacing * grid.shape).any():
        if image.shape[3:] == (3,):
            raise UnreadableError("is a warp of FSL's; bring the mask back with applywarp")
        return None
    if path.name.startswith("y_") or grid.offset_in(native) is None:
        raise UnreadableError("is not on the scan's grid; name SPM's inverse deformation, iy_*.nii")
    return field, grid


def _through_positions(mask: Mask, field: Array, grid: Grid, native: Grid) -> Mask:
    voxels = np.zeros(grid.shape, bool, order="F")
    for z in range(grid.shape[2]):  # a plane at a time keeps memory small
        positions = np.nan_to_num(field[:, :, z].reshape(-1, 3), nan=1e6)
        nearest = np.floor(apply_affine(mask.grid.inverse, positions) + 0.5).astype(int)
        voxels[:, :, z] = mask.holds(nearest).reshape(grid.shape[:2])
    return resample_mask(Mask.of(voxels, grid), native)

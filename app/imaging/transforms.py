"""Bringing a mask back to native space through a registration's own output."""

from pathlib import Path
from typing import Any, Literal

import nibabel as nib
import numpy as np

from ..core.errors import UnreadableError
from .grid import Array, Grid, corners, transform
from .mask import Mask
from .read import naming
from .resample import resample_mask
from .volume import checked_size

Moving = Literal["scan", "mask"]

_LPS = np.diag([-1.0, -1, 1, 1])  # to and from ITK's axes
_FSL_BOX_MM = (182, 218, 182)
_LEAST_SPAN = 0.4  # of the field of view: positions span about all of it, displacements little


def to_native(
    mask: Mask, path: Path, native: Grid, moving: Moving | None, template: Grid | None = None
) -> Mask:
    """Move a mask onto the scan's grid.

    An affine's file says neither which side was `moving` nor, for FLIRT, the `template`'s grid.
    """
    with naming(path):
        if path.name.lower().endswith((".nii", ".nii.gz")):
            return _through_spm_field(mask, path, native)
        if moving is None:
            raise UnreadableError(
                'does not say which way it runs; set `moving = "scan"` if the scan was '
                'registered to the template, or `moving = "mask"` if the template was moved'
            )
        content = path.read_bytes()
        is_itk = content.startswith(b"#Insight") or b"\0" in content[:64]  # text, or ANTs' .mat
        sides = (native, template or mask.grid)[:: 1 if moving == "mask" else -1]
        matrix = _itk_matrix(path) if is_itk else _flirt_matrix(content, *sides)
        to_mask = matrix if moving == "mask" else np.linalg.inv(matrix)
        if not (is_itk or template or _can_be_flirts_template(mask.grid, native, to_mask)):
            raise UnreadableError(
                "is a FLIRT matrix, which holds only for the grids of the two registered images, "
                "and the mask's grid seems to be another. Name the template's file as `reference`"
            )
        return resample_mask(mask, native, to_mask)


def _itk_matrix(path: Path) -> Array:
    """Return the matrix from the fixed image's millimetres to the moving one's."""
    import SimpleITK

    stored = SimpleITK.ReadTransform(str(path))
    if not stored.IsLinear():
        raise UnreadableError("is not a linear transform")
    origin, *ends = (np.array(stored.TransformPoint(p)) for p in np.eye(4, 3, -1).tolist())
    return np.asarray(_LPS @ nib.affines.from_matvec((ends - origin).T, origin) @ _LPS)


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
    inside = transform(grid.inverse @ to_mask @ native.affine, middle)
    return bool(((inside >= -0.5) & (inside <= grid.shape)).all())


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

"""To and from ITK, whose x runs to the left and whose y runs backwards."""

from pathlib import Path

import numpy as np
import SimpleITK
from nibabel.affines import apply_affine, from_matvec

from ..core.errors import UnreadableError
from .grid import Array, Grid
from .warping import Warp

FLIP = np.diag([-1.0, -1, 1, 1])  # its own inverse


def as_itk_points(points: Array) -> Array:
    """Turn places or shifts along the last axis. The same turns them back."""
    return np.asarray(points * FLIP.diagonal()[:3])


def as_itk_image(values: Array, affine: Array) -> SimpleITK.Image:
    """A fourth axis holds vectors."""
    image = SimpleITK.GetImageFromArray(values.swapaxes(0, 2), values.ndim == 4)
    placed = FLIP @ affine
    spacing = np.linalg.norm(placed[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((placed[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(placed[:3, 3].tolist())
    return image


def matrix_of(linear: SimpleITK.Transform) -> Array:
    """Return the matrix from the fixed image's millimetres to the moving one's."""
    origin, *ends = (np.array(linear.TransformPoint(p)) for p in np.eye(4, 3, -1).tolist())
    return np.asarray(FLIP @ from_matvec((ends - origin).T, origin) @ FLIP)


def as_warp(stored: SimpleITK.Transform, fixed: Grid) -> Warp:
    """Return any transform as an affine and shifts, over a grid of its fixed image."""
    if stored.IsLinear():
        return Warp(matrix_of(stored))
    steps = np.maximum(2 // fixed.spacing, 1)
    shape = tuple((np.array(fixed.shape) // steps + 1).astype(int).tolist())
    grid = Grid(shape, fixed.affine @ np.diag([*steps, 1]))
    sampler = SimpleITK.TransformToDisplacementFieldFilter()
    sampler.SetReferenceImage(as_itk_image(np.zeros(shape, np.uint8), grid.affine))
    moves = as_itk_points(SimpleITK.GetArrayFromImage(sampler.Execute(stored)).swapaxes(0, 2))
    points = grid.to_world(np.moveaxis(np.indices(shape), 0, -1))
    middle = tuple(slice(length // 4, length - length // 4) for length in shape)
    before, after = points[middle].reshape(-1, 3), (points + moves)[middle].reshape(-1, 3)
    matrix = np.eye(4)
    matrix[:3] = np.linalg.lstsq(np.column_stack([before, np.ones(len(before))]), after)[0].T
    return Warp(matrix, apply_affine(np.linalg.inv(matrix), points + moves) - points, grid)


def read_transform(path: Path, affine: Path | None, *, is_inverse: bool) -> SimpleITK.Transform:
    """Read a transform file, or a field of displacements with the affine that ANTs wrote for it."""
    if affine and not affine.exists():
        raise UnreadableError(f"needs {affine.name} beside it")
    try:
        if not path.name.lower().endswith((".nii", ".nii.gz")):
            return SimpleITK.ReadTransform(str(path))
        field = SimpleITK.DisplacementFieldTransform(
            SimpleITK.ReadImage(str(path), SimpleITK.sitkVectorFloat64)
        )
        if affine is None:
            return field
        linear = SimpleITK.ReadTransform(str(affine))
    except RuntimeError:
        raise UnreadableError("is not a transform that ITK can read") from None
    # The last in the list is applied first.
    return SimpleITK.CompositeTransform(
        [field, linear.GetInverse()] if is_inverse else [linear, field]
    )


def write_as_ants(warp: Warp, prefix: Path) -> list[Path]:
    """Write the files that antsRegistration would, with the template as the fixed image."""
    matrix = FLIP @ warp.matrix @ FLIP
    files = [Path(f"{prefix}0GenericAffine.mat")]
    linear = SimpleITK.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())
    SimpleITK.WriteTransform(linear, str(files[0]))
    if warp.shifts is not None and warp.grid is not None:
        points = warp.grid.to_world(np.moveaxis(np.indices(warp.grid.shape), 0, -1))
        for name, shifts in (
            ("Warp", warp.shifts),
            ("InverseWarp", warp.unshifted(points) - points),
        ):
            files.append(Path(f"{prefix}1{name}.nii.gz"))
            field = as_itk_image(as_itk_points(shifts).astype(np.float32), warp.grid.affine)
            SimpleITK.WriteImage(field, str(files[-1]))
    return files

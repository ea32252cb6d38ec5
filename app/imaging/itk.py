"""To and from ITK, whose x runs to the left and whose y runs backwards."""

from pathlib import Path

import numpy as np
import SimpleITK
from nibabel.affines import apply_affine, from_matvec

from ..core.errors import UnreadableError
from .grid import Array, Grid
from .warping import Warp

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])  # its own inverse

_FIELD_STEP_MM = 2  # at which a nonlinear transform is sampled


def as_itk_points(points: Array) -> Array:
    """Return points or shifts, shape (..., 3), along ITK's axes. A second call turns them back."""
    return np.asarray(points * RAS_TO_LPS.diagonal()[:3])


def as_itk_image(values: Array, affine: Array) -> SimpleITK.Image:
    """Return an array as an image of ITK's. A fourth axis holds vectors."""
    image = SimpleITK.GetImageFromArray(values.swapaxes(0, 2), values.ndim == 4)
    lps_affine = RAS_TO_LPS @ affine
    spacing = np.linalg.norm(lps_affine[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((lps_affine[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(lps_affine[:3, 3].tolist())
    return image


def as_affine(transform: SimpleITK.Transform) -> Array:
    """Return a linear transform's affine from the fixed image's mm to the moving image's."""
    basis = np.eye(4, 3, -1).tolist()
    origin, *axis_ends = (np.array(transform.TransformPoint(point)) for point in basis)
    return np.asarray(RAS_TO_LPS @ from_matvec((axis_ends - origin).T, origin) @ RAS_TO_LPS)


def as_warp(transform: SimpleITK.Transform, fixed_grid: Grid) -> Warp:
    """Return any transform as an affine and shifts, over a grid of its fixed image."""
    if transform.IsLinear():
        return Warp(as_affine(transform))
    steps = np.maximum(_FIELD_STEP_MM // fixed_grid.spacing, 1)
    shape = tuple((np.array(fixed_grid.shape) // steps + 1).astype(int).tolist())
    grid = Grid(shape, fixed_grid.affine @ np.diag([*steps, 1]))
    sampler = SimpleITK.TransformToDisplacementFieldFilter()
    sampler.SetReferenceImage(as_itk_image(np.zeros(shape, np.uint8), grid.affine))
    moves = as_itk_points(SimpleITK.GetArrayFromImage(sampler.Execute(transform)).swapaxes(0, 2))
    points = grid.to_world(np.moveaxis(np.indices(shape), 0, -1))
    moved_points = points + moves
    # The affine that fits the middle of the image best. The shifts are what it leaves.
    middle = tuple(slice(length // 4, length - length // 4) for length in shape)
    sources, targets = points[middle].reshape(-1, 3), moved_points[middle].reshape(-1, 3)
    affine = np.eye(4)
    affine[:3] = np.linalg.lstsq(np.column_stack([sources, np.ones(len(sources))]), targets)[0].T
    return Warp(affine, apply_affine(np.linalg.inv(affine), moved_points) - points, grid)


def read_transform(
    path: Path, affine_path: Path | None, *, is_inverse: bool
) -> SimpleITK.Transform:
    """Return the transform in a file, joined with the affine that ANTs wrote beside a field."""
    if affine_path and not affine_path.exists():
        raise UnreadableError(f"needs {affine_path.name} beside it")
    try:
        if not path.name.lower().endswith((".nii", ".nii.gz")):
            return SimpleITK.ReadTransform(str(path))
        field = SimpleITK.DisplacementFieldTransform(
            SimpleITK.ReadImage(str(path), SimpleITK.sitkVectorFloat64)
        )
        if affine_path is None:
            return field
        affine = SimpleITK.ReadTransform(str(affine_path))
    except RuntimeError:
        raise UnreadableError("is not a transform that ITK can read") from None
    # The last in the list is applied first.
    return SimpleITK.CompositeTransform(
        [field, affine.GetInverse()] if is_inverse else [affine, field]
    )


def write_as_ants(warp: Warp, prefix: Path) -> list[Path]:
    """Return the paths of the files that this writes, as antsRegistration would write them.

    The template is the fixed image.
    """
    affine = RAS_TO_LPS @ warp.affine @ RAS_TO_LPS
    paths = [Path(f"{prefix}0GenericAffine.mat")]
    transform = SimpleITK.AffineTransform(affine[:3, :3].ravel().tolist(), affine[:3, 3].tolist())
    SimpleITK.WriteTransform(transform, str(paths[0]))
    if warp.shifts is not None and warp.grid is not None:
        points = warp.grid.to_world(np.moveaxis(np.indices(warp.grid.shape), 0, -1))
        inverse_shifts = warp.unshift(points) - points
        for name, shifts in (("Warp", warp.shifts), ("InverseWarp", inverse_shifts)):
            paths.append(Path(f"{prefix}1{name}.nii.gz"))
            field = as_itk_image(as_itk_points(shifts).astype(np.float32), warp.grid.affine)
            SimpleITK.WriteImage(field, str(paths[-1]))
    return paths

"""Standard space: MNI152NLin2009aSym, as nilearn ships it (Fonov et al., 2011)."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from ..core.bundled import bundled
from ..imaging.grid import Array, Grid
from ..imaging.read import read_volume

_MNI = 4  # NIfTI's code for this world
STANDARD_GRID = Grid((197, 233, 189), from_matvec(np.eye(3), (-98, -134, -72)), form_code=_MNI)
COARSE_MM = 2
# Just around the brain, and symmetric about x = 0, so that flipping an array mirrors it.
COARSE = Grid((81, 99, 81), from_matvec(COARSE_MM * np.eye(3), (-80, -114, -72)), form_code=_MNI)

BRAIN_CENTRE_MM = np.array([0, -20, 10])
BRAIN_RADIUS_MM = 80  # roughly; it keeps the terms of a polynomial over the brain near 1
BLUR_REACH_SIGMAS = 2.5

_NEAR_THE_BRAIN_MM = 4
_WHITE_MATTER_LEVEL = 220  # in the template's own file

# The ventricles are the deep fluid above the brainstem and before the cerebellum that joins a box
# in the body of each lateral ventricle. The box's x counts from the midline.
_BRIGHTEST_FLUID = 0.55
_MIN_VENTRICLE_DEPTH_MM = 22
_LOWEST_VENTRICLE_Z_MM = -6
_HINDMOST_VENTRICLE_Y_MM = -62
_VENTRICLE_BOX_MM = ((8, -30, 16), (22, 10, 28))
# Near the midline and this far back, fluid is outside of them.
_MIDLINE_HALF_WIDTH_MM = 3
_HINDMOST_MIDLINE_Y_MM = -22


@cache
def standard_image(name: str = "t1") -> Array:
    """Return the template's `t1`, `gm` or `wm` at 1 mm, as 8-bit values."""
    file = f"datasets/data/mni_icbm152_{name}_tal_nlin_sym_09a_converted.nii.gz"
    return read_volume(bundled("nilearn", file)).raw


def blurred(image: Array, sigma_mm: float) -> Array:
    """Return an image on the coarse grid after a Gaussian blur, as 32-bit floats."""
    sigma = sigma_mm / COARSE_MM
    return np.asarray(
        ndimage.gaussian_filter(image, sigma, output=np.float32, truncate=BLUR_REACH_SIGMAS)
    )


@dataclass(frozen=True, eq=False)
class Template:
    """The standard brain, as arrays on the coarse grid."""

    t1: Array  # white matter is 1
    grey: Array  # the share of each voxel that is grey matter
    white: Array
    brain_share: Array

    @cached_property
    def brain(self) -> Array:
        """Whether each voxel is mostly brain."""
        return np.asarray(self.brain_share > 0.5)

    @cached_property
    def depth_mm(self) -> Array:
        """Each voxel's depth below the brain's surface, which is negative outside of it."""
        inside, outside = (
            ndimage.distance_transform_edt(np.pad(side, 1, "edge"), COARSE_MM)[1:-1, 1:-1, 1:-1]
            for side in (self.brain, ~self.brain)
        )
        return np.asarray(inside - outside, np.float32)

    @cached_property
    def points(self) -> Array:
        """Each voxel's point in mm, along a fourth axis."""
        return COARSE.to_world(np.moveaxis(np.indices(COARSE.shape), 0, -1)).astype(np.float32)

    @cached_property
    def ventricles(self) -> Array:
        """Whether each voxel is in the lateral or third ventricles."""
        x, y, z = np.moveaxis(self.points, -1, 0)
        labels, _ = ndimage.label(
            (self.t1 < _BRIGHTEST_FLUID)
            & (self.depth_mm > _MIN_VENTRICLE_DEPTH_MM)
            & (z > _LOWEST_VENTRICLE_Z_MM)
            & (y > _HINDMOST_VENTRICLE_Y_MM)
        )
        (inner, back, bottom), (outer, front, top) = _VENTRICLE_BOX_MM
        x = np.abs(x)
        in_box = (inner < x) & (x < outer) & (back < y) & (y < front) & (bottom < z) & (z < top)
        fluid = np.isin(labels, np.setdiff1d(labels[in_box], [0]))
        return np.asarray(fluid & ((x > _MIDLINE_HALF_WIDTH_MM) | (y > _HINDMOST_MIDLINE_Y_MM)))

    @cached_property
    def from_ventricles_mm(self) -> Array:
        """Each voxel's distance from the ventricles."""
        return np.asarray(ndimage.distance_transform_edt(~self.ventricles, COARSE_MM), np.float32)


@cache
def template() -> Template:
    """Return the template on the coarse grid. It is read once in a process."""
    t1 = standard_image()
    grey, white = (_on_the_coarse_grid(standard_image(name)) / 255 for name in ("gm", "wm"))
    return Template(
        _on_the_coarse_grid(t1) / _WHITE_MATTER_LEVEL, grey, white, _on_the_coarse_grid(t1 > 0)
    )


def share_on_the_brain(points: Array) -> float:
    """Return the share of points in mm, shape (n, 3), that lie in or just outside of the brain."""
    voxels = np.moveaxis(apply_affine(COARSE.inverse, points), -1, 0)
    depths_mm = ndimage.map_coordinates(template().depth_mm, voxels, order=0, cval=-np.inf)
    return float(np.mean(depths_mm > -_NEAR_THE_BRAIN_MM))


def _on_the_coarse_grid(image: Array) -> Array:
    """Return the mean of an image on the standard grid over each voxel of the coarse one."""
    start = STANDARD_GRID.inverse[:3] @ COARSE.affine[:, 3]
    for axis, (first, length) in enumerate(zip(start.astype(int), COARSE.shape, strict=True)):
        middles = first + COARSE_MM * np.arange(length)
        low, middle, high = (image.take(middles + step, axis, mode="clip") for step in (-1, 0, 1))
        image = np.float32(0.25) * low + np.float32(0.5) * middle + np.float32(0.25) * high
    return np.ascontiguousarray(image)

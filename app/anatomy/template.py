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
STANDARD = Grid((197, 233, 189), from_matvec(np.eye(3), (-98, -134, -72)), form_code=_MNI)
# Just around the brain, and symmetric about x = 0, so that flipping an array mirrors it.
COARSE = Grid((81, 99, 81), from_matvec(2 * np.eye(3), (-80, -114, -72)), form_code=_MNI)

_NEAR_THE_BRAIN_MM = 4
_WHITE_MATTER = 220  # in the template's own file


@cache
def standard_image(name: str = "t1") -> Array:
    """Return the template's `t1`, `gm` or `wm` at 1 mm, as 8-bit values."""
    file = f"datasets/data/mni_icbm152_{name}_tal_nlin_sym_09a_converted.nii.gz"
    return read_volume(bundled("nilearn", file)).raw


def blurred(values: Array, sigma_mm: float) -> Array:
    """Smooth an image on the coarse grid."""
    return np.asarray(
        ndimage.gaussian_filter(values, sigma_mm / 2, output=np.float32, truncate=2.5)
    )


@dataclass(frozen=True, eq=False)
class Template:
    """On the coarse grid. The T1 is scaled so that white matter is 1."""

    t1: Array
    grey: Array
    white: Array
    share: Array  # of each voxel that lies within the brain

    @cached_property
    def brain(self) -> Array:
        return np.asarray(self.share > 0.5)

    @cached_property
    def depth_mm(self) -> Array:
        """Below the brain's surface; negative outside of it."""
        inside, outside = (
            ndimage.distance_transform_edt(np.pad(side, 1, "edge"), 2)[1:-1, 1:-1, 1:-1]
            for side in (self.brain, ~self.brain)
        )
        return np.asarray(inside - outside, np.float32)

    @cached_property
    def points(self) -> Array:
        """Each voxel's place in millimetres, along the last axis."""
        return COARSE.to_world(np.moveaxis(np.indices(COARSE.shape), 0, -1)).astype(np.float32)

    @cached_property
    def ventricles(self) -> Array:
        """The lateral and third ventricles."""
        x, y, z = np.moveaxis(self.points, -1, 0)
        labels, _ = ndimage.label((self.t1 < 0.55) & (self.depth_mm > 22) & (z > -6) & (y > -62))
        lateral = (np.abs(x) > 8) & (np.abs(x) < 22) & (z > 16) & (z < 28) & (y > -30) & (y < 10)
        found = np.isin(labels, np.setdiff1d(labels[lateral], [0]))
        return np.asarray(found & ((np.abs(x) > 3) | (y > -22)))

    @cached_property
    def from_ventricles_mm(self) -> Array:
        return np.asarray(ndimage.distance_transform_edt(~self.ventricles, 2), np.float32)


@cache
def template() -> Template:
    def coarse(values: Array) -> Array:
        start = STANDARD.inverse[:3] @ COARSE.affine[:, 3]
        for axis, (first, length) in enumerate(zip(start.astype(int), COARSE.shape, strict=True)):
            middle = first + 2 * np.arange(length)
            left, centre, right = (
                values.take(middle + step, axis, mode="clip") for step in (-1, 0, 1)
            )
            values = np.float32(0.25) * left + np.float32(0.5) * centre + np.float32(0.25) * right
        return np.ascontiguousarray(values)

    t1 = standard_image()
    grey, white = (coarse(standard_image(name)) / 255 for name in ("gm", "wm"))
    return Template(coarse(t1) / _WHITE_MATTER, grey, white, coarse(t1 > 0))


def share_on_the_brain(places_mm: Array) -> float:
    """Return the share of some places that lie in the template's brain, or just outside of it."""
    voxels = np.moveaxis(apply_affine(COARSE.inverse, places_mm), -1, 0)
    depths = ndimage.map_coordinates(template().depth_mm, voxels, order=0, cval=-99)
    return float(np.mean(depths > -_NEAR_THE_BRAIN_MM))

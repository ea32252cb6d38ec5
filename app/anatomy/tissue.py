"""A T1 on the template's grid, made comparable with it: no bias field, no skull, the same scale."""

from functools import cache

import numpy as np

from ..imaging.grid import Array
from .bias import bias_field
from .template import template

GREY_MATTER = 0.6  # where fluid is 0 and white matter is 1

# Outside of the template's brain, a scan fades to 0 at this distance.
_RIM_WITH_SKULL_MM = 3
_RIM_WITHOUT_SKULL_MM = 9
_FADE_MM = 3

_PURE_TISSUE_SHARE = 0.85  # of a voxel of the template
_MAX_GREY_OF_WHITE = 0.9
_MAX_FLUID_OF_GREY = 0.65
_FLUID_PERCENTILE = 20  # within the ventricles
_FLUID_MARGIN = 1.15  # times that percentile, so that most fluid is 0
# A scan that is this many times as bright as its white matter, or more, gets the highest level.
_BRIGHTEST_OF_WHITE = 1.3
_HIGHEST_LEVEL = 1.15


def as_tissue(t1: Array, *, has_skull: bool) -> Array:
    """Return a T1 on the coarse grid with 0.6 for grey matter and 1 for white matter.

    Fluid is 0, and so is all that is not brain.
    """
    flat_t1 = t1 / bias_field(t1)
    tissue = _on_the_tissue_scale(flat_t1, np.maximum(flat_t1, flat_t1[::-1]))
    rim_mm = _RIM_WITH_SKULL_MM if has_skull else _RIM_WITHOUT_SKULL_MM
    return np.asarray(tissue * np.clip((template().depth_mm + rim_mm) / _FADE_MM, 0, 1), np.float32)


@cache
def normal_tissue() -> Array:
    """Return the template's own T1 on the scale of `as_tissue`."""
    t1 = template().t1
    return _on_the_tissue_scale(t1, t1).astype(np.float32)


def _on_the_tissue_scale(t1: Array, brighter_side: Array) -> Array:
    """Return a T1 with its fluid, grey matter and white matter moved to their fixed levels.

    The last two are measured on the brighter of each voxel and its twin, so no lesion shifts them.
    """
    mni = template()
    grey, white = (
        np.median(brighter_side[share > _PURE_TISSUE_SHARE]) for share in (mni.grey, mni.white)
    )
    grey = min(grey, _MAX_GREY_OF_WHITE * white)
    fluid = _FLUID_MARGIN * np.percentile(t1[mni.ventricles], _FLUID_PERCENTILE)
    fluid = min(fluid, _MAX_FLUID_OF_GREY * grey)
    scan_levels = (fluid, grey, white, _BRIGHTEST_OF_WHITE * white)
    return np.asarray(np.interp(t1, scan_levels, (0, GREY_MATTER, 1, _HIGHEST_LEVEL)))

"""What the detector knows of each voxel of a T1 that lies on the template's coarse grid.

The ideas are those of three published methods: how far a voxel is from normal tissue (ALI), which
tissue is missing or out of place (lesion_gnb), and how it differs from its twin in the other
hemisphere, in neighbourhoods of several sizes (LINDA).
"""

from functools import cache

import numpy as np
from scipy import ndimage

from ..imaging.grid import Array
from .template import blurred, template
from .tissue import GREY_MATTER, normal_tissue
from .warp import enlarged_ventricles

TISSUE_FEATURES = 3  # the first ones, which are all that the naive Bayes classifier sees


@cache
def judged() -> Array:
    """Return the voxels that can be lesion."""
    return np.asarray(template().depth_mm > -2)


def features_of(tissue: Array) -> Array:
    """Return a row for each judged voxel."""
    own, normal = template(), normal_tissue()
    ventricles = enlarged_ventricles(tissue).astype(np.float32)
    counted = own.share * (1 - ventricles)
    fluid = np.clip(1 - tissue / GREY_MATTER, 0, 1)
    white = np.clip((tissue - GREY_MATTER) / (1 - GREY_MATTER), 0, 1)
    # Too dark for grey matter and too bright for fluid: thin around a sulcus, thick in a scar.
    scar = np.clip(1 - np.abs(tissue - 0.35) / 0.25, 0, 1)
    lacking = [_mean_near(normal - tissue, counted, mm) for mm in (2, 4, 9)]
    brightest = [ndimage.maximum_filter(tissue, size) for size in (3, 5)]
    missing_white = _mean_near(own.white - white, counted, 3)
    smooth = blurred(tissue, 2)
    columns = [
        *(lacking[1], lacking[1] - lacking[1][::-1], missing_white),
        *(tissue, smooth, lacking[0], lacking[2], *brightest, ndimage.minimum_filter(tissue, 3)),
        *(one[::-1] for one in (smooth, lacking[0], lacking[2], missing_white, brightest[1])),
        *(_mean_near(one, counted, mm) for one in (fluid, scar, white) for mm in (2, 5)),
        blurred(np.abs(tissue - smooth), 3),
        ndimage.minimum_filter(brightest[1], 5) - tissue,  # how deep a narrow dark spot is
        *(ventricles, blurred(ventricles, 4)),
    ]
    return np.column_stack([*(one[judged()] for one in columns), _of_the_template()])


def context_of(chances: Array) -> Array:
    """Return what an earlier guess says around each judged voxel, and around its twin."""
    whole = on_the_grid(chances)
    near = [_mean_near(whole, template().share, mm) for mm in (2, 5, 12)]
    return np.column_stack([one[judged()] for one in (whole, *near, near[1][::-1], near[2][::-1])])


def on_the_grid(rows: Array) -> Array:
    whole = np.zeros(judged().shape, np.float32)
    whole[judged()] = rows
    return whole


def _mean_near(values: Array, weights: Array, sigma_mm: float) -> Array:
    return np.asarray(blurred(values * weights, sigma_mm) / (blurred(weights, sigma_mm) + 0.02))


@cache
def _of_the_template() -> Array:
    """No feature names a place, so the detector cannot learn where its training lesions lay."""
    own = template()
    from_midline = np.abs(own.points[..., 0])
    near = (np.minimum(mm, 16) / 16 for mm in (own.depth_mm, own.from_ventricles_mm, from_midline))
    columns = (normal_tissue(), blurred(normal_tissue(), 4), own.white, *near)
    return np.column_stack([one[judged()] for one in columns]).astype(np.float32)

"""What the detector knows of each voxel of a T1 that lies on the template's coarse grid.

The ideas are those of three published methods: how far a voxel is from normal tissue (ALI), which
tissue is missing or out of place (lesion_gnb), and how it differs from its twin in the other
hemisphere, in neighbourhoods of several sizes (LINDA).

The detector's weights were fitted to these features, in this order and with these numbers. After
any change here, they must be fitted again.
"""

from functools import cache

import numpy as np
from scipy import ndimage

from ..imaging.grid import Array
from .template import blurred, template
from .tissue import GREY_MATTER, normal_tissue
from .warp import enlarged_ventricles

TISSUE_FEATURES = 3  # the first ones, which are all that the naive Bayes classifier sees

_JUDGED_RIM_MM = 2  # around the template's brain
# Too dark for grey matter and too bright for fluid: thin around a sulcus, thick in a scar.
_SCAR_LEVEL = 0.35
_SCAR_HALF_WIDTH = 0.25
_MIN_WEIGHT = 0.02  # draws a mean to 0 where next to nothing counts
_FARTHEST_MM = 16  # beyond it, all distances are alike

# The sizes of neighbourhoods.
_DEFICIT_SIGMAS_MM = (2, 4, 9)
_SHARE_SIGMAS_MM = (2, 5)
_CONTEXT_SIGMAS_MM = (2, 5, 12)
_SMOOTH_SIGMA_MM = 2
_WHITE_SIGMA_MM = 3
_TEXTURE_SIGMA_MM = 3
_ANATOMY_SIGMA_MM = 4
_NARROW_VOXELS = 3
_WIDE_VOXELS = 5


@cache
def judged() -> Array:
    """Return which voxels of the coarse grid can be lesion."""
    return np.asarray(template().depth_mm > -_JUDGED_RIM_MM)


def features_of(tissue: Array) -> Array:
    """Return a row of features for each judged voxel, from a T1 as `as_tissue` gives it."""
    mni = template()
    ventricles = enlarged_ventricles(tissue).astype(np.float32)
    weights = mni.brain_share * (1 - ventricles)
    fluid = np.clip(1 - tissue / GREY_MATTER, 0, 1)
    white = np.clip((tissue - GREY_MATTER) / (1 - GREY_MATTER), 0, 1)
    scar = np.clip(1 - np.abs(tissue - _SCAR_LEVEL) / _SCAR_HALF_WIDTH, 0, 1)
    narrow_deficit, deficit, wide_deficit = (
        _local_mean(normal_tissue() - tissue, weights, sigma) for sigma in _DEFICIT_SIGMAS_MM
    )
    white_deficit = _local_mean(mni.white - white, weights, _WHITE_SIGMA_MM)
    narrow_maximum = ndimage.maximum_filter(tissue, _NARROW_VOXELS)
    wide_maximum = ndimage.maximum_filter(tissue, _WIDE_VOXELS)
    smooth_tissue = blurred(tissue, _SMOOTH_SIGMA_MM)
    of_the_twin = (smooth_tissue, narrow_deficit, wide_deficit, white_deficit, wide_maximum)
    features = [
        *(deficit, deficit - deficit[::-1], white_deficit),
        *(tissue, smooth_tissue, narrow_deficit, wide_deficit, narrow_maximum, wide_maximum),
        ndimage.minimum_filter(tissue, _NARROW_VOXELS),
        *(feature[::-1] for feature in of_the_twin),
        *(
            _local_mean(share, weights, sigma)
            for share in (fluid, scar, white)
            for sigma in _SHARE_SIGMAS_MM
        ),
        blurred(np.abs(tissue - smooth_tissue), _TEXTURE_SIGMA_MM),
        ndimage.minimum_filter(wide_maximum, _WIDE_VOXELS) - tissue,  # a narrow dark spot's depth
        *(ventricles, blurred(ventricles, _ANATOMY_SIGMA_MM)),
    ]
    return np.column_stack([*(feature[judged()] for feature in features), _template_features()])


def context_of(chances: Array) -> Array:
    """Return a row for each judged voxel: what an earlier guess says around it and its twin."""
    guess = on_the_grid(chances)
    narrow_mean, mean, wide_mean = (
        _local_mean(guess, template().brain_share, sigma) for sigma in _CONTEXT_SIGMAS_MM
    )
    features = (guess, narrow_mean, mean, wide_mean, mean[::-1], wide_mean[::-1])
    return np.column_stack([feature[judged()] for feature in features])


def on_the_grid(chances: Array) -> Array:
    """Return a number for each judged voxel as an image on the coarse grid, with 0 elsewhere."""
    image = np.zeros(judged().shape, np.float32)
    image[judged()] = chances
    return image


def _local_mean(image: Array, weights: Array, sigma_mm: float) -> Array:
    """Return the weighted mean of an image around each voxel."""
    return np.asarray(
        blurred(image * weights, sigma_mm) / (blurred(weights, sigma_mm) + _MIN_WEIGHT)
    )


@cache
def _template_features() -> Array:
    """Return a row for each judged voxel, of what is normal there.

    None of it tells a voxel's point, so the detector cannot learn where its training lesions lay.
    """
    mni, normal = template(), normal_tissue()
    distances_mm = (mni.depth_mm, mni.from_ventricles_mm, np.abs(mni.points[..., 0]))
    distances = (np.minimum(mm, _FARTHEST_MM) / _FARTHEST_MM for mm in distances_mm)
    features = (normal, blurred(normal, _ANATOMY_SIGMA_MM), mni.white, *distances)
    return np.column_stack([feature[judged()] for feature in features]).astype(np.float32)

"""The bias field of a T1 on the template's coarse grid: how bright its brightest tissue is."""

from functools import cache
from itertools import product

import numpy as np
from scipy import ndimage

from ..imaging.grid import Array
from .template import BRAIN_CENTRE_MM, BRAIN_RADIUS_MM, template

_MIN_FIELD = 1e-9  # where the scan is blank, so that blank stays blank when it is divided

# The smooth field. It is fitted to logarithms, on every other voxel.
_EVERY_OTHER = np.s_[::2, ::2, ::2]
_MIN_TISSUE_DEPTH_MM = 2
_MIN_FIT_DEPTH_MM = 5
_MIN_FROM_VENTRICLES_MM = 3
_BRIGHTEST_WITHIN_VOXELS = 5
_MIN_SCAN_SHARE = 0.02  # of the scan's usual brightness
_MIN_TEMPLATE_LEVEL = 0.1
_DEGREE = 3
_ROBUST_ROUNDS = 4
_DARK_OUTLIER_LOG = 0.08  # a lesion is dark, so dark residuals lose their weight sooner
_BRIGHT_OUTLIER_LOG = 0.25
_LESION_LOG = -0.15  # a darker residual is not bias
_RESIDUAL_SIGMA_SAMPLES = 4
_MIN_WEIGHT = 1e-6
_ONE_SD_PERCENTILES = (16, 84)
_MAX_SMOOTH_SD_LOG = 0.17  # with a larger spread, a field is not a coil's smooth one

# The sharp field.
_SULCUS_VOXELS = 7
_VENTRICLE_VOXELS = 15
_NEAR_VENTRICLES_MM = 10
_MIN_CLOSED_LEVEL = 0.6  # of the template
_FLOOR_DEPTH_MM = 4
_FLOOR_PERCENTILE = 5


def bias_field(t1: Array) -> Array:
    """Return the field, always above 0, by which a T1 is brighter than the template.

    A smooth field is fitted, in which no dark lesion counts. If that leaves much unexplained, the
    field follows the scan closely instead.
    """
    mni, design = template(), _polynomial_terms()
    inside = mni.depth_mm[_EVERY_OTHER] > _MIN_FIT_DEPTH_MM
    inside &= mni.from_ventricles_mm[_EVERY_OTHER] > _MIN_FROM_VENTRICLES_MM
    scan_levels, template_levels = _brightest_nearby(t1), _brightest_nearby(mni.t1)
    floor = _MIN_SCAN_SHARE * np.median(scan_levels[inside]) + _MIN_FIELD
    log_ratio = np.log(
        np.maximum(scan_levels, floor) / np.maximum(template_levels, _MIN_TEMPLATE_LEVEL)
    )
    brighter_side = np.maximum(log_ratio, log_ratio[::-1])
    trend = design @ np.linalg.lstsq(design[inside], brighter_side[inside])[0]
    for _ in range(_ROBUST_ROUNDS):
        residuals = (log_ratio - trend)[inside]
        scales = np.where(residuals < 0, _DARK_OUTLIER_LOG, _BRIGHT_OUTLIER_LOG)
        weights = 1 / (1 + np.square(residuals / scales))
        weighted_design = design[inside] * weights[:, None]
        trend = design @ np.linalg.lstsq(weighted_design, log_ratio[inside] * weights)[0]
    # What remains on both sides alike is bias too, unless it is small and rare like two lesions.
    residuals = np.maximum(log_ratio - trend, (log_ratio - trend)[::-1])
    low, high = np.percentile(residuals[inside], _ONE_SD_PERCENTILES)
    if (high - low) / 2 > _MAX_SMOOTH_SD_LOG:
        return _sharp_field(t1)
    is_intact = inside & (residuals > _LESION_LOG)
    local_sum = ndimage.gaussian_filter(residuals * is_intact, _RESIDUAL_SIGMA_SAMPLES)
    local_weight = ndimage.gaussian_filter(is_intact.astype(float), _RESIDUAL_SIGMA_SAMPLES)
    trend = np.clip(trend, trend[inside].min(), trend[inside].max())
    log_field = trend + local_sum / (local_weight + _MIN_WEIGHT)
    zoom = np.divide(t1.shape, log_field.shape)
    return np.asarray(np.exp(ndimage.zoom(log_field, zoom, np.float32, order=1)))


def _brightest_nearby(t1: Array) -> Array:
    """Return the brightest value of the brain around every other voxel."""
    brain = np.where(template().depth_mm > _MIN_TISSUE_DEPTH_MM, t1, 0)
    return np.asarray(ndimage.maximum_filter(brain, _BRIGHTEST_WITHIN_VOXELS)[_EVERY_OTHER])


def _sharp_field(t1: Array) -> Array:
    """Return a field that follows sudden steps, as a failed correction leaves them.

    A lesion takes its twin's level.
    """
    mni = template()
    field = _without_fluid(t1) / np.maximum(_without_fluid(mni.t1), _MIN_CLOSED_LEVEL)
    field = np.maximum(field, ndimage.grey_erosion(field, _SULCUS_VOXELS)[::-1])
    floor = np.percentile(field[mni.depth_mm > _FLOOR_DEPTH_MM], _FLOOR_PERCENTILE)
    # That is 0 if a bad affine lays much of the template's brain on blank background.
    return np.asarray(np.maximum(field, max(floor, _MIN_FIELD)))


def _without_fluid(t1: Array) -> Array:
    """Return a T1 whose sulci and ventricles are filled with the tissue around them."""
    narrow, wide = (ndimage.grey_closing(t1, size) for size in (_SULCUS_VOXELS, _VENTRICLE_VOXELS))
    return np.asarray(np.where(template().from_ventricles_mm < _NEAR_VENTRICLES_MM, wide, narrow))


@cache
def _polynomial_terms() -> Array:
    """Return the terms of a cubic at every other voxel, along a fourth axis.

    Only one of them, x itself, tells left from right.
    """
    points = template().points[_EVERY_OTHER]
    x, y, z = np.moveaxis((points - BRAIN_CENTRE_MM) / BRAIN_RADIUS_MM, -1, 0)
    terms = [
        x**a * y**b * z**c
        for a, b, c in product(range(_DEGREE + 1), repeat=3)
        if a + b + c <= _DEGREE and (a % 2 == 0 or a + b + c == 1)
    ]
    return np.stack(terms, -1)

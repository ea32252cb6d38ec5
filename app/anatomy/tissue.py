"""A T1 on the template's grid, made comparable with it: no bias field, no skull, the same scale."""

from functools import cache
from itertools import product

import numpy as np
from scipy import ndimage

from ..imaging.grid import Array
from .template import template

GREY_MATTER = 0.6  # where fluid is 0 and white matter is 1
_SHARP_BIAS = 0.17  # the spread, in logarithms, beyond which a field is not a coil's smooth one
_LEAST_FIELD = 1e-9  # where the scan is blank, so that blank stays blank when it is divided


def as_tissue(values: Array, *, has_skull: bool) -> Array:
    """Return 0 for fluid and all that is not brain, 0.6 for grey matter and 1 for white matter."""
    own = template()
    values = values / _bias(values)
    values = _on_one_scale(values, np.maximum(values, values[::-1]))
    return np.asarray(
        values * np.clip((own.depth_mm + (3 if has_skull else 9)) / 3, 0, 1), np.float32
    )


@cache
def normal_tissue() -> Array:
    t1 = template().t1
    return _on_one_scale(t1, t1).astype(np.float32)


def _on_one_scale(values: Array, better_side: Array) -> Array:
    """Levels come from the brighter of each voxel and its twin, so no lesion shifts them."""
    own = template()
    grey, white = (np.median(better_side[tissue > 0.85]) for tissue in (own.grey, own.white))
    grey = min(grey, 0.9 * white)
    fluid = min(1.15 * np.percentile(values[own.ventricles], 20), 0.65 * grey)
    return np.asarray(
        np.interp(values, (fluid, grey, white, 1.3 * white), (0, GREY_MATTER, 1, 1.15))
    )


def _bias(values: Array) -> Array:
    """Fit a smooth field to how bright the brightest tissue is, and let no dark lesion count."""
    own, half = template(), np.s_[::2, ::2, ::2]
    inside, design = (own.depth_mm[half] > 5) & (own.from_ventricles_mm[half] > 3), _polynomials()
    brightest, expected = (
        ndimage.maximum_filter(np.where(own.depth_mm > 2, image, 0), 5)[half]
        for image in (values, own.t1)
    )
    floor = 0.02 * np.median(brightest[inside]) + _LEAST_FIELD
    ratio = np.log(np.maximum(brightest, floor) / np.maximum(expected, 0.1))
    fitted = design @ np.linalg.lstsq(design[inside], np.maximum(ratio, ratio[::-1])[inside])[0]
    for _ in range(4):
        left = (ratio - fitted)[inside]
        weights = 1 / (1 + np.square(left / np.where(left < 0, 0.08, 0.25)))
        fitted = (
            design @ np.linalg.lstsq(design[inside] * weights[:, None], ratio[inside] * weights)[0]
        )
    # What is left on both sides alike is bias too, unless it is small and rare like two lesions.
    left = np.maximum(ratio - fitted, (ratio - fitted)[::-1])
    if np.diff(np.percentile(left[inside], (16, 84)))[0] / 2 > _SHARP_BIAS:
        return _sharp_bias(values)
    counted = inside & (left > -0.15)
    near, weight = (ndimage.gaussian_filter(one * counted, 4) for one in (left, 1.0))
    field = np.clip(fitted, *np.percentile(fitted[inside], (0, 100))) + near / (weight + 1e-6)
    whole: Array = ndimage.zoom(field, np.divide(values.shape, field.shape), np.float32, order=1)
    return np.asarray(np.exp(whole))


def _sharp_bias(values: Array) -> Array:
    """Follow sudden steps, as a failed correction leaves them. A lesion takes its twin's level."""
    own = template()

    def brightest(image: Array) -> Array:
        narrow, wide = (ndimage.grey_closing(image, size) for size in (7, 15))
        return np.asarray(np.where(own.from_ventricles_mm < 10, wide, narrow))

    field = brightest(values) / np.maximum(brightest(own.t1), 0.6)
    field = np.maximum(field, ndimage.grey_erosion(field, 7)[::-1])
    # The percentile is 0 if a bad affine lays much of the template's brain on blank background.
    floor = max(np.percentile(field[own.depth_mm > 4], 5), _LEAST_FIELD)
    return np.asarray(np.maximum(field, floor))


@cache
def _polynomials() -> Array:
    """Of the third degree, but only linear in what tells left from right."""
    x, y, z = np.moveaxis((template().points[::2, ::2, ::2] - (0, -20, 10)) / 80, -1, 0)
    powers = [
        p
        for p in product(range(3), range(4), range(4))
        if sum(p) <= 3 and (p[0] != 1 or sum(p) == 1)
    ]
    return np.stack([x**a * y**b * z**c for a, b, c in powers], -1)

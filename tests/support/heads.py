"""Simulated scans in a scanner's own space: the template, bent and turned by a known mapping."""

from functools import cache

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from lesionqc.anatomy.template import STANDARD_GRID, standard_image
from tests.support.images import image, oblique

SHAPE, _VOXEL_MM = (84, 100, 84), 2
NATIVE = oblique((_VOXEL_MM,) * 3, (9, -4, 6), (-62, -95, -88))
# Points in standard space: in the left MCA's territory, and in the right cerebellum.
LEFT, RIGHT = (-42, -15, 22), (28, -62, -36)

_TO_STANDARD = oblique((1.1, 1.06, 1.14), (-8, 3, 0), (0, -18, 6))  # from the image's centre
_BEND_MM, _BEND_MM_PER_RADIAN = 2, 22
_LESION_DARKENING = 4  # the T1 is divided by this


def ball(centre, radius):
    """Return the brain within `radius` mm of a point, as booleans on the template's grid."""
    x, y, z = (
        axis + origin
        for axis, origin in zip(
            np.indices(STANDARD_GRID.shape, sparse=True), STANDARD_GRID.affine[:3, 3], strict=True
        )
    )
    is_near = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2 <= radius**2
    return is_near & (standard_image() > 0)


@cache
def _template_voxels():
    """Return where each native voxel lies among the template's, shape (3, *SHAPE)."""
    points = (np.moveaxis(np.indices(SHAPE), 0, -1) - np.array(SHAPE) / 2) * _VOXEL_MM
    points = apply_affine(_TO_STANDARD, points)
    points += _BEND_MM * np.sin(points[..., [1, 2, 0]] / _BEND_MM_PER_RADIAN)
    return np.moveaxis(apply_affine(STANDARD_GRID.inverse, points), -1, 0)


def in_native_space(values, order=0):
    """Return an image of the template's grid as uint8 on the native one."""
    return ndimage.map_coordinates(values.astype(np.uint8), _template_voxels(), order=order)


def stroke(lesion=None, **masks):
    """Return a case's images by name: a T1 with a dark lesion, and any masks.

    The lesion and the masks are given in standard space.
    """
    t1 = standard_image()
    if lesion is not None:
        t1 = np.where(lesion, t1 // _LESION_DARKENING, t1)
    arrays = {name: in_native_space(mask) for name, mask in masks.items()}
    arrays["t1"] = in_native_space(t1, order=1)
    return {name: image(values, NATIVE) for name, values in arrays.items()}


def study_of(**cases):
    """Return the images of several cases, by their paths in the plain layout."""
    return {f"{case}/{name}": file for case, files in cases.items() for name, file in files.items()}


def dice(first, second):
    """Return the Dice coefficient of the voxels above 0 in two arrays."""
    return 2 * ((first > 0) & (second > 0)).sum() / ((first > 0).sum() + (second > 0).sum())

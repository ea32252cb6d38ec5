"""Simulated scans in a scanner's own space: the template, bent and turned by a known mapping."""

from functools import cache

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from lesionqc.anatomy.template import STANDARD, standard_image
from tests.support.images import image, oblique

SHAPE = (84, 100, 84)
NATIVE = oblique((2, 2, 2), (9, -4, 6), (-62, -95, -88))
LEFT, RIGHT = (-42, -15, 22), (28, -62, -36)  # in the left MCA's territory; the right cerebellum


def ball(centre, radius):
    """On the template's grid."""
    x, y, z = (
        axis + first
        for axis, first in zip(np.ogrid[:197, :233, :189], (-98, -134, -72), strict=True)
    )
    near = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2 <= radius**2
    return near & (standard_image() > 0)


@cache
def _places():
    """Where each native voxel lies among the template's."""
    mm = (np.moveaxis(np.indices(SHAPE), 0, -1) - np.array(SHAPE) / 2) * 2
    mm = apply_affine(oblique((1.1, 1.06, 1.14), (-8, 3, 0), (0, -18, 6)), mm)
    mm += 2 * np.sin(mm[..., [1, 2, 0]] / 22)
    return np.moveaxis(apply_affine(STANDARD.inverse, mm), -1, 0)


def in_native_space(values, order=0):
    return ndimage.map_coordinates(values.astype(np.uint8), _places(), order=order)


def stroke(lesion=None, **masks):
    """The files of a case: a T1 with a dark lesion, and any masks, given in standard space."""
    t1 = (
        standard_image()
        if lesion is None
        else np.where(lesion, standard_image() // 4, standard_image())
    )
    files = {name: in_native_space(mask) for name, mask in masks.items()}
    return {
        name: image(values, NATIVE)
        for name, values in (files | {"t1": in_native_space(t1, 1)}).items()
    }


def study_of(**cases):
    return {f"{case}/{name}": file for case, files in cases.items() for name, file in files.items()}


def dice(first, second):
    return 2 * ((first > 0) & (second > 0)).sum() / ((first > 0).sum() + (second > 0).sum())

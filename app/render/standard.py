"""Pictures of standard space: a registration to check, and slices of a cohort's overlap."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image
from scipy import ndimage

from ..anatomy.template import STANDARD, standard_image
from ..imaging.grid import Array, Grid
from .lettering import write

_CHECKED_MM = [(2, -34), (2, -10), (2, 12), (2, 30), (2, 52), (1, -20), (0, -4), (0, 36)]
BRAIN_BOX = np.array([(10, 14, 0), (187, 224, 168)])  # the brain with a margin, in voxels
_ZOOM, _IN_A_ROW = 2, 4
_SURFACE, _VENTRICLES = (255, 90, 70), (80, 220, 255)
# From few cases to many, evenly brighter.
OVERLAP_COLOURS = ("#3b2fb5", "#b12a90", "#f2844b", "#f6f04a")


def plane_of(axis: int, index: int) -> tuple[Array, Array]:
    """Return the start and stop of one slice through the template's brain."""
    start, stop = BRAIN_BOX.copy()
    start[axis], stop[axis] = index, index + 1
    return start, stop


def draw_registration(greys: Callable[[Grid], Array]) -> Image.Image:
    """Draw the template's outlines on a scan, which `greys` gives on any grid of standard space."""
    width, height = _ZOOM * (BRAIN_BOX[1] - BRAIN_BOX[0])[:2]
    sheet = Image.new("RGB", (_IN_A_ROW * (width + 30), 2 * height))
    for number, (axis, mm) in enumerate(_CHECKED_MM):
        index = round(mm - STANDARD.affine[axis, 3])
        tile = _enlarged(_upright(greys(STANDARD.box(*plane_of(axis, index))), axis)).convert("RGB")
        outlines = _outlines(axis, index)
        tile.paste(outlines, outlines)
        write(tile, f"{'xyz'[axis]} = {mm}".replace("-", "−"), 4, 4, 14)
        if axis:
            write(tile, "L", 4, tile.height // 2, 14)
        row, column = divmod(number, _IN_A_ROW)
        left = column * (width + 30) + (width + 30 - tile.width) // 2
        sheet.paste(tile, (max(left, 0), row * height + (height - tile.height) // 2))
    return sheet


def draw_overlap(counts: Array, axis: int, index: int, most: int) -> Image.Image:
    """Draw one slice of how many lesions hold each voxel, with a pixel for each millimetre."""
    plane = tuple(map(slice, *plane_of(axis, index)))
    grey, cases = (_upright(values[plane], axis) for values in (standard_image(), counts))
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in OVERLAP_COLOURS])
    places = np.linspace(1, max(most, 2), len(stops))
    colours = np.stack([np.interp(cases, places, channel) for channel in stops.T], -1)
    opacity = 0.8 * (cases > 0)[..., None]
    return Image.fromarray((opacity * colours + (1 - opacity) * 0.8 * grey[..., None]).astype("u1"))


@cache
def _outlines(axis: int, index: int) -> Image.Image:
    t1 = _upright(standard_image()[tuple(map(slice, *plane_of(axis, index)))], axis)
    brain = np.asarray(_enlarged(ndimage.binary_fill_holes(t1 > 0) * np.uint8(255))) > 127
    fluid = (np.asarray(_enlarged(t1)) < 105) & ndimage.binary_erosion(brain, iterations=24)
    lines = np.zeros((*brain.shape, 4), np.uint8)
    for area, colour in ((brain, _SURFACE), (ndimage.binary_opening(fluid, None, 2), _VENTRICLES)):
        lines[area ^ ndimage.binary_erosion(area)] = (*colour, 255)
    return Image.fromarray(lines)


def _upright(plane: Array, axis: int) -> Array:
    """The left is on the left, and so is the nose."""
    return np.ascontiguousarray(plane.squeeze(axis).T[::-1, :: 1 if axis else -1])


def _enlarged(values: Array) -> Image.Image:
    size = _ZOOM * values.shape[1], _ZOOM * values.shape[0]
    return Image.fromarray(values).resize(size, Image.Resampling.BILINEAR)

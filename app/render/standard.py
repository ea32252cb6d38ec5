"""Pictures of standard space: a registration to check, and slices of a cohort's overlap."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage

from ..anatomy.template import STANDARD_GRID, standard_image
from ..imaging.grid import Array, Grid
from ..imaging.mask import slices
from .lettering import draw_text
from .tiles import AXIAL, CORONAL, SAGITTAL

# The start and stop of the brain with a margin, in the template's voxels.
BRAIN_BOX = np.array([(10, 14, 0), (187, 224, 168)])

_CHECKED_PLANES_MM = [
    *((AXIAL, z) for z in (-34, -10, 12, 30, 52)),
    (CORONAL, -20),
    *((SAGITTAL, x) for x in (-4, 36)),
]
_PIXELS_PER_MM = 2
_TILES_IN_A_ROW = 4
_GAP_PX, _LABEL_INSET_PX, _FONT_PX = 30, 4, 14
_SURFACE_RGB, _VENTRICLE_RGB = (255, 90, 70), (80, 220, 255)
_FLUID_GREY = 105  # the template is darker than this in the ventricles
_MIN_VENTRICLE_DEPTH_PX = 24  # fluid nearer to the brain's surface lies in sulci
_SPECK_RADIUS_PX = 2  # thinner fluid gets no outline

# From few cases to many, evenly brighter.
OVERLAP_COLOURS = ("#3b2fb5", "#b12a90", "#f2844b", "#f6f04a")
_OVERLAP_OPACITY = 0.8
_TEMPLATE_BRIGHTNESS = 0.8  # under the overlap


def draw_registration(greys_on: Callable[[Grid], Array]) -> Image.Image:
    """Return slices of a scan, with the outlines of the template's brain and ventricles on them.

    `greys_on` gives the scan's 8-bit greys on any grid of standard space.
    """
    brain_width, cell_height = _PIXELS_PER_MM * (BRAIN_BOX[1] - BRAIN_BOX[0])[:2]
    cell_width = brain_width + _GAP_PX
    sheet = Image.new("RGB", (_TILES_IN_A_ROW * cell_width, 2 * cell_height))
    for cell, (axis, position_mm) in enumerate(_CHECKED_PLANES_MM):
        index = round(position_mm - STANDARD_GRID.affine[axis, 3])
        greys = greys_on(STANDARD_GRID.box(*_slice_box(axis, index)))
        tile = _enlarged(_upright(greys, axis)).convert("RGB")
        outlines = _template_outlines(axis, index)
        tile.paste(outlines, outlines)
        caption = f"{'xyz'[axis]} = {position_mm}".replace("-", "−")
        draw_text(tile, caption, _LABEL_INSET_PX, _LABEL_INSET_PX, _FONT_PX)
        if axis != SAGITTAL:
            draw_text(tile, "L", _LABEL_INSET_PX, tile.height // 2, _FONT_PX)
        row, column = divmod(cell, _TILES_IN_A_ROW)
        left = column * cell_width + (cell_width - tile.width) // 2
        sheet.paste(tile, (max(left, 0), row * cell_height + (cell_height - tile.height) // 2))
    return sheet


def draw_overlap(counts: Array, axis: int, index: int, max_count: int) -> Image.Image:
    """Return one slice of how many lesions hold each voxel, with a pixel for each millimetre.

    `counts` has the template's shape, and `max_count` gets the brightest colour.
    """
    greys, slice_counts = _slice_of(standard_image(), axis, index), _slice_of(counts, axis, index)
    ramp = np.array([ImageColor.getrgb(colour) for colour in OVERLAP_COLOURS])
    ramp_counts = np.linspace(1, max(max_count, 2), len(ramp))
    colours = np.stack([np.interp(slice_counts, ramp_counts, channel) for channel in ramp.T], -1)
    opacity = _OVERLAP_OPACITY * (slice_counts > 0)[..., None]
    blend = opacity * colours + (1 - opacity) * _TEMPLATE_BRIGHTNESS * greys[..., None]
    return Image.fromarray(blend.astype(np.uint8))


@cache
def _template_outlines(axis: int, index: int) -> Image.Image:
    """Return the outlines of the brain and the ventricles in one slice, enlarged, as RGBA."""
    t1 = _slice_of(standard_image(), axis, index)
    brain = np.asarray(_enlarged(ndimage.binary_fill_holes(t1 > 0) * np.uint8(255))) > 127
    deep_brain = ndimage.binary_erosion(brain, iterations=_MIN_VENTRICLE_DEPTH_PX)
    fluid = (np.asarray(_enlarged(t1)) < _FLUID_GREY) & deep_brain
    ventricles = ndimage.binary_opening(fluid, iterations=_SPECK_RADIUS_PX)
    rgba = np.zeros((*brain.shape, 4), np.uint8)
    for area, colour in ((brain, _SURFACE_RGB), (ventricles, _VENTRICLE_RGB)):
        rgba[area ^ ndimage.binary_erosion(area)] = (*colour, 255)
    return Image.fromarray(rgba)


def _slice_box(axis: int, index: int) -> tuple[Array, Array]:
    """Return the start and stop voxels, each of shape (3,), of one slice of BRAIN_BOX."""
    start, stop = BRAIN_BOX.copy()
    start[axis], stop[axis] = index, index + 1
    return start, stop


def _slice_of(volume: Array, axis: int, index: int) -> Array:
    """Return one upright slice, shape (rows, columns), of an array of the template's shape."""
    return _upright(volume[slices(*_slice_box(axis, index))], axis)


def _upright(plane: Array, axis: int) -> Array:
    """Return a box one voxel thick as (rows, columns), with the left, or the nose, on the left."""
    return np.ascontiguousarray(plane.squeeze(axis).T[::-1, :: -1 if axis == SAGITTAL else 1])


def _enlarged(greys: Array) -> Image.Image:
    size_px = _PIXELS_PER_MM * greys.shape[1], _PIXELS_PER_MM * greys.shape[0]
    return Image.fromarray(greys).resize(size_px, Image.Resampling.BILINEAR)

"""One slice in colour: methods over the expert's mask over the scan.

The masks travel as one array with a bit for each, so they are all scaled and outlined at once.
"""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageColor

from ..core.words import EXPERT
from ..imaging.grid import Array
from .view import AGREEMENT_COLOURS, EXPERT_COLOUR, MaskStyle, View

_STRIPE_PX = 5
_MARGIN_PX = 2  # around the masks, for the two rings outside the expert's
_CONTRAST_PIVOT_GREY = 110  # the grey that a change of contrast leaves as it is
_MAX_BILINEAR_ZOOM = 4  # a slice that is enlarged more is interpolated bicubically
_MAX_THIN_OUTLINE_HEIGHT_PX = 150  # a taller picture has outlines of two pixels
# Opacities, as multiples of the one that the person chose.
_EXPERT_FILL_FACTOR, _EXPERT_OUTLINE_FACTOR, _METHOD_OUTLINE_FACTOR = 0.55, 1.9, 2
_MAX_CACHED_PALETTES = 64

_Coat = tuple[str, float]  # a colour and its opacity


def masks_as_bits(
    masks: Mapping[str, Array], styles: Sequence[MaskStyle], shape: tuple[int, ...]
) -> Array:
    """Return an array of `shape` in which bit n is set wherever the nth style's mask is."""
    bits = np.zeros(shape, np.min_scalar_type(2 ** len(styles) - 1))
    for index, style in enumerate(styles):
        if style.name in masks:
            bits |= masks[style.name].view(np.uint8) * bits.dtype.type(1 << index)
    return bits


def paint_slice(
    greys: Array, bits: Array, styles: Sequence[MaskStyle], size_px: tuple[int, int], view: View
) -> Image.Image:
    """Return a slice with its masks, as an RGB picture of a width and height in pixels.

    `greys` (8-bit) and `bits` have shape (rows, columns), turned the way they are to be seen.
    """
    width, height = size_px
    if view.contrast != 1:
        curve = np.arange(256) * view.contrast - _CONTRAST_PIVOT_GREY * (view.contrast - 1)
        curve[0] = 0  # the background stays black
        greys = curve.clip(0, 255).astype(np.uint8)[greys]
    is_much_enlarged = width > _MAX_BILINEAR_ZOOM * greys.shape[1]
    resampling = Image.Resampling.BICUBIC if is_much_enlarged else Image.Resampling.BILINEAR
    picture = Image.fromarray(greys).resize(size_px, resampling).convert("RGB")
    if not bits.any():
        return picture

    corner, bits = _crop_and_scale(bits, size_px)
    expert_bit = sum(1 << index for index, style in enumerate(styles) if style.name == EXPERT)
    in_expert = (bits & expert_bit) > 0
    method_bits = bits & ~bits.dtype.type(expert_bit)

    def paint(coat_numbers: Array, *coats: _Coat) -> None:
        """Lay on the nth coat where `coat_numbers` is n, counting from 1."""
        if coat_numbers.any():
            rgba = Image.fromarray(_rgba_table(coats).take(coat_numbers)[..., None].view(np.uint8))
            picture.paste(rgba, corner, rgba)

    if view.style == "agreement":
        in_method = method_bits > 0
        areas = {
            "hit": in_method & in_expert,
            "missed": in_expert & ~in_method,
            "false": in_method & ~in_expert,
        }
        for kind, area in areas.items():
            colour = AGREEMENT_COLOURS[view.palette][kind]
            paint(area.view(np.uint8) + _outline(area, 1), (colour, view.opacity), (colour, 1))
        return picture

    if view.style == "fill":
        paint(in_expert.view(np.uint8), (EXPERT_COLOUR, _EXPERT_FILL_FACTOR * view.opacity))
        paint(_mask_numbers(method_bits), *((style.colour, view.opacity) for style in styles))
    # Just outside the expert's mask, so that no method's outline covers it.
    # A dark line around it keeps it apart from a lesion that is white itself.
    rings = (_outline((~in_expert).view(np.uint8), width_px, border=1) for width_px in (1, 2))
    expert_coat = EXPERT_COLOUR, _EXPERT_OUTLINE_FACTOR * view.opacity
    paint(np.add(*rings), ("black", view.opacity), expert_coat)
    outlines = _outline(method_bits, 2 if height > _MAX_THIN_OUTLINE_HEIGHT_PX else 1)
    outline_opacity = _METHOD_OUTLINE_FACTOR * view.opacity
    paint(_mask_numbers(outlines), *((style.colour, outline_opacity) for style in styles))
    return picture


@lru_cache(_MAX_CACHED_PALETTES)
def _rgba_table(coats: tuple[_Coat, ...]) -> Array:
    """Return a clear colour and then each coat's, as RGBA in 32 bits; shape (1 + coats,)."""
    colours = [(*ImageColor.getrgb(colour)[:3], 255 * min(opacity, 1)) for colour, opacity in coats]
    return np.array([(0, 0, 0, 0), *colours], np.uint8).view(np.uint32)[:, 0]


def _crop_and_scale(bits: Array, size_px: tuple[int, int]) -> tuple[tuple[int, int], Array]:
    """Return the corner (x, y) of the box around all masks, and its bits, in the picture's pixels.

    Shrinking loses no voxel: a pixel has the bits of all that it covers.
    """
    starts = []
    for axis, length_px in enumerate(size_px[::-1]):
        # Each pixel shows the voxels from `firsts` to `lasts`.
        edges = np.arange(length_px + 1) * bits.shape[axis] // length_px
        firsts, lasts = edges[:-1], np.maximum(edges[:-1], edges[1:] - 1)
        mask_indices = np.flatnonzero(bits.any(axis=1 - axis))
        span = slice(
            lasts.searchsorted(mask_indices[0]), firsts.searchsorted(mask_indices[-1], "right")
        )
        starts.append(int(span.start))
        source, bits = bits, bits.take(firsts[span], axis)
        for step in range(1, math.ceil(source.shape[axis] / length_px)):
            bits |= source.take(np.minimum(firsts[span] + step, lasts[span]), axis)
    top, left = starts
    return (left - _MARGIN_PX, top - _MARGIN_PX), np.pad(bits, _MARGIN_PX)


def _outline(bits: Array, width_px: int, border: int = 0) -> Array:
    """Return each mask's bit where it lies within `width_px` of that mask's edge; same shape.

    The array's outermost pixels erode to `border`: with 1, a mask there has no edge.
    """
    interior = bits
    for _ in range(width_px):
        eroded = np.full(bits.shape, border, bits.dtype)
        vertical = interior[1:-1, 1:-1] & interior[:-2, 1:-1] & interior[2:, 1:-1]
        eroded[1:-1, 1:-1] = vertical & interior[1:-1, :-2] & interior[1:-1, 2:]
        interior = eroded
    return np.asarray(bits ^ interior)


def _mask_numbers(bits: Array) -> Array:
    """Return the mask that each pixel shows, counting from 1, or 0 for none; same shape.

    Masks that coincide take turns in stripes, so that none hides another.
    """
    indices = np.flatnonzero(bits > 0)
    pixel_bits = bits.take(indices)
    rows, columns = np.divmod(indices, bits.shape[1])
    turns = (rows + 2 * columns) // (2 * _STRIPE_PX) % np.bitwise_count(pixel_bits)
    for turn in range(turns.max(initial=0)):
        pixel_bits &= pixel_bits - (turns > turn)  # drops the lowest bit
    numbers = np.zeros(bits.shape, np.uint8)
    numbers.put(indices, np.bitwise_count(pixel_bits ^ (pixel_bits - 1)))  # the lowest bit's number
    return numbers

"""One slice in colour: methods over the expert's mask over the scan.

The masks travel as one array with a bit for each, so they are all scaled and outlined at once.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from PIL import Image, ImageColor

from ..core.words import EXPERT
from ..imaging.grid import Array
from .view import AGREEMENT_COLOURS, EXPERT_COLOUR, MaskStyle, View

_STRIPE, _MARGIN = 5, 2  # pixels


def as_bits(
    masks: Mapping[str, Array], styles: Sequence[MaskStyle], shape: tuple[int, ...]
) -> Array:
    """Bit n is set wherever the mask of the nth style is."""
    bits = np.zeros(shape, np.min_scalar_type(2 ** len(styles) - 1))
    for number, style in enumerate(styles):
        if style.name in masks:
            bits |= masks[style.name].view(np.uint8) * bits.dtype.type(1 << number)
    return bits


def paint_slice(
    grey: Array, bits: Array, styles: Sequence[MaskStyle], size: tuple[int, int], view: View
) -> Image.Image:
    """Both arrays are already turned the way they are to be seen."""
    if view.contrast != 1:
        curve = (np.arange(256) * view.contrast - 110 * (view.contrast - 1)).clip(0, 255)
        curve[0] = 0
        grey = curve.astype(np.uint8)[grey]
    how = Image.Resampling.BICUBIC if size[0] > 4 * grey.shape[1] else Image.Resampling.BILINEAR
    picture = Image.fromarray(grey).resize(size, how).convert("RGB")
    if not bits.any():
        return picture

    corner, bits = _enlarge(bits, size)
    expert_bit = sum(1 << number for number, style in enumerate(styles) if style.name == EXPERT)
    expert, methods = (bits & expert_bit) > 0, bits & ~bits.dtype.type(expert_bit)

    def wash(numbers: Array, *coats: tuple[str, float]) -> None:
        """Where `numbers` is n, lay on the nth colour at its opacity."""
        if numbers.any():
            rgba = Image.fromarray(_palette(coats).take(numbers)[..., None].view(np.uint8))
            picture.paste(rgba, corner, rgba)

    def wash_area(area: Array, colour: str, inside: float, edge: float) -> None:
        wash(area.view(np.uint8) + _outline(area, 1), (colour, inside), (colour, edge))

    if view.style == "agreement":
        marked = methods > 0
        parts = {"hit": marked & expert, "missed": expert & ~marked, "false": marked & ~expert}
        for part, area in parts.items():
            wash_area(area, AGREEMENT_COLOURS[view.palette][part], view.opacity, 1)
        return picture

    if view.style == "fill":
        wash(expert.view(np.uint8), (EXPERT_COLOUR, 0.55 * view.opacity))
        wash(_take_turns(methods), *((style.colour, view.opacity) for style in styles))
    # Just outside the expert's mask, so that no method's outline covers it.
    # A dark line around it keeps it apart from a lesion that is white itself.
    rings = (_outline((~expert).view(np.uint8), width, edge=1) for width in (1, 2))
    wash(np.add(*rings), ("black", view.opacity), (EXPERT_COLOUR, 1.9 * view.opacity))
    outlines = _outline(methods, 2 if size[1] > 150 else 1)
    wash(_take_turns(outlines), *((style.colour, 2 * view.opacity) for style in styles))
    return picture


@lru_cache(64)
def _palette(coats: tuple[tuple[str, float], ...]) -> Array:
    """RGBA in one number each, after a clear one."""
    colours = [(*ImageColor.getrgb(colour)[:3], 255 * min(alpha, 1)) for colour, alpha in coats]
    return np.array([(0, 0, 0, 0), *colours], np.uint8).view(np.uint32)[:, 0]


def _enlarge(bits: Array, size: tuple[int, int]) -> tuple[tuple[int, int], Array]:
    """The box around all masks, at the picture's scale. Shrinking keeps every voxel too."""
    corner = []
    for axis, length in enumerate(size[::-1]):
        # Each pixel shows the voxels from `first` to `last`.
        edges = np.arange(length + 1) * bits.shape[axis] // length
        first, last = edges[:-1], np.maximum(edges[:-1], edges[1:] - 1)
        filled = np.flatnonzero(bits.any(axis=1 - axis))
        box = slice(last.searchsorted(filled[0]), first.searchsorted(filled[-1], "right"))
        corner.append(int(box.start))
        source, bits = bits, bits.take(first[box], axis)
        for step in range(1, -(-source.shape[axis] // length)):
            bits |= source.take(np.minimum(first[box] + step, last[box]), axis)
    return (corner[1] - _MARGIN, corner[0] - _MARGIN), np.pad(bits, _MARGIN)


def _outline(bits: Array, width: int, edge: int = 0) -> Array:
    inner = bits
    for _ in range(width):
        core = np.full(bits.shape, edge, bits.dtype)
        core[1:-1, 1:-1] = (
            inner[1:-1, 1:-1] & inner[:-2, 1:-1] & inner[2:, 1:-1] & inner[1:-1, :-2]
        ) & inner[1:-1, 2:]
        inner = core
    return np.asarray(bits ^ inner)


def _take_turns(bits: Array) -> Array:
    """Each pixel's mask, from 1. Masks that coincide share in stripes, so none hides another."""
    index = np.flatnonzero(bits > 0)
    held, (row, column) = bits.take(index), np.divmod(index, bits.shape[1])
    turn = (row + 2 * column) // (2 * _STRIPE) % np.bitwise_count(held)
    for passed in range(turn.max(initial=0)):
        held &= held - (turn > passed)  # drops the lowest bit
    numbers = np.zeros(bits.shape, np.uint8)
    numbers.put(index, np.bitwise_count(held ^ (held - 1)))  # the lowest bit's place
    return numbers

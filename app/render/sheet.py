"""Layers -> the finished picture."""

import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Literal

from PIL import Image, ImageDraw

from ..core.words import EXPERT
from .annotate import draw_legend, draw_locator, label_tile, tag_masks
from .arrange import HEIGHT, WIDTH, Slot, arrange, as_seen, fitted_size_px, tile_size_mm
from .layers import Layers
from .paint import masks_as_bits, paint_slice
from .view import MaskStyle, View

Encoding = Literal["png", "jpg"]

_SINGLE_SLICE_PX = 800  # its longer side
_BLANK_TILE_BORDER_COLOUR = "#2a303a"
_JPEG_QUALITY = 85


def draw_sheet(
    scans: Mapping[str, Layers], styles: Sequence[MaskStyle], view: View, title: str = ""
) -> Image.Image:
    """Return a case's picture on one scan, or on two side by side.

    `scans` holds each one's layers by name.
    """
    sheet = Image.new("RGB", (WIDTH, HEIGHT))
    layers_by_scan = list(scans.values())
    frame = layers_by_scan[0].frame
    methods = [style for style in styles if style.name != EXPERT]
    slots = arrange(frame, methods, view, list(scans))
    for (method, scan_index), band in groupby(slots, lambda slot: (slot.method, slot.scan_index)):
        band_styles = [style for style in styles if method in (None, style) or style.name == EXPERT]
        _draw_tiles(sheet, layers_by_scan[scan_index], band, band_styles, view)
    notes = ("" if frame.oriented else "sides unknown", " and ".join(map(str.upper, scans)), title)
    draw_legend(sheet, styles, view, "   ".join(filter(None, notes)))
    return sheet


def draw_slice(layers: Layers, styles: Sequence[MaskStyle], view: View) -> Image.Image:
    """Return a picture that is filled by the only tile of some layers."""
    (tile,) = layers.frame.tiles
    size_px = fitted_size_px(tile_size_mm(layers.frame, tile), _SINGLE_SLICE_PX)
    picture = Image.new("RGB", size_px)
    _draw_tiles(picture, layers, [Slot(tile, 0, 0, *size_px)], styles, view)
    return picture


def encode(picture: Image.Image, encoding: Encoding) -> bytes:
    """Return a picture as the bytes of a PNG or JPEG file."""
    file = io.BytesIO()
    if encoding == "png":
        picture.save(file, "PNG", compress_level=1)
    else:  # full colour resolution, or thin outlines would fade
        picture.save(file, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
    return file.getvalue()


def _draw_tiles(
    sheet: Image.Image,
    layers: Layers,
    slots: Iterable[Slot],
    styles: Sequence[MaskStyle],
    view: View,
) -> None:
    """Paint each slot's tile on the sheet, and label it."""
    frame = layers.frame
    bit_layer = masks_as_bits(layers.masks, styles, layers.scan.shape)
    for slot in slots:
        tile = slot.tile
        greys, bits = as_seen(layers.scan, frame, tile, view), as_seen(bit_layer, frame, tile, view)
        if tile.row == "projections":
            greys = greys // 2
        picture = paint_slice(greys, bits, styles, (slot.width, slot.height), view)
        if not greys.any():
            box = (0, 0, slot.width - 1, slot.height - 1)
            ImageDraw.Draw(picture).rectangle(box, outline=_BLANK_TILE_BORDER_COLOUR)
        sheet.paste(picture, (slot.left, slot.top))
        label_tile(sheet, frame, slot, view)
        if tile.row == "clusters" and tile.half_mm:
            draw_locator(sheet, layers, slot, view)
        if tile.row == "planes" and view.style != "agreement" and not tile.ring_mm:
            tag_masks(sheet, slot, bits, styles)

"""Layers -> the finished picture, with its labels and legend."""

import io
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from ..core.words import EXPERT
from ..imaging.grid import Array
from .arrange import HEIGHT, LEGEND_HEIGHT, WIDTH, Place, arrange, pixel_of, runs_backwards, size_mm
from .layers import Frame, Layers
from .lettering import QUIET, TEXT, lettered, write
from .paint import as_bits, paint_slice
from .tiles import AXIAL, SAGITTAL
from .view import AGREEMENT_COLOURS, MaskStyle, View

Encoding = Literal["png", "jpg"]

_PLANE_NAMES = ("sagittal", "coronal", "axial")
_SLICE_PIXELS = 800
_RING = "#7cc4ff"


def draw_sheet(
    scans: Mapping[str, Layers], styles: Sequence[MaskStyle], view: View, title: str = ""
) -> Image.Image:
    """Draw a case on one scan, or on two side by side. `scans` holds each one's layers by name."""
    sheet, layers = Image.new("RGB", (WIDTH, HEIGHT)), list(scans.values())
    frame, methods = layers[0].frame, [style for style in styles if style.name != EXPERT]
    places = arrange(frame, methods, view, list(scans))
    for (only, scan), band in groupby(places, lambda place: (place.only, place.scan)):
        shown = [style for style in styles if only in (None, style) or style.name == EXPERT]
        _draw_tiles(sheet, layers[scan], band, shown, view)
    notes = ("" if frame.oriented else "sides unknown", " and ".join(map(str.upper, scans)), title)
    _draw_legend(sheet, styles, view, "   ".join(filter(None, notes)))
    return sheet


def draw_slice(layers: Layers, styles: Sequence[MaskStyle], view: View) -> Image.Image:
    """The only tile of some layers, filling its picture."""
    (tile,) = layers.frame.tiles
    size = size_mm(layers.frame, tile)
    width, height = np.maximum(size * _SLICE_PIXELS / size.max(), 1).astype(int).tolist()
    picture = Image.new("RGB", (width, height))
    _draw_tiles(picture, layers, [Place(tile, 0, 0, width, height)], styles, view)
    return picture


def encode(picture: Image.Image, encoding: Encoding) -> bytes:
    out = io.BytesIO()
    if encoding == "png":
        picture.save(out, "PNG", compress_level=1)
    else:  # full colour resolution, or thin outlines would fade
        picture.save(out, "JPEG", quality=85, subsampling=0)
    return out.getvalue()


def _draw_tiles(
    sheet: Image.Image,
    layers: Layers,
    places: Iterable[Place],
    styles: Sequence[MaskStyle],
    view: View,
) -> None:
    all_bits = as_bits(layers.masks, styles, layers.scan.shape)
    for place in places:
        tile = place.tile
        as_seen = np.s_[::-1, :: -1 if runs_backwards(tile.axis, view) else 1]
        grey, bits = (
            all_[layers.frame.region_of(tile)][as_seen] for all_ in (layers.scan, all_bits)
        )
        grey = grey // 2 if tile.row == "projections" else grey
        picture = paint_slice(grey, bits, styles, (place.width, place.height), view)
        if not grey.any():
            box = (0, 0, place.width - 1, place.height - 1)
            ImageDraw.Draw(picture).rectangle(box, outline="#2a303a")
        sheet.paste(picture, (place.left, place.top))
        _label_tile(sheet, layers.frame, place, view)
        if tile.row == "clusters" and tile.half_mm:
            _draw_locator(sheet, layers, place, view)
        if tile.row == "planes" and view.style != "agreement" and not tile.ring_mm:
            _tag_masks(sheet, place, bits, styles)


def _draw_locator(sheet: Image.Image, layers: Layers, place: Place, view: View) -> None:
    """Show where a close-up lies, on a small slice of the whole head in its corner."""
    frame = layers.frame
    whole = next(tile for tile in frame.tiles if (tile.row, tile.axis) == ("projections", AXIAL))
    size = size_mm(frame, whole)
    width, height = np.maximum(size * 0.26 * place.height / size.max(), 1).astype(int).tolist()
    corner = place.left + place.width - width, place.top + place.height - height
    grey = layers.scan[frame.region_of(whole)][::-1, :: -1 if runs_backwards(AXIAL, view) else 1]
    sheet.paste(Image.fromarray(grey // 2).resize((width, height)), corner)
    spot = pixel_of(frame, Place(whole, *corner, width, height), view, place.tile.point)
    ImageDraw.Draw(sheet).circle(spot, 3, fill=_RING)


def _label_tile(sheet: Image.Image, frame: Frame, place: Place, view: View) -> None:
    tile, right, bottom = place.tile, place.left + place.width, place.top + place.height
    if tile.ring_mm:
        radius = tile.ring_mm * place.width / size_mm(frame, tile)[0]
        ImageDraw.Draw(sheet).circle(pixel_of(frame, place, view), radius, outline=_RING, width=2)

    large = tile.row == "planes"
    caption = f"{_PLANE_NAMES[tile.axis]}  {tile.caption}" if large else tile.caption
    caption += f"  ·  {2 * tile.half_mm:g} mm wide" if large and tile.half_mm else ""
    size = 18 if large else 15
    write(sheet, caption, place.left + 2, bottom - size * 4 // 3, size, TEXT)
    if frame.oriented:
        sides = "AP" if tile.axis == SAGITTAL else "RL" if runs_backwards(tile.axis, view) else "LR"
        size = 22 if large else 15
        write(sheet, sides[0], place.left + 2, place.top + 2, size, TEXT)
        write(sheet, sides[1], right - size, place.top + 2, size, TEXT)
    if place.heading:
        colour = place.only.colour if place.only else QUIET
        write(sheet, place.heading, place.left + 2, place.top - 22, 17, colour)


def _tag_masks(sheet: Image.Image, place: Place, bits: Array, styles: Sequence[MaskStyle]) -> None:
    """Tell several methods apart by their tags, each clear of every mask and joined by a line."""
    if sum(bool(style.tag) for style in styles) < 2:
        return
    scale = np.array([place.width / bits.shape[1], place.height / bits.shape[0]])
    pixels = (np.argwhere(bits)[:, ::-1] + 0.5) * scale + (place.left, place.top)
    held, pen = bits[bits > 0], ImageDraw.Draw(sheet)
    for number, style in enumerate(styles):
        if style.tag and (own := pixels[held & (1 << number) > 0]).size:
            way = np.array([np.cos(2.4 * number), np.sin(2.4 * number)])
            edge = own[np.argmax(own @ way)]
            spots = (edge + far * way for far in range(30, 120, 12))
            clear = (at for at in spots if np.square(pixels - at).sum(axis=1).min() > 24**2)
            if (spot := next(clear, None)) is not None:
                pen.line((*(edge + 4 * way), *spot), style.colour)
                x, y = spot.astype(int).tolist()
                pen.circle((x, y), 11, fill="black")
                write(sheet, style.tag, x - 5 * len(style.tag), y - 10, 17, style.colour)


def _draw_legend(sheet: Image.Image, styles: Sequence[MaskStyle], view: View, title: str) -> None:
    entries = {f"{style.tag} {style.label}".strip(): style.colour for style in styles}
    if view.style == "agreement":
        entries = AGREEMENT_COLOURS[view.palette]
    left, top = 8, HEIGHT - LEGEND_HEIGHT + 8
    size = 18 if sum(map(len, entries)) < 90 else 13
    for label, colour in entries.items():
        sheet.paste(colour, (left, top + 4, left + 14, top + 18))
        left += write(sheet, label, left + 20, top, size, TEXT) + 44
    write(sheet, title, WIDTH - 8 - lettered(title, 18, QUIET).width, top, 18)

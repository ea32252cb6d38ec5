"""What is drawn over a sheet's slices: captions, sides, rings, tags and the legend."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..imaging.grid import Array
from .arrange import (
    HEIGHT,
    LEGEND_HEIGHT_PX,
    WIDTH,
    Slot,
    as_seen,
    pixel_of,
    runs_backwards,
    tile_size_mm,
)
from .layers import Frame, Layers
from .lettering import QUIET_COLOUR, TEXT_COLOUR, draw_text, line_height_px, text_image
from .tiles import AXIAL, SAGITTAL
from .view import AGREEMENT_COLOURS, MaskStyle, View

_PLANE_NAMES = ("sagittal", "coronal", "axial")
_MARKER_COLOUR = "#7cc4ff"

_LABEL_INSET_PX = 2
_SMALL_FONT_PX, _CAPTION_FONT_PX, _SIDE_FONT_PX = 15, 18, 22  # the last two on the planes
_HEADING_FONT_PX = 17

_LOCATOR_SHARE = 0.26  # of its close-up's height
_LOCATOR_DOT_RADIUS_PX = 3

_TAG_FONT_PX, _TAG_RADIUS_PX = 17, 11
_TAG_TURN_RADIANS = 2.4  # about the golden angle, so that no two tags point the same way
_TAG_DISTANCES_PX = range(30, 120, 12)  # from the mask's edge, tried in turn
_TAG_CLEARANCE_PX = 24  # from every mask
_TAG_LINE_GAP_PX = 4  # between the mask and the line to its tag

_LEGEND_INSET_PX = 8
_LEGEND_FONT_PX, _CROWDED_LEGEND_FONT_PX = 18, 13
_CROWDED_LEGEND_CHARS = 90  # in all of its labels
_SWATCH_PX = 14
_SWATCH_GAP_PX, _LEGEND_GAP_PX = 6, 24  # after a swatch, and after its label


def draw_locator(sheet: Image.Image, layers: Layers, slot: Slot, view: View) -> None:
    """Show where a close-up lies, on a small slice of the whole head in its corner."""
    frame = layers.frame
    head = next(tile for tile in frame.tiles if (tile.row, tile.axis) == ("projections", AXIAL))
    size_mm = tile_size_mm(frame, head)
    size_px = size_mm * _LOCATOR_SHARE * slot.height / size_mm.max()
    width, height = np.maximum(size_px, 1).astype(int).tolist()
    corner = slot.left + slot.width - width, slot.top + slot.height - height
    greys = as_seen(layers.scan, frame, head, view)
    sheet.paste(Image.fromarray(greys // 2).resize((width, height)), corner)
    dot = pixel_of(frame, Slot(head, *corner, width, height), view, slot.tile.point)
    ImageDraw.Draw(sheet).circle(dot, _LOCATOR_DOT_RADIUS_PX, fill=_MARKER_COLOUR)


def label_tile(sheet: Image.Image, frame: Frame, slot: Slot, view: View) -> None:
    """Draw a tile's caption and the letters of its sides, and any ring or heading."""
    tile = slot.tile
    if tile.ring_mm:
        radius_px = tile.ring_mm * slot.width / tile_size_mm(frame, tile)[0]
        centre = pixel_of(frame, slot, view)
        ImageDraw.Draw(sheet).circle(centre, radius_px, outline=_MARKER_COLOUR, width=2)

    caption, caption_px, side_px = tile.caption, _SMALL_FONT_PX, _SMALL_FONT_PX
    if tile.row == "planes":
        caption_px, side_px = _CAPTION_FONT_PX, _SIDE_FONT_PX
        caption = f"{_PLANE_NAMES[tile.axis]}  {caption}"
        if tile.half_mm:
            caption += f"  ·  {2 * tile.half_mm:g} mm wide"
    left, top = slot.left + _LABEL_INSET_PX, slot.top + _LABEL_INSET_PX
    caption_top = slot.top + slot.height - line_height_px(caption_px)
    draw_text(sheet, caption, left, caption_top, caption_px, TEXT_COLOUR)
    if frame.oriented:
        sides = "AP" if tile.axis == SAGITTAL else "RL" if runs_backwards(tile.axis, view) else "LR"
        draw_text(sheet, sides[0], left, top, side_px, TEXT_COLOUR)
        draw_text(sheet, sides[1], slot.left + slot.width - side_px, top, side_px, TEXT_COLOUR)
    if slot.heading:
        colour = slot.method.colour if slot.method else QUIET_COLOUR
        heading_top = slot.top - line_height_px(_HEADING_FONT_PX)
        draw_text(sheet, slot.heading, left, heading_top, _HEADING_FONT_PX, colour)


def tag_masks(sheet: Image.Image, slot: Slot, bits: Array, styles: Sequence[MaskStyle]) -> None:
    """Tell several methods apart by their tags, each clear of every mask and joined by a line.

    `bits` holds the slot's masks as they are seen, shape (rows, columns).
    """
    if sum(bool(style.tag) for style in styles) < 2:
        return
    scale = np.array([slot.width / bits.shape[1], slot.height / bits.shape[0]])
    # The x and y on the sheet of each voxel that is in any mask: (n, 2).
    pixels = (np.argwhere(bits)[:, ::-1] + 0.5) * scale + (slot.left, slot.top)
    pixel_bits = bits[bits > 0]
    pen = ImageDraw.Draw(sheet)

    def is_clear(spot: Array) -> bool:
        return bool(np.square(pixels - spot).sum(axis=1).min() > _TAG_CLEARANCE_PX**2)

    for index, style in enumerate(styles):
        if style.tag and (mask_pixels := pixels[pixel_bits & (1 << index) > 0]).size:
            angle = _TAG_TURN_RADIANS * index
            direction = np.array([np.cos(angle), np.sin(angle)])
            edge = mask_pixels[np.argmax(mask_pixels @ direction)]
            spots = (edge + distance_px * direction for distance_px in _TAG_DISTANCES_PX)
            if (spot := next(filter(is_clear, spots), None)) is not None:
                pen.line((*(edge + _TAG_LINE_GAP_PX * direction), *spot), style.colour)
                x, y = spot.astype(int).tolist()
                pen.circle((x, y), _TAG_RADIUS_PX, fill="black")
                left, top = x - 5 * len(style.tag), y - 10  # centres the text
                draw_text(sheet, style.tag, left, top, _TAG_FONT_PX, style.colour)


def draw_legend(sheet: Image.Image, styles: Sequence[MaskStyle], view: View, title: str) -> None:
    """Draw the sheet's foot: what each colour means at the left, and the title at the right."""
    colours = {f"{style.tag} {style.label}".strip(): style.colour for style in styles}
    if view.style == "agreement":
        colours = AGREEMENT_COLOURS[view.palette]
    is_crowded = sum(map(len, colours)) >= _CROWDED_LEGEND_CHARS
    font_px = _CROWDED_LEGEND_FONT_PX if is_crowded else _LEGEND_FONT_PX
    left, top = _LEGEND_INSET_PX, HEIGHT - LEGEND_HEIGHT_PX + _LEGEND_INSET_PX
    baseline = top + _LEGEND_FONT_PX
    for label, colour in colours.items():
        sheet.paste(colour, (left, baseline - _SWATCH_PX, left + _SWATCH_PX, baseline))
        left += _SWATCH_PX + _SWATCH_GAP_PX
        left += draw_text(sheet, label, left, top, font_px, TEXT_COLOUR) + _LEGEND_GAP_PX
    title_width = text_image(title, _LEGEND_FONT_PX, QUIET_COLOUR).width
    draw_text(sheet, title, WIDTH - _LEGEND_INSET_PX - title_width, top, _LEGEND_FONT_PX)

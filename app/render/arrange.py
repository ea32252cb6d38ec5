"""Where each tile goes on the sheet, true to scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..imaging.grid import Array
from .layers import Frame, in_plane
from .tiles import SAGITTAL, Row, Tile
from .view import MaskStyle, View

WIDTH, HEIGHT = 1600, 1060
LEGEND_HEIGHT = 36
_HEADING, _GAP = 24, 6
_ROW_SHARES: dict[Row, float] = {"planes": 2.2, "lesion": 1.15, "strays": 0.95, "strip": 0.8}
_HEADINGS = {"lesion": "Through the lesion", "strays": "Separate clusters", "strip": "Whole brain"}


@dataclass(frozen=True)
class Place:
    tile: Tile
    left: int
    top: int
    width: int
    height: int
    heading: str = ""
    only: MaskStyle | None = None  # side by side, the one method that this row shows


def runs_backwards(axis: int, view: View) -> bool:
    """Whether voxel indices fall from left to right. The nose always points left."""
    return axis == SAGITTAL or view.sides == "radiological"


def arrange(frame: Frame, methods: Sequence[MaskStyle], view: View) -> list[Place]:
    def tiles(*rows: Row) -> list[Tile]:
        return [tile for tile in frame.tiles if tile.row in rows]

    room = HEIGHT - LEGEND_HEIGHT
    places: list[Place] = []
    if view.arrangement == "side-by-side" and methods:
        height = room / len(methods)
        shown = tiles("planes") + tiles("projections")[: 2 if len(methods) > 1 else 0]
        for number, style in enumerate(methods):
            top = number * height + _HEADING
            places += _row(frame, shown, (0, top, WIDTH, height - _HEADING), style.label, style)
        return places

    shares = {row: share for row, share in _ROW_SHARES.items() if tiles(row)}
    top = 0.0
    for row, share in shares.items():
        height = room * share / sum(shares.values())
        if row == "planes":
            aside = WIDTH * 0.17
            places += _row(frame, tiles(row), (0, 0, WIDTH - aside, height))
            for number, tile in enumerate(tiles("projections")):
                box = (WIDTH - aside, number * height / 2, aside, height / 2)
                places += _row(frame, [tile], box)
        else:
            box = (0, top + _HEADING, WIDTH, height - _HEADING)
            places += _row(frame, tiles(row), box, _HEADINGS[row])
        top += height
    return places


def voxel_at(frame: Frame, place: Place, x: float, y: float, view: View) -> Array | None:
    """The voxel under a pixel of the sheet, if it is within this place."""
    across, down = (x - place.left) / place.width, (y - place.top) / place.height
    if not (0 <= across < 1 and 0 <= down < 1):
        return None
    plane = in_plane(place.tile.axis)
    share = [1 - across if runs_backwards(place.tile.axis, view) else across, 1 - down]
    voxel = np.array(place.tile.point)
    voxel[plane] = np.take(frame.start, plane) + np.multiply(share, frame.size[plane] - 1e-6)
    return voxel


def pixel_of(frame: Frame, place: Place, view: View) -> tuple[float, float]:
    """Where the tile's own point lies on the sheet."""
    share = (np.subtract(place.tile.point, frame.start) + 0.5) / frame.size
    across, up = share[in_plane(place.tile.axis)]
    across = 1 - across if runs_backwards(place.tile.axis, view) else across
    return place.left + across * place.width, place.top + (1 - up) * place.height


def size_mm(frame: Frame, axis: int) -> Array:
    return np.asarray((frame.size * frame.spacing)[in_plane(axis)])


def _row(
    frame: Frame,
    tiles: Sequence[Tile],
    box: tuple[float, float, float, float],
    heading: str = "",
    only: MaskStyle | None = None,
) -> Iterator[Place]:
    left, top, width, height = box
    sizes = np.array([size_mm(frame, tile.axis) for tile in tiles])
    gaps = _GAP * (len(tiles) + 1)
    scale = min((width - gaps) / sizes[:, 0].sum(), max(height - _GAP, 1) / sizes[:, 1].max())
    spare = width - gaps - scale * sizes[:, 0].sum()
    # The planes spread across the sheet; slices line up under their heading.
    extra = 0 if heading else spare / (len(tiles) + 1)
    for number, (tile, (across, up)) in enumerate(zip(tiles, sizes * scale, strict=True)):
        left += _GAP + extra
        down = top + (height - up) / 2
        title = "" if number else heading
        yield Place(tile, int(left), int(down), max(int(across), 1), max(int(up), 1), title, only)
        left += across

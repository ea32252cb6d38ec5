"""Where each tile goes on the sheet, true to scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..imaging.grid import Array
from .layers import Frame, in_plane
from .tiles import CLUSTERS_IN_A_ROW, SAGITTAL, Row, Tile
from .view import MaskStyle, View

WIDTH, HEIGHT = 1600, 1060
LEGEND_HEIGHT = 36
_HEADING, _GAP = 24, 6
_ROW_SHARES: dict[Row, float] = {"planes": 2.2, "lesion": 1.15, "clusters": 1.1, "strip": 0.8}
_HEADINGS = {"lesion": "Through the lesion", "strip": "Whole brain"}


@dataclass(frozen=True)
class Place:
    tile: Tile
    left: int
    top: int
    width: int
    height: int
    heading: str = ""
    only: MaskStyle | None = None  # side by side, the one method that this row shows
    scan: int = 0  # of those that stand side by side


@dataclass(frozen=True)
class _Band:
    tiles: list[Tile]
    heading: str = ""
    only: MaskStyle | None = None
    scan: int = 0


def runs_backwards(axis: int, view: View) -> bool:
    """Whether voxel indices fall from left to right. The nose always points left."""
    return axis == SAGITTAL or view.sides == "radiological"


def arrange(
    frame: Frame, methods: Sequence[MaskStyle], view: View, scans: Sequence[str] = ()
) -> list[Place]:
    """Lay the tiles out in bands. With two `scans`, each band is shown for both."""
    bands = _bands(frame, methods, view, scans)
    shares = [_ROW_SHARES[band.tiles[0].row] for band in bands]
    places: list[Place] = []
    top, room = 0.0, HEIGHT - LEGEND_HEIGHT
    for band, share in zip(bands, shares, strict=True):
        height, above = room * share / sum(shares), _HEADING * bool(band.heading)
        aside = 0.0
        if not (places or band.heading):
            aside = WIDTH * (0.17 if len(band.tiles) < 4 else 0.12)
            for number, tile in enumerate(_of_row(frame, "projections")):
                box = (WIDTH - aside, number * height / 2, aside, height / 2)
                places += _place(frame, _Band([tile]), box)
        places += _place(frame, band, (0, top + above, WIDTH - aside, height - above))
        top += height
    return sorted(places, key=lambda place: place.tile.row == "projections" and not place.only)


def voxel_at(frame: Frame, place: Place, x: float, y: float, view: View) -> Array | None:
    """Return the voxel under a pixel of the sheet, if it is within this place."""
    across, down = (x - place.left) / place.width, (y - place.top) / place.height
    if not (0 <= across < 1 and 0 <= down < 1):
        return None
    cut, plane = frame.cuts[place.tile], in_plane(place.tile.axis)
    share = [1 - across if runs_backwards(place.tile.axis, view) else across, 1 - down]
    voxel = np.array(place.tile.point)
    voxel[plane] = np.take(cut.start, plane) + np.multiply(share, np.subtract(cut.size, 1e-6))
    return voxel


def pixel_of(
    frame: Frame, place: Place, view: View, point: Sequence[int] = ()
) -> tuple[float, float]:
    """Return where a point, or else the tile's own, lies on the sheet."""
    cut, plane = frame.cuts[place.tile], in_plane(place.tile.axis)
    across, up = (np.subtract(point or place.tile.point, cut.start)[plane] + 0.5) / cut.size
    across = 1 - across if runs_backwards(place.tile.axis, view) else across
    return place.left + across * place.width, place.top + (1 - up) * place.height


def size_mm(frame: Frame, tile: Tile) -> Array:
    return np.asarray(np.take(frame.spacing, in_plane(tile.axis)) * frame.cuts[tile].size)


def _of_row(frame: Frame, row: Row) -> list[Tile]:
    return [tile for tile in frame.tiles if tile.row == row]


def _bands(
    frame: Frame, methods: Sequence[MaskStyle], view: View, scans: Sequence[str]
) -> list[_Band]:
    planes, clusters = _of_row(frame, "planes"), _of_row(frame, "clusters")
    if view.arrangement == "side-by-side" and methods:
        shown = planes + _of_row(frame, "projections")[: 2 if len(methods) > 1 else 0]
        return [_Band(shown, style.label, style) for style in methods]
    rows = [
        clusters[at : at + CLUSTERS_IN_A_ROW] for at in range(0, len(clusters), CLUSTERS_IN_A_ROW)
    ]
    lesion = _Band(_of_row(frame, "lesion"), _HEADINGS["lesion"])
    if len(scans) > 1:
        second = _Band(rows[0], _clusters_heading(frame, len(rows[0]))) if rows else lesion
        return [
            replace(band, heading=f"{name.upper()}   {band.heading}", scan=number)
            for band in (_Band(planes), second)
            for number, name in enumerate(scans)
            if band.tiles
        ]
    bands = [_Band(planes), lesion]
    bands += [
        _Band(row, " " if n else _clusters_heading(frame, len(clusters)))
        for n, row in enumerate(rows)
    ]
    bands.append(_Band(_of_row(frame, "strip"), _HEADINGS["strip"]))
    return [band for band in bands if band.tiles]


def _clusters_heading(frame: Frame, shown: int) -> str:
    if frame.other_clusters == 1:
        return "One other cluster"
    heading = f"{frame.other_clusters:,} other clusters, largest disagreement first"
    left = frame.other_clusters - shown
    return f"{heading}. {left:,} not shown here: z steps through all" if left else heading


def _place(frame: Frame, band: _Band, box: tuple[float, float, float, float]) -> Iterator[Place]:
    left, top, width, height = box
    sizes = np.array([size_mm(frame, tile) for tile in band.tiles])
    if any(tile.half_mm for tile in band.tiles):  # then each has a scale of its own
        sizes /= sizes.max(axis=1, keepdims=True)
    gaps = _GAP * (len(band.tiles) + 1)
    scale = min((width - gaps) / sizes[:, 0].sum(), max(height - _GAP, 1) / sizes[:, 1].max())
    spare = width - gaps - scale * sizes[:, 0].sum()
    # The planes spread across the sheet; slices line up under their heading.
    extra = 0 if band.heading else spare / (len(band.tiles) + 1)
    for number, (tile, (across, up)) in enumerate(zip(band.tiles, sizes * scale, strict=True)):
        left += _GAP + extra
        corner = int(left), int(top + (height - up) / 2)
        size = max(int(across), 1), max(int(up), 1)
        yield Place(tile, *corner, *size, "" if number else band.heading, band.only, band.scan)
        left += across

"""Where each tile goes on the sheet, true to scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..imaging.grid import Array
from .layers import Frame, in_plane_axes
from .tiles import CLUSTERS_IN_A_ROW, SAGITTAL, Tile, TileRow
from .view import MaskStyle, View

WIDTH, HEIGHT = 1600, 1060  # of the sheet, in pixels
LEGEND_HEIGHT_PX = 36
_HEADING_HEIGHT_PX = 24
_GAP_PX = 6
_RELATIVE_HEIGHTS: dict[TileRow, float] = {
    "planes": 2.2,
    "lesion": 1.15,
    "clusters": 1.1,
    "strip": 0.8,
}
# How much of the sheet's width the projections get, beside three planes and beside four.
_WIDE_SIDEBAR_SHARE, _NARROW_SIDEBAR_SHARE = 0.17, 0.12
_EDGE_INSET_VOXELS = 1e-6  # keeps a click on a tile's very edge within its last voxel


@dataclass(frozen=True)
class Slot:
    """A tile and its box on the sheet, in pixels."""

    tile: Tile
    left: int
    top: int
    width: int
    height: int
    heading: str = ""
    method: MaskStyle | None = None  # side by side, the one method that this band shows
    scan_index: int = 0  # among the scans that stand side by side


@dataclass(frozen=True)
class _Band:
    """Tiles that stand in one line across the sheet."""

    tiles: list[Tile]
    heading: str = ""
    method: MaskStyle | None = None
    scan_index: int = 0


def runs_backwards(axis: int, view: View) -> bool:
    """Whether voxel indices fall from left to right. The nose always points left."""
    return axis == SAGITTAL or view.sides == "radiological"


def as_seen(layer: Array, frame: Frame, tile: Tile, view: View) -> Array:
    """Return a tile's part of a layer, shape (rows, columns), turned the way it is to be seen."""
    return layer[frame.region_of(tile)][::-1, :: -1 if runs_backwards(tile.axis, view) else 1]


def arrange(
    frame: Frame, methods: Sequence[MaskStyle], view: View, scans: Sequence[str] = ()
) -> list[Slot]:
    """Return each tile's slot, band by band. With two `scans`, each band is shown for both."""
    bands = _bands(frame, methods, view, scans)
    weights = [_RELATIVE_HEIGHTS[band.tiles[0].row] for band in bands]
    slots: list[Slot] = []
    top = 0.0
    for band, weight in zip(bands, weights, strict=True):
        height = (HEIGHT - LEGEND_HEIGHT_PX) * weight / sum(weights)
        heading_height = _HEADING_HEIGHT_PX if band.heading else 0
        sidebar_width = 0.0
        if not (slots or band.heading):
            share = _WIDE_SIDEBAR_SHARE if len(band.tiles) < 4 else _NARROW_SIDEBAR_SHARE
            sidebar_width = WIDTH * share
            for index, tile in enumerate(_tiles_in_row(frame, "projections")):
                box = WIDTH - sidebar_width, index * height / 2, sidebar_width, height / 2
                slots += _slots_in_box(frame, _Band([tile]), box)
        box = 0, top + heading_height, WIDTH - sidebar_width, height - heading_height
        slots += _slots_in_box(frame, band, box)
        top += height
    # The sidebar comes last.
    return sorted(slots, key=lambda slot: slot.tile.row == "projections" and not slot.method)


def voxel_at(frame: Frame, slot: Slot, x: float, y: float, view: View) -> Array | None:
    """Return the voxel, shape (3,), under a pixel of the sheet; None if it is outside the slot."""
    across, down = (x - slot.left) / slot.width, (y - slot.top) / slot.height
    if not (0 <= across < 1 and 0 <= down < 1):
        return None
    cut, axes = frame.cuts[slot.tile], in_plane_axes(slot.tile.axis)
    shares = [1 - across if runs_backwards(slot.tile.axis, view) else across, 1 - down]
    offsets = np.multiply(shares, np.subtract(cut.size, _EDGE_INSET_VOXELS))
    voxel = np.array(slot.tile.point)
    voxel[axes] = np.take(cut.start, axes) + offsets
    return voxel


def pixel_of(
    frame: Frame, slot: Slot, view: View, voxel: Sequence[int] = ()
) -> tuple[float, float]:
    """Return the x and y on the sheet, in pixels, of a voxel's centre; by default the tile's."""
    cut, axes = frame.cuts[slot.tile], in_plane_axes(slot.tile.axis)
    across, up = (np.subtract(voxel or slot.tile.point, cut.start)[axes] + 0.5) / cut.size
    if runs_backwards(slot.tile.axis, view):
        across = 1 - across
    return slot.left + across * slot.width, slot.top + (1 - up) * slot.height


def tile_size_mm(frame: Frame, tile: Tile) -> Array:
    """Return the width and height of what a tile shows, in mm, shape (2,)."""
    return np.asarray(np.take(frame.spacing, in_plane_axes(tile.axis)) * frame.cuts[tile].size)


def fitted_size_px(size: Array, longest_px: float) -> tuple[int, int]:
    """Return a width and height in pixels, in the proportions of `size`, and at least 1."""
    width, height = np.maximum(size * longest_px / size.max(), 1).astype(int).tolist()
    return width, height


def _tiles_in_row(frame: Frame, row: TileRow) -> list[Tile]:
    return [tile for tile in frame.tiles if tile.row == row]


def _bands(
    frame: Frame, methods: Sequence[MaskStyle], view: View, scans: Sequence[str]
) -> list[_Band]:
    """Return the sheet's bands, from the top."""
    planes, clusters = _tiles_in_row(frame, "planes"), _tiles_in_row(frame, "clusters")
    if view.arrangement == "side-by-side" and methods:
        projections = _tiles_in_row(frame, "projections") if len(methods) > 1 else []
        return [_Band(planes + projections, method.label, method) for method in methods]
    cluster_rows = [
        clusters[start : start + CLUSTERS_IN_A_ROW]
        for start in range(0, len(clusters), CLUSTERS_IN_A_ROW)
    ]
    lesion_band = _Band(_tiles_in_row(frame, "lesion"), "Through the lesion")
    if len(scans) > 1:
        detail_band = lesion_band
        if cluster_rows:
            detail_band = _Band(cluster_rows[0], _clusters_heading(frame, len(cluster_rows[0])))
        return [
            replace(band, heading=f"{scan.upper()}   {band.heading}", scan_index=index)
            for band in (_Band(planes), detail_band)
            for index, scan in enumerate(scans)
            if band.tiles
        ]
    bands = [_Band(planes), lesion_band]
    # A heading of one space lines a further row up with the first.
    bands += [
        _Band(tiles, " " if index else _clusters_heading(frame, len(clusters)))
        for index, tiles in enumerate(cluster_rows)
    ]
    bands.append(_Band(_tiles_in_row(frame, "strip"), "Whole brain"))
    return [band for band in bands if band.tiles]


def _clusters_heading(frame: Frame, shown_count: int) -> str:
    if frame.other_clusters == 1:
        return "One other cluster"
    heading = f"{frame.other_clusters:,} other clusters, largest disagreement first"
    if hidden_count := frame.other_clusters - shown_count:
        heading += f". {hidden_count:,} not shown here: z steps through all"
    return heading


def _slots_in_box(
    frame: Frame, band: _Band, box: tuple[float, float, float, float]
) -> Iterator[Slot]:
    """Yield a band's slots, as large as they fit in a box of left, top, width and height."""
    left, top, width, height = box
    sizes = np.array([tile_size_mm(frame, tile) for tile in band.tiles])
    if any(tile.half_mm for tile in band.tiles):  # then each has a scale of its own
        sizes /= sizes.max(axis=1, keepdims=True)
    usable_width = width - _GAP_PX * (len(band.tiles) + 1)
    scale = min(usable_width / sizes[:, 0].sum(), max(height - _GAP_PX, 1) / sizes[:, 1].max())
    spare_width = usable_width - scale * sizes[:, 0].sum()
    # The planes spread across the sheet; slices line up under their heading.
    extra_gap = 0 if band.heading else spare_width / (len(band.tiles) + 1)
    for index, tile in enumerate(band.tiles):
        tile_width, tile_height = sizes[index] * scale
        left += _GAP_PX + extra_gap
        corner = int(left), int(top + (height - tile_height) / 2)
        size = max(int(tile_width), 1), max(int(tile_height), 1)
        heading = "" if index else band.heading
        yield Slot(tile, *corner, *size, heading, band.method, band.scan_index)
        left += tile_width

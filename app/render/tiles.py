"""Which slices a case's picture shows, so that nothing that matters goes unseen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from ..imaging.grid import Array, Grid
from ..imaging.scene import Scene
from ..metrics.clusters import Cluster, clusters_of
from ..metrics.shape import Shape

SAGITTAL, CORONAL, AXIAL = 0, 1, 2
TileRow = Literal["planes", "projections", "lesion", "clusters", "strip"]

CLUSTERS_IN_A_ROW = 9
# A row of clusters makes the other rows lower, so that more slices fit across them.
_LESION_SLICES, _LESION_SLICES_WITH_CLUSTERS = 8, 9
_STRIP_SLICES, _STRIP_SLICES_WITH_CLUSTERS = 12, 14

_SMALL_REACH_MM = 18  # a lesion that reaches less far from its centre is shown in close-ups
_MULTIFOCAL_SHARE = 0.6  # of its mask; a main lesion with less leaves room for more clusters
_RING_MARGIN_MM = 7
# Half a close-up's width is the cluster's reach times the factor, plus the margin.
_CLOSE_UP_FACTOR, _CLOSE_UP_MARGIN_MM = 1.4, 8
_MIN_CLOSE_UP_HALF_MM = 20


@dataclass(frozen=True)
class Tile:
    """One slice of a picture, whole or as a close-up. Its fields are stored by name."""

    row: TileRow
    axis: int  # at right angles to the slice
    point: tuple[int, ...]  # a voxel in the slice
    ring_mm: float = 0  # the radius of a ring around that voxel
    caption: str = ""
    half_mm: float = 0  # a close-up shows this much to each side of that voxel

    @classmethod
    def at(
        cls,
        grid: Grid,
        row: TileRow,
        axis: int,
        voxel: Array,
        ring_mm: float = 0,
        half_mm: float = 0,
    ) -> Self:
        """Return the tile through a voxel, shape (3,), with its position in mm as its caption."""
        position = f"{'xyz'[axis]} {round(grid.to_world(voxel)[axis])}".replace("-", "−")
        caption = "all slices" if row == "projections" else position
        return cls(row, axis, tuple(voxel.tolist()), ring_mm, caption, half_mm)


def view_box(scene: Scene) -> tuple[Array, Array]:
    """Return the start and stop voxels, each of shape (3,), around the head and every mask."""
    grid_box = np.zeros(3, int), np.array(scene.grid.shape)
    boxes = [scene.head.box if scene.head else grid_box]
    boxes += [(mask.start - 1, mask.stop + 1) for mask in scene.masks.values() if mask.count]
    starts, stops = zip(*boxes, strict=True)
    return np.clip(np.min(starts, axis=0), *grid_box), np.clip(np.max(stops, axis=0), *grid_box)


def choose_tiles(
    scene: Scene, shapes: Mapping[str, Shape], start: Array, stop: Array
) -> tuple[list[Tile], int]:
    """Return the tiles within a box of voxels, and the number of clusters beside the main one."""

    def tile(row: TileRow, axis: int, voxel: Array, ring_mm: float = 0, half_mm: float = 0) -> Tile:
        return Tile.at(scene.grid, row, axis, np.clip(voxel, start, stop - 1), ring_mm, half_mm)

    def axial_tiles(row: TileRow, slice_indices: Array, half_mm: float = 0) -> list[Tile]:
        voxels = (np.append(focus[:2], z) for z in dict.fromkeys(slice_indices.tolist()))
        return [tile(row, AXIAL, voxel, half_mm=half_mm) for voxel in voxels]

    def close_up_half_mm(cluster: Cluster) -> float:
        """Return half the width of a cluster's close-up, or 0 if it would show the whole slice."""
        padded_mm = _CLOSE_UP_FACTOR * cluster.reach_mm + _CLOSE_UP_MARGIN_MM
        half_mm = round(max(_MIN_CLOSE_UP_HALF_MM, padded_mm))
        return half_mm if 2 * half_mm < ((stop - start) * scene.grid.spacing)[:2].min() else 0

    middle = (start + stop) // 2
    clusters = clusters_of(shapes)
    main, other_clusters = next(iter(clusters), None), clusters[1:]
    focus = main.centre if main else middle
    main_half_mm = close_up_half_mm(main) if main and main.reach_mm < _SMALL_REACH_MM else 0

    tiles = []
    if main and main_half_mm:  # a whole slice shows where the close-ups lie
        tiles.append(tile("planes", AXIAL, focus, ring_mm=main.reach_mm + _RING_MARGIN_MM))
    for axis in (AXIAL, CORONAL, SAGITTAL):
        tiles.append(tile("planes", axis, focus, half_mm=main_half_mm))
    tiles += [tile("projections", axis, middle) for axis in (AXIAL, SAGITTAL)]

    is_multifocal = main and (main_half_mm or main.share < _MULTIFOCAL_SHARE)
    shown_clusters = other_clusters[: CLUSTERS_IN_A_ROW * (2 if is_multifocal else 1)]
    if main and len(shown_clusters) <= CLUSTERS_IN_A_ROW:  # a second row of them replaces this one
        slice_indices = _lesion_slices(main, list(shapes.values()), is_close_up=bool(main_half_mm))
        max_count = _LESION_SLICES_WITH_CLUSTERS if shown_clusters else _LESION_SLICES
        picks = _evenly_spaced(0, len(slice_indices), min(len(slice_indices), max_count))
        tiles += axial_tiles("lesion", slice_indices[picks], main_half_mm)
    for cluster in shown_clusters:
        half_mm = close_up_half_mm(cluster)
        ring_mm = 0 if half_mm else cluster.reach_mm + _RING_MARGIN_MM
        tiles.append(tile("clusters", AXIAL, cluster.centre, ring_mm, half_mm))
    strip_count = _STRIP_SLICES_WITH_CLUSTERS if shown_clusters else _STRIP_SLICES
    tiles += axial_tiles("strip", _evenly_spaced(start[2], stop[2], strip_count))
    return tiles, len(other_clusters)


def _lesion_slices(main: Cluster, shapes: Sequence[Shape], *, is_close_up: bool) -> Array:
    """Return the ascending indices, shape (n,), of the axial slices through the main lesion.

    Close-ups add one slice at each end. Whole slices add other masks' clusters that touch its mask.
    """
    by_mask = [main.shape.levels_of(np.arange(len(main.shape.sizes)) == main.number)]
    if not is_close_up:
        other_shapes = (shape for shape in shapes if shape is not main.shape and shape.mask.count)
        by_mask += [shape.levels_of(shape.shared_with(main.shape) > 0) for shape in other_shapes]
    indices = np.unique(np.concatenate(by_mask))
    return np.arange(indices[0] - 1, indices[-1] + 2) if is_close_up else indices


def _evenly_spaced(start: int, stop: int, count: int) -> Array:
    """Return the middles of `count` equal parts of a range, as integers of shape (count,)."""
    middles = start + (np.arange(count) + 0.5) * (stop - start) // max(count, 1)
    return np.asarray(middles, int)

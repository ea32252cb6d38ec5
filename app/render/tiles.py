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
Row = Literal["planes", "projections", "lesion", "clusters", "strip"]

CLUSTERS_IN_A_ROW = 9
_LESION_SLICES, _STRIP_SLICES = 8, 12
_SMALL_MM = 18  # a lesion that reaches no further from its centre is shown in close-ups
_LEAST_HALF_MM = 20  # of a close-up's width


@dataclass(frozen=True)
class Tile:
    row: Row
    axis: int
    point: tuple[int, ...]  # a voxel in the slice
    ring_mm: float = 0  # around the point
    caption: str = ""
    half_mm: float = 0  # a close-up shows this much to each side of the point

    @classmethod
    def at(
        cls, grid: Grid, row: Row, axis: int, point: Array, ring_mm: float = 0, half_mm: float = 0
    ) -> Self:
        position = f"{'xyz'[axis]} {round(grid.to_world(point)[axis])}".replace("-", "−")
        caption = "all slices" if row == "projections" else position
        return cls(row, axis, tuple(point.tolist()), ring_mm, caption, half_mm)


def view_box(scene: Scene) -> tuple[Array, Array]:
    """Return the box around the head and around any mask that reaches beyond it."""
    whole = np.zeros(3, int), np.array(scene.grid.shape)
    boxes = [scene.head.box if scene.head else whole]
    boxes += [(mask.start - 1, mask.stop + 1) for mask in scene.masks.values() if mask.count]
    starts, stops = zip(*boxes, strict=True)
    return np.clip(np.min(starts, axis=0), *whole), np.clip(np.max(stops, axis=0), *whole)


def choose_tiles(
    scene: Scene, shapes: Mapping[str, Shape], start: Array, stop: Array
) -> tuple[list[Tile], int]:
    """Return the tiles, and how many clusters there are beside the main one."""

    def tile(row: Row, axis: int, point: Array, ring_mm: float = 0, half_mm: float = 0) -> Tile:
        return Tile.at(scene.grid, row, axis, np.clip(point, start, stop - 1), ring_mm, half_mm)

    def axial(row: Row, levels: Array, half_mm: float = 0) -> list[Tile]:
        points = (np.append(focus[:2], z) for z in dict.fromkeys(levels.tolist()))
        return [tile(row, AXIAL, point, half_mm=half_mm) for point in points]

    def close_up(cluster: Cluster) -> float:
        """Return half the width of its close-up, or 0 if that would show the whole slice."""
        half = round(max(_LEAST_HALF_MM, 1.4 * cluster.reach_mm + 8))
        return half if 2 * half < ((stop - start) * scene.grid.spacing)[:2].min() else 0

    middle = (start + stop) // 2
    clusters = clusters_of(shapes)
    main, others = next(iter(clusters), None), clusters[1:]
    focus = main.centre if main else middle
    half = close_up(main) if main and main.reach_mm < _SMALL_MM else 0

    tiles = [tile("planes", AXIAL, focus, main.reach_mm + 7)] if main and half else []
    tiles += [tile("planes", axis, focus, half_mm=half) for axis in (AXIAL, CORONAL, SAGITTAL)]
    tiles += [tile("projections", axis, middle) for axis in (AXIAL, SAGITTAL)]
    is_multifocal = bool(main and (half or main.share < 0.6))
    shown = others[: CLUSTERS_IN_A_ROW * (1 + is_multifocal)]
    if main and len(shown) <= CLUSTERS_IN_A_ROW:
        levels = _levels(main, list(shapes.values()), margin=bool(half))
        through = min(len(levels), _LESION_SLICES + bool(shown))
        tiles += axial("lesion", levels[_spread(0, len(levels), through)], half)
    for cluster in shown:
        own = close_up(cluster)
        tiles.append(
            tile("clusters", AXIAL, cluster.centre, 0 if own else cluster.reach_mm + 7, own)
        )
    tiles += axial("strip", _spread(start[2], stop[2], _STRIP_SLICES + 2 * bool(shown)))
    return tiles, len(others)


def _levels(main: Cluster, shapes: Sequence[Shape], *, margin: bool) -> Array:
    """Return the axial slices of the main lesion, and of whatever other masks have there."""
    levels = [main.shape.levels_of(np.arange(len(main.shape.sizes)) == main.number)]
    if not margin:
        others = (shape for shape in shapes if shape is not main.shape and shape.mask.count)
        levels += [shape.levels_of(shape.shared_with(main.shape) > 0) for shape in others]
    every = np.unique(np.concatenate(levels))
    return np.arange(every[0] - 1, every[-1] + 2) if margin else every


def _spread(start: int, stop: int, count: int) -> Array:
    """Return the middles of `count` equal parts of a range."""
    middles = start + (np.arange(count) + 0.5) * (stop - start) // max(count, 1)
    return np.asarray(middles, int)

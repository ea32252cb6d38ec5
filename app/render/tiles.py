"""Which slices a case's picture shows, so that nothing that matters goes unseen."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, Self

import numpy as np

from ..core.words import EXPERT
from ..imaging.grid import Array, Grid
from ..imaging.scene import Scene
from ..metrics.shape import Shape

SAGITTAL, CORONAL, AXIAL = 0, 1, 2
Row = Literal["planes", "projections", "lesion", "strays", "strip"]

_LESION_SLICES, _STRAY_SLICES, _STRIP_SLICES = 8, 11, 12
_SMALL_MM = 6  # a lesion that reaches no further gets a ring


@dataclass(frozen=True)
class Tile:
    row: Row
    axis: int
    point: tuple[int, ...]  # a voxel in the slice
    ring_mm: float = 0  # around the point
    caption: str = ""

    @classmethod
    def at(cls, grid: Grid, row: Row, axis: int, point: Array, ring_mm: float = 0) -> Self:
        position = f"{'xyz'[axis]} {round(grid.to_world(point)[axis])}".replace("-", "−")
        caption = "all slices" if row == "projections" else position
        return cls(row, axis, tuple(point.tolist()), ring_mm, caption)

    @property
    def key(self) -> tuple[int, int, bool]:
        """Tiles with one key show the same pixels."""
        return self.axis, self.point[self.axis], self.row == "projections"


def view_box(scene: Scene) -> tuple[Array, Array]:
    """The head, and any mask that reaches beyond it."""
    whole = np.zeros(3, int), np.array(scene.grid.shape)
    boxes = [scene.head.box if scene.head else whole]
    boxes += [(mask.start - 1, mask.stop + 1) for mask in scene.masks.values() if mask.count]
    starts, stops = zip(*boxes, strict=True)
    return np.clip(np.min(starts, axis=0), *whole), np.clip(np.max(stops, axis=0), *whole)


def choose_tiles(
    scene: Scene, shapes: Mapping[str, Shape], start: Array, stop: Array
) -> list[Tile]:
    def tile(row: Row, axis: int, point: Array, ring_mm: float = 0) -> Tile:
        return Tile.at(scene.grid, row, axis, np.clip(point, start, stop - 1), ring_mm)

    def axial(row: Row, levels: Array) -> list[Tile]:
        return [tile(row, AXIAL, np.append(focus[:2], z)) for z in dict.fromkeys(levels.tolist())]

    middle = (start + stop) // 2
    filled = {name: shape for name, shape in shapes.items() if shape.mask.count}
    focus, ring, levels = middle, 0.0, np.zeros(0, int)
    strays: list[tuple[Array, float]] = []
    if filled:
        anchor = filled.get(EXPERT) or max(filled.values(), key=lambda shape: shape.sizes.max())
        main = int(anchor.sizes.argmax())
        focus = anchor.centres[main]
        ring = _ring(anchor, main) if anchor.reach_mm(main) < _SMALL_MM else 0
        levels, strays = _lesion_levels_and_strays(anchor, list(filled.values()))

    tiles = [tile("planes", axis, focus, ring) for axis in (AXIAL, CORONAL, SAGITTAL)]
    tiles += [tile("projections", axis, middle) for axis in (AXIAL, SAGITTAL)]
    more = bool(strays)  # a row of strays makes the other rows lower, so more slices fit in them
    through = min(len(levels), _LESION_SLICES + more)
    tiles += axial("lesion", levels[_spread(0, len(levels), through)])
    tiles += [tile("strays", AXIAL, centre, radius) for centre, radius in strays]
    return tiles + axial("strip", _spread(start[2], stop[2], _STRIP_SLICES + 2 * more))


def _lesion_levels_and_strays(
    anchor: Shape, shapes: list[Shape]
) -> tuple[Array, list[tuple[Array, float]]]:
    levels, queues = [], []
    for shape in shapes:
        if shape is anchor:
            main = np.arange(len(shape.sizes)) == shape.sizes.argmax()
        else:
            main = shape.shared_with(anchor) > 0
        levels.append(shape.surface[main[shape.surface_lesions], 2])
        by_size = np.argsort(-shape.sizes, kind="stable")
        queues.append([(shape, lesion) for lesion in by_size[~main[by_size]][:_STRAY_SLICES]])

    strays: list[tuple[Array, float]] = []
    # Each mask takes a turn, so that one speckled mask cannot crowd out the others.
    for shape, lesion in (entry for turn in zip_longest(*queues) for entry in turn if entry):
        centre = shape.centres[lesion]
        shown = any(
            shape.mask.holds(point[None])[0] and shape.lesions_of(point[None])[0] == lesion
            for point, _ in strays
        )
        if not shown and len(strays) < _STRAY_SLICES:
            strays.append((centre, _ring(shape, lesion)))
    every = np.concatenate(levels)
    return np.flatnonzero(np.bincount(every - every.min())) + every.min(), strays


def _ring(shape: Shape, lesion: int) -> float:
    return round(shape.reach_mm(lesion) + 7, 1)


def _spread(start: int, stop: int, count: int) -> Array:
    """The middles of `count` equal parts of a range."""
    middles = start + (np.arange(count) + 0.5) * (stop - start) // max(count, 1)
    return np.asarray(middles, int)

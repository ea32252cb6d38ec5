"""A picture before colour, labels and sides: the scan's slices, and a plain layer per mask.

Only cutting the layers needs the volumes. Every way of looking at a case is painted from them.
"""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import deflate
import numpy as np
from PIL import Image

from ..imaging.grid import Array, Grid
from ..imaging.mask import slices
from ..imaging.scene import Scene
from ..metrics.shape import Shape
from .tiles import Tile, choose_tiles, view_box


def in_plane(axis: int) -> list[int]:
    """Return the voxel axes that run across and up a slice."""
    return [other for other in range(3) if other != axis]


class Cut(NamedTuple):
    """The voxels that a tile shows. Tiles with equal cuts share their pixels."""

    axis: int
    start: tuple[int, ...]
    stop: tuple[int, ...]
    projected: bool

    @property
    def size(self) -> tuple[int, int]:
        across, up = (self.stop[axis] - self.start[axis] for axis in in_plane(self.axis))
        return across, up


@dataclass(frozen=True)
class Frame:
    """Where each tile lies in a layer, at a pixel per voxel."""

    tiles: Sequence[Tile]
    start: Sequence[int]
    stop: Sequence[int]
    spacing: Sequence[float]
    oriented: bool
    affine: Sequence[Sequence[float]]
    other_clusters: int = 0  # in the masks, whether they have a tile or not

    @cached_property
    def cuts(self) -> dict[Tile, Cut]:
        return {tile: self._cut(tile) for tile in self.tiles}

    @cached_property
    def regions(self) -> dict[Cut, tuple[slice, slice]]:
        """Slices lie one under the other, and close-ups side by side."""
        regions, top, left, bottom = {}, 0, 0, 0
        for cut in sorted(dict.fromkeys(self.cuts.values()), key=lambda cut: -cut.size[0]):
            across, up = cut.size
            if left + across > self._width:
                top, left = bottom, 0
            regions[cut] = np.s_[top : top + up, left : left + across]
            left, bottom = left + across, max(bottom, top + up)
        return regions

    @cached_property
    def shape(self) -> tuple[int, int]:
        return max(rows.stop for rows, _ in self.regions.values()), self._width

    def region_of(self, tile: Tile) -> tuple[slice, slice]:
        return self.regions[self.cuts[tile]]

    @cached_property
    def _width(self) -> int:
        return max(cut.size[0] for cut in self.cuts.values())

    def _cut(self, tile: Tile) -> Cut:
        start, stop = list(self.start), list(self.stop)
        for axis in in_plane(tile.axis) if tile.half_mm else ():
            length = min(2 * round(tile.half_mm / self.spacing[axis]) + 1, stop[axis] - start[axis])
            start[axis] = min(max(tile.point[axis] - length // 2, start[axis]), stop[axis] - length)
            stop[axis] = start[axis] + length
        start[tile.axis], stop[tile.axis] = tile.point[tile.axis], tile.point[tile.axis] + 1
        return Cut(tile.axis, tuple(start), tuple(stop), tile.row == "projections")


@dataclass(frozen=True)
class Layers:
    frame: Frame
    scan: Array  # 8-bit greys; rows run up and columns across, both in voxel order
    masks: Mapping[str, Array]

    @classmethod
    def of_case(cls, scene: Scene, shapes: Mapping[str, Shape]) -> Self:
        start, stop = view_box(scene)
        tiles, clusters = choose_tiles(scene, shapes, start, stop)
        return cls.cut(scene, tiles, start, stop, shapes, clusters)

    @classmethod
    def cut(
        cls,
        scene: Scene,
        tiles: Sequence[Tile],
        start: Array,
        stop: Array,
        shapes: Mapping[str, Shape],  # needed for projections only
        other_clusters: int = 0,
    ) -> Self:
        grid = scene.grid
        box = start.tolist(), stop.tolist(), grid.spacing.tolist()
        frame = Frame(tiles, *box, grid.oriented, grid.affine.tolist(), other_clusters)
        scan = np.zeros(frame.shape, np.uint8)
        masks = {name: np.zeros(frame.shape, bool) for name in scene.masks}
        for (axis, low, high, projected), region in frame.regions.items():
            if scene.scan is not None:
                scan[region] = scene.grey(scene.scan[slices(low, high)].squeeze(axis).T)
            for name, mask in scene.masks.items():
                if projected and mask.count:
                    across, up = (shapes[name].surface - start).T[in_plane(axis)]
                    height, width = masks[name][region].shape
                    inside = (across >= 0) & (across < width) & (up >= 0) & (up < height)
                    masks[name][region][up[inside], across[inside]] = True
                elif mask.start[axis] <= low[axis] < mask.stop[axis]:
                    masks[name][region] = mask.window(low, high).squeeze(axis).T
        return cls(frame, scan, masks)

    def with_scan(self, greys: Callable[[Grid], Array]) -> Self:
        """Return the same slices of another scan, which `greys` gives on any grid."""
        scan = np.zeros(self.frame.shape, np.uint8)
        grid = Grid(tuple(self.frame.stop), np.array(self.frame.affine))
        for cut, region in self.frame.regions.items():
            plane = grid.box(np.array(cut.start), np.array(cut.stop))
            scan[region] = greys(plane).squeeze(cut.axis).T
        return replace(self, scan=scan)

    def to_bytes(self) -> bytes:
        greys = io.BytesIO()
        is_enlarged = any(tile.half_mm for tile in self.frame.tiles) or self.frame.spacing[0] > 1.5
        Image.fromarray(self.scan).save(greys, "JPEG", quality=96 if is_enlarged else 88)
        bits = b"".join(np.packbits(layer).tobytes() for layer in self.masks.values())
        frame = {field.name: getattr(self.frame, field.name) for field in fields(Frame)}
        header = {"frame": frame, "masks": list(self.masks), "scan": greys.tell()}
        packed: bytearray = deflate.gzip_compress(bits + b"\0", 1)  # never empty
        return json.dumps(header, default=vars).encode() + b"\n" + greys.getvalue() + packed

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        line, _, body = content.partition(b"\n")
        header = json.loads(line)
        tiles = [Tile(**t | {"point": tuple(t["point"])}) for t in header["frame"].pop("tiles")]
        scan = np.asarray(Image.open(io.BytesIO(body[: header["scan"]])))
        bits = np.frombuffer(deflate.gzip_decompress(body[header["scan"] :]), np.uint8)[:-1]
        rows = bits.reshape(len(header["masks"]), -(-scan.size // 8))
        layers = np.unpackbits(rows, axis=1, count=scan.size).view(bool).reshape(-1, *scan.shape)
        return cls(
            Frame(tiles, **header["frame"]), scan, dict(zip(header["masks"], layers, strict=True))
        )

"""A picture before colour, labels and sides: the scan's slices, and a plain layer per mask.

Only cutting the layers needs the volumes. Every display of a case is painted from them.
"""

import io
import json
import math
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

# Close-ups and coarse voxels are enlarged, and so are JPEG's artefacts in them.
_JPEG_QUALITY, _ENLARGED_JPEG_QUALITY = 88, 96
_COARSE_VOXEL_MM = 1.5
_GZIP_LEVEL = 1  # the fastest


def in_plane_axes(slice_axis: int) -> list[int]:
    """Return the voxel axes that run across and up a slice."""
    return [axis for axis in range(3) if axis != slice_axis]


class Cut(NamedTuple):
    """The box of voxels, one thick, that a tile shows. Tiles with equal cuts share their pixels."""

    axis: int
    start: tuple[int, ...]
    stop: tuple[int, ...]
    is_projection: bool  # then it shows the masks of all slices

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in voxels."""
        width, height = (self.stop[axis] - self.start[axis] for axis in in_plane_axes(self.axis))
        return width, height


@dataclass(frozen=True)
class Frame:
    """Where each tile lies in a layer, at a pixel per voxel. Its fields are stored by name."""

    tiles: Sequence[Tile]
    start: Sequence[int]  # of the box of voxels that whole slices show
    stop: Sequence[int]
    spacing: Sequence[float]  # mm
    oriented: bool  # whether left and right are known
    affine: Sequence[Sequence[float]]  # voxels to mm
    other_clusters: int = 0  # in the masks, whether they have a tile or not

    @cached_property
    def cuts(self) -> dict[Tile, Cut]:
        return {tile: self._cut_of(tile) for tile in self.tiles}

    @cached_property
    def regions(self) -> dict[Cut, tuple[slice, slice]]:
        """Each cut's rows and columns in a layer. Slices are stacked, close-ups side by side."""
        regions = {}
        top = left = bottom = 0
        for cut in sorted(dict.fromkeys(self.cuts.values()), key=lambda cut: -cut.size[0]):
            width, height = cut.size
            if left + width > self._layer_width:
                top, left = bottom, 0
            regions[cut] = np.s_[top : top + height, left : left + width]
            left, bottom = left + width, max(bottom, top + height)
        return regions

    @cached_property
    def shape(self) -> tuple[int, int]:
        """The number of rows and columns in a layer."""
        return max(rows.stop for rows, _ in self.regions.values()), self._layer_width

    def region_of(self, tile: Tile) -> tuple[slice, slice]:
        """Return a tile's rows and columns in a layer."""
        return self.regions[self.cuts[tile]]

    @cached_property
    def _layer_width(self) -> int:
        return max(cut.size[0] for cut in self.cuts.values())

    def _cut_of(self, tile: Tile) -> Cut:
        """Return a tile's cut. A close-up near an edge is moved to stay within the box."""
        start, stop = list(self.start), list(self.stop)
        for axis in in_plane_axes(tile.axis) if tile.half_mm else ():
            length = min(2 * round(tile.half_mm / self.spacing[axis]) + 1, stop[axis] - start[axis])
            start[axis] = min(max(tile.point[axis] - length // 2, start[axis]), stop[axis] - length)
            stop[axis] = start[axis] + length
        start[tile.axis], stop[tile.axis] = tile.point[tile.axis], tile.point[tile.axis] + 1
        return Cut(tile.axis, tuple(start), tuple(stop), tile.row == "projections")


@dataclass(frozen=True)
class Layers:
    """All tiles of a picture, packed in arrays of the frame's shape."""

    frame: Frame
    scan: Array  # 8-bit greys; rows run up and columns across, both in voxel order
    masks: Mapping[str, Array]  # boolean, by name

    @classmethod
    def of_case(cls, scene: Scene, shapes: Mapping[str, Shape]) -> Self:
        """Return the layers of a case's whole sheet."""
        start, stop = view_box(scene)
        tiles, other_clusters = choose_tiles(scene, shapes, start, stop)
        return cls.cut(scene, tiles, start, stop, shapes, other_clusters)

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
        """Return the layers of some tiles, within the box of voxels from `start` to `stop`."""
        grid = scene.grid
        frame = Frame(
            tiles,
            start.tolist(),
            stop.tolist(),
            grid.spacing.tolist(),
            grid.oriented,
            grid.affine.tolist(),
            other_clusters,
        )
        scan = np.zeros(frame.shape, np.uint8)
        masks = {name: np.zeros(frame.shape, bool) for name in scene.masks}
        for cut, region in frame.regions.items():
            axis = cut.axis
            if scene.scan is not None:
                scan[region] = scene.grey(scene.scan[slices(cut.start, cut.stop)].squeeze(axis).T)
            for name, mask in scene.masks.items():
                if cut.is_projection and mask.count:
                    columns, rows = (shapes[name].surface - start).T[in_plane_axes(axis)]
                    width, height = cut.size
                    is_inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
                    masks[name][region][rows[is_inside], columns[is_inside]] = True
                elif mask.start[axis] <= cut.start[axis] < mask.stop[axis]:
                    masks[name][region] = mask.window(cut.start, cut.stop).squeeze(axis).T
        return cls(frame, scan, masks)

    def with_scan(self, greys_on: Callable[[Grid], Array]) -> Self:
        """Return the same slices of another scan, whose 8-bit greys on any grid are given."""
        scan = np.zeros(self.frame.shape, np.uint8)
        grid = Grid(tuple(self.frame.stop), np.array(self.frame.affine))
        for cut, region in self.frame.regions.items():
            plane = grid.box(np.array(cut.start), np.array(cut.stop))
            scan[region] = greys_on(plane).squeeze(cut.axis).T
        return replace(self, scan=scan)

    def to_bytes(self) -> bytes:
        """Return a line of JSON, then the scan as a JPEG, then the masks' bits in gzip."""
        has_close_ups = any(tile.half_mm for tile in self.frame.tiles)
        is_enlarged = has_close_ups or self.frame.spacing[0] > _COARSE_VOXEL_MM
        quality = _ENLARGED_JPEG_QUALITY if is_enlarged else _JPEG_QUALITY
        jpeg = io.BytesIO()
        Image.fromarray(self.scan).save(jpeg, "JPEG", quality=quality)
        bits = b"".join(np.packbits(layer).tobytes() for layer in self.masks.values())
        gzipped_bits: bytearray = deflate.gzip_compress(bits + b"\0", _GZIP_LEVEL)  # never empty
        frame = {field.name: getattr(self.frame, field.name) for field in fields(Frame)}
        header = {"frame": frame, "masks": list(self.masks), "scan": jpeg.tell()}
        return json.dumps(header, default=vars).encode() + b"\n" + jpeg.getvalue() + gzipped_bits

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Return the layers that `to_bytes` wrote. The masks are exact; the scan is not."""
        line, _, body = content.partition(b"\n")
        header = json.loads(line)
        names, jpeg_length = header["masks"], header["scan"]
        tiles = [
            Tile(**tile | {"point": tuple(tile["point"])}) for tile in header["frame"].pop("tiles")
        ]
        scan = np.asarray(Image.open(io.BytesIO(body[:jpeg_length])))
        bits = np.frombuffer(deflate.gzip_decompress(body[jpeg_length:]), np.uint8)[:-1]
        bits_by_mask = bits.reshape(len(names), math.ceil(scan.size / 8))
        pixels = np.unpackbits(bits_by_mask, axis=1, count=scan.size).view(bool)
        masks = dict(zip(names, pixels.reshape(-1, *scan.shape), strict=True))
        return cls(Frame(tiles, **header["frame"]), scan, masks)

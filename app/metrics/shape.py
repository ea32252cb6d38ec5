"""The parts of a mask that metrics, hints and pictures share, each worked out once."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..imaging.grid import Array
from ..imaging.mask import Mask

_SAMPLE_SIZE = 1500


def dice(shared: float, first: int, second: int) -> float:
    """Return Dice's coefficient from the sizes of two sets and of what they share."""
    return 2 * shared / (first + second) if first + second else 1.0


class Overlaps(NamedTuple):
    ours: Array
    theirs: Array
    voxels: Array  # that the two share


class Shape:
    """A mask's surface and its lesions: the 26-connected clusters, numbered from 0.

    Everything comes from the runs of voxels along x, of which there are far fewer than voxels.
    """

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        # With a border of zeros, a step to any neighbour is a fixed step in the flat array.
        self._padded = mask.window(mask.start - 1, mask.stop + 1)
        self._flat = self._padded.ravel("F")
        self._overlaps = WeakKeyDictionary["Shape", Overlaps]()

    @cached_property
    def surface(self) -> Array:
        """Voxels with a face neighbour outside the mask, sorted by z, then y, then x."""
        return self._points(self._surface_index)

    @cached_property
    def surface_lesions(self) -> Array:
        firsts = np.searchsorted(self._surface_index, self._runs[0])  # a run starts on the surface
        return np.repeat(self._run_lesions, np.diff(firsts, append=len(self._surface_index)))

    @cached_property
    def sizes(self) -> Array:
        """The number of voxels in each lesion."""
        return np.bincount(self._run_lesions, self._runs[1]).astype(int)

    @cached_property
    def sample(self) -> Array:
        """Voxels spread evenly through the mask, for estimates that need no exact count."""
        starts, lengths = self._runs
        ranks = np.linspace(0, self.mask.count - 1, min(self.mask.count, _SAMPLE_SIZE)).astype(int)
        ends = np.cumsum(lengths)
        run = np.searchsorted(ends, ranks, "right")
        return self._points(starts[run] + ranks - (ends - lengths)[run])

    @cached_property
    def centres(self) -> Array:
        """For each lesion, a voxel of its own near its centre of mass."""
        starts, lengths = self._runs
        lesions, middles = self._run_lesions, self._points(starts + lengths // 2)
        centroids = [np.bincount(lesions, axis * lengths) / self.sizes for axis in middles.T]
        away = np.square((middles - np.transpose(centroids)[lesions]) * self.mask.grid.spacing)
        return np.asarray(middles[_least_in_each(lesions, away.sum(axis=1))])

    def reach_mm(self, lesion: int) -> float:
        """How far a lesion extends from its centre within an axial plane."""
        own = self._run_lesions == lesion
        x, y, _ = (self._run_starts[own] - self.centres[lesion]).T
        across, ahead, _ = self.mask.grid.spacing
        farthest = np.maximum(-x, x + self._runs[1][own] - 1)
        return float(np.hypot(farthest * across, y * ahead).max())

    def overlaps(self, other: "Shape") -> Overlaps:
        """Return each pair of a lesion here and one there that share voxels."""
        if other not in self._overlaps:
            self._overlaps[other] = own = self._find_overlaps(other)
            other._overlaps[self] = Overlaps(own.theirs, own.ours, own.voxels)
        return self._overlaps[other]

    def shared_with(self, other: "Shape") -> Array:
        """For each lesion, how many of its voxels the other mask holds."""
        ours, _, voxels = self.overlaps(other)
        return np.bincount(ours, voxels, len(self.sizes)).astype(int)

    def differing_from(self, other: "Shape") -> Array:
        """For each lesion, the voxels that only it holds, or only the lesions that it touches."""
        ours, theirs, voxels = self.overlaps(other)
        excess = np.bincount(ours, other.sizes[theirs] - 2 * voxels, len(self.sizes))
        return np.asarray(self.sizes + excess.astype(int))

    def levels_of(self, chosen: Array) -> Array:
        """Return the axial slice of each run of the chosen lesions."""
        return np.asarray(self._run_starts[chosen[self._run_lesions], 2])

    def _find_overlaps(self, other: "Shape") -> Overlaps:
        if not (self.mask.count and other.mask.count):
            return Overlaps(*np.zeros((3, 0), int))
        low = np.minimum(self.mask.start, other.mask.start)
        nx, ny, _ = np.maximum(self.mask.stop, other.mask.stop) - low + 1
        # Along a line through all rows, each of our runs meets a range of their runs.
        (starts, stops), (their_starts, their_stops) = (
            shape._run_edges(nx, nx * ny) for shape in (self, other)
        )
        first = np.searchsorted(their_stops, starts, "right")
        ours, theirs = _ranges(first, np.searchsorted(their_starts, stops))
        lengths = np.minimum(stops[ours], their_stops[theirs])
        lengths -= np.maximum(starts[ours], their_starts[theirs])
        codes = self._run_lesions[ours] * len(other.sizes) + other._run_lesions[theirs]
        pairs, which = np.unique(codes, return_inverse=True)
        return Overlaps(
            *np.divmod(pairs, len(other.sizes)), np.bincount(which, lengths).astype(int)
        )

    def dice_with(self, other: "Shape") -> float:
        return dice(int(self.shared_with(other).sum()), self.mask.count, other.mask.count)

    def lesion(self, number: int) -> Mask:
        return self.lesions(np.arange(len(self.sizes)) == number)

    def lesions(self, chosen: Array) -> Mask:
        starts, lengths = (own[chosen[self._run_lesions]] for own in self._runs)
        edges = np.zeros(len(self._flat), np.int8)
        edges[starts], edges[starts + lengths] = 1, -1
        voxels = edges.cumsum(dtype=np.int8).reshape(self._padded.shape, order="F")
        return Mask.of(voxels, self.mask.grid, self.mask.start - 1)

    def world(self, point: Array) -> list[float]:
        return list(self.mask.grid.to_world(point).round(2).tolist())

    def _run_edges(self, row: int, plane: int) -> tuple[Array, Array]:
        """Return the starts and stops of the runs, where rows and planes have these lengths."""
        x, y, z = self._run_starts.T
        starts = x + row * y + plane * z
        return starts, starts + self._runs[1]

    @cached_property
    def _run_starts(self) -> Array:
        return self._points(self._runs[0])

    @cached_property
    def _run_lesions(self) -> Array:
        """Join each run to those that it touches in the next row, and in the next slice."""
        (starts, lengths), (nx, ny, _) = self._runs, self._padded.shape
        stops, steps = starts + lengths, nx * np.array([[1], [ny - 1], [ny], [ny + 1]])
        first = np.searchsorted(stops, starts + steps).ravel()
        ours, theirs = _ranges(first, np.searchsorted(starts, stops + steps, "right").ravel())
        return _components(len(starts), ours % max(len(starts), 1), theirs)

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        changes = np.flatnonzero(self._flat[1:] != self._flat[:-1]) + 1
        return changes[::2], changes[1::2] - changes[::2]

    @cached_property
    def _surface_index(self) -> Array:
        flat, (nx, ny, _) = self._flat, self._padded.shape
        inner = flat.copy()
        for step in (1, nx, nx * ny):
            inner[step:] &= flat[:-step]
            inner[:-step] &= flat[step:]
        return np.flatnonzero(np.logical_xor(flat, inner, out=inner))

    def _points(self, index: Array) -> Array:
        nx, ny, _ = self._padded.shape
        row = index // nx
        z = row // ny
        corner = self.mask.start[:, None] - 1
        return np.asarray((np.array([index - row * nx, row - z * ny, z]) + corner).T)


def _ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Return every number in some ranges, after the range that each is from."""
    counts = stops - starts
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners]


def _components(count: int, first: Array, second: Array) -> Array:
    """Number the groups that pairs join, in the order of their lowest members."""
    roots = np.arange(count)
    while len(first):
        np.minimum.at(roots, np.maximum(first, second), np.minimum(first, second))
        while ((above := roots[roots]) != roots).any():
            roots = above
        first, second = roots[first], roots[second]
        first, second = first[first != second], second[first != second]
    return np.asarray((np.cumsum(roots == np.arange(count)) - 1)[roots])


def _least_in_each(groups: Array, values: Array) -> Array:
    """For groups numbered 0 to n - 1, the position of the smallest value in each."""
    least = np.full(groups.max(initial=-1) + 1, np.inf)
    np.minimum.at(least, groups, values)
    hits = np.flatnonzero(values == least[groups])
    positions = np.zeros(len(least), int)
    positions[groups[hits]] = hits
    return positions

"""The parts of a mask that metrics, hints and pictures share, each worked out once."""

from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..imaging.grid import Array
from ..imaging.mask import Mask

_SAMPLE_VOXELS = 1500


def dice(shared_size: float, first_size: int, second_size: int) -> float:
    """Return Dice's coefficient from the sizes of two sets and of what they share."""
    return 2 * shared_size / (first_size + second_size) if first_size + second_size else 1.0


class Overlaps(NamedTuple):
    """Pairs of lesions from two shapes. Each array has one number for each pair."""

    lesions: Array
    partners: Array  # the lesions of the second shape
    shared_voxels: Array


class _Runs(NamedTuple):
    starts: Array  # as indices into the flat box
    lengths: Array


class Shape:
    """A mask's surface and its lesions: the 26-connected clusters, numbered from 0.

    Everything comes from the runs of voxels along x, of which there are far fewer than voxels.
    """

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        # With a border of zeros, a step to any neighbour is a fixed step in the flat array.
        self._box = mask.window(mask.start - 1, mask.stop + 1)
        self._flat_box = self._box.ravel("F")
        self._overlaps = WeakKeyDictionary["Shape", Overlaps]()

    @cached_property
    def surface(self) -> Array:
        """The voxels with a face neighbour outside, shape (n, 3), sorted by z, then y, then x."""
        return self._voxels_at(self._flat_surface)

    @cached_property
    def surface_lesions(self) -> Array:
        """The lesion of each voxel of `surface`, shape (n,)."""
        # Every run starts on the surface.
        firsts = np.searchsorted(self._flat_surface, self._runs.starts)
        return np.repeat(self._run_lesions, np.diff(firsts, append=len(self._flat_surface)))

    @cached_property
    def sizes(self) -> Array:
        """The number of voxels in each lesion."""
        return np.bincount(self._run_lesions, self._runs.lengths).astype(int)

    @cached_property
    def sample(self) -> Array:
        """Voxels spread evenly through the mask, shape (n, 3), for estimates."""
        starts, lengths = self._runs
        count = self.mask.count
        ranks = np.linspace(0, count - 1, min(count, _SAMPLE_VOXELS)).astype(int)
        ends = np.cumsum(lengths)
        runs = np.searchsorted(ends, ranks, "right")
        return self._voxels_at(starts[runs] + ranks - (ends - lengths)[runs])

    @cached_property
    def centres(self) -> Array:
        """A voxel of each lesion near its centre of mass, shape (lesions, 3)."""
        starts, lengths = self._runs
        lesions, middles = self._run_lesions, self._voxels_at(starts + lengths // 2)
        centroids = [np.bincount(lesions, axis * lengths) / self.sizes for axis in middles.T]
        offsets_mm = (middles - np.transpose(centroids)[lesions]) * self.mask.grid.spacing
        return np.asarray(middles[_argmin_by_group(lesions, np.square(offsets_mm).sum(axis=1))])

    def reach_mm(self, lesion: int) -> float:
        """Return how far a lesion extends from its centre within an axial plane."""
        in_lesion = self._run_lesions == lesion
        x, y, _ = (self._run_voxels[in_lesion] - self.centres[lesion]).T
        x_mm, y_mm, _ = self.mask.grid.spacing
        farthest_x = np.maximum(-x, x + self._runs.lengths[in_lesion] - 1)
        return float(np.hypot(farthest_x * x_mm, y * y_mm).max())

    def overlaps(self, other: "Shape") -> Overlaps:
        """Return each pair of a lesion of this shape and one of the other that share voxels."""
        if other not in self._overlaps:
            lesions, partners, shared_voxels = self._overlaps[other] = self._find_overlaps(other)
            other._overlaps[self] = Overlaps(partners, lesions, shared_voxels)
        return self._overlaps[other]

    def shared_with(self, other: "Shape") -> Array:
        """Return how many voxels of each lesion are also in the other mask."""
        lesions, _, shared_voxels = self.overlaps(other)
        return np.bincount(lesions, shared_voxels, len(self.sizes)).astype(int)

    def differing_from(self, other: "Shape") -> Array:
        """Return on how many voxels each lesion differs from the other's lesions that it meets."""
        lesions, partners, shared_voxels = self.overlaps(other)
        excess = np.bincount(lesions, other.sizes[partners] - 2 * shared_voxels, len(self.sizes))
        return np.asarray(self.sizes + excess.astype(int))

    def dice_with(self, other: "Shape") -> float:
        return dice(int(self.shared_with(other).sum()), self.mask.count, other.mask.count)

    def levels_of(self, is_chosen: Array) -> Array:
        """Return the axial slice of each run of some lesions, given as a flag for each."""
        return np.asarray(self._run_voxels[is_chosen[self._run_lesions], 2])

    def lesion(self, number: int) -> Mask:
        return self.lesions(np.arange(len(self.sizes)) == number)

    def lesions(self, is_chosen: Array) -> Mask:
        """Return the mask of some lesions, given as a flag for each."""
        starts, lengths = (column[is_chosen[self._run_lesions]] for column in self._runs)
        edges = np.zeros(len(self._flat_box), np.int8)
        edges[starts], edges[starts + lengths] = 1, -1
        voxels = edges.cumsum(dtype=np.int8).reshape(self._box.shape, order="F")
        return Mask.of(voxels, self.mask.grid, self.mask.start - 1)

    def point_mm(self, voxel: Array) -> list[float]:
        """Return a voxel's point in the world, rounded as a hint stores it."""
        return list(self.mask.grid.to_world(voxel).round(2).tolist())

    def main_point_mm(self) -> list[float]:
        """Return the point of the largest lesion's centre."""
        return self.point_mm(self.centres[self.sizes.argmax()])

    def _find_overlaps(self, other: "Shape") -> Overlaps:
        if not (self.mask.count and other.mask.count):
            return Overlaps(*np.zeros((3, 0), int))
        low = np.minimum(self.mask.start, other.mask.start)
        nx, ny, _ = np.maximum(self.mask.stop, other.mask.stop) - low + 1
        # Along a line through all rows, each run meets a range of the other shape's runs.
        starts, stops = self._run_edges(nx, nx * ny)
        partner_starts, partner_stops = other._run_edges(nx, nx * ny)
        runs, partner_runs = _expand_ranges(
            np.searchsorted(partner_stops, starts, "right"), np.searchsorted(partner_starts, stops)
        )
        lengths = np.minimum(stops[runs], partner_stops[partner_runs])
        lengths -= np.maximum(starts[runs], partner_starts[partner_runs])
        codes = self._run_lesions[runs] * len(other.sizes) + other._run_lesions[partner_runs]
        pair_codes, pairs = np.unique(codes, return_inverse=True)
        lesions, partners = np.divmod(pair_codes, len(other.sizes))
        return Overlaps(lesions, partners, np.bincount(pairs, lengths).astype(int))

    def _run_edges(self, row_length: int, plane_length: int) -> tuple[Array, Array]:
        """Return the starts and stops of the runs, where rows and planes have these lengths."""
        x, y, z = self._run_voxels.T
        starts = x + row_length * y + plane_length * z
        return starts, starts + self._runs.lengths

    @cached_property
    def _run_voxels(self) -> Array:
        """The first voxel of each run, shape (runs, 3)."""
        return self._voxels_at(self._runs.starts)

    @cached_property
    def _run_lesions(self) -> Array:
        """The lesion of each run. A run joins those that it touches in the next row or slice."""
        starts, lengths = self._runs
        nx, ny, _ = self._box.shape
        stops, steps = starts + lengths, nx * np.array([[1], [ny - 1], [ny], [ny + 1]])
        runs, neighbours = _expand_ranges(
            np.searchsorted(stops, starts + steps).ravel(),
            np.searchsorted(starts, stops + steps, "right").ravel(),
        )
        return _components(len(starts), runs % max(len(starts), 1), neighbours)

    @cached_property
    def _runs(self) -> _Runs:
        edges = np.flatnonzero(self._flat_box[1:] != self._flat_box[:-1]) + 1
        return _Runs(edges[::2], edges[1::2] - edges[::2])

    @cached_property
    def _flat_surface(self) -> Array:
        """The surface, as indices into the flat box."""
        nx, ny, _ = self._box.shape
        interior = self._flat_box.copy()
        for step in (1, nx, nx * ny):
            interior[step:] &= self._flat_box[:-step]
            interior[:-step] &= self._flat_box[step:]
        return np.flatnonzero(np.logical_xor(self._flat_box, interior, out=interior))

    def _voxels_at(self, flat_indices: Array) -> Array:
        """Return the grid's voxels, shape (n, 3), at some indices into the flat box."""
        nx, ny, _ = self._box.shape
        rows = flat_indices // nx
        z = rows // ny
        corner = self.mask.start[:, None] - 1
        return np.asarray((np.array([flat_indices - rows * nx, rows - z * ny, z]) + corner).T)


def _expand_ranges(starts: Array, stops: Array) -> tuple[Array, Array]:
    """Return, for every number in some ranges, the index of its range and the number itself."""
    lengths = stops - starts
    ranges = np.repeat(np.arange(len(lengths)), lengths)
    return ranges, np.arange(len(ranges)) + (starts - lengths.cumsum() + lengths)[ranges]


def _components(node_count: int, tails: Array, heads: Array) -> Array:
    """Return each node's component in a graph, numbered in the order of their lowest nodes."""
    roots = np.arange(node_count)
    while len(tails):
        np.minimum.at(roots, np.maximum(tails, heads), np.minimum(tails, heads))
        while ((parents := roots[roots]) != roots).any():
            roots = parents
        tails, heads = roots[tails], roots[heads]
        tails, heads = tails[tails != heads], heads[tails != heads]
    return np.asarray((np.cumsum(roots == np.arange(node_count)) - 1)[roots])


def _argmin_by_group(groups: Array, costs: Array) -> Array:
    """Return the index of the lowest cost in each group. The groups are numbered from 0."""
    lowest_costs = np.full(groups.max(initial=-1) + 1, np.inf)
    np.minimum.at(lowest_costs, groups, costs)
    minima = np.flatnonzero(costs == lowest_costs[groups])
    indices = np.zeros(len(lowest_costs), int)
    indices[groups[minima]] = minima
    return indices

"""An atlas on the template's grid, and how much of each region a lesion takes."""

import hashlib
import io
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ..core.errors import InputError, TooLargeError
from ..core.limits import MAX_ATLAS_VOXELS
from ..imaging.grid import Array
from ..imaging.mask import Mask
from ..imaging.resample import nearest_voxels, resample_mask
from ..imaging.volume import Volume
from .template import COARSE, STANDARD, share_on_the_brain, template

WHOLE = 255  # the weight of a voxel that surely belongs to a region

_VOXELS = int(np.prod(STANDARD.shape))
_LEAST_NEAR = 0.93
_LEAST_NEAR_OF_A_PART = 0.6  # a tract may run on into the spinal cord
_MOST_OFF_CENTRE_MM = (5, 12, 14)  # an atlas may lack the cerebellum
_SIDE = re.compile(r"(?<![^\W_])(?:(left|lh|l)|right|rh|r)(?![^\W_])", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """Some regions' voxels, each with its region's label and a weight from 0 to 1."""

    voxels: Array
    labels: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Atlas:
    labels: list[int]
    names: list[str]
    weights: sparse.csr_array  # a row for each voxel of standard space, a column for each region

    @classmethod
    def of(cls, parts: Iterable[Part], names: Mapping[int, str]) -> Self:
        """Refuse an atlas that does not lie on the template's brain, or has its sides swapped."""
        kept, count = [], 0
        for part in parts:
            if (count := count + len(part.voxels)) > MAX_ATLAS_VOXELS:
                raise TooLargeError(f"its regions hold over {MAX_ATLAS_VOXELS:,} voxels in all")
            kept.append((part.voxels, part.labels, np.rint(WHOLE * part.weights).astype(np.uint8)))
        if not count:
            raise InputError("holds no region")
        voxels, own, weights = map(np.concatenate, zip(*kept, strict=True))
        labels, columns = np.unique(own, return_inverse=True)
        matrix = sparse.csr_array((weights, (voxels, columns)), (_VOXELS, len(labels)))
        named = [names.get(label) or f"region {label}" for label in labels.tolist()]
        unique = [
            f"{n} ({k})" if named.count(n) > 1 else n for k, n in zip(labels, named, strict=True)
        ]
        _check_sides(unique, columns, voxels, weights)
        return cls(labels.tolist(), unique, matrix)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.labels, self.names)).encode())
        for numbers in (self.weights.indptr, self.weights.indices, self.weights.data):
            digest.update(numbers.astype("<i4").tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def volumes_mm3(self) -> Array:
        return self._by_region(self.weights)

    def load_mm3(self, lesion: Mask) -> Array:
        """Return the lesion's volume in each region, with each voxel counted by its weight."""
        return self._by_region(
            self.weights[np.ravel_multi_index(lesion.points().T, STANDARD.shape)]
        )

    def _by_region(self, rows: sparse.csr_array) -> Array:
        return np.bincount(rows.indices, rows.data, len(self.labels)) / WHOLE

    def to_bytes(self) -> bytes:
        out, own = io.BytesIO(), self.weights
        np.savez_compressed(
            out,
            labels=self.labels,
            names=self.names,
            counts=np.diff(own.indptr).astype(np.uint16),
            columns=own.indices.astype(np.uint16),
            weights=own.data,
        )
        return out.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as stored:
            labels, starts = stored["labels"].tolist(), np.zeros(_VOXELS + 1, np.int32)
            np.cumsum(stored["counts"], out=starts[1:])
            parts = stored["weights"], stored["columns"].astype(np.int32), starts
            return cls(
                labels, stored["names"].tolist(), sparse.csr_array(parts, (_VOXELS, len(labels)))
            )


def in_standard_space(image: Volume, values: Array, *, is_one_region: bool) -> tuple[Array, Array]:
    """Return the voxels of standard space at which `values` are above 0, and the values there."""
    if not image.grid.oriented:
        raise InputError("has a header that does not say which side is left")
    held = Mask.of(values > 0, image.grid)
    if held.count:
        core = Mask.of(values > values.max() / 4, image.grid) if is_one_region else held
        _check_place(core, _LEAST_NEAR_OF_A_PART if is_one_region else _LEAST_NEAR)
    points = resample_mask(held, STANDARD).points()
    points = points[((points >= 0) & (points < STANDARD.shape)).all(axis=1)]
    sources = nearest_voxels(points, STANDARD, image.grid)
    found = values[tuple(np.clip(sources, 0, np.array(values.shape) - 1).T)]
    voxels = np.array(np.ravel_multi_index(points.T, STANDARD.shape), np.int32)
    return voxels[found > 0], found[found > 0]


def without_side(name: str) -> str:
    return " ".join(_SIDE.sub("", _in_words(name)).split()).strip(" -.,()") or name


def _in_words(name: str) -> str:
    return re.sub(r"_|(?<=Left)(?=[A-Z])|(?<=Right)(?=[A-Z])|(?<=\w)(?=Left|Right)", " ", name)


def _check_place(held: Mask, least: float) -> None:
    places, own = held.grid.to_world(held.points()[:: held.count // 50_000 + 1]), template()
    share = share_on_the_brain(places)
    centre = places.mean(axis=0)
    is_whole = held.volume_mm3 > 0.6 * own.brain.sum() * COARSE.voxel_mm3
    is_off = (np.abs(centre - own.points[own.brain].mean(axis=0)) > _MOST_OFF_CENTRE_MM).any()
    if share < least or (is_whole and is_off):
        raise InputError(
            f"does not lie on the template's brain: its header puts its centre at "
            f"({', '.join(f'{mm:.0f}' for mm in centre)}) mm, and {1 - share:.0%} of it outside of "
            "the brain. Use a copy whose header is in MNI space"
        )


def _check_sides(names: list[str], columns: Array, voxels: Array, weights: Array) -> None:
    x = voxels // (_VOXELS // STANDARD.shape[0]) + STANDARD.affine[0, 3]
    is_left = np.bincount(columns, x * weights) < 0
    said = {
        at: bool(side[1])
        for at, name in enumerate(names)
        if (side := _SIDE.search(_in_words(name)))
    }
    wrong = [at for at, left in said.items() if left != is_left[at]]
    if 2 * len(wrong) > len(said):
        lies = "left" if is_left[wrong[0]] else "right"
        raise InputError(
            f"has left and right swapped: its header puts “{names[wrong[0]]}” on the {lies}"
        )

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
from .template import COARSE, STANDARD_GRID, share_on_the_brain, template

_FULL_WEIGHT = 255  # of a voxel that surely belongs to a region
_STANDARD_VOXELS = int(np.prod(STANDARD_GRID.shape))
_SIDE = re.compile(r"(?<![^\W_])(?:(left|lh|l)|right|rh|r)(?![^\W_])", re.IGNORECASE)

# Whether an atlas lies on the template's brain.
_SAMPLE_VOXELS = 50_000
_MIN_ATLAS_SHARE = 0.93
_MIN_REGION_SHARE = 0.6  # a tract may run on into the spinal cord
_CORE_SHARE = 0.25  # of a region's highest value; only what is above that is checked
_WHOLE_BRAIN_SHARE = 0.6  # an atlas that fills this much must be centred on the brain too
_MAX_OFF_CENTRE_MM = (5, 12, 14)  # an atlas may lack the cerebellum


@dataclass(frozen=True)
class Part:
    """Some regions' voxels, each with its region's label and a weight from 0 to 1."""

    voxels: Array  # as flat indices into the standard grid
    labels: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Atlas:
    """Named regions of standard space, which may overlap and may weigh their voxels."""

    labels: list[int]
    names: list[str]
    weights: sparse.csr_array  # a row for each voxel of standard space, a column for each region

    @classmethod
    def of(cls, parts: Iterable[Part], names: Mapping[int, str]) -> Self:
        """Return the atlas of some parts, or refuse one that is too large or has swapped sides."""
        chunks, voxel_count = [], 0
        for part in parts:
            if (voxel_count := voxel_count + len(part.voxels)) > MAX_ATLAS_VOXELS:
                raise TooLargeError(f"its regions hold over {MAX_ATLAS_VOXELS:,} voxels in all")
            byte_weights = np.rint(_FULL_WEIGHT * part.weights).astype(np.uint8)
            chunks.append((part.voxels, part.labels, byte_weights))
        if not voxel_count:
            raise InputError("holds no region")
        voxels, voxel_labels, weights = map(np.concatenate, zip(*chunks, strict=True))
        labels, regions = np.unique(voxel_labels, return_inverse=True)
        matrix = sparse.csr_array((weights, (voxels, regions)), (_STANDARD_VOXELS, len(labels)))
        plain_names = [names.get(label) or f"region {label}" for label in labels.tolist()]
        unique_names = [
            f"{name} ({label})" if plain_names.count(name) > 1 else name
            for label, name in zip(labels, plain_names, strict=True)
        ]
        _check_sides(unique_names, regions, voxels, weights)
        return cls(labels.tolist(), unique_names, matrix)

    @cached_property
    def digest(self) -> str:
        """A hash of the labels, the names and the weights."""
        digest = hashlib.sha256(repr((self.labels, self.names)).encode())
        for array in (self.weights.indptr, self.weights.indices, self.weights.data):
            digest.update(array.astype("<i4").tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def volumes_mm3(self) -> Array:
        """The volume of each region, with each voxel counted by its weight."""
        return self._sum_by_region(self.weights)

    def load_mm3(self, lesion: Mask) -> Array:
        """Return the lesion's volume in each region, with each voxel counted by its weight."""
        voxels = np.ravel_multi_index(lesion.points().T, STANDARD_GRID.shape)
        return self._sum_by_region(self.weights[voxels])

    def _sum_by_region(self, rows: sparse.csr_array) -> Array:
        """Return the sum of some voxels' weights in each region. A voxel has 1 mm³."""
        return np.bincount(rows.indices, rows.data, len(self.labels)) / _FULL_WEIGHT

    def to_bytes(self) -> bytes:
        """Return the atlas as an .npz file."""
        file = io.BytesIO()
        np.savez_compressed(
            file,
            labels=self.labels,
            names=self.names,
            counts=np.diff(self.weights.indptr).astype(np.uint16),
            columns=self.weights.indices.astype(np.uint16),
            weights=self.weights.data,
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        with np.load(io.BytesIO(content)) as arrays:
            labels = arrays["labels"].tolist()
            row_starts = np.zeros(_STANDARD_VOXELS + 1, np.int32)
            np.cumsum(arrays["counts"], out=row_starts[1:])
            weights = sparse.csr_array(
                (arrays["weights"], arrays["columns"].astype(np.int32), row_starts),
                (_STANDARD_VOXELS, len(labels)),
            )
            return cls(labels, arrays["names"].tolist(), weights)


def in_standard_space(image: Volume, values: Array, *, is_one_region: bool) -> tuple[Array, Array]:
    """Return the flat indices of the standard voxels where `values` are above 0, and those values.

    `values` lie on the image's grid. An image that does not lie on the template's brain is refused.
    """
    if not image.grid.oriented:
        raise InputError("has a header that does not say which side is left")
    support = Mask.of(values > 0, image.grid)
    if support.count and is_one_region:
        core = Mask.of(values > _CORE_SHARE * values.max(), image.grid)
        _check_on_the_brain(core, _MIN_REGION_SHARE)
    elif support.count:
        _check_on_the_brain(support, _MIN_ATLAS_SHARE)
    voxels = resample_mask(support, STANDARD_GRID).points()
    voxels = voxels[((voxels >= 0) & (voxels < STANDARD_GRID.shape)).all(axis=1)]
    sources = nearest_voxels(voxels, STANDARD_GRID, image.grid)
    samples = values[tuple(np.clip(sources, 0, np.array(values.shape) - 1).T)]
    flat_indices = np.array(np.ravel_multi_index(voxels.T, STANDARD_GRID.shape), np.int32)
    return flat_indices[samples > 0], samples[samples > 0]


def without_side(name: str) -> str:
    """Return a region's name without its word for left or right."""
    return " ".join(_SIDE.sub("", _with_spaces(name)).split()).strip(" -.,()") or name


def _with_spaces(name: str) -> str:
    """Return a name with spaces for underscores, and around a `Left` or `Right` in camel case."""
    return re.sub(r"_|(?<=Left)(?=[A-Z])|(?<=Right)(?=[A-Z])|(?<=\w)(?=Left|Right)", " ", name)


def _check_on_the_brain(mask: Mask, least_share: float) -> None:
    mni = template()
    points = mask.grid.to_world(mask.points()[:: mask.count // _SAMPLE_VOXELS + 1])
    share, centre = share_on_the_brain(points), points.mean(axis=0)
    is_whole = mask.volume_mm3 > _WHOLE_BRAIN_SHARE * mni.brain.sum() * COARSE.voxel_mm3
    off_centre_mm = np.abs(centre - mni.points[mni.brain].mean(axis=0))
    if share < least_share or (is_whole and (off_centre_mm > _MAX_OFF_CENTRE_MM).any()):
        raise InputError(
            f"does not lie on the template's brain: its header puts its centre at "
            f"({', '.join(f'{mm:.0f}' for mm in centre)}) mm, and {1 - share:.0%} of it outside of "
            "the brain. Use a copy whose header is in MNI space"
        )


def _check_sides(names: list[str], regions: Array, voxels: Array, weights: Array) -> None:
    """Refuse an atlas in which most regions that name a side lie on the other."""
    x = voxels // (_STANDARD_VOXELS // STANDARD_GRID.shape[0]) + STANDARD_GRID.affine[0, 3]
    lies_left = np.bincount(regions, x * weights) < 0
    says_left = {
        region: bool(side[1])
        for region, name in enumerate(names)
        if (side := _SIDE.search(_with_spaces(name)))
    }
    swaps = [region for region in says_left if says_left[region] != lies_left[region]]
    if 2 * len(swaps) > len(says_left):
        true_side = "left" if lies_left[swaps[0]] else "right"
        raise InputError(
            f"has left and right swapped: its header puts “{names[swaps[0]]}” on the {true_side}"
        )

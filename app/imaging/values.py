"""From an image's values to a mask, by the first rule that fits. docs/metrics.md has the table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import UnreadableError
from ..core.hints import Hint
from .grid import Array
from .mask import Mask, nonzero_box, slices
from .read import ImageLike, naming, read_volume
from .volume import Volume

_SNAP = 0.001
_LARGEST_LESION_MM3 = 1_000_000


@dataclass(frozen=True)
class Reading:
    mask: Mask
    rule: str  # which rule decided, in words
    hints: tuple[Hint, ...] = ()


def read_mask(
    image: ImageLike,
    threshold: float | None = None,
    labels: Sequence[int | str] = (),
    *,
    is_expert: bool = False,
    setting: str = "the settings",
) -> Reading:
    """`setting` is where an error tells the user to put a threshold or labels."""
    volume = read_volume(image, labels)
    with naming(image):
        if volume.volumes > 1:
            raise UnreadableError(f"holds {volume.volumes} volumes; a mask must hold one")
        if not volume.has_segments and any(isinstance(label, str) for label in labels):
            raise UnreadableError(f"has no named segments; give `labels` as numbers in {setting}")
        start, values = _nonzero_values(volume)
        hints: list[Hint] = []
        try:
            if threshold is not None:
                voxels, rule = _snapped(values) > threshold, f"above {threshold:g}"
            elif labels:
                voxels, rule = _with_labels(values, labels), _name_labels(labels)
            else:
                voxels, rule, hints = _by_values(values, volume.grid.voxel_mm3, is_expert)
        except UnreadableError as doubt:
            raise UnreadableError(f"{doubt}; set `threshold` or `labels` in {setting}") from None
    return Reading(Mask.of(voxels, volume.grid, start), rule, (*volume.hints, *hints))


def _nonzero_values(volume: Volume) -> tuple[Array, Array]:
    if volume.intercept:  # then a stored 0 is not a 0
        return np.zeros(3, int), volume.scaled(volume.raw)
    start, stop = nonzero_box(volume.raw)
    return start, volume.scaled(volume.raw[slices(start, stop)])


def _snapped(values: Array) -> Array:
    if values.dtype.kind != "f":
        return values
    values = np.nan_to_num(values)
    whole = values.round()
    return np.where(np.abs(values - whole) <= _SNAP, whole, values)


def _with_labels(values: Array, labels: Sequence[int | str]) -> Array:
    if any(isinstance(label, str) for label in labels):
        return values > 0  # the reader has already picked the named segments
    return np.isin(_snapped(values), labels)


def _name_labels(labels: Sequence[int | str]) -> str:
    return "labels " + ", ".join(map(str, labels))


def _by_values(values: Array, voxel_mm3: float, is_expert: bool) -> tuple[Array, str, list[Hint]]:
    positive = values > (_SNAP if values.dtype.kind == "f" else 0)
    if values.dtype.kind != "f" and values.max(initial=0) <= 1:  # most masks, told in one pass
        return positive, "above 0", []
    found = values.T[positive.T]
    low, top = _snapped(np.array([found.min(), found.max()] if found.size else [0, 0]))
    if low == top:
        return positive, "above 0", []

    whole = all((_snapped(part) % 1 == 0).all() for part in (found[:1000], found))
    if top <= 2 and not whole:
        if top > 0.5:
            return values > 0.5, "above 0.5", []
        doubt = f"holds probabilities, none above 0.5 (the highest is {top:.2g})"
        if is_expert:
            raise UnreadableError(doubt)
        return values > 0.5, "above 0.5", [Hint("below_threshold", doubt)]

    filled_mm3 = (found.size + np.count_nonzero(values < -_SNAP)) * voxel_mm3
    if filled_mm3 > _LARGEST_LESION_MM3:
        raise UnreadableError(
            f"looks like a scan or a tissue map: {filled_mm3 / 1000:,.0f} mL are not zero"
        )
    if whole and top <= 255:
        labels = np.flatnonzero(np.bincount(_snapped(found).astype(np.uint8)))
        if top <= 32 or len(labels) == top < 100:
            merged = f"{len(labels)} labels, from {low:g} to {top:g}, all count as lesion"
            return positive, "above 0", [Hint("labels_merged", merged)]
        if top > 127:
            return values > 127.5, "above 127", []
    raise UnreadableError(f"holds values from {low:g} to {top:g}, and any of them could be lesion")

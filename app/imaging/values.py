"""From an image's values to a mask, by the first rule that fits. docs/metrics.md has the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import UnreadableError
from ..core.hints import Hint
from .grid import Array
from .mask import Mask, nonzero_box, slices
from .plausibility import LARGEST_LESION_MM3, why_no_lesion, why_too_large
from .read import ImageLike, naming, read_volume
from .volume import Volume

_SNAP = 0.001
_AT_A_HALF = "above 0.5"


@dataclass(frozen=True)
class Reading:
    mask: Mask
    rule: str  # which rule decided, in words
    hints: tuple[Hint, ...] = ()
    ignored: Mask | None = None  # voxels that count in no score
    graded: tuple[Array, Array] | None = None  # the start and values of a map of probabilities
    is_float: bool = False  # so it may be a map that happens to hold only 0 and 1
    is_moved: bool = False  # by a transform, which its values have not followed


def read_mask(
    image: ImageLike,
    threshold: float | None = None,
    labels: Sequence[int | str] = (),
    *,
    is_expert: bool = False,
    ignore_label: int | None = None,
    is_checked: bool = False,
    setting: str = "the settings",
) -> Reading:
    """Return the mask in an image, or refuse a reading that is not plausible for a lesion.

    Every mask comes in through here. `setting` is where an error says to put a threshold or labels.
    """
    volume = read_volume(image, labels)
    with naming(image):
        volume, channel = lesion_channel(volume)
        if not volume.has_segments and any(isinstance(label, str) for label in labels):
            raise UnreadableError(f"has no named segments; give `labels` as numbers in {setting}")
        start, values = nonzero_values(volume)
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
        mask = Mask.of(voxels, volume.grid, start)
        if why := why_no_lesion(mask):
            raise UnreadableError(why)
        if threshold is None and not (labels or is_checked) and (why := why_too_large(mask)):
            raise UnreadableError(f"{why} If it is the lesion, set `threshold = 0.5` in {setting}")
    ignored = Mask.of(_snapped(values) == ignore_label, mask.grid, start) if ignore_label else None
    is_graded = rule == _AT_A_HALF or (threshold is not None and _has_fractions(values))
    return Reading(
        mask,
        channel + rule,
        (*volume.hints, *hints),
        ignored,
        (start, values) if is_graded else None,
        values.dtype.kind == "f",
    )


def lesion_channel(volume: Volume) -> tuple[Volume, str]:
    """Of a model's two channels, which add up to 1, take the one that is not the background."""
    if volume.volumes == 1:
        return volume, ""
    assert volume.series is not None
    if volume.volumes == 2:
        sample = volume.scaled(volume.series[::2, ::2, ::2]).astype(np.float32)
        if np.allclose(sample.sum(axis=3), 1, atol=0.02):
            number = int(sample.sum(axis=(0, 1, 2)).argmin())
            raw = volume.grid.from_stored(volume.series[..., number])
            return replace(volume, raw=raw, volumes=1), f"channel {number + 1} of 2, "
    raise UnreadableError(
        f"holds {volume.volumes} volumes; a mask must hold one, or a background and a lesion "
        "channel that add up to 1"
    )


def nonzero_values(volume: Volume) -> tuple[Array, Array]:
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


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((_snapped(values) % 1).any())


def _with_labels(values: Array, labels: Sequence[int | str]) -> Array:
    if any(isinstance(label, str) for label in labels):
        return values > 0  # the reader has already picked the named segments
    return np.isin(_snapped(values), labels)


def _name_labels(labels: Sequence[int | str]) -> str:
    return "labels " + ", ".join(map(str, labels))


def _by_values(values: Array, voxel_mm3: float, is_expert: bool) -> tuple[Array, str, list[Hint]]:
    if values.dtype.kind == "f":
        ones = values == 1
        if 0 < np.count_nonzero(ones) == np.count_nonzero(values != 0):
            return ones, "above 0", []
        if _is_plainly_graded(values):
            return values > 0.5, _AT_A_HALF, []
    positive = values > (_SNAP if values.dtype.kind == "f" else 0)
    if values.dtype.kind != "f" and values.max(initial=0) == 1:  # most masks, told in one pass
        return positive, "above 0", []
    if not positive.any() and (least := np.nanmin(values, initial=0)) < -_SNAP:
        raise UnreadableError(
            f"holds values down to {least:g} and none above 0, as if its sign were turned"
        )
    found = values.T[positive.T]
    low, top = _snapped(np.array([found.min(), found.max()] if found.size else [0, 0]))
    if low == top:
        return positive, "above 0", []

    whole = all((_snapped(part) % 1 == 0).all() for part in (found[:1000], found))
    if top <= 2 and not whole:
        if top > 0.5:
            return values > 0.5, _AT_A_HALF, []
        doubt = f"holds probabilities, none above 0.5 (the highest is {top:.2g})"
        if is_expert:
            raise UnreadableError(doubt)
        return values > 0.5, _AT_A_HALF, [Hint("below_threshold", doubt)]

    filled_mm3 = (found.size + np.count_nonzero(values < -_SNAP)) * voxel_mm3
    if filled_mm3 > LARGEST_LESION_MM3:
        raise UnreadableError(
            f"looks like a scan or a tissue map: {filled_mm3 / 1000:,.0f} mL are not zero"
        )
    if whole and top < 2**16:
        labels = np.flatnonzero(np.bincount(_snapped(found).astype(np.uint16)))
        if top <= 32 or _are_numbered_lesions(np.where(positive, values, 0), len(labels), top):
            merged = f"{len(labels)} labels, from {low:g} to {top:g}, all count as lesion"
            return positive, "above 0", [Hint("labels_merged", merged)]
        if 127 < top <= 255:
            return values > 127.5, "above 127", []
    raise UnreadableError(f"holds values from {low:g} to {top:g}, and any of them could be lesion")


def _is_plainly_graded(values: Array) -> bool:
    """Whether a few voxels and the maximum show it to be probabilities, which saves many passes."""
    sample = values[::5, ::5, ::5]
    sample = sample[(sample > 0.01) & (sample < 0.99)]
    return sample.size > 1 and np.ptp(sample) > 0.01 and 0.501 < values.max() <= 2


def _are_numbered_lesions(values: Array, labels: int, top: float) -> bool:
    """Whether each patch has one number. In a smoothed mask, neighbours differ."""
    if labels == top < 100:
        return True
    touching = differing = 0
    for axis in range(3):
        here, beside = np.moveaxis(values, axis, 0)[1:], np.moveaxis(values, axis, 0)[:-1]
        both = (here > 0) & (beside > 0)
        touching += int(both.sum())
        differing += int((both & (here != beside)).sum())
    return bool(differing <= 0.02 * touching)

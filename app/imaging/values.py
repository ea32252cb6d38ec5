"""From an image's values to a mask, by the first rule that fits. docs/metrics.md has the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import UnreadableError
from ..core.hints import Hint
from ..core.units import MM3_PER_ML
from .grid import Array
from .mask import Mask, nonzero_box, slices
from .plausibility import LARGEST_LESION_MM3, why_no_lesion, why_too_large
from .read import ImageLike, naming, read_volume
from .volume import Volume

HIGHEST_PROBABILITY = 2  # interpolation overshoots 1

_ABOVE_A_HALF = "above 0.5"
_SNAP = 0.001  # a value this near a whole number is that number
_CHANNEL_SUM_SLACK = 0.02  # around 1
_HIGHEST_PLAIN_LABEL = 32  # up to it, whole numbers are labels without further proof
_FEW_LESIONS = 100  # fewer that are numbered 1, 2, 3 and on need no further proof either
_MAX_DIFFERING_SHARE = 0.02  # of neighbouring voxels, where each lesion has one number
# Samples that settle most files without a pass over all of their values.
_FIRST_VALUES = 1000
_SAMPLE_STEP_VOXELS = 5
_PLAIN_FRACTION = 0.01  # this far from 0, from 1 and from each other


@dataclass(frozen=True)
class Reading:
    """A mask, and what was learnt of its file on the way to it."""

    mask: Mask
    rule: str  # which rule decided, in words
    hints: tuple[Hint, ...] = ()
    ignored_mask: Mask | None = None  # voxels that count in no score
    graded_values: tuple[Array, Array] | None = None  # the start and values of a probability map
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

    Every mask comes in through here. `is_checked` says that its size was accepted before.
    `setting` is where an error says to put a threshold or labels.
    """
    volume = read_volume(image, labels)
    with naming(image):
        volume, channel_words = lesion_channel(volume)
        if not volume.has_segments and any(isinstance(label, str) for label in labels):
            raise UnreadableError(f"has no named segments; give `labels` as numbers in {setting}")
        start, values = nonzero_values(volume)
        hints: list[Hint] = []
        try:
            if threshold is not None:
                voxels, rule = _snapped(values) > threshold, f"above {threshold:g}"
            elif labels:
                voxels, rule = _with_labels(values, labels), f"labels {', '.join(map(str, labels))}"
            else:
                voxels, rule, hints = _by_first_rule(values, volume.grid.voxel_mm3, is_expert)
        except UnreadableError as doubt:
            raise UnreadableError(f"{doubt}; set `threshold` or `labels` in {setting}") from None
        mask = Mask.of(voxels, volume.grid, start)
        if problem := why_no_lesion(mask):
            raise UnreadableError(problem)
        if threshold is None and not (labels or is_checked) and (problem := why_too_large(mask)):
            advice = f"If it is the lesion, set `threshold = 0.5` in {setting}"
            raise UnreadableError(f"{problem} {advice}")
    is_graded = rule == _ABOVE_A_HALF or (threshold is not None and _has_fractions(values))
    return Reading(
        mask,
        channel_words + rule,
        (*volume.hints, *hints),
        Mask.of(_snapped(values) == ignore_label, mask.grid, start) if ignore_label else None,
        (start, values) if is_graded else None,
        values.dtype.kind == "f",
    )


def lesion_channel(volume: Volume) -> tuple[Volume, str]:
    """Return the volume that holds the lesion, and words that say which it is, if there are two.

    Of a model's two channels, which add up to 1, that is the one that is not the background.
    """
    if volume.volumes == 1:
        return volume, ""
    assert volume.series is not None
    if volume.volumes == 2:
        sample = volume.scaled(volume.series[::2, ::2, ::2]).astype(np.float32)
        if np.allclose(sample.sum(axis=3), 1, atol=_CHANNEL_SUM_SLACK):
            channel = int(sample.sum(axis=(0, 1, 2)).argmin())
            raw = volume.grid.from_stored(volume.series[..., channel])
            return replace(volume, raw=raw, volumes=1), f"channel {channel + 1} of 2, "
    raise UnreadableError(
        f"holds {volume.volumes} volumes; a mask must hold one, or a background and a lesion "
        "channel that add up to 1"
    )


def nonzero_values(volume: Volume) -> tuple[Array, Array]:
    """Return the start of a box around all that is not zero, and the scaled values in that box."""
    if volume.intercept:  # then a stored 0 is not a 0
        return np.zeros(3, int), volume.scaled(volume.raw)
    start, stop = nonzero_box(volume.raw)
    return start, volume.scaled(volume.raw[slices(start, stop)])


def _snapped(values: Array) -> Array:
    """Return the values with 0 for NaN, and rounded where they are nearly whole."""
    if values.dtype.kind != "f":
        return values
    values = np.nan_to_num(values)
    whole_values = values.round()
    return np.where(np.abs(values - whole_values) <= _SNAP, whole_values, values)


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((_snapped(values) % 1).any())


def _with_labels(values: Array, labels: Sequence[int | str]) -> Array:
    """Whether each voxel has one of the labels."""
    if any(isinstance(label, str) for label in labels):
        return values > 0  # the reader has already picked the named segments
    return np.isin(_snapped(values), labels)


def _by_first_rule(
    values: Array, voxel_mm3: float, is_expert: bool
) -> tuple[Array, str, list[Hint]]:
    """Return which voxels are lesion, the rule in words and any hints; or refuse to guess."""
    is_float = values.dtype.kind == "f"
    if is_float:
        is_one = values == 1
        if 0 < np.count_nonzero(is_one) == np.count_nonzero(values != 0):
            return is_one, "above 0", []
        if _is_plainly_graded(values):
            return values > 0.5, _ABOVE_A_HALF, []
    is_positive = values > (_SNAP if is_float else 0)
    if not is_float and values.max(initial=0) == 1:  # most masks, told in one pass
        return is_positive, "above 0", []
    if not is_positive.any() and (lowest := np.nanmin(values, initial=0)) < -_SNAP:
        raise UnreadableError(
            f"holds values down to {lowest:g} and none above 0, as if its sign were turned"
        )
    positives = values.T[is_positive.T]
    low, top = _snapped(np.array([positives.min(), positives.max()] if positives.size else [0, 0]))
    if low == top:
        return is_positive, "above 0", []

    parts = positives[:_FIRST_VALUES], positives
    are_whole = all((_snapped(part) % 1 == 0).all() for part in parts)
    if top <= HIGHEST_PROBABILITY and not are_whole:
        if top > 0.5:
            return values > 0.5, _ABOVE_A_HALF, []
        doubt = f"holds probabilities, none above 0.5 (the highest is {top:.2g})"
        if is_expert:
            raise UnreadableError(doubt)
        return values > 0.5, _ABOVE_A_HALF, [Hint("below_threshold", doubt)]

    nonzero_mm3 = (positives.size + np.count_nonzero(values < -_SNAP)) * voxel_mm3
    if nonzero_mm3 > LARGEST_LESION_MM3:
        raise UnreadableError(
            f"looks like a scan or a tissue map: {nonzero_mm3 / MM3_PER_ML:,.0f} mL are not zero"
        )
    if are_whole and top <= np.iinfo(np.uint16).max:
        label_count = int(np.count_nonzero(np.bincount(_snapped(positives).astype(np.uint16))))
        if top <= _HIGHEST_PLAIN_LABEL or _are_numbered_lesions(
            np.where(is_positive, values, 0), label_count, top
        ):
            reason = f"{label_count} labels, from {low:g} to {top:g}, all count as lesion"
            return is_positive, "above 0", [Hint("labels_merged", reason)]
        if 255 / 2 < top <= 255:
            return values > 255 / 2, "above 127", []
    raise UnreadableError(f"holds values from {low:g} to {top:g}, and any of them could be lesion")


def _is_plainly_graded(values: Array) -> bool:
    """Whether a few voxels and the maximum show it to be probabilities, which saves many passes."""
    sample = values[::_SAMPLE_STEP_VOXELS, ::_SAMPLE_STEP_VOXELS, ::_SAMPLE_STEP_VOXELS]
    fractions = sample[(sample > _PLAIN_FRACTION) & (sample < 1 - _PLAIN_FRACTION)]
    return (
        fractions.size > 1
        and np.ptp(fractions) > _PLAIN_FRACTION
        and 0.5 + _SNAP < values.max() <= HIGHEST_PROBABILITY
    )


def _are_numbered_lesions(values: Array, label_count: int, top: float) -> bool:
    """Whether each patch has one number. In a smoothed mask, neighbours differ."""
    if label_count == top < _FEW_LESIONS:
        return True
    pairs = differing_pairs = 0
    for axis in range(3):
        planes = np.moveaxis(values, axis, 0)
        is_pair = (planes[1:] > 0) & (planes[:-1] > 0)
        pairs += int(is_pair.sum())
        differing_pairs += int((is_pair & (planes[1:] != planes[:-1])).sum())
    return bool(differing_pairs <= _MAX_DIFFERING_SHARE * pairs)

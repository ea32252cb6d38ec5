"""Hints that need the whole study. They come from stored measurements, not from files."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from ..core.hints import Hint
from ..core.units import MM3_PER_ML

_MIN_DUPLICATE_MM3 = 30  # two specks can coincide by chance on a template's grid
# An outlier is one of enough masks, and is far from their median by both of the next two measures.
_MIN_MASKS = 10
_MIN_OUTLIER_SDS = 3.0
_MIN_OUTLIER_FACTOR = 3.0
_SDS_PER_MAD = 1.4826  # in a normal distribution


class MaskSummary(NamedTuple):
    """What these hints need of a mask's row."""

    case: str
    method: str
    subject: str
    digest: str | None
    volume_mm3: float | None
    expert_digest: str | None
    expert_volume_mm3: float | None


def study_hints(masks: Iterable[MaskSummary]) -> dict[tuple[str, str], list[Hint]]:
    """Return the hints of duplicates and outliers among each method's masks, by case and method."""
    by_method = defaultdict(list)
    for mask in masks:
        by_method[mask.method].append(mask)
    hints = defaultdict(list)
    for method_masks in by_method.values():
        for mask, hint in (*_duplicates(method_masks), *_volume_outliers(method_masks)):
            hints[mask.case, mask.method].append(hint)
    return hints


def _duplicates(masks: Sequence[MaskSummary]) -> Iterator[tuple[MaskSummary, Hint]]:
    """Yield each mask whose voxels, or whose expert's, are also those of another case."""
    groups = defaultdict(list)
    for mask in masks:
        if (mask.volume_mm3 or 0) >= _MIN_DUPLICATE_MM3:
            groups["this mask", mask.digest].append(mask)
        if (mask.expert_volume_mm3 or 0) >= _MIN_DUPLICATE_MM3:
            groups["the expert's mask", mask.expert_digest].append(mask)
    for (culprit, _), group in groups.items():
        # One tracing often serves all of a subject's sessions.
        if len(group) > 1 and (culprit == "this mask" or len({mask.subject for mask in group}) > 1):
            for mask in group:
                twin = group[1] if mask is group[0] else group[0]
                reason = f"{culprit} is, voxel for voxel, that of case {twin.case}"
                yield mask, Hint("duplicate", reason)


def _volume_outliers(masks: Sequence[MaskSummary]) -> Iterator[tuple[MaskSummary, Hint]]:
    """Yield each mask whose ratio to the expert's volume, or else whose volume, is unusual."""
    volumes = {mask: mask.volume_mm3 for mask in masks if mask.volume_mm3}
    ratios = {
        mask: volume / mask.expert_volume_mm3
        for mask, volume in volumes.items()
        if mask.expert_volume_mm3
    }
    for mask, usual_ratio in _outliers(ratios):
        reason = (
            f"{ratios[mask]:.2g} times the expert's volume; "
            f"this method's usual is {usual_ratio:.2g}"
        )
        yield mask, Hint("volume_outlier", reason)
    for mask, usual_mm3 in _outliers(volumes):
        if mask not in ratios:
            volume_ml, usual_ml = volumes[mask] / MM3_PER_ML, usual_mm3 / MM3_PER_ML
            reason = f"{volume_ml:.3g} mL; this method's usual is {usual_ml:.3g} mL"
            yield mask, Hint("volume_outlier", reason)


def _outliers(sizes: dict[MaskSummary, float]) -> Iterator[tuple[MaskSummary, float]]:
    """Yield each mask that is far from the median on a logarithmic scale, with that median."""
    if len(sizes) < _MIN_MASKS:
        return
    logs = {mask: math.log(size) for mask, size in sizes.items()}
    centre = median(logs.values())
    sd = _SDS_PER_MAD * median(abs(log - centre) for log in logs.values())
    limit = max(_MIN_OUTLIER_SDS * sd, math.log(_MIN_OUTLIER_FACTOR))
    yield from ((mask, math.exp(centre)) for mask, log in logs.items() if abs(log - centre) > limit)

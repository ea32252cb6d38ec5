"""Hints that need the whole study. They come from stored measurements, not from files."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from ..core.hints import Hint

_LEAST_CASES = 10
_LEAST_DUPLICATE_MM3 = 30  # two specks can coincide by chance on a template's grid
_OUTLIER_SPREADS = 3.0
_LEAST_FACTOR = 3.0


class Measured(NamedTuple):
    case: str
    method: str
    subject: str
    digest: str | None
    volume_mm3: float | None
    expert_digest: str | None
    expert_volume_mm3: float | None


def cohort_hints(masks: Iterable[Measured]) -> dict[tuple[str, str], list[Hint]]:
    by_method = defaultdict(list)
    for mask in masks:
        by_method[mask.method].append(mask)
    hints = defaultdict(list)
    for own in by_method.values():
        for mask, hint in (*_duplicates(own), *_volume_outliers(own)):
            hints[mask.case, mask.method].append(hint)
    return hints


def _duplicates(masks: Sequence[Measured]) -> Iterator[tuple[Measured, Hint]]:
    groups = defaultdict(list)
    for mask in masks:
        if (mask.volume_mm3 or 0) >= _LEAST_DUPLICATE_MM3:
            groups["this mask", mask.digest].append(mask)
        if (mask.expert_volume_mm3 or 0) >= _LEAST_DUPLICATE_MM3:
            groups["the expert's mask", mask.expert_digest].append(mask)
    for (what, _), group in groups.items():
        # One tracing often serves all of a subject's sessions.
        if len(group) > 1 and (what == "this mask" or len({m.subject for m in group}) > 1):
            for mask in group:
                twin = group[mask is group[0]].case
                yield mask, Hint("duplicate", f"{what} is, voxel for voxel, that of case {twin}")


def _volume_outliers(masks: Sequence[Measured]) -> Iterator[tuple[Measured, Hint]]:
    """Against the expert's volume where there is one, else against the method's other masks."""
    volumes = {mask: mask.volume_mm3 for mask in masks if mask.volume_mm3}
    ratios = {m: v / m.expert_volume_mm3 for m, v in volumes.items() if m.expert_volume_mm3}
    for mask, usual in _far_from_usual(ratios):
        reason = f"{ratios[mask]:.2g} times the expert's volume; this method's usual is {usual:.2g}"
        yield mask, Hint("volume_outlier", reason)
    for mask, usual in _far_from_usual(volumes):
        if mask not in ratios:
            reason = f"{volumes[mask] / 1000:.3g} mL; this method's usual is {usual / 1000:.3g} mL"
            yield mask, Hint("volume_outlier", reason)


def _far_from_usual(values: dict[Measured, float]) -> Iterator[tuple[Measured, float]]:
    if len(values) < _LEAST_CASES:
        return
    logs = {mask: math.log(value) for mask, value in values.items()}
    centre = median(logs.values())
    spread = 1.4826 * median(abs(log - centre) for log in logs.values())  # the MAD, as an SD
    limit = max(_OUTLIER_SPREADS * spread, math.log(_LEAST_FACTOR))
    yield from ((mask, math.exp(centre)) for mask, log in logs.items() if abs(log - centre) > limit)

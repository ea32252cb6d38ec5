"""How far the results would move with other cases: seeded resampling of whole cases."""

import numpy as np

from ..core.measurement import METRICS
from ..core.words import Policy
from .cohort import TESTED, Array, Cohort
from .comparing import pairs
from .findings import Findings
from .significance import SEED

RESAMPLES = 2000
LEAST_CASES = 8
_LEAST_PEOPLE = 5

_DRAWS_AT_ONCE = 2_000_000


def bootstrap(cohort: Cohort, policy: Policy) -> dict[str, Findings]:
    how = f"95% percentile intervals from {RESAMPLES:,} seeded resamples of the paired cases."
    intervals = Findings(
        "Intervals, and the stability of the ranking",
        {"metric": "Metric", "method": "Method", "n": "n", "median": "Median", "lower": "Lower"}
        | {"upper": "Upper", "first": "Share ranked first", "mean_place": "Mean place"},
        note=f"{how} Places go by median alone, and ties are shared.",
    )
    differences = Findings(
        "Differences between medians",
        {"metric": "Metric", "a": "Method", "b": "Minus", "difference": "Difference"}
        | {"lower": "Lower", "upper": "Upper"},
        note=how,
    )
    keys = [cohort.methods[at] for at in cohort.compared]
    for metric in filter(cohort.has, TESTED):
        _, values = cohort.contest(metric, policy)
        if len(values) < LEAST_CASES:
            continue
        # An empty mask's stand-in distance must never be reported as millimetres.
        values = np.where(values > cohort.worst_measured(metric), np.inf, values)
        observed, drawn = np.median(values, axis=0), _resampled_medians(values)
        merit = -drawn if METRICS[metric].better == "lower" else drawn
        better = (merit[:, None, :] > merit[:, :, None]).sum(axis=2)
        equal = (merit[:, None, :] == merit[:, :, None]).sum(axis=2)
        first, place = ((better == 0) / equal).mean(axis=0), (better + (equal + 1) / 2).mean(axis=0)
        for at, key in enumerate(keys):
            cells = observed[at], *interval(drawn[:, at]), first[at], place[at]
            intervals.add(metric, key, len(values), *cells)
        with np.errstate(invalid="ignore"):
            for a, b in pairs(cohort):
                gap = interval(drawn[:, a] - drawn[:, b])
                differences.add(metric, keys[a], keys[b], observed[a] - observed[b], *gap)
    if not intervals.rows:
        intervals.note = (
            f"Intervals need {LEAST_CASES} cases in which every compared method is taken."
        )
    return {"intervals": intervals, "differences": differences}


def interval(drawn: Array) -> list[float]:
    """The middle 95%, without interpolation, which infinite values would spoil."""
    low, high = (
        np.percentile(drawn, 2.5, method="lower"),
        np.percentile(drawn, 97.5, method="higher"),
    )
    return [float(low), float(high)]


def mean_interval(values: Array, people: Array) -> list[float] | None:
    """Return the 95% interval of a mean, from resamples in which a person's cases stay together."""
    groups = np.unique(people, return_inverse=True)[1]
    sums, sizes = np.bincount(groups, values), np.bincount(groups)
    if len(sizes) < _LEAST_PEOPLE:
        return None
    random = np.random.default_rng(SEED)
    draws = (random.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    return interval(np.array([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws]))


def _resampled_medians(values: Array) -> Array:
    random, count = np.random.default_rng(SEED), len(values)
    step = max(_DRAWS_AT_ONCE // count, 1)
    parts = []
    for done in range(0, RESAMPLES, step):
        cases = random.integers(count, size=(min(step, RESAMPLES - done), count))
        parts.append([np.median(own[cases], axis=1, overwrite_input=True) for own in values.T])
    return np.concatenate(parts, axis=1).T

"""How far the results would move with other cases: seeded resampling of whole cases."""

import numpy as np

from ..core.words import Policy
from .comparing import method_pairs
from .findings import INTERVAL_COLUMNS, Findings
from .score_table import TESTED, Array, ScoreTable, direction_of
from .significance import SEED

RESAMPLES = 2000

_MIN_CASES_FOR_MEDIANS = 8
_MIN_SUBJECTS_FOR_MEAN = 5
_LOWER_PERCENTILE, _UPPER_PERCENTILE = 2.5, 97.5
_MAX_DRAWS_AT_ONCE = 2_000_000  # bounds the memory


def bootstrap(scores: ScoreTable, policy: Policy) -> dict[str, Findings]:
    """Return the tables of intervals: of each method's median, and of their differences."""
    note = f"95% percentile intervals from {RESAMPLES:,} seeded resamples of the paired cases."
    intervals = Findings(
        "Intervals, and the stability of the ranking",
        {"metric": "Metric", "method": "Method", "n": "n", "median": "Median", **INTERVAL_COLUMNS}
        | {"first": "Share ranked first", "mean_place": "Mean place"},
        note=f"{note} Places go by median alone, and ties are shared.",
    )
    differences = Findings(
        "Differences between medians",
        {"metric": "Metric", "a": "Method", "b": "Minus", "difference": "Difference"}
        | INTERVAL_COLUMNS,
        note=note,
    )
    methods = scores.compared_methods
    for metric in filter(scores.has, TESTED):
        _, values = scores.paired_values(metric, policy)
        if len(values) < _MIN_CASES_FOR_MEDIANS:
            continue
        # An empty mask's stand-in distance must never be reported as millimetres.
        values = np.where(values > scores.largest_measured(metric), np.inf, values)
        medians, resamples = np.median(values, axis=0), _resampled_medians(values)
        first_shares, mean_ranks = _rank_stability(direction_of(metric) * resamples)
        for index, method in enumerate(methods):
            interval = percentile_interval(resamples[:, index])
            stability = first_shares[index], mean_ranks[index]
            intervals.add(metric, method, len(values), medians[index], *interval, *stability)
        with np.errstate(invalid="ignore"):
            for a, b in method_pairs(scores):
                interval = percentile_interval(resamples[:, a] - resamples[:, b])
                differences.add(metric, methods[a], methods[b], medians[a] - medians[b], *interval)
    if not intervals.rows:
        intervals.note = (
            f"Intervals need {_MIN_CASES_FOR_MEDIANS} cases in which every compared method "
            "is taken."
        )
    return {"intervals": intervals, "differences": differences}


def percentile_interval(resamples: Array) -> list[float]:
    """Return the ends of the middle 95%, without interpolation, which infinities would spoil."""
    low = np.percentile(resamples, _LOWER_PERCENTILE, method="lower")
    high = np.percentile(resamples, _UPPER_PERCENTILE, method="higher")
    return [float(low), float(high)]


def mean_interval(values: Array, subjects: Array) -> list[float] | None:
    """Return the 95% interval of a mean, or None if there are too few subjects.

    Both arrays have shape (cases,). A subject's cases stay together in each resample.
    """
    subject_numbers = np.unique(subjects, return_inverse=True)[1]
    sums, case_counts = np.bincount(subject_numbers, values), np.bincount(subject_numbers)
    if len(sums) < _MIN_SUBJECTS_FOR_MEAN:
        return None
    random = np.random.default_rng(SEED)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    means = [sums[draw].sum() / case_counts[draw].sum() for draw in draws]
    return percentile_interval(np.array(means))


def _resampled_medians(values: Array) -> Array:
    """Return medians of shape (RESAMPLES, methods), from values of shape (cases, methods)."""
    random = np.random.default_rng(SEED)
    case_count = len(values)
    batch_size = max(_MAX_DRAWS_AT_ONCE // case_count, 1)
    batches = []
    for start in range(0, RESAMPLES, batch_size):
        rows = random.integers(case_count, size=(min(batch_size, RESAMPLES - start), case_count))
        batches.append(
            [np.median(column[rows], axis=1, overwrite_input=True) for column in values.T]
        )
    return np.concatenate(batches, axis=1).T


def _rank_stability(merits: Array) -> tuple[Array, Array]:
    """Return how often each method ranks first, and its mean rank; each of shape (methods,).

    `merits` has shape (resamples, methods), and higher is better. Ties are shared.
    """
    better_counts = (merits[:, None, :] > merits[:, :, None]).sum(axis=2)
    tie_sizes = (merits[:, None, :] == merits[:, :, None]).sum(axis=2)
    first_shares = ((better_counts == 0) / tie_sizes).mean(axis=0)
    mean_ranks = (better_counts + (tie_sizes + 1) / 2).mean(axis=0)
    return first_shares, mean_ranks

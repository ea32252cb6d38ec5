"""Choosing a threshold and a least cluster size, and what that choice would gain on new people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.tuning import MIN_ML, THRESHOLDS, TUNED, USUAL, TunedMetric
from .bootstrap import mean_interval
from .score_table import Array, direction_of
from .significance import SEED

_FOLDS = 5
_TIE_DECIMALS = 12  # means that agree this far are equally good


# The best setting for a method's probability maps, and what it gains.
@dataclass(frozen=True)
class Tuning:
    metric: TunedMetric
    cases: int
    subjects: int
    threshold: float
    least_ml: float
    usual: float  # the metric's mean at a threshold of 0.5, with every cluster kept
    best: float  # at the chosen setting, on the very cases that chose it
    cross_validated: float | None  # each case at the setting that other subjects chose
    gain_interval: list[float] | None  # of that over the usual
    helps: bool  # whether that change is for the better
    grid: list[dict[str, float]]  # each setting, with the mean of every metric


def tune(sweeps: Array, subjects: Sequence[str], metric: TunedMetric) -> Tuning:
    """Return the setting with the best mean of a metric, cross-validated by subject.

    `sweeps` has shape (cases, THRESHOLDS, MIN_ML, TUNED), and `subjects` names each case's.
    """
    values = sweeps[..., TUNED.index(metric)].reshape(len(sweeps), -1)  # (cases, settings)
    merits = direction_of(metric) * values
    # Indices into THRESHOLDS and MIN_ML: (settings, 2).
    settings = np.indices(sweeps.shape[1:3]).reshape(2, -1).T
    # Of equally good settings, the one nearest to the usual wins.
    preference = np.argsort(np.abs(settings - USUAL).sum(axis=1), kind="stable")
    usual_values = values[:, preference[0]]
    subject_numbers = np.unique(subjects, return_inverse=True)[1]
    subject_count = int(subject_numbers.max()) + 1

    def best_setting_for(cases: Array) -> int:
        mean_merits = merits[cases].mean(axis=0).round(_TIE_DECIMALS)
        return int(preference[mean_merits[preference].argmax()])

    cross_validated, gain_interval, helps = None, None, False
    if subject_count > 1:
        folds = np.random.default_rng(SEED).permutation(subject_count)[subject_numbers] % _FOLDS
        by_fold = np.array([best_setting_for(folds != fold) for fold in range(folds.max() + 1)])
        test_values = values[np.arange(len(values)), by_fold[folds]]
        changes = test_values - usual_values
        cross_validated = float(test_values.mean())
        gain_interval = mean_interval(changes, subject_numbers)
        helps = direction_of(metric) * float(changes.mean()) > 0

    means_by_setting = sweeps.mean(axis=0).reshape(-1, len(TUNED)).tolist()
    grid = [
        {
            "threshold": THRESHOLDS[threshold_index],
            "least_ml": MIN_ML[size_index],
            **dict(zip(TUNED, means, strict=True)),
        }
        for (threshold_index, size_index), means in zip(settings, means_by_setting, strict=True)
    ]
    best_setting = best_setting_for(np.ones(len(values), bool))
    return Tuning(
        metric=metric,
        cases=len(values),
        subjects=subject_count,
        threshold=grid[best_setting]["threshold"],
        least_ml=grid[best_setting]["least_ml"],
        usual=float(usual_values.mean()),
        best=float(values[:, best_setting].mean()),
        cross_validated=cross_validated,
        gain_interval=gain_interval,
        helps=helps,
        grid=grid,
    )

"""Choosing a threshold and a least cluster size, and what that choice would gain on new people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.measurement import METRICS
from ..core.tuning import LEAST_ML, THRESHOLDS, TUNED, USUAL, TunedMetric
from .bootstrap import mean_interval
from .cohort import Array
from .significance import SEED

FOLDS = 5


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
    """`sweeps` holds the metrics of TUNED by case, threshold and least cluster size."""
    values = sweeps[..., TUNED.index(metric)].reshape(len(sweeps), -1)
    merit = values if METRICS[metric].better == "higher" else -values
    places = np.indices(sweeps.shape[1:3]).reshape(2, -1).T
    # Of equally good settings, the one nearest to the usual wins.
    order = np.argsort(np.abs(places - USUAL).sum(axis=1), kind="stable")
    usual, people = order[0], np.unique(subjects, return_inverse=True)[1]

    def best_for(cases: Array) -> int:
        return int(order[merit[cases].mean(axis=0).round(12)[order].argmax()])

    best, held_out = best_for(np.ones(len(values), bool)), None
    if people.max():
        folds = np.random.default_rng(SEED).permutation(people.max() + 1)[people] % FOLDS
        chosen = np.array([best_for(folds != fold) for fold in range(folds.max() + 1)])
        held_out = values[np.arange(len(values)), chosen[folds]]
    means = sweeps.mean(axis=0).reshape(-1, len(TUNED)).tolist()
    grid = [
        {
            "threshold": THRESHOLDS[row],
            "least_ml": LEAST_ML[column],
            **dict(zip(TUNED, own, strict=True)),
        }
        for (row, column), own in zip(places, means, strict=True)
    ]
    changes = None if held_out is None else held_out - values[:, usual]
    change = 0 if changes is None else float(changes.mean())
    return Tuning(
        metric,
        len(values),
        int(people.max()) + 1,
        grid[best]["threshold"],
        grid[best]["least_ml"],
        float(values[:, usual].mean()),
        float(values[:, best].mean()),
        None if held_out is None else float(held_out.mean()),
        None if changes is None else mean_interval(changes, people),
        change > 0 if METRICS[metric].better == "higher" else change < 0,
        grid,
    )

"""Two methods head to head, such as a model's new run against its last."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from .bootstrap import mean_interval
from .score_table import TESTED, Array, ScoreTable, direction_of
from .significance import wilcoxon

_NOTABLE_LOSS_SHARE = 0.05  # of the old mean. A few cases that collapse can hide in a wide interval


# A case's value of a metric, by the old method and by the new.
@dataclass(frozen=True)
class CaseChange:
    case: str
    old: float
    new: float


# How a new method compares with an old one on a metric, in the metric's own unit.
@dataclass(frozen=True)
class Versus:
    new: str
    old: str
    metric: str
    cases: int  # in which both have a value
    new_mean: float | None
    old_mean: float | None
    difference: float | None  # the mean of new less old
    interval: list[float] | None
    p: float | None
    better: list[CaseChange]  # the largest change first
    worse: list[CaseChange]
    lost: list[str]  # cases in which only the old method has a value
    regression: str | None  # why the new method is worse


def versus(scores: ScoreTable, new: str, old: str, metric: str, margin: float = 0) -> Versus:
    """Return how the method `new` compares with `old`, case by case.

    `margin` is how much worse the new method may be, in the metric's own unit.
    """
    for method in (new, old):
        if method not in scores.methods:
            raise InputError(f"there is no method {method}; there are {', '.join(scores.methods)}")
    if metric not in TESTED:
        raise InputError(f"methods cannot be compared by {metric}; use {', '.join(TESTED)}")
    new_column, old_column = scores.methods.index(new), scores.methods.index(old)
    values = np.where(scores.scored, scores.metric(metric), np.nan)
    new_values, old_values = values[:, new_column], values[:, old_column]
    if np.isnan(old_values).all():
        raise InputError(f"{old} has no {metric} in any case, so there is nothing to compare with")

    cases = np.array(scores.cases, object)
    has_both = ~np.isnan(new_values + old_values)
    # A mask that is rightly empty has no precision, which is no loss.
    is_empty = scores.metric("volume_mm3")[:, new_column] == 0
    is_rightly_empty = is_empty & (scores.expert_volume == 0)
    is_lost = np.isnan(new_values) & ~np.isnan(old_values) & ~is_rightly_empty
    differences, direction = new_values - old_values, direction_of(metric)
    gains = np.where(has_both, direction * differences, 0)

    def largest_changes(amounts: Array) -> list[CaseChange]:
        """Return the cases whose amount is positive, the largest first."""
        rows = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts > 0)]
        return [
            CaseChange(cases[row], float(old_values[row]), float(new_values[row])) for row in rows
        ]

    def paired_mean(by_case: Array) -> float | None:
        return float(by_case[has_both].mean()) if has_both.any() else None

    interval = mean_interval(differences[has_both], scores.subject_numbers[has_both])
    old_mean, mean_loss = paired_mean(old_values), -(paired_mean(gains) or 0)
    regression = None
    if is_lost.any():
        regression = (
            f"it has no {metric} in {is_lost.sum():,} of the cases in which {old} has one, "
            f"such as {cases[is_lost][0]}"
        )
    elif interval and (least_loss := min(-direction * end for end in interval)) > margin:
        regression = f"it is worse by at least {least_loss:.3g}"
    elif not interval and mean_loss > margin:  # with so few people, the mean has to decide
        regression = f"it is worse by {mean_loss:.3g} on average, in few people"
    elif mean_loss > max(margin, _NOTABLE_LOSS_SHARE * abs(old_mean or 0)):
        regression = f"its mean is worse by {mean_loss:.3g}, although chance could explain that"

    independent_cases = scores.first_per_subject(has_both)
    return Versus(
        new=new,
        old=old,
        metric=metric,
        cases=int(has_both.sum()),
        new_mean=paired_mean(new_values),
        old_mean=old_mean,
        difference=paired_mean(differences),
        interval=interval,
        p=wilcoxon(new_values[independent_cases], old_values[independent_cases]).p,
        better=largest_changes(gains),
        worse=largest_changes(-gains),
        lost=list(cases[is_lost]),
        regression=regression,
    )

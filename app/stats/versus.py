"""Two methods head to head, such as a model's new run against its last."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.measurement import METRICS
from .bootstrap import mean_interval
from .cohort import TESTED, Array, Cohort
from .significance import wilcoxon

_NOTABLE_SHARE = 0.05  # of the old mean. A few cases that collapse can hide in a wide interval


@dataclass(frozen=True)
class CaseChange:
    case: str
    old: float
    new: float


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


def versus(cohort: Cohort, new: str, old: str, metric: str, margin: float = 0) -> Versus:
    """`margin` is how much worse the new method may be, in the metric's own unit."""
    for name in (name for name in (new, old) if name not in cohort.methods):
        raise InputError(f"there is no method {name}; there are {', '.join(cohort.methods)}")
    if metric not in TESTED:
        raise InputError(f"methods cannot be compared by {metric}; use {', '.join(TESTED)}")
    now, then = np.where(cohort.scored, cohort.metric(metric), np.nan).T[
        [*map(cohort.methods.index, (new, old))]
    ]
    if np.isnan(then).all():
        raise InputError(f"{old} has no {metric} in any case, so there is nothing to compare with")
    both, lost = ~np.isnan(now + then), np.isnan(now) & ~np.isnan(then)
    volumes = cohort.metric("volume_mm3")[:, cohort.methods.index(new)]
    lost &= ~((volumes == 0) & (cohort.expert_volume == 0))  # rightly empty, so it has no precision
    sign, cases = 1 if METRICS[metric].better == "higher" else -1, np.array(cohort.cases, object)
    gains = np.where(both, sign * (now - then), 0)

    def changes(amounts: Array) -> list[CaseChange]:
        ranked = np.argsort(-amounts, kind="stable")[: np.count_nonzero(amounts > 0)]
        return [CaseChange(cases[at], float(then[at]), float(now[at])) for at in ranked]

    def mean(values: Array) -> float | None:
        return float(values[both].mean()) if both.any() else None

    interval, first = (
        mean_interval((now - then)[both], cohort.people[both]),
        cohort.one_per_subject(both),
    )
    # With too few people for an interval, the mean has to decide.
    at_best = max(sign * end for end in interval) if interval else mean(gains) or 0
    amount = f"at least {-at_best:.3g}" if interval else f"{-at_best:.3g} on average, in few people"
    why = f"it is worse by {amount}" if at_best < -margin else None
    loss = -(mean(gains) or 0)
    if not why and loss > max(margin, _NOTABLE_SHARE * abs(mean(then) or 0)):
        why = f"its mean is worse by {loss:.3g}, although chance could explain that"
    if lost.any():
        why = f"it has no {metric} in {lost.sum():,} of the cases in which {old} has one"
        why += f", such as {cases[lost][0]}"
    summary = mean(now), mean(then), mean(now - then), interval, wilcoxon(now[first], then[first]).p
    return Versus(
        new,
        old,
        metric,
        int(both.sum()),
        *summary,
        changes(gains),
        changes(-gains),
        list(cases[lost]),
        why,
    )

"""The statistical tests, as the paper's R notebooks ran them."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load on first use, so a server starts without them

from .cohort import Array

ALPHA = 0.05
SEED = 2019
SIMULATIONS = 20_000

_EXACT_BELOW = 50  # pairs that differ
_MOST_TABLES = 200_000  # beyond which Fisher's test is simulated
_EQUALLY_LIKELY = 1e-7  # R's tolerance


@dataclass(frozen=True)
class Outcome:
    statistic: float | None = None
    p: float | None = None
    effect: float | None = None
    remark: str | None = None


def friedman(values: Array) -> Outcome:
    """Its effect size is Kendall's W."""
    cases, methods = values.shape
    if methods < 3:
        return Outcome(remark="needs three methods")
    if cases < 2:
        return Outcome(remark="needs two cases")
    ranks = scipy.stats.rankdata(values, axis=1) - (methods + 1) / 2
    if not ranks.any():
        return Outcome(remark="the methods tie in every case")
    statistic = (methods - 1) * np.square(ranks.sum(axis=0)).sum() / np.square(ranks).sum()
    return Outcome(
        statistic, scipy.special.chdtrc(methods - 1, statistic), statistic / cases / (methods - 1)
    )


def wilcoxon(a: Array, b: Array) -> Outcome:
    """V is the sum of positive ranks of a - b. Its effect size is the rank-biserial correlation."""
    differences = (a - b)[a != b]
    if not differences.size:
        return Outcome(remark="no case tells the two apart")
    ranks = scipy.stats.rankdata(np.abs(differences))
    positive, total = ranks[differences > 0].sum(), ranks.sum()
    effect = 2 * positive / total - 1
    if differences.size < _EXACT_BELOW:
        return Outcome(positive, _exact_p(ranks, min(positive, total - positive)), effect, "exact")
    z = max(abs(positive - total / 2) - 0.5, 0) / math.sqrt(np.square(ranks).sum() / 4)
    return Outcome(positive, 2 * scipy.special.ndtr(-z), effect)


def _exact_p(ranks: Array, smaller_sum: float) -> float:
    """Count every way to give the ranks signs. Doubling makes tied ranks whole numbers."""
    chances = np.ones(1)
    for rank in np.rint(2 * ranks).astype(int):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return min(2 * float(chances[: round(2 * smaller_sum) + 1].sum()), 1.0)


def pearson(x: Array, y: Array) -> Outcome:
    if len(x) < 3:
        return Outcome(remark="needs three cases")
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return Outcome(remark="the volumes do not vary")
    result = scipy.stats.pearsonr(x, y)
    return Outcome(result.statistic, result.pvalue)


def cooks_distances(x: Array, y: Array) -> Array:
    """Of each point in the regression of y on x; 0 where that leaves no residuals to judge by."""
    if len(x) < 4 or np.ptp(x) == 0:
        return np.zeros(len(x))
    x, y = x - x.mean(), y - y.mean()
    leverage = 1 / len(x) + x**2 / (x @ x)
    residuals = y - x * (x @ y) / (x @ x)
    if residuals @ residuals <= 1e-20 * (y @ y):
        return np.zeros(len(x))
    variance = residuals @ residuals / (len(x) - 2)
    return np.asarray(
        residuals**2 * leverage / (2 * variance * np.maximum(1 - leverage, 1e-12) ** 2)
    )


def fisher(table: Array) -> Outcome:
    """The exact test of a 2 x k table, by enumeration: SciPy's simulates past 2 x 2."""
    table = table[:, table.sum(axis=0) > 0]
    if table.shape[1] < 2:
        return Outcome(remark="needs cases in two groups")
    order = np.argsort(table.sum(axis=0))  # the largest column follows from the others
    totals, top = table.sum(axis=0)[order], table[0, order]
    log_factorial = scipy.special.gammaln(np.arange(totals.sum() + 1) + 1)

    def log_ways(n: Array, k: Array) -> Array:
        return np.asarray(log_factorial[n] - log_factorial[k] - log_factorial[n - k])

    observed = log_ways(totals, top).sum() + _EQUALLY_LIKELY
    if math.prod(int(total) + 1 for total in totals[:-1]) > _MOST_TABLES:
        drawn = np.random.default_rng(SEED).multivariate_hypergeometric(
            totals, top.sum(), SIMULATIONS
        )
        as_rare = np.count_nonzero(log_ways(totals, drawn).sum(axis=1) <= observed)
        return Outcome(
            p=(as_rare + 1) / (SIMULATIONS + 1), remark=f"simulated, {SIMULATIONS:,} draws"
        )

    ways, left = np.zeros(1), top.sum(keepdims=True)
    for total in totals[:-1]:
        counts = np.arange(total + 1)
        ways, left = (
            (ways[:, None] + log_ways(total, counts)).ravel(),
            (left[:, None] - counts).ravel(),
        )
    possible = (left >= 0) & (left <= totals[-1])
    ways = ways[possible] + log_ways(totals[-1], left[possible])
    return Outcome(
        p=min(np.exp(ways[ways <= observed] - log_ways(totals.sum(), top.sum())).sum(), 1.0)
    )


def bonferroni(p: float | None, tests: int) -> float | None:
    return None if p is None else min(p * tests, 1.0)

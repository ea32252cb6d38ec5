"""The statistical tests, as the paper's R notebooks ran them."""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load on first use, so a server starts without them

from .score_table import Array

ALPHA = 0.05
SEED = 2019

_MIN_PAIRS_FOR_NORMAL_P = 50  # with fewer pairs that differ, Wilcoxon's p is exact
_CONTINUITY_CORRECTION = 0.5  # in ranks, as in R
_MAX_ENUMERATED_TABLES = 200_000  # beyond which Fisher's test is simulated
_SIMULATED_TABLES = 20_000
_LOG_LIKELIHOOD_TOLERANCE = 1e-7  # R's, within which two tables are equally likely
_PERFECT_FIT_SHARE = 1e-20  # of the variance; residuals that small are rounding
_MIN_LEVERAGE_GAP = 1e-12  # from 1, so that no point's distance is divided by zero


@dataclass(frozen=True)
class Outcome:
    """What a test gives. If it cannot be run, only `remark` is set, and says why."""

    statistic: float | None = None
    p: float | None = None
    effect: float | None = None
    remark: str | None = None


def friedman(values: Array) -> Outcome:
    """Return Friedman's χ² of values of shape (cases, methods). The effect is Kendall's W."""
    case_count, method_count = values.shape
    if method_count < 3:
        return Outcome(remark="needs three methods")
    if case_count < 2:
        return Outcome(remark="needs two cases")
    centred_ranks = scipy.stats.rankdata(values, axis=1) - (method_count + 1) / 2
    if not centred_ranks.any():
        return Outcome(remark="the methods tie in every case")
    degrees_of_freedom = method_count - 1
    between_methods = np.square(centred_ranks.sum(axis=0)).sum()
    statistic = degrees_of_freedom * between_methods / np.square(centred_ranks).sum()
    p = scipy.special.chdtrc(degrees_of_freedom, statistic)
    return Outcome(statistic, p, statistic / case_count / degrees_of_freedom)


def wilcoxon(a: Array, b: Array) -> Outcome:
    """Return Wilcoxon's two-sided signed-rank test of paired samples, each of shape (n,).

    The statistic V is the sum of the positive ranks of a - b. The effect is the rank-biserial r.
    """
    differences = (a - b)[a != b]
    if not differences.size:
        return Outcome(remark="no case tells the two apart")
    ranks = scipy.stats.rankdata(np.abs(differences))
    positive_sum, rank_sum = ranks[differences > 0].sum(), ranks.sum()
    effect = 2 * positive_sum / rank_sum - 1
    if differences.size < _MIN_PAIRS_FOR_NORMAL_P:
        p = _exact_signed_rank_p(ranks, min(positive_sum, rank_sum - positive_sum))
        return Outcome(positive_sum, p, effect, "exact")
    deviation = max(abs(positive_sum - rank_sum / 2) - _CONTINUITY_CORRECTION, 0)
    z = deviation / math.sqrt(np.square(ranks).sum() / 4)
    return Outcome(positive_sum, 2 * scipy.special.ndtr(-z), effect)


def _exact_signed_rank_p(ranks: Array, smaller_sum: float) -> float:
    """Return the two-sided p, by counting every way to give the ranks signs."""
    chances = np.ones(1)  # of each sum
    for rank in np.rint(2 * ranks).astype(int):  # doubling makes tied ranks whole numbers
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return min(2 * float(chances[: round(2 * smaller_sum) + 1].sum()), 1.0)


def pearson(x: Array, y: Array) -> Outcome:
    """Return Pearson's r of two samples of volumes, each of shape (n,), and its two-sided p."""
    if len(x) < 3:
        return Outcome(remark="needs three cases")
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        return Outcome(remark="the volumes do not vary")
    correlation = scipy.stats.pearsonr(x, y)
    return Outcome(correlation.statistic, correlation.pvalue)


def cooks_distances(x: Array, y: Array) -> Array:
    """Return each point's Cook's distance, shape (n,), in the regression of y on x.

    All are 0 if leaving a point out would leave no residuals to judge by.
    """
    if len(x) < 4 or np.ptp(x) == 0:
        return np.zeros(len(x))
    x, y = x - x.mean(), y - y.mean()
    leverages = 1 / len(x) + x**2 / (x @ x)
    residuals = y - x * (x @ y) / (x @ x)
    if residuals @ residuals <= _PERFECT_FIT_SHARE * (y @ y):
        return np.zeros(len(x))
    variance = residuals @ residuals / (len(x) - 2)
    leverage_gaps = np.maximum(1 - leverages, _MIN_LEVERAGE_GAP)
    return np.asarray(residuals**2 * leverages / (2 * variance * leverage_gaps**2))


def fisher(counts: Array) -> Outcome:
    """Return the p of Fisher's exact test of counts of shape (2, k).

    It enumerates the tables unless there are too many; SciPy's simulates past 2 x 2.
    """
    counts = counts[:, counts.sum(axis=0) > 0]
    if counts.shape[1] < 2:
        return Outcome(remark="needs cases in two groups")
    order = np.argsort(counts.sum(axis=0))  # the largest column follows from the others
    totals, top_row = counts.sum(axis=0)[order], counts[0, order]
    log_factorial = scipy.special.gammaln(np.arange(totals.sum() + 1) + 1)

    def log_binomial(n: Array, k: Array) -> Array:
        return np.asarray(log_factorial[n] - log_factorial[k] - log_factorial[n - k])

    observed_log_ways = log_binomial(totals, top_row).sum() + _LOG_LIKELIHOOD_TOLERANCE
    if math.prod(int(total) + 1 for total in totals[:-1]) > _MAX_ENUMERATED_TABLES:
        random = np.random.default_rng(SEED)
        top_rows = random.multivariate_hypergeometric(totals, top_row.sum(), _SIMULATED_TABLES)
        is_as_rare = log_binomial(totals, top_rows).sum(axis=1) <= observed_log_ways
        return Outcome(
            p=(np.count_nonzero(is_as_rare) + 1) / (_SIMULATED_TABLES + 1),
            remark=f"simulated, {_SIMULATED_TABLES:,} draws",
        )

    # For each way to fill the top row so far, what its sum leaves for the other columns.
    log_ways, remainders = np.zeros(1), top_row.sum(keepdims=True)
    for total in totals[:-1]:
        top_cells = np.arange(total + 1)
        log_ways = (log_ways[:, None] + log_binomial(total, top_cells)).ravel()
        remainders = (remainders[:, None] - top_cells).ravel()
    is_possible = (remainders >= 0) & (remainders <= totals[-1])
    log_ways = log_ways[is_possible] + log_binomial(totals[-1], remainders[is_possible])
    log_all_ways = log_binomial(totals.sum(), top_row.sum())
    return Outcome(p=min(np.exp(log_ways[log_ways <= observed_log_ways] - log_all_ways).sum(), 1.0))


def bonferroni(p: float | None, test_count: int) -> float | None:
    """Return p corrected for the number of tests, and at most 1."""
    return None if p is None else min(p * test_count, 1.0)

"""Our tests and kappas against SciPy's, statsmodels' and plain enumeration."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.api import OLS, add_constant
from statsmodels.stats import inter_rater

from lesionqc.stats import agreement, significance

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators)
def test_friedman_and_wilcoxon_with_ties(random):
    values = random.integers(0, 6, (random.integers(5, 120), random.integers(3, 6))) / 4
    a, b = values.T[:2]
    assume((a != b).any())
    ours, theirs = significance.friedman(values), stats.friedmanchisquare(*values.T)
    assert (ours.statistic, ours.p) == pytest.approx(tuple(theirs))
    ours = significance.wilcoxon(a, b)
    if (a != b).sum() >= 50:
        theirs = stats.wilcoxon(a, b, correction=True, method="asymptotic")
        assert ours.p == pytest.approx(theirs.pvalue)
    assert (
        ours.statistic == stats.wilcoxon(a, b, alternative="greater", method="asymptotic").statistic
    )


@given(generators)
def test_wilcoxon_is_exact_under_50_pairs_with_ties_or_without(random):
    a, b = random.random((2, random.integers(2, 50)))
    assert significance.wilcoxon(a, b).p == pytest.approx(stats.wilcoxon(a, b, method="exact")[1])
    tied = random.choice([-2, -1, 1, 1, 2, 3], random.integers(2, 11))
    ranks = stats.rankdata(abs(tied))
    sums = np.array(list(itertools.product((-1, 1), repeat=len(tied)))) @ ranks
    expected = (abs(sums) >= abs(np.sign(tied) @ ranks)).mean()
    assert significance.wilcoxon(tied, 0 * tied).p == pytest.approx(expected)


def test_five_pairs_that_differ_alike_are_not_significant():
    assert significance.wilcoxon(np.arange(5) + 1, np.arange(5)).p == 0.0625


@given(generators)
def test_cooks_distances(random):
    x, y = random.lognormal(size=(2, random.integers(4, 40)))
    expected = OLS(y, add_constant(x)).fit().get_influence().cooks_distance[0]
    assert significance.cooks_distances(x, y) == pytest.approx(expected)


@given(generators)
def test_fishers_test_equals_enumeration_in_whole_numbers(random):
    table = random.integers(0, 7, (2, random.integers(2, 5)))
    totals = table.sum(axis=0).tolist()
    assume(np.count_nonzero(totals) > 1)

    def ways(row):
        return math.prod(map(math.comb, totals, row))

    rows = itertools.product(*(range(total + 1) for total in totals))
    every = [ways(row) for row in rows if sum(row) == table[0].sum()]
    expected = sum(count for count in every if count <= ways(table[0].tolist())) / sum(every)
    assert significance.fisher(table).p == pytest.approx(expected)


def test_a_table_too_large_to_enumerate_is_simulated_with_a_seed_and_says_so():
    table = np.array([[300, 340, 310, 290], [310, 300, 330, 320]])
    outcome = significance.fisher(table)
    assert (outcome, "simulated" in outcome.remark) == (significance.fisher(table), True)
    assert outcome.p == pytest.approx(stats.chi2_contingency(table).pvalue, abs=0.02)


@given(generators)
def test_kappas(random):
    truth = random.integers(0, 4, (300, 1))
    ratings = np.where(random.random((300, 3)) < 0.7, truth, random.integers(0, 4, (300, 3)))
    _, observed, kappa, lower, upper = agreement.cohen([tuple(row) for row in ratings[:, :2]])
    theirs = inter_rater.cohens_kappa(inter_rater.to_table(ratings[:, :2], 4)[0])
    assert (observed, kappa) == pytest.approx(
        ((ratings[:, 0] == ratings[:, 1]).mean(), theirs.kappa)
    )
    assert (lower, upper) == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=0.015)
    tallies = inter_rater.aggregate_raters(ratings, 4)[0]
    assert agreement.fleiss(list(map(tuple, tallies)))[2] == pytest.approx(
        inter_rater.fleiss_kappa(tallies)
    )

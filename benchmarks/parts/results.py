"""The tables of results, beside the SciPy calls that they stand for."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks.size import Size
from benchmarks.tables import Row, print_table
from benchmarks.timing import median_ms
from lesionqc.stats.bootstrap import bootstrap
from lesionqc.stats.evaluation import Tables, under_policy, whatever_the_policy
from lesionqc.stats.score_table import TESTED, ScoreTable

_CASES = (181, 1000, 10_000)  # the first is the paper's
_FEWEST_CASES = 20  # so that every test and the bootstrap have enough
_REPEATS = 5
_METHODS = "abc"
_LEVELS = {
    "territory": ("cortical", "subcortical", "brainstem", "cerebellar"),
    "hemisphere": ("left", "right"),
}
_LOG_MM3_MEAN, _LOG_MM3_SPREAD = 9, 1.5  # of the expert's volumes
_LOG_RATIO_SPREAD = 0.4  # of a method's volume to the expert's


def run(work: Path, size: Size) -> None:
    headings = ("Cases", "All tables of a policy", "SciPy's calls alone", "Ratio", "Bootstrap")
    rows = (_row(max(size.cases(count), _FEWEST_CASES), size) for count in _CASES)
    print_table("Three methods, in ms", headings, rows)


def _row(count: int, size: Size) -> Row:
    columns, facts = _simulated_study(count)

    def evaluate() -> tuple[ScoreTable, Tables]:
        metrics = ScoreTable.of_columns(columns, dict.fromkeys(_METHODS, True), facts)
        return metrics, under_policy(metrics, "all") | whatever_the_policy(metrics)

    metrics, tables = evaluate()
    our_ms = median_ms(evaluate, size.repeats(_REPEATS))
    scipy_ms = median_ms(lambda: _call_scipy(metrics, tables), size.repeats(_REPEATS))
    bootstrap_ms = median_ms(lambda: bootstrap(metrics, "all"))
    return f"{count:,}", our_ms, scipy_ms, our_ms / scipy_ms, bootstrap_ms


def _simulated_study(count: int) -> tuple[dict[str, list[Any]], dict[str, dict[str, str]]]:
    """Return the columns of the mask rows, and each case's facts."""
    random, row_count = np.random.default_rng(0), len(_METHODS) * count
    expert_mm3 = random.lognormal(_LOG_MM3_MEAN, _LOG_MM3_SPREAD, count).repeat(len(_METHODS))
    columns = {metric: random.beta(2, 2, row_count).tolist() for metric in TESTED}
    columns |= {
        "expert_volume_mm3": expert_mm3.tolist(),
        "volume_mm3": (expert_mm3 * random.lognormal(0, _LOG_RATIO_SPREAD, row_count)).tolist(),
        "case": [str(number) for number in range(count) for _ in _METHODS],
        "method": list(_METHODS * count),
        "status": ["ok"] * row_count,
    }
    facts = {
        str(number): {fact: str(random.choice(levels)) for fact, levels in _LEVELS.items()}
        for number in range(count)
    }
    return columns, facts


def _call_scipy(metrics: ScoreTable, tables: Tables) -> None:
    """Run the tables' tests, but not Fisher's past 2 x 2, which SciPy only simulates, slowly."""
    for metric in TESTED:
        stats.friedmanchisquare(*metrics.values[metric].T)
        for first, second in combinations(metrics.values[metric].T, 2):
            stats.wilcoxon(first, second, correction=True, method="asymptotic")
    for volumes in list(metrics.values["volume_mm3"].T) * 2:  # with the outliers, and without
        stats.pearsonr(volumes, metrics.expert_volume)
    counts = {
        (row["by"], row["method"], row["level"]): (row["best"], row["worst"])
        for row in tables["best_worst"].rows
    }
    for row in tables["fisher_between_levels"].rows:
        stats.fisher_exact([counts[row["by"], row["method"], row[level]] for level in "ab"])

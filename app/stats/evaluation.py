"""The whole evaluation under one policy, and the policies side by side."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.words import POLICIES, Policy
from . import describing
from .cohort import RANKED, Cohort
from .comparing import tests_and_ranks, volumes
from .extremes import best_and_worst
from .findings import Count, Findings

Tables = dict[str, Findings]

_LEAST_CASES = 5  # fewer name no best method

TEST_COLUMNS = ("table", "test", "on", "a", "b", "n", "statistic", "p_uncorrected", "p")


def under_policy(cohort: Cohort, policy: Policy) -> Tables:
    def of_the_metrics() -> Tables:
        return {
            "summaries": describing.summaries(cohort, policy),
            "for_a_paper": describing.for_a_paper(cohort, policy),
            **tests_and_ranks(cohort, policy),
            **volumes(cohort, policy),
            "detection": describing.detection(cohort, policy),
        }

    counts = {"taken": describing.taken(cohort, policy), "flow": describing.flow(cohort, policy)}
    return counts | cohort.remembered("metrics", policy, of_the_metrics)


def whatever_the_policy(cohort: Cohort) -> Tables:
    def whatever_the_verdicts() -> Tables:
        return {
            **best_and_worst(cohort),
            "method_agreement": describing.method_agreement(cohort),
            "run_times": describing.run_times(cohort),
        }

    return {
        "verdicts": describing.verdicts(cohort),
        "policies": side_by_side(cohort),
        "least_distances": describing.least_distances(cohort),
        **cohort.remembered("general", "all", whatever_the_verdicts),
    }


def side_by_side(cohort: Cohort) -> Findings:
    columns = {"metric": "Metric", "method": "Method"}
    for policy in POLICIES:
        columns |= {f"{policy}_n": f"{policy}: n", policy: f"{policy}: median"}
    left_out = {"flagged": "Flagged", "missing": "Missing", "unscored": "Unscored"}
    table = Findings("The three policies", columns | left_out)
    counts = describing.taken(cohort, "all").rows
    for metric in filter(cohort.has, RANKED if cohort.has("dice") else ("volume_mm3",)):
        by_policy = [
            cohort.remembered(("medians", metric), own, partial(_medians, cohort, metric, own))
            for own in POLICIES
        ]
        for at, method in enumerate(cohort.methods):
            cells = [cell for medians in by_policy for cell in medians[at]]
            table.add(metric, method, *cells, *(counts[at][kind] for kind in left_out))
    if cohort.has("hd_mm"):
        table.say("An empty mask has no distances, so n can be smaller there.")
    return table


def _medians(cohort: Cohort, metric: str, policy: Policy) -> list[tuple[Count, float | None]]:
    values = cohort.values[metric]
    pairs = zip(values.T, (cohort.taken(policy) & ~np.isnan(values)).T, strict=True)
    return [(Count.of(used), np.median(own[used]) if used.any() else None) for own, used in pairs]


def headline(cohort: Cohort) -> str:
    """Which method has the best median Dice, and whether the policy changes that."""
    if not cohort.has("dice") or len(cohort.compared) < 2:
        return ""
    best = {}
    for policy in POLICIES:
        _, values = cohort.contest("dice", policy)
        if len(values) >= _LEAST_CASES:
            medians = np.median(values, axis=0)
            winners = np.array(cohort.compared)[medians == medians.max()]
            figures = f"{medians.max():.2f}, on {len(values):,} cases"
            best[policy] = " tied with ".join(map(cohort.label, winners)), figures
    if "all" not in best:
        return ""
    winner, figures = best.pop("all")
    others = [
        f"{who} under “{policy}” ({how})" for policy, (who, how) in best.items() if who != winner
    ]
    if not others:
        return f"Over all scored masks, the highest median Dice is that of {winner} ({figures})."
    return (
        f"The choice of policy changes the best method. By median Dice it is {winner} over all "
        f"scored masks ({figures}), but {' and '.join(others)}."
    )


def as_test_rows(name: str, tables: Mapping[str, Findings]) -> Iterator[dict[str, Any]]:
    """Every median and test in one long table, with TEST_COLUMNS."""

    def line(
        test: str, on: str, a: str | None, b: str | None, row: dict[str, Any]
    ) -> dict[str, Any]:
        statistic = row.get("statistic", row.get("median"))
        figures = int(row["n"]), statistic, row.get("p_uncorrected", row.get("p")), row.get("p")
        return dict(zip(TEST_COLUMNS, (name, test, on, a, b, *figures), strict=True))

    for row in tables["medians"].rows:
        yield line("median", row["metric"], row["method"], None, row)
    for row in tables["friedman"].rows:
        yield line("friedman", row["metric"], None, None, row)
    for row in tables["wilcoxon"].rows:
        yield line("wilcoxon", row["metric"], row["a"], row["b"], row)
    for row in tables["correlation"].rows:
        test = "pearson" if row["points"] == "all" else "pearson_without_outliers"
        yield line(test, "volume", row["method"], None, row)
    for row in tables["fisher_within_method"].rows:
        yield line("fisher_within_method", row["by"], row["method"], None, row)
    for row in tables["fisher_between_levels"].rows:
        yield line(
            "fisher_between_levels", row["by"], row["method"], f"{row['a']} vs {row['b']}", row
        )
    for row in tables["fisher_between_methods"].rows:
        yield line("fisher_between_methods", row["by"], row["level"], None, row)

"""The whole evaluation under one policy, and the policies side by side."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.words import POLICIES, Policy
from . import describing
from .comparing import tests_and_ranks
from .extremes import best_and_worst
from .findings import Count, Findings
from .score_table import RANKED_METRICS, ScoreTable
from .volume_agreement import volume_tables

Tables = dict[str, Findings]

TEST_COLUMNS = ("table", "test", "on", "a", "b", "n", "statistic", "p_uncorrected", "p")

_MIN_CASES_FOR_HEADLINE = 5  # fewer name no best method


def under_policy(scores: ScoreTable, policy: Policy) -> Tables:
    """Return the tables that depend on the policy, by name, apart from the slow bootstrap."""

    def metric_tables() -> Tables:
        return {
            "summaries": describing.summaries(scores, policy),
            "for_a_paper": describing.medians_for_a_paper(scores, policy),
            **tests_and_ranks(scores, policy),
            **volume_tables(scores, policy),
            "detection": describing.detection_rates(scores, policy),
        }

    return {
        "taken": describing.taken_counts(scores, policy),
        "flow": describing.flow(scores, policy),
        **scores.remembered("metrics", policy, metric_tables),
    }


def whatever_the_policy(scores: ScoreTable) -> Tables:
    """Return the tables that are the same under every policy, by name."""

    def tables_without_verdicts() -> Tables:
        return {
            **best_and_worst(scores),
            "method_agreement": describing.method_agreement(scores),
            "run_times": describing.run_times(scores),
        }

    return {
        "verdicts": describing.verdict_counts(scores),
        "policies": _policies_side_by_side(scores),
        "least_distances": describing.least_distances(scores),
        **scores.remembered("general", "all", tables_without_verdicts),
    }


def _policies_side_by_side(scores: ScoreTable) -> Findings:
    """Return the table of each method's medians under every policy."""
    columns = {"metric": "Metric", "method": "Method"}
    for policy in POLICIES:
        columns |= {f"{policy}_n": f"{policy}: n", policy: f"{policy}: median"}
    table = Findings("The three policies", columns | describing.LEFT_OUT_COLUMNS)
    mask_counts = describing.taken_counts(scores, "all").rows
    for metric in filter(scores.has, RANKED_METRICS if scores.has("dice") else ("volume_mm3",)):
        by_policy = [
            scores.remembered(
                ("medians", metric), policy, partial(_counts_and_medians, scores, metric, policy)
            )
            for policy in POLICIES
        ]
        for column, method in enumerate(scores.methods):
            cells = [cell for by_method in by_policy for cell in by_method[column]]
            left_out_counts = (mask_counts[column][key] for key in describing.LEFT_OUT_COLUMNS)
            table.add(metric, method, *cells, *left_out_counts)
    if scores.has("hd_mm"):
        table.say("An empty mask has no distances, so n can be smaller there.")
    return table


def _counts_and_medians(
    scores: ScoreTable, metric: str, policy: Policy
) -> list[tuple[Count, float | None]]:
    """Return for each method how many of its taken masks have the metric, and their median."""
    values = scores.values[metric]
    masks = scores.masks_under(policy) & ~np.isnan(values)
    return [
        (Count.of(cases), np.median(method_values[cases]) if cases.any() else None)
        for method_values, cases in zip(values.T, masks.T, strict=True)
    ]


def headline(scores: ScoreTable) -> str:
    """Return a sentence on which method has the best median Dice, and if the policy changes that.

    It is blank if there is too little to compare.
    """
    if not scores.has("dice") or len(scores.compared) < 2:
        return ""
    winners = {}
    for policy in POLICIES:
        _, dice = scores.paired_values("dice", policy)
        if len(dice) >= _MIN_CASES_FOR_HEADLINE:
            medians = np.median(dice, axis=0)
            best_columns = np.array(scores.compared)[medians == medians.max()]
            evidence = f"{medians.max():.2f}, on {len(dice):,} cases"
            winners[policy] = " tied with ".join(map(scores.label, best_columns)), evidence
    if "all" not in winners:
        return ""
    winner, evidence = winners.pop("all")
    exceptions = [
        f"{rival} under “{policy}” ({rival_evidence})"
        for policy, (rival, rival_evidence) in winners.items()
        if rival != winner
    ]
    if not exceptions:
        return f"Over all scored masks, the highest median Dice is that of {winner} ({evidence})."
    return (
        f"The choice of policy changes the best method. By median Dice it is {winner} over all "
        f"scored masks ({evidence}), but {' and '.join(exceptions)}."
    )


def as_test_rows(source_name: str, tables: Mapping[str, Findings]) -> Iterator[dict[str, Any]]:
    """Yield every median and test as a row of one long table, with TEST_COLUMNS."""

    def test_row(
        test: str, variable: str, a: str | None, b: str | None, row: dict[str, Any]
    ) -> dict[str, Any]:
        statistic = row.get("statistic", row.get("median"))
        numbers = int(row["n"]), statistic, row.get("p_uncorrected", row.get("p")), row.get("p")
        return dict(zip(TEST_COLUMNS, (source_name, test, variable, a, b, *numbers), strict=True))

    for row in tables["medians"].rows:
        yield test_row("median", row["metric"], row["method"], None, row)
    for row in tables["friedman"].rows:
        yield test_row("friedman", row["metric"], None, None, row)
    for row in tables["wilcoxon"].rows:
        yield test_row("wilcoxon", row["metric"], row["a"], row["b"], row)
    for row in tables["correlation"].rows:
        test = "pearson" if row["points"] == "all" else "pearson_without_outliers"
        yield test_row(test, "volume", row["method"], None, row)
    for row in tables["fisher_within_method"].rows:
        yield test_row("fisher_within_method", row["by"], row["method"], None, row)
    for row in tables["fisher_between_levels"].rows:
        levels = f"{row['a']} vs {row['b']}"
        yield test_row("fisher_between_levels", row["by"], row["method"], levels, row)
    for row in tables["fisher_between_methods"].rows:
        yield test_row("fisher_between_methods", row["by"], row["level"], None, row)

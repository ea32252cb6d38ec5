"""Which method is better: paired tests, and the ranks that follow from them."""

from itertools import combinations

import numpy as np
import scipy

from ..core.numbers import label_of
from ..core.words import Policy
from .findings import P_COLUMNS, Count, Findings
from .score_table import ISLES_METRICS, RANKED_METRICS, TESTED, ScoreTable, direction_of
from .significance import ALPHA, bonferroni, friedman, wilcoxon

_RANK_HEADINGS = {"dice": "Dice", "hd_mm": "Hausdorff", "assd_mm": "ASSD"}


def method_pairs(scores: ScoreTable) -> list[tuple[int, int]]:
    """Return each pair (a, b) of indices into the compared methods.

    The methods' keys decide which is `a`, so the order of a table's rows cannot.
    """
    methods = scores.compared_methods
    return list(combinations(sorted(range(len(methods)), key=methods.__getitem__), 2))


def tests_and_ranks(scores: ScoreTable, policy: Policy) -> dict[str, Findings]:
    """Return the tables of Friedman's and Wilcoxon's tests, of the medians, and both rankings."""
    friedman_table = Findings(
        "Do the methods differ?",
        {"metric": "Metric", "n": "n", "statistic": "χ²", "p": "p", "effect": "Kendall's W"}
        | {"remark": "Remark"},
        note="Friedman's test, on the cases in which every compared method is taken.",
    )
    wilcoxon_table = Findings(
        "Pairs of methods",
        {"metric": "Metric", "a": "Method", "b": "Against", "n": "n", "statistic": "V"}
        | {**P_COLUMNS, "effect": "Rank-biserial r", "remark": "Remark"},
        note="Wilcoxon's signed-rank test, with Bonferroni's correction within each metric. "
        "r is positive where the first method's values are higher.",
    )
    median_table = Findings(
        "Medians and ranks",
        {"metric": "Metric", "method": "Method", "n": "n", "median": "Median", "rank": "Rank"},
        note="A method's rank is 1 plus the number that have a better median and differ from it "
        "significantly. On distances, an empty mask is worse than any measured one.",
    )
    methods, pairs = scores.compared_methods, method_pairs(scores)
    for metric in filter(scores.has, TESTED):
        cases, values = scores.paired_values(metric, policy)
        if not (count := Count.of(cases)):
            continue
        test = friedman(values)
        friedman_table.add(metric, count, test.statistic, test.p, test.effect, test.remark)

        is_significant = np.zeros((len(methods), len(methods)), bool)
        for a, b in pairs:
            test = wilcoxon(values[:, a], values[:, b])
            corrected_p = bonferroni(test.p, len(pairs))
            if corrected_p is not None and corrected_p < ALPHA:
                is_significant[a, b] = is_significant[b, a] = True
            cells = test.statistic, test.p, corrected_p, test.effect, test.remark
            wilcoxon_table.add(metric, methods[a], methods[b], count, *cells)

        medians = np.median(values, axis=0)
        merits = direction_of(metric) * medians
        ranks = 1 + ((merits[None, :] > merits[:, None]) & is_significant).sum(axis=1)
        empty_shares = (values > scores.largest_measured(metric)).mean(axis=0)
        for index, method in enumerate(methods):
            is_measured = empty_shares[index] < 0.5  # or else the median rests on a stand-in
            if not is_measured:
                median_table.say("A blank median means that half of the masks or more are empty.")
            median = medians[index] if is_measured else None
            median_table.add(metric, method, count, median, ranks[index])
    if why_no_tests := _why_no_tests(scores, policy):
        friedman_table.note = wilcoxon_table.note = why_no_tests
        friedman_table.rows.clear()
    return {
        "ranking": _paper_ranking(median_table, methods, policy, why_no_tests),
        "isles_ranking": _isles_ranking(scores, policy, why_no_tests),
        "medians": median_table,
        "friedman": friedman_table,
        "wilcoxon": wilcoxon_table,
    }


def _why_no_tests(scores: ScoreTable, policy: Policy) -> str | None:
    if not any(map(scores.has, TESTED)):
        return "No mask is scored against an expert's, so the methods cannot be tested or ranked."
    if len(scores.compared) < 2:
        return "Tests and ranks need two compared methods."
    if not scores.paired_cases(policy).any():
        reason = "There is no case in which every compared method is taken under this policy."
        if scores.paired_cases("all").any():
            return reason
        scored_counts = scores.scored.sum(axis=0)
        rarest = min(scores.compared, key=lambda column: scored_counts[column])
        return (
            f"{reason} {scores.label(rarest)} is scored in {scored_counts[rarest]:,} of "
            f"{len(scores.cases):,}; to test the others without it, set `compared = false` for it."
        )
    return None


def _paper_ranking(
    median_table: Findings, methods: list[str], policy: Policy, why_no_tests: str | None
) -> Findings:
    """Return the table of each method's ranks on RANKED_METRICS, and their mean; best first."""
    rank_of = {(row["metric"], row["method"]): row["rank"] for row in median_table.rows}
    metrics = [metric for metric in RANKED_METRICS if methods and (metric, methods[0]) in rank_of]
    headings = {metric: _RANK_HEADINGS[metric] for metric in metrics}
    table = Findings(
        f"Ranking, under “{policy}”",
        {"method": "Method", **headings, "overall": "Overall"},
        note=why_no_tests or "The overall rank is the mean of the others.",
    )
    if metrics and not why_no_tests:
        ranks = {method: [rank_of[metric, method] for metric in metrics] for method in methods}
        for method in sorted(methods, key=lambda method: sum(ranks[method])):
            table.add(method, *ranks[method], sum(ranks[method]) / len(metrics))
    return table


def _isles_ranking(scores: ScoreTable, policy: Policy, why_no_tests: str | None) -> Findings:
    """Return the table of each method's mean rank within a case, on ISLES_METRICS; best first."""
    table = Findings(f"Ranking as in ISLES'26, under “{policy}”", {"method": "Method", "n": "n"})
    if why_no_tests:
        return table
    masks = scores.masks_under(policy)
    cases = scores.first_per_subject(masks[:, scores.compared].sum(axis=1) > 0)
    mean_ranks = {}
    for metric in filter(scores.has, ISLES_METRICS):
        values = np.where(masks, scores.values[metric], np.nan)[cases][:, scores.compared]
        if np.isnan(values).all(axis=0).any():
            table.say(f"{label_of(metric)} is left out, as not every method has it.")
            continue
        losses = np.nan_to_num(-direction_of(metric) * values, nan=np.inf)
        ranks = np.where(np.isnan(values), values.shape[1], scipy.stats.rankdata(losses, axis=1))
        mean_ranks[metric] = ranks.mean(axis=0)
    if mean_ranks:
        table.columns |= {metric: label_of(metric).removesuffix(" (mL)") for metric in mean_ranks}
        table.columns["overall"] = "Overall"
        overall_ranks = np.mean([*mean_ranks.values()], axis=0)
        for index in np.argsort(overall_ranks, kind="stable"):
            cells = (by_method[index] for by_method in (*mean_ranks.values(), overall_ranks))
            table.add(scores.compared_methods[index], Count.of(cases), *cells)
        table.say("The mean of each case's ranks; 1 is best. A mask that is missing ranks last.")
    return table

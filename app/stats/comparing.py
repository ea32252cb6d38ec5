"""Which method is better: paired tests, ranks, and volumes against the expert's."""

from itertools import combinations

import numpy as np
import scipy

from ..core.measurement import METRICS
from ..core.numbers import label_of
from ..core.words import Policy
from .cohort import ISLES, RANKED, TESTED, Array, Cohort
from .findings import Count, Findings
from .significance import ALPHA, bonferroni, cooks_distances, friedman, pearson, wilcoxon


def pairs(cohort: Cohort) -> list[tuple[int, int]]:
    """Places among the compared methods. Keys decide which is `a`, so row order cannot."""
    keys = [cohort.methods[at] for at in cohort.compared]
    return list(combinations(sorted(range(len(keys)), key=keys.__getitem__), 2))


def tests_and_ranks(cohort: Cohort, policy: Policy) -> dict[str, Findings]:
    overall = Findings(
        "Do the methods differ?",
        {"metric": "Metric", "n": "n", "statistic": "χ²", "p": "p", "effect": "Kendall's W"}
        | {"remark": "Remark"},
        note="Friedman's test, on the cases in which every compared method is taken.",
    )
    pairwise = Findings(
        "Pairs of methods",
        {"metric": "Metric", "a": "Method", "b": "Against", "n": "n", "statistic": "V"}
        | {
            "p_uncorrected": "p, uncorrected",
            "p": "p",
            "effect": "Rank-biserial r",
            "remark": "Remark",
        },
        note="Wilcoxon's signed-rank test, with Bonferroni's correction within each metric. "
        "r is positive where the first method's values are higher.",
    )
    medians = Findings(
        "Medians and ranks",
        {"metric": "Metric", "method": "Method", "n": "n", "median": "Median", "rank": "Rank"},
        note="A method's rank is 1 plus the number that have a better median and differ from it "
        "significantly. On distances, an empty mask is worse than any measured one.",
    )
    keys = [cohort.methods[at] for at in cohort.compared]
    for metric in filter(cohort.has, TESTED):
        used, values = cohort.contest(metric, policy)
        if not (count := Count.of(used)):
            continue
        outcome = friedman(values)
        overall.add(metric, count, outcome.statistic, outcome.p, outcome.effect, outcome.remark)
        differ = np.zeros((len(keys), len(keys)), bool)
        for a, b in (every := pairs(cohort)):
            outcome = wilcoxon(values[:, a], values[:, b])
            p = bonferroni(outcome.p, len(every))
            differ[a, b] = differ[b, a] = p is not None and p < ALPHA
            cells = outcome.statistic, outcome.p, p, outcome.effect, outcome.remark
            pairwise.add(metric, keys[a], keys[b], count, *cells)
        middle = np.median(values, axis=0)
        merit = -middle if METRICS[metric].better == "lower" else middle
        ranks = 1 + ((merit[None, :] > merit[:, None]) & differ).sum(axis=1)
        empties = (values > cohort.worst_measured(metric)).mean(axis=0)
        for key, median, rank, measured in zip(keys, middle, ranks, empties < 0.5, strict=True):
            if not measured:
                medians.say("A blank median means that half of the masks or more are empty.")
            medians.add(metric, key, count, median if measured else None, rank)
    if why := _why_no_tests(cohort, policy):
        overall.note = pairwise.note = why
        overall.rows.clear()
    return {
        "ranking": _ranking(medians, keys, policy, why),
        "isles_ranking": _isles_ranking(cohort, policy, why),
        "medians": medians,
        "friedman": overall,
        "wilcoxon": pairwise,
    }


def volumes(cohort: Cohort, policy: Policy) -> dict[str, Findings]:
    correlation = Findings(
        "Volume against the expert's",
        {"method": "Method", "points": "Cases", "n": "n", "dropped": "Dropped", "statistic": "r"}
        | {"p": "p", "remark": "Remark"},
        note="Pearson's r. An outlier has a Cook's distance over 1 in the regression of the "
        "expert's volume on the method's.",
    )
    limits = Findings(
        "Bland-Altman limits (mL)",
        {"method": "Method", "n": "n", "bias": "Bias", "lower": "Lower", "upper": "Upper"}
        | {"outside": "Outside"},
        note="The method's volume minus the expert's: the mean, and 1.96 SD to each side.",
    )
    measured = cohort.has("volume_mm3") and cohort.has("expert_volume_mm3")
    for at, method in enumerate(cohort.methods if measured else ()):
        used = volume_cases(cohort, policy, at)
        own, expert = cohort.values["volume_mm3"][:, at], cohort.expert_volume
        outliers = np.zeros_like(used)
        outliers[used] = cooks_distances(own[used], expert[used]) > 1
        for points, kept in (("all", used), ("without outliers", used & ~outliers)):
            outcome = pearson(own[kept], expert[kept])
            counts = Count.of(kept), Count.of(used & ~kept)
            correlation.add(method, points, *counts, outcome.statistic, outcome.p, outcome.remark)
        if used.sum() > 1:
            difference = (own - expert) / 1000
            bias, reach = difference[used].mean(), 1.96 * difference[used].std(ddof=1)
            outside = Count.of(used & (np.abs(difference - bias) > reach))
            limits.add(method, Count.of(used), bias, bias - reach, bias + reach, outside)
    return {"correlation": correlation, "bland_altman": limits}


def volume_cases(cohort: Cohort, policy: Policy, at: int) -> Array:
    known = ~np.isnan(cohort.metric("volume_mm3")[:, at] + cohort.expert_volume)
    return cohort.one_per_subject(cohort.taken(policy)[:, at] & known)


def _why_no_tests(cohort: Cohort, policy: Policy) -> str | None:
    if not any(map(cohort.has, TESTED)):
        return "No mask is scored against an expert's, so the methods cannot be tested or ranked."
    if len(cohort.compared) < 2:
        return "Tests and ranks need two compared methods."
    if not cohort.paired(policy).any():
        why = "There is no case in which every compared method is taken under this policy."
        if cohort.paired("all").any():
            return why
        scored = cohort.scored.sum(axis=0)
        rarest = min(cohort.compared, key=lambda at: scored[at])
        return (
            f"{why} {cohort.label(rarest)} is scored in {scored[rarest]:,} of "
            f"{len(cohort.cases):,}; to test the others without it, set `compared = false` for it."
        )
    return None


def _ranking(medians: Findings, keys: list[str], policy: Policy, why_not: str | None) -> Findings:
    ranks = {(row["metric"], row["method"]): row["rank"] for row in medians.rows}
    metrics = [metric for metric in RANKED if keys and (metric, keys[0]) in ranks]
    names = {"dice": "Dice", "hd_mm": "Hausdorff", "assd_mm": "ASSD"}
    columns = {
        "method": "Method",
        **{metric: names[metric] for metric in metrics},
        "overall": "Overall",
    }
    table = Findings(
        f"Ranking, under “{policy}”",
        columns,
        note=why_not or "The overall rank is the mean of the others.",
    )
    if metrics and not why_not:
        own = {key: [ranks[metric, key] for metric in metrics] for key in keys}
        for key in sorted(keys, key=lambda key: sum(own[key])):
            table.add(key, *own[key], sum(own[key]) / len(metrics))
    return table


def _isles_ranking(cohort: Cohort, policy: Policy, why_not: str | None) -> Findings:
    """Rank within each case, and then average. A metric that no compared method has is left out."""
    used, ranks = (
        cohort.one_per_subject(cohort.taken(policy)[:, cohort.compared].sum(axis=1) > 0),
        {},
    )
    table = Findings(f"Ranking as in ISLES'26, under “{policy}”", {"method": "Method", "n": "n"})
    for metric in filter(cohort.has, () if why_not else ISLES):
        values = np.where(cohort.taken(policy), cohort.values[metric], np.nan)[used][
            :, cohort.compared
        ]
        if np.isnan(values).all(axis=0).any():
            table.say(f"{label_of(metric)} is left out, as not every method has it.")
            continue
        loss = np.nan_to_num(-values if METRICS[metric].better == "higher" else values, nan=np.inf)
        places = np.where(np.isnan(values), values.shape[1], scipy.stats.rankdata(loss, axis=1))
        ranks[metric] = places.mean(axis=0)
    if ranks:
        table.columns |= {metric: label_of(metric).removesuffix(" (mL)") for metric in ranks} | {
            "overall": "Overall"
        }
        overall = np.mean([*ranks.values()], axis=0)
        for at in np.argsort(overall, kind="stable"):
            cells = (own[at] for own in (*ranks.values(), overall))
            table.add(cohort.methods[cohort.compared[at]], Count.of(used), *cells)
        table.say("The mean of each case's ranks; 1 is best. A mask that is missing ranks last.")
    return table

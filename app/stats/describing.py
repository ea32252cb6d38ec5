"""Counts and summaries: what there is, before any test."""

import re
from itertools import combinations

import numpy as np

from ..core.measurement import METRICS
from ..core.numbers import figure, in_shown_unit, label_of
from ..core.words import LESION_SIZES, VERDICTS, Policy
from .cohort import OF_THE_MASK_ALONE, TESTED, Array, Cohort
from .findings import Count, Findings

SPREAD = {
    "mean": "Mean",
    "sd": "SD",
    "median": "Median",
    "q1": "Q1",
    "q3": "Q3",
    "min": "Min",
    "max": "Max",
}
HISTOGRAM_BINS = 10

_SECONDS = {"min": 60, "minutes": 60, "h": 3600, "hours": 3600}
_TIME_WORDS = {"time", "runtime", "seconds", "s", "sec", *_SECONDS}


def spread(values: Array) -> list[float | None]:
    """The cells of SPREAD. Quartiles are interpolated linearly, as R's are."""
    if not values.size:
        return []
    ranked = np.sort(values)
    places = np.array([0.5, 0.25, 0.75, 0, 1]) * (len(ranked) - 1)
    sd = float(ranked.std(ddof=1)) if len(ranked) > 1 else None
    return [float(ranked.mean()), sd, *np.interp(places, np.arange(len(ranked)), ranked).tolist()]


def median_and_quartiles(values: Array) -> str | None:
    """Return "median [first quartile, third quartile]"."""
    if not values.size:
        return None
    quartiles = np.percentile(values, (50, 25, 75))
    cells = (int(one) if (quartiles % 1 == 0).all() else float(one) for one in quartiles)
    return "{} [{}, {}]".format(*map(figure, cells))


def verdicts(cohort: Cohort) -> Findings:
    table = Findings(
        "Verdicts",
        {"method": "Method", "masks": "Masks"}
        | {word: word.capitalize() for word in (*VERDICTS, "disputed", "unreviewed")}
        | {"pass_rate": "Pass rate", "suggested_empty": "Suggested empty"}
        | {"suggested_misclassified": "Suggested misclassified"},
        note="The pass rate is of the masks with a verdict. Excluded cases are left out.",
    )
    there = cohort.reviewable
    for at, method in enumerate(cohort.methods):
        verdict, suggestion = (cohort.words[name][:, at] for name in ("verdict", "suggestion"))
        counts = [
            Count.of(there[:, at] & (verdict == word)) for word in (*VERDICTS, "disputed", "")
        ]
        suggested = [Count.of(there[:, at] & (suggestion == word)) for word in VERDICTS[1:3]]
        rate = counts[0] / decided if (decided := sum(counts[:4])) else None
        table.add(method, Count.of(there[:, at]), *counts, rate, *suggested)
    return table


def taken(cohort: Cohort, policy: Policy) -> Findings:
    columns = {"n": "Taken", "flagged": "Flagged", "missing": "Missing", "unscored": "Unscored"}
    table = Findings("Masks taken", {"method": "Method", **columns})
    table.say("Unscored masks are unreadable, in another space, pending, or have no expert's mask.")
    included = ~cohort.excluded[:, None]
    missing = included & (cohort.words["status"] == "missing")
    kinds = (
        cohort.taken(policy),
        included & cohort.flagged,
        missing,
        included & ~missing & ~cohort.scored,
    )
    for at, method in enumerate(cohort.methods):
        table.add(method, *(Count.of(kind[:, at]) for kind in kinds))
    return table


def flow(cohort: Cohort, policy: Policy) -> Findings:
    table = Findings(
        "From the study to the tests", {"step": "Step", "cases": "Cases", "left": "Left"}
    )
    steps = {"Excluded by a person": cohort.excluded}
    if policy == "paper":
        steps["A method's mask is empty"] = cohort.any_empty
        steps["All masks are misclassified"] = cohort.all_misclassified
    steps["A method's mask is missing or unscored"] = ~cohort.complete("all")
    if policy == "approved":
        steps["A method's mask is not approved"] = ~cohort.complete(policy)
    steps["A further case of the same subject"] = ~cohort.paired(policy)
    left = np.ones(len(cohort.cases), bool)
    table.add("In the study", Count.of(left), Count.of(left))
    for step, dropped in steps.items():
        table.add(step, Count.of(left & dropped), Count.of(left := left & ~dropped))
    return table


def summaries(cohort: Cohort, policy: Policy) -> Findings:
    table = Findings(
        "Metrics",
        {"metric": "Metric", "method": "Method", "n": "n", "undefined": "Undefined", **SPREAD},
        note="An empty mask has no precision or distances. Errors are absolute.",
    )
    for metric in filter(cohort.has, (*TESTED, *OF_THE_MASK_ALONE)):
        chosen, defined = cohort.taken(policy, metric), ~np.isnan(cohort.values[metric])
        for at, method in enumerate(cohort.methods):
            used, undefined = chosen[:, at] & defined[:, at], chosen[:, at] & ~defined[:, at]
            values = cohort.values[metric][used, at]
            table.add(metric, method, Count.of(used), Count.of(undefined), *spread(values))
    return table


def for_a_paper(cohort: Cohort, policy: Policy) -> Findings:
    taken = cohort.taken(policy)
    shown = np.flatnonzero(taken.any(axis=0)).tolist()
    headings = {f"method_{at}": f"{cohort.label(at)} (n = {taken[:, at].sum():,})" for at in shown}
    table = Findings("Medians [IQR]", {"level": "Metric"} | headings)
    table.say(
        "Errors are absolute. An empty mask has no precision or distances, so those rows "
        "can rest on fewer cases."
    )
    for metric in filter(cohort.has, TESTED if shown else ()):
        values = in_shown_unit(cohort.values[metric], "median", metric)
        known = (values[taken[:, at] & ~np.isnan(values[:, at]), at] for at in shown)
        table.add(label_of(metric), *map(median_and_quartiles, known))
    return table


def by_level(cohort: Cohort, policy: Policy, metric: str, fact: str) -> Findings:
    return cohort.remembered(
        (metric, fact), policy, lambda: _by_level(cohort, policy, metric, fact)
    )


def _by_level(cohort: Cohort, policy: Policy, metric: str, fact: str) -> Findings:
    columns = {"level": fact.capitalize(), "method": "Method", "n": "n", **SPREAD}
    table = Findings(f"{METRICS[metric].label} by {fact}", columns, metric=metric)
    values = cohort.metric(metric)
    chosen = cohort.taken(policy, metric) & ~np.isnan(values)
    for level in cohort.levels(fact):
        for at, method in enumerate(cohort.methods):
            used = chosen[:, at] & (cohort.facts[fact] == level)
            table.add(level, method, Count.of(used), *spread(values[used, at]))
    return table


def least_distances(cohort: Cohort) -> Findings:
    table = Findings(
        "Least distance of misclassified masks (mm)",
        {"method": "Method", "n": "n", **SPREAD},
        note="From a misclassified mask to the expert's, over all scored masks.",
    )
    for at, method in enumerate(cohort.methods if cohort.has("dmin_mm") else ()):
        used = misclassified(cohort)[:, at]
        table.add(method, Count.of(used), *spread(cohort.values["dmin_mm"][used, at]))
    return table


def misclassified(cohort: Cohort) -> Array:
    measured = cohort.scored & ~np.isnan(cohort.metric("dmin_mm"))
    return np.asarray(measured & (cohort.outcome == "misclassified"))


def detection(cohort: Cohort, policy: Policy) -> Findings:
    table = Findings(
        "Lesions found, by size",
        {"level": "Size", "method": "Method", "lesions": "Lesions", "found": "Found"}
        | {"rate": "Rate", "missed_in": "Cases with a miss"},
        note="An expert's lesion is found if the mask holds any of its voxels.",
    )
    if cohort.detection is not None:
        counts = cohort.detection * cohort.taken(policy)[:, :, None, None]
        for size, level in enumerate(LESION_SIZES):
            for at, method in enumerate(cohort.methods):
                found, lesions = counts[:, at, :, size].T
                if total := lesions.sum():
                    missed = Count.of(found < lesions)
                    table.add(level, method, total, found.sum(), found.sum() / total, missed)
    return table


def method_agreement(cohort: Cohort) -> Findings:
    columns = {"a": "Method", "b": "Against", "n": "n", **SPREAD}
    table = Findings("Dice between methods", columns, note="This needs no expert's mask.")
    if cohort.agreement is not None:
        for a, b in combinations(cohort.compared, 2):
            used = ~np.isnan(cohort.agreement[:, a, b]) & ~cohort.excluded
            dice = cohort.agreement[used, a, b]
            table.add(cohort.methods[a], cohort.methods[b], Count.of(used), *spread(dice))
    return table


def run_times(cohort: Cohort) -> Findings:
    table = Findings("Run time per case (s)", {"method": "Method", "n": "n", **SPREAD})
    for at, method in enumerate(cohort.methods):
        seconds = (
            cohort.values["run_time_s"][:, at]
            if cohort.has("run_time_s")
            else _timed(cohort, method)
        )
        if seconds is not None and (used := ~np.isnan(seconds) & ~cohort.excluded).any():
            table.add(method, Count.of(used), *spread(seconds[used]))
    return table


def dice_histogram(cohort: Cohort, policy: Policy) -> Findings:
    columns = {"method": "Method", "level": "Hemisphere", "points": "Dice", "n": "n"}
    table = Findings("Dice by hemisphere", columns)
    sides = cohort.facts.get("hemisphere", np.full(len(cohort.cases), "", object))
    chosen = cohort.taken(policy) & ~np.isnan(cohort.metric("dice"))
    bins = np.minimum(np.floor(cohort.metric("dice") * HISTOGRAM_BINS), HISTOGRAM_BINS - 1)
    for at, method in enumerate(cohort.methods):
        for side in sorted(set(sides[chosen.any(axis=1)])):
            own = chosen[:, at] & (sides == side)
            for step in range(HISTOGRAM_BINS):
                span = f"{step / HISTOGRAM_BINS:.1f} to {(step + 1) / HISTOGRAM_BINS:.1f}"
                table.add(method, side or "unknown", span, Count.of(own & (bins[:, at] == step)))
    return table


def _timed(cohort: Cohort, method: str) -> Array | None:
    """From a fact such as `linda_seconds` or `run_time_linda_min`."""
    own = re.findall(r"[^\W_]+", method.casefold())
    for fact, values in cohort.facts.items():
        words = re.findall(r"[^\W_]+", fact)
        rest = set(words) - {*own, "run"}
        if set(own) <= set(words) and rest and rest <= _TIME_WORDS:
            unit = max(_SECONDS.get(word, 1) for word in rest)
            numbers = [float(v) if re.fullmatch(r"\d+(\.\d+)?", v) else np.nan for v in values]
            return np.asarray(np.array(numbers) * unit)
    return None

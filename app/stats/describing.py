"""Tables of counts and summaries: what there is, before any test."""

import re
from itertools import combinations

import numpy as np

from ..core.measurement import METRICS
from ..core.numbers import in_shown_unit, label_of
from ..core.words import DISPUTED, LESION_SIZES, VERDICTS, Policy
from .findings import Count, Findings
from .score_table import METRICS_WITHOUT_EXPERT, TESTED, Array, ScoreTable
from .spread import SPREAD_COLUMNS, median_and_quartiles, spread_cells

HISTOGRAM_BINS = 10
LEFT_OUT_COLUMNS = {"flagged": "Flagged", "missing": "Missing", "unscored": "Unscored"}

_SECONDS_PER_UNIT = {"min": 60, "minutes": 60, "h": 3600, "hours": 3600}
_TIME_WORDS = {"time", "runtime", "seconds", "s", "sec", *_SECONDS_PER_UNIT}
_WORD = re.compile(r"[^\W_]+")
_UNSIGNED_NUMBER = re.compile(r"\d+(\.\d+)?")


def verdict_counts(scores: ScoreTable) -> Findings:
    """Return the table of each method's verdicts, its pass rate, and the flags suggested."""
    table = Findings(
        "Verdicts",
        {"method": "Method", "masks": "Masks"}
        | {word: word.capitalize() for word in (*VERDICTS, DISPUTED, "unreviewed")}
        | {"pass_rate": "Pass rate", "suggested_empty": "Suggested empty"}
        | {"suggested_misclassified": "Suggested misclassified"},
        note="The pass rate is of the masks with a verdict. Excluded cases are left out.",
    )
    for column, method in enumerate(scores.methods):
        cases = scores.reviewable[:, column]
        verdicts = scores.words["verdict"][:, column]
        suggestions = scores.words["suggestion"][:, column]
        counts = {word: Count.of(cases & (verdicts == word)) for word in (*VERDICTS, DISPUTED, "")}
        suggestion_counts = [
            Count.of(cases & (suggestions == word)) for word in ("empty", "misclassified")
        ]
        decided_count = sum(counts[verdict] for verdict in VERDICTS)
        pass_rate = counts["pass"] / decided_count if decided_count else None
        table.add(method, Count.of(cases), *counts.values(), pass_rate, *suggestion_counts)
    return table


def taken_counts(scores: ScoreTable, policy: Policy) -> Findings:
    """Return the table of each method's masks: taken, flagged, missing and unscored."""
    table = Findings("Masks taken", {"method": "Method", "n": "Taken", **LEFT_OUT_COLUMNS})
    table.say("Unscored masks are unreadable, in another space, pending, or have no expert's mask.")
    is_included = ~scores.excluded[:, None]
    is_missing = is_included & (scores.words["status"] == "missing")
    mask_sets = (
        scores.masks_under(policy),
        is_included & scores.flagged,
        is_missing,
        is_included & ~is_missing & ~scores.scored,
    )
    for column, method in enumerate(scores.methods):
        table.add(method, *(Count.of(masks[:, column]) for masks in mask_sets))
    return table


def flow(scores: ScoreTable, policy: Policy) -> Findings:
    """Return the table of the cases that each step drops, from the study to the tests."""
    table = Findings(
        "From the study to the tests", {"step": "Step", "cases": "Cases", "left": "Left"}
    )
    steps = {"Excluded by a person": scores.excluded}
    if policy == "paper":
        steps["A method's mask is empty"] = scores.any_empty
        steps["All masks are misclassified"] = scores.all_misclassified
    steps["A method's mask is missing or unscored"] = ~scores.complete_cases("all")
    if policy == "approved":
        steps["A method's mask is not approved"] = ~scores.complete_cases(policy)
    steps["A further case of the same subject"] = ~scores.paired_cases(policy)
    cases = np.ones(len(scores.cases), bool)
    table.add("In the study", Count.of(cases), Count.of(cases))
    for step, is_dropped in steps.items():
        dropped_count = Count.of(cases & is_dropped)
        cases = cases & ~is_dropped  # not in place: each Count keeps its array
        table.add(step, dropped_count, Count.of(cases))
    return table


def summaries(scores: ScoreTable, policy: Policy) -> Findings:
    """Return the table of each metric's spread by method, in the metric's own unit."""
    table = Findings(
        "Metrics",
        {"metric": "Metric", "method": "Method", "n": "n", "undefined": "Undefined"}
        | SPREAD_COLUMNS,
        note="An empty mask has no precision or distances. Errors are absolute.",
    )
    for metric in filter(scores.has, (*TESTED, *METRICS_WITHOUT_EXPERT)):
        masks, values = scores.masks_under(policy, metric), scores.values[metric]
        has_value = ~np.isnan(values)
        for column, method in enumerate(scores.methods):
            cases = masks[:, column] & has_value[:, column]
            undefined_count = Count.of(masks[:, column] & ~has_value[:, column])
            cells = spread_cells(values[cases, column])
            table.add(metric, method, Count.of(cases), undefined_count, *cells)
    return table


def medians_for_a_paper(scores: ScoreTable, policy: Policy) -> Findings:
    """Return the table of "median [IQR]", with a row per metric and a column per method."""
    masks, columns = scores.masks_under(policy), scores.columns_under(policy)
    headings = {
        f"method_{column}": f"{scores.label(column)} (n = {masks[:, column].sum():,})"
        for column in columns
    }
    table = Findings("Medians [IQR]", {"level": "Metric"} | headings)
    table.say(
        "Errors are absolute. An empty mask has no precision or distances, so those rows "
        "can rest on fewer cases."
    )
    if not columns:
        return table
    for metric in filter(scores.has, TESTED):
        values = in_shown_unit(scores.values[metric], "median", metric)
        has_value = masks & ~np.isnan(values)
        samples = (values[has_value[:, column], column] for column in columns)
        table.add(label_of(metric), *map(median_and_quartiles, samples))
    return table


def by_level(scores: ScoreTable, policy: Policy, metric: str, fact: str) -> Findings:
    """Return the table of a metric's spread by method, at each level of a fact such as site."""

    def build_table() -> Findings:
        columns = {"level": fact.capitalize(), "method": "Method", "n": "n", **SPREAD_COLUMNS}
        table = Findings(f"{METRICS[metric].label} by {fact}", columns, metric=metric)
        values = scores.metric(metric)
        masks = scores.masks_under(policy, metric) & ~np.isnan(values)
        for level in scores.levels(fact):
            for column, method in enumerate(scores.methods):
                cases = masks[:, column] & (scores.facts[fact] == level)
                table.add(level, method, Count.of(cases), *spread_cells(values[cases, column]))
        return table

    return scores.remembered((metric, fact), policy, build_table)


def least_distances(scores: ScoreTable) -> Findings:
    """Return the table of how far each method's misclassified masks lie from the expert's."""
    table = Findings(
        "Least distance of misclassified masks (mm)",
        {"method": "Method", "n": "n", **SPREAD_COLUMNS},
        note="From a misclassified mask to the expert's, over all scored masks.",
    )
    if scores.has("dmin_mm"):
        masks, distances_mm = misclassified(scores), scores.values["dmin_mm"]
        for column, method in enumerate(scores.methods):
            cases = masks[:, column]
            table.add(method, Count.of(cases), *spread_cells(distances_mm[cases, column]))
    return table


def misclassified(scores: ScoreTable) -> Array:
    """Return the misclassified masks that have a least distance, shape (cases, methods)."""
    has_distance = scores.scored & ~np.isnan(scores.metric("dmin_mm"))
    return np.asarray(has_distance & (scores.outcome == "misclassified"))


def detection_rates(scores: ScoreTable, policy: Policy) -> Findings:
    """Return the table of how many of the expert's lesions each method finds, by their size."""
    table = Findings(
        "Lesions found, by size",
        {"level": "Size", "method": "Method", "lesions": "Lesions", "found": "Found"}
        | {"rate": "Rate", "missed_in": "Cases with a miss"},
        note="An expert's lesion is found if the mask holds any of its voxels.",
    )
    if scores.detection is not None:
        counts = scores.detection * scores.masks_under(policy)[:, :, None, None]
        for size_index, size in enumerate(LESION_SIZES):
            for column, method in enumerate(scores.methods):
                hits, lesions = counts[:, column, :, size_index].T
                if lesion_count := lesions.sum():
                    rate, cases_with_a_miss = hits.sum() / lesion_count, Count.of(hits < lesions)
                    table.add(size, method, lesion_count, hits.sum(), rate, cases_with_a_miss)
    return table


def method_agreement(scores: ScoreTable) -> Findings:
    """Return the table of the Dice between each pair of compared methods."""
    columns = {"a": "Method", "b": "Against", "n": "n", **SPREAD_COLUMNS}
    table = Findings("Dice between methods", columns, note="This needs no expert's mask.")
    if scores.agreement is not None:
        for a, b in combinations(scores.compared, 2):
            cases = ~np.isnan(scores.agreement[:, a, b]) & ~scores.excluded
            dice = scores.agreement[cases, a, b]
            table.add(scores.methods[a], scores.methods[b], Count.of(cases), *spread_cells(dice))
    return table


def dice_histogram(scores: ScoreTable, policy: Policy) -> Findings:
    """Return the table of cases in each bin of Dice, by method and hemisphere."""
    columns = {"method": "Method", "level": "Hemisphere", "points": "Dice", "n": "n"}
    table = Findings("Dice by hemisphere", columns)
    sides = scores.facts.get("hemisphere", np.full(len(scores.cases), "", object))
    masks = scores.masks_under(policy) & ~np.isnan(scores.metric("dice"))
    bins = np.minimum(np.floor(scores.metric("dice") * HISTOGRAM_BINS), HISTOGRAM_BINS - 1)
    for column, method in enumerate(scores.methods):
        for side in sorted(set(sides[masks.any(axis=1)])):
            cases = masks[:, column] & (sides == side)
            for index in range(HISTOGRAM_BINS):
                span = f"{index / HISTOGRAM_BINS:.1f} to {(index + 1) / HISTOGRAM_BINS:.1f}"
                count = Count.of(cases & (bins[:, column] == index))
                table.add(method, side or "unknown", span, count)
    return table


def run_times(scores: ScoreTable) -> Findings:
    """Return the table of each method's seconds per case, from `run_time_s` or else the facts."""
    table = Findings("Run time per case (s)", {"method": "Method", "n": "n", **SPREAD_COLUMNS})
    for column, method in enumerate(scores.methods):
        seconds = (
            scores.values["run_time_s"][:, column]
            if scores.has("run_time_s")
            else _seconds_from_facts(scores, method)
        )
        if seconds is not None and (cases := ~np.isnan(seconds) & ~scores.excluded).any():
            table.add(method, Count.of(cases), *spread_cells(seconds[cases]))
    return table


def _seconds_from_facts(scores: ScoreTable, method: str) -> Array | None:
    """Return a method's run times in seconds, shape (cases,), or None if no fact gives them.

    Such a fact has a name like `linda_seconds` or `run_time_linda_min`.
    """
    method_words = set(_WORD.findall(method.casefold()))
    for fact, cells in scores.facts.items():
        fact_words = set(_WORD.findall(fact))
        unit_words = fact_words - method_words - {"run"}
        if method_words <= fact_words and unit_words and unit_words <= _TIME_WORDS:
            seconds_per_unit = max(_SECONDS_PER_UNIT.get(word, 1) for word in unit_words)
            times = [float(cell) if _UNSIGNED_NUMBER.fullmatch(cell) else np.nan for cell in cells]
            return np.asarray(np.array(times) * seconds_per_unit)
    return None

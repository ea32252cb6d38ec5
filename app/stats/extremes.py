"""Where each method does best and worst: its top and bottom quartile of Dice, by kind of lesion."""

from itertools import combinations

import numpy as np

from .findings import P_COLUMNS, Count, Findings
from .score_table import SIZE_CLASSES, Array, ScoreTable
from .significance import bonferroni, fisher

_MAX_LEVELS = 12
_MIN_CASES_FOR_QUARTILES = 4
_FISHER_COLUMNS = {"n": "n", **P_COLUMNS, "remark": "Remark"}


def best_and_worst(scores: ScoreTable) -> dict[str, Findings]:
    """Return the table of best and worst cases, and three tables of Fisher's tests on it.

    They rest on every scored mask, whatever the policy: dropping failures would hide the worst.
    """
    count_table = Findings(
        "Best and worst cases",
        {"by": "By", "method": "Method", "level": "Level", "best": "Best", "worst": "Worst"},
        note="Best is Dice at or above the method's third quartile, and worst at or below its "
        "first, over all scored masks. Size is cut at the 33rd and 67th percentile.",
    )
    within_method = Findings(
        "Does the kind of lesion matter to a method?",
        {"by": "By", "method": "Method", **_FISHER_COLUMNS},
        note="Fisher's exact test of best against worst, corrected for the number of methods.",
    )
    between_levels = Findings(
        "Which kinds of lesion differ?",
        {"by": "By", "method": "Method", "a": "Level", "b": "Against", **_FISHER_COLUMNS},
        note="Fisher's exact test, corrected for the number of pairs of levels.",
    )
    between_methods = Findings(
        "Do the methods differ on one kind of lesion?",
        {"by": "By", "level": "Level", **_FISHER_COLUMNS},
        note="Fisher's exact test, corrected for the number of levels.",
    )
    tables = {
        "best_worst": count_table,
        "fisher_within_method": within_method,
        "fisher_between_levels": between_levels,
        "fisher_between_methods": between_methods,
    }
    dice = scores.metric("dice")[:, scores.compared]
    cases = scores.paired_cases("all") & ~np.isnan(dice).any(axis=1)
    if cases.sum() < _MIN_CASES_FOR_QUARTILES:
        count_table.note = (
            f"Quartiles need {_MIN_CASES_FOR_QUARTILES} cases with a Dice for every compared "
            "method."
        )
        return tables

    methods = scores.compared_methods
    q1, q3 = np.percentile(dice[cases], [25, 75], axis=0)
    for method in np.array(methods)[q1 == q3]:
        count_table.say(f"{method} has one Dice in half of its cases, so it has no best or worst.")
    # Best and worst: (2, cases, methods).
    is_extreme = np.array([dice >= q3, dice <= q1]) & cases[:, None] & (q1 < q3)

    for fact, cases_by_level in _groupings(scores, cases, count_table).items():
        levels = list(cases_by_level)
        in_level = np.transpose(list(cases_by_level.values()))  # (cases, levels)
        extremes = is_extreme[..., None] & in_level[:, None, :]  # (2, cases, methods, levels)
        counts = extremes.sum(axis=1)  # (2, methods, levels)
        level_pairs = list(combinations(range(len(levels)), 2))
        for method_index, method in enumerate(methods):
            for level_index, level in enumerate(levels):
                best_cases, worst_cases = extremes[:, :, method_index, level_index]
                count_table.add(fact, method, level, Count.of(best_cases), Count.of(worst_cases))
            within_method.add(fact, method, *_fisher_cells(counts[:, method_index], len(methods)))
            for a, b in level_pairs:
                cells = _fisher_cells(counts[:, method_index, [a, b]], len(level_pairs))
                between_levels.add(fact, method, levels[a], levels[b], *cells)
        if len(methods) > 1:
            for level_index, level in enumerate(levels):
                cells = _fisher_cells(counts[:, :, level_index], len(levels))
                between_methods.add(fact, level, *cells)
    return tables


def _groupings(scores: ScoreTable, cases: Array, table: Findings) -> dict[str, dict[str, Array]]:
    """Return the cases at each level, by fact and level. Note in `table` which facts give none."""
    facts = scores.facts | {"size": scores.size_classes(cases)}
    groupings = {}
    for fact in ("territory", "size", "hemisphere"):
        levels = set(facts[fact][cases]) - {""} if fact in facts else set()
        if not 2 <= len(levels) <= _MAX_LEVELS:
            table.say(f"There is no table by {fact}, which needs 2 to {_MAX_LEVELS} known levels.")
            continue
        order = SIZE_CLASSES if fact == "size" else sorted(levels)
        groupings[fact] = {level: facts[fact] == level for level in order if level in levels}
    return groupings


def _fisher_cells(counts: Array, test_count: int) -> tuple[object, ...]:
    """Return the cells of _FISHER_COLUMNS for counts of shape (2, k), as one of several tests."""
    test = fisher(counts)
    return counts.sum(), test.p, bonferroni(test.p, test_count), test.remark

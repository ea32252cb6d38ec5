"""How well several experts agree, and each method beside that human ceiling."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.measurement import Agreement
from .findings import Count, Findings
from .score_table import Array, ScoreTable
from .spread import SPREAD_COLUMNS, spread_cells

_AGREEMENT_METRICS = ("dice", "hd95_mm", "lesion_f1_matched")


def expert_tables(
    scores: ScoreTable, agreements: Mapping[str, Sequence[Agreement]]
) -> dict[str, Findings]:
    """Return the tables of the experts with each other, and of the methods with the experts.

    `agreements` are by case.
    """
    pairwise = Findings(
        "Agreement between experts",
        {"metric": "Metric", "a": "Expert", "b": "Against", "n": "n", **SPREAD_COLUMNS},
    )
    ceiling = Findings(
        "Methods beside the experts' own agreement",
        {
            "method": "Method",
            "n": "n",
            "own": "Its Dice with the experts",
            "experts": "Their Dice with each other",
            "difference": "Difference",
        },
        note="Means over the cases with several experts. Within a case, each expert counts alike.",
    )
    tables = {"expert_agreement": pairwise, "human_ceiling": ceiling}
    if not agreements:
        return tables

    by_pair: dict[tuple[str, str], Array] = defaultdict(
        lambda: np.full((len(_AGREEMENT_METRICS), len(scores.cases)), np.nan)
    )
    # Each case's mean Dice with the experts: by method, and under None for the experts themselves.
    mean_dice: dict[str | None, Array] = defaultdict(lambda: np.full(len(scores.cases), np.nan))
    for row in np.flatnonzero(~scores.excluded):
        case_dice = defaultdict(list)
        for agreement in agreements.get(scores.cases[row], ()):
            case_dice[None if agreement.of_experts else agreement.first].append(agreement.dice or 0)
            if agreement.of_experts:
                by_pair[agreement.first, agreement.second][:, row] = np.array(
                    [getattr(agreement, metric) for metric in _AGREEMENT_METRICS], float
                )
        for rater, dice in case_dice.items():
            mean_dice[rater][row] = np.mean(dice)

    for index, metric in enumerate(_AGREEMENT_METRICS):
        for experts, values in sorted(by_pair.items()):
            cases = ~np.isnan(values[index])
            pairwise.add(metric, *experts, Count.of(cases), *spread_cells(values[index, cases]))
    for method in scores.methods:
        if method in mean_dice:
            cases = ~np.isnan(mean_dice[method])
            expert_dice = mean_dice[None][cases].mean()
            method_dice = mean_dice[method][cases].mean()
            difference = method_dice - expert_dice
            ceiling.add(method, Count.of(cases), method_dice, expert_dice, difference)
    return tables

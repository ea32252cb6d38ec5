"""How well several experts agree, and each method beside that human ceiling."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.measurement import Agreement
from .cohort import Array, Cohort
from .describing import SPREAD, spread
from .findings import Count, Findings

_MEASURED = ("dice", "hd95_mm", "lesion_f1_matched")


def expert_tables(
    cohort: Cohort, by_case: Mapping[str, Sequence[Agreement]]
) -> dict[str, Findings]:
    pairs = Findings(
        "Agreement between experts",
        {"metric": "Metric", "a": "Expert", "b": "Against", "n": "n", **SPREAD},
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
    between: dict[tuple[str, str], Array] = defaultdict(
        lambda: np.full((len(_MEASURED), len(cohort.cases)), np.nan)
    )
    dice: dict[str | None, Array] = defaultdict(lambda: np.full(len(cohort.cases), np.nan))
    for at in np.flatnonzero(~cohort.excluded) if by_case else ():
        within = defaultdict(list)
        for own in by_case.get(cohort.cases[at], ()):
            within[None if own.of_experts else own.first].append(own.dice or 0)
            if own.of_experts:
                between[own.first, own.second][:, at] = np.array(
                    [getattr(own, m) for m in _MEASURED], float
                )
        for who, each in within.items():
            dice[who][at] = np.mean(each)
    for place, metric in enumerate(_MEASURED):
        for names, values in sorted(between.items()):
            known = ~np.isnan(values[place])
            pairs.add(metric, *names, Count.of(known), *spread(values[place, known]))
    for method in filter(dice.__contains__, cohort.methods):
        known = ~np.isnan(dice[method])
        theirs, ours = dice[None][known].mean(), dice[method][known].mean()
        ceiling.add(method, Count.of(known), ours, theirs, ours - theirs)
    return {"expert_agreement": pairs, "human_ceiling": ceiling}

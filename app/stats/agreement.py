"""How well the reviewers agree: with each other, and with the final verdicts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from ..core.review import GivenVerdict
from ..core.words import VERDICTS
from .bootstrap import RESAMPLES, interval
from .cohort import Array
from .findings import Findings
from .significance import SEED

_KAPPA = {
    "masks": "Masks",
    "agreement": "Agreement",
    "kappa": "Kappa",
    "lower": "Lower",
    "upper": "Upper",
}
_HOW = (
    f"Intervals hold 95% of {RESAMPLES:,} seeded resamples of the masks. "
    "Kappa is undefined when only one verdict was ever given."
)
_MOST_PAIRS = 200

# From the share of each pattern of verdicts to the observed and the chance agreement.
Shares = Callable[[Array], tuple[Array, Array]]


def reviewer_agreement(opinions: Iterable[GivenVerdict]) -> dict[str, Findings]:
    by_mask: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    with_final = defaultdict(list)
    finals = {}
    for opinion in opinions:
        by_mask[opinion.case, opinion.method][opinion.reviewer] = VERDICTS.index(opinion.verdict)
        finals[opinion.case, opinion.method] = opinion.standing
    shared = {mask: given for mask, given in by_mask.items() if len(given) > 1}
    by_pair = defaultdict(list)
    for mask, given in shared.items():
        for a, b in combinations(sorted(given), 2):
            by_pair[a, b].append((given[a], given[b]))
        if (final := finals[mask]) in VERDICTS:
            for name, verdict in given.items():
                with_final[name].append((verdict, VERDICTS.index(final)))

    overall = Findings("All reviewers: Fleiss's kappa", {"method": "Method", **_KAPPA}, note=_HOW)
    methods = list(dict.fromkeys(method for _, method in shared))
    for method in [None, *methods] if len(methods) > 1 else methods:
        tallies = [
            tuple(list(given.values()).count(verdict) for verdict in range(len(VERDICTS)))
            for (_, own), given in shared.items()
            if method in (None, own)
        ]
        overall.add(method or "all methods", *fleiss(tallies))
    if not shared:
        overall.note = "No mask has been reviewed by two people."

    pairwise = Findings("Two reviewers: Cohen's kappa", {"a": "Reviewer", "b": "With", **_KAPPA})
    for pair in sorted(sorted(by_pair, key=lambda pair: -len(by_pair[pair]))[:_MOST_PAIRS]):
        pairwise.add(*pair, *cohen(by_pair[pair]))
    if len(by_pair) > _MOST_PAIRS:
        pairwise.say(f"These are the {_MOST_PAIRS} pairs who share the most masks.")
    against = Findings(
        "Each reviewer against the final verdict",
        {"reviewer": "Reviewer", **_KAPPA},
        note="On masks that two or more people reviewed and whose verdict stands.",
    )
    for name in sorted(with_final):
        against.add(name, *cohen(with_final[name]))
    return {"fleiss": overall, "cohen": pairwise, "against_final": against}


def cohen(pairs: Sequence[tuple[int, ...]]) -> tuple[float, ...]:
    patterns = Counter(pairs)
    first, second = np.eye(len(VERDICTS))[np.array(list(patterns)).T]

    def agreement(shares: Array) -> tuple[Array, Array]:
        return shares @ (first * second).sum(axis=1), ((shares @ first) * (shares @ second)).sum(
            axis=-1
        )

    return _kappa(patterns, agreement)


def fleiss(tallies: Sequence[tuple[int, ...]]) -> tuple[float, ...]:
    """Each mask weighs the same, however many people reviewed it."""
    patterns = Counter(tallies)
    counts = np.array(list(patterns))
    raters = counts.sum(axis=1)

    def agreement(shares: Array) -> tuple[Array, Array]:
        within = (counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1))
        return shares @ within, np.square(shares @ (counts / raters[:, None])).sum(axis=-1)

    return _kappa(patterns, agreement)


def _kappa(patterns: Counter[tuple[int, ...]], agreement: Shares) -> tuple[float, ...]:
    total = patterns.total()
    shares = np.array(list(patterns.values())) / total
    drawn = np.random.default_rng(SEED).multinomial(total, shares, RESAMPLES) / total
    observed, chance = agreement(np.vstack([shares, drawn]))
    kappas = (observed - chance) / np.where(chance < 1 - 1e-12, 1 - chance, np.nan)
    defined = kappas[1:][~np.isnan(kappas[1:])]
    return total, observed[0], kappas[0], *(interval(defined) if defined.size and total > 4 else ())

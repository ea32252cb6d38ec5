"""How well the reviewers agree: with each other, and with the final verdicts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from ..core.review import GivenVerdict
from ..core.words import VERDICTS
from .bootstrap import RESAMPLES, percentile_interval
from .findings import INTERVAL_COLUMNS, Findings
from .score_table import Array
from .significance import SEED

_KAPPA_COLUMNS = {"masks": "Masks", "agreement": "Agreement", "kappa": "Kappa", **INTERVAL_COLUMNS}
_KAPPA_NOTE = (
    f"Intervals hold 95% of {RESAMPLES:,} seeded resamples of the masks. "
    "Kappa is undefined when only one verdict was ever given."
)
_MAX_REVIEWER_PAIRS = 200
_MIN_MASKS_FOR_INTERVAL = 5
_CERTAIN_CHANCE = 1 - 1e-12  # 1, allowing for rounding

# From the share of each pattern of verdicts, shape (samples, patterns), to the observed and the
# chance agreement, each of shape (samples,).
_AgreementFormula = Callable[[Array], tuple[Array, Array]]


def reviewer_agreement(reviews: Iterable[GivenVerdict]) -> dict[str, Findings]:
    """Return the tables of kappas, over the masks that two or more people reviewed."""
    by_mask: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    final_verdicts = {}
    for review in reviews:
        by_mask[review.case, review.method][review.reviewer] = VERDICTS.index(review.verdict)
        final_verdicts[review.case, review.method] = review.standing
    shared_masks = {mask: verdicts for mask, verdicts in by_mask.items() if len(verdicts) > 1}
    by_pair, with_final = defaultdict(list), defaultdict(list)
    for mask, verdicts in shared_masks.items():
        for first, second in combinations(sorted(verdicts), 2):
            by_pair[first, second].append((verdicts[first], verdicts[second]))
        if (final_verdict := final_verdicts[mask]) in VERDICTS:
            for reviewer, verdict in verdicts.items():
                with_final[reviewer].append((verdict, VERDICTS.index(final_verdict)))

    overall = Findings(
        "All reviewers: Fleiss's kappa", {"method": "Method", **_KAPPA_COLUMNS}, note=_KAPPA_NOTE
    )
    methods = list(dict.fromkeys(method for _, method in shared_masks))
    for method in [None, *methods] if len(methods) > 1 else methods:
        tallies = [
            tuple(list(verdicts.values()).count(verdict) for verdict in range(len(VERDICTS)))
            for (_, mask_method), verdicts in shared_masks.items()
            if method in (None, mask_method)
        ]
        overall.add(method or "all methods", *fleiss(tallies))
    if not shared_masks:
        overall.note = "No mask has been reviewed by two people."

    pairwise = Findings(
        "Two reviewers: Cohen's kappa", {"a": "Reviewer", "b": "With", **_KAPPA_COLUMNS}
    )
    busiest_pairs = sorted(by_pair, key=lambda pair: -len(by_pair[pair]))[:_MAX_REVIEWER_PAIRS]
    for pair in sorted(busiest_pairs):
        pairwise.add(*pair, *cohen(by_pair[pair]))
    if len(by_pair) > _MAX_REVIEWER_PAIRS:
        pairwise.say(f"These are the {_MAX_REVIEWER_PAIRS} pairs who share the most masks.")

    against_final = Findings(
        "Each reviewer against the final verdict",
        {"reviewer": "Reviewer", **_KAPPA_COLUMNS},
        note="On masks that two or more people reviewed and whose verdict stands.",
    )
    for reviewer in sorted(with_final):
        against_final.add(reviewer, *cohen(with_final[reviewer]))
    return {"fleiss": overall, "cohen": pairwise, "against_final": against_final}


def cohen(verdict_pairs: Sequence[tuple[int, ...]]) -> tuple[float, ...]:
    """Return the number of masks, the observed agreement, Cohen's kappa and any interval.

    Each mask has a pair of indices into VERDICTS.
    """
    patterns = Counter(verdict_pairs)
    # Each side's verdict in each pattern, one-hot: (patterns, verdicts).
    first, second = np.eye(len(VERDICTS))[np.array(list(patterns)).T]

    def agreement(shares: Array) -> tuple[Array, Array]:
        observed = shares @ (first * second).sum(axis=1)
        chance = ((shares @ first) * (shares @ second)).sum(axis=-1)
        return observed, chance

    return _kappa_cells(patterns, agreement)


def fleiss(tallies: Sequence[tuple[int, ...]]) -> tuple[float, ...]:
    """Return the number of masks, the observed agreement, Fleiss's kappa and any interval.

    Each mask has a count for each of VERDICTS, and weighs the same however many people reviewed it.
    """
    patterns = Counter(tallies)
    counts = np.array(list(patterns))
    raters = counts.sum(axis=1)

    def agreement(shares: Array) -> tuple[Array, Array]:
        observed = shares @ ((counts * (counts - 1)).sum(axis=1) / (raters * (raters - 1)))
        chance = np.square(shares @ (counts / raters[:, None])).sum(axis=-1)
        return observed, chance

    return _kappa_cells(patterns, agreement)


def _kappa_cells(
    patterns: Counter[tuple[int, ...]], agreement: _AgreementFormula
) -> tuple[float, ...]:
    """Return the cells of _KAPPA_COLUMNS, from how many masks have each pattern of verdicts."""
    mask_count = patterns.total()
    shares = np.array(list(patterns.values())) / mask_count
    resamples = np.random.default_rng(SEED).multinomial(mask_count, shares, RESAMPLES) / mask_count
    observed, chance = agreement(np.vstack([shares, resamples]))
    kappas = (observed - chance) / np.where(chance < _CERTAIN_CHANCE, 1 - chance, np.nan)
    resampled_kappas = kappas[1:][~np.isnan(kappas[1:])]
    has_interval = resampled_kappas.size and mask_count >= _MIN_MASKS_FOR_INTERVAL
    interval = percentile_interval(resampled_kappas) if has_interval else []
    return mask_count, observed[0], kappas[0], *interval

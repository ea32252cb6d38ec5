"""Each method's lesion volumes against the expert's: correlation, and limits of agreement."""

import numpy as np

from ..core.units import MM3_PER_ML
from ..core.words import Policy
from .findings import INTERVAL_COLUMNS, Count, Findings
from .score_table import Array, ScoreTable
from .significance import cooks_distances, pearson

_MAX_COOKS_DISTANCE = 1  # the paper drops the points beyond it
_LIMITS_OF_AGREEMENT_SD = 1.96  # holds 95% of a normal distribution


def volume_tables(scores: ScoreTable, policy: Policy) -> dict[str, Findings]:
    """Return the tables of Pearson's r, and of Bland-Altman limits in mL."""
    correlation = Findings(
        "Volume against the expert's",
        {"method": "Method", "points": "Cases", "n": "n", "dropped": "Dropped", "statistic": "r"}
        | {"p": "p", "remark": "Remark"},
        note=f"Pearson's r. An outlier has a Cook's distance over {_MAX_COOKS_DISTANCE} in the "
        "regression of the expert's volume on the method's.",
    )
    limits = Findings(
        "Bland-Altman limits (mL)",
        {"method": "Method", "n": "n", "bias": "Bias", **INTERVAL_COLUMNS, "outside": "Outside"},
        note="The method's volume minus the expert's: the mean, and "
        f"{_LIMITS_OF_AGREEMENT_SD} SD to each side.",
    )
    tables = {"correlation": correlation, "bland_altman": limits}
    if not (scores.has("volume_mm3") and scores.has("expert_volume_mm3")):
        return tables
    expert_mm3 = scores.expert_volume
    for column, method in enumerate(scores.methods):
        cases = cases_with_volumes(scores, policy, column)
        method_mm3 = scores.values["volume_mm3"][:, column]
        outliers = np.zeros_like(cases)
        influences = cooks_distances(method_mm3[cases], expert_mm3[cases])
        outliers[cases] = influences > _MAX_COOKS_DISTANCE
        for sample_name, sample in (("all", cases), ("without outliers", cases & ~outliers)):
            test = pearson(method_mm3[sample], expert_mm3[sample])
            counts = Count.of(sample), Count.of(cases & ~sample)
            correlation.add(method, sample_name, *counts, test.statistic, test.p, test.remark)
        if cases.sum() > 1:
            differences_ml = (method_mm3 - expert_mm3) / MM3_PER_ML
            bias_ml = differences_ml[cases].mean()
            reach_ml = _LIMITS_OF_AGREEMENT_SD * differences_ml[cases].std(ddof=1)
            outside = Count.of(cases & (np.abs(differences_ml - bias_ml) > reach_ml))
            interval = bias_ml - reach_ml, bias_ml + reach_ml
            limits.add(method, Count.of(cases), bias_ml, *interval, outside)
    return tables


def cases_with_volumes(scores: ScoreTable, policy: Policy, column: int) -> Array:
    """Return each subject's first case in which a method is taken and both volumes are known."""
    has_volumes = ~np.isnan(scores.metric("volume_mm3")[:, column] + scores.expert_volume)
    return scores.first_per_subject(scores.masks_under(policy)[:, column] & has_volumes)

"""The pages for those who train models: two runs head to head, and the best threshold."""

from fastapi import APIRouter, Response

from ...core.measurement import METRICS
from ...core.tuning import MIN_ML, TUNED, TunedMetric
from ...services.cases.selection import Text
from ...services.reporting.details import recipe_of
from ...stats.score_table import TESTED
from ...stats.versus import versus
from .frame import CurrentFrame

router = APIRouter()


@router.get("/versus")
def head_to_head(
    frame: CurrentFrame, new: Text = "", old: Text = "", metric: Text = "dice"
) -> Response:
    """Two methods compared on one metric."""
    scores = frame.study.results.evaluation(frame.user).scores
    methods = scores.methods_with("dice")
    # By default, the new method is one with "new" in its name, or else the last.
    new = new or next((key for key in methods if "new" in key.casefold() and key != old), "")
    old = old or next((key for key in methods if key != new), "")
    new = new or next((key for key in reversed(methods) if key != old), "")
    has_values = old in scores.methods_with(metric) or metric not in TESTED
    comparison = versus(scores, new, old, metric) if new and old and has_values else None
    metrics = list(filter(scores.has, TESTED))
    return frame.render(
        "versus",
        found=comparison,
        new=new,
        old=old,
        metric=metric,
        methods=methods,
        metrics=metrics,
        labels=scores.labels,
    )


@router.get("/tuning")
def tuning(frame: CurrentFrame, method: Text = "", metric: TunedMetric = "dice") -> Response:
    """A method's metric at each threshold and least cluster size, once its maps are swept."""
    details = frame.study.details
    scores = frame.study.results.evaluation(frame.user).scores
    methods = scores.methods_with("pr_auc")
    method = method or next(iter(methods), "")
    cases_left = details.left_to_sweep(frame.user, method) if method else 0
    sweep = details.tuning(frame.user, method, metric) if method and not cases_left else None
    return frame.render(
        "tuning",
        method=method,
        metric=metric,
        methods=methods,
        metrics=TUNED,
        labels=scores.labels,
        left=cases_left,
        found=sweep,
        sizes=MIN_ML,
        is_higher_better=METRICS[metric].better == "higher",
        recipe=sweep and recipe_of(sweep, method),
    )

"""The pages for those who train models: two runs head to head, and the best threshold."""

from fastapi import APIRouter, Response

from ...core.measurement import METRICS
from ...core.tuning import LEAST_ML, TUNED, TunedMetric
from ...services.cases.selection import Text
from ...services.reporting.details import recipe_of
from ...stats.cohort import TESTED
from ...stats.versus import versus
from .frame import CurrentFrame

router = APIRouter()


@router.get("/versus")
def head_to_head(
    frame: CurrentFrame, new: Text = "", old: Text = "", metric: Text = "dice"
) -> Response:
    cohort = frame.study.results.evaluation(frame.user).cohort
    methods = cohort.methods_with("dice")
    new = new or next((key for key in methods if "new" in key.casefold() and key != old), "")
    old = old or next((key for key in methods if key != new), "")
    new = new or next((key for key in reversed(methods) if key != old), "")
    has_values = old in cohort.methods_with(metric) or metric not in TESTED
    found = versus(cohort, new, old, metric) if new and old and has_values else None
    metrics = list(filter(cohort.has, TESTED))
    return frame.render(
        "versus",
        found=found,
        new=new,
        old=old,
        metric=metric,
        methods=methods,
        metrics=metrics,
        labels=cohort.labels,
    )


@router.get("/tuning")
def tuning(frame: CurrentFrame, method: Text = "", metric: TunedMetric = "dice") -> Response:
    details, cohort = frame.study.details, frame.study.results.evaluation(frame.user).cohort
    methods = cohort.methods_with("pr_auc")
    method = method or next(iter(methods), "")
    left = details.left_to_sweep(frame.user, method) if method else 0
    found = details.tuning(frame.user, method, metric) if method and not left else None
    return frame.render(
        "tuning",
        method=method,
        metric=metric,
        methods=methods,
        metrics=TUNED,
        labels=cohort.labels,
        left=left,
        found=found,
        sizes=LEAST_ML,
        is_higher_better=METRICS[metric].better == "higher",
        recipe=found and recipe_of(found, method),
    )

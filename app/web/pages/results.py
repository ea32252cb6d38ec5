"""The results, live and frozen."""

from fastapi import APIRouter, Response

from ...core.words import POLICIES, Policy
from ...services.cases.selection import Text
from ...services.reporting.frozen import list_snapshots, open_snapshot
from ..api.results import FIGURE_TO_GALLERY_URL
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Number
from ..replies import page
from .frame import CurrentFrame

router = APIRouter()


@router.get("/results")
def live_results(
    frame: CurrentFrame, policy: Policy = "all", metric: Text = "", fact: Text = ""
) -> Response:
    """The results as they are now, under a policy, with one metric split by one fact."""
    evaluation = frame.study.results.evaluation(frame.user)
    metric = metric or evaluation.main_metric
    fact = fact or next(iter(evaluation.broad_groupings or evaluation.groupings), "")
    return frame.render(
        "results",
        evaluation=evaluation,
        policy=policy,
        policies=POLICIES,
        tables=evaluation.general | evaluation.under(policy),
        labels=evaluation.scores.labels,
        metric=metric,
        fact=fact,
        by_level=evaluation.by_level(policy, metric, fact) if fact else None,
        snapshots=list_snapshots(frame.study.db, frame.user),
    )


@router.get("/results-figures")
def figures_and_intervals(
    study: CurrentStudy, user: CurrentUser, policy: Policy = "all"
) -> Response:
    """The slow parts of the Results page, which fetches them once it is shown."""
    evaluation = study.results.evaluation(user)
    return page(
        "results_figures.html",
        policy=policy,
        labels=evaluation.scores.labels,
        is_scored=evaluation.scores.has("dice"),
        inputs=evaluation.inputs(policy),
        charts=study.charts.of_metrics(evaluation, policy, FIGURE_TO_GALLERY_URL),
        tables=study.results.intervals(evaluation, policy),
    )


@router.get("/frozen-{snapshot}")
def frozen_results(frame: CurrentFrame, snapshot: Number) -> Response:
    frozen = open_snapshot(frame.study.db, frame.study.results, frame.user, snapshot)
    return frame.render("frozen", frozen=frozen)

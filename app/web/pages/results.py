"""The results, live and frozen."""

from fastapi import APIRouter, Response

from ...core.words import POLICIES, Policy
from ...services.cases.selection import Text
from ...services.reporting.frozen import list_snapshots, open_snapshot
from ..api.results import GALLERY_FROM_A_FIGURE
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Number
from ..replies import page
from .frame import CurrentFrame

router = APIRouter()


@router.get("/results")
def live(
    frame: CurrentFrame, policy: Policy = "all", metric: Text = "", fact: Text = ""
) -> Response:
    now = frame.study.results.evaluation(frame.user)
    metric = metric or now.main_metric
    fact = fact or next(iter(now.broad_groupings or now.groupings), "")
    return frame.render(
        "results",
        now=now,
        policy=policy,
        policies=POLICIES,
        tables=now.general | now.under(policy),
        labels=now.cohort.labels,
        metric=metric,
        fact=fact,
        by_level=now.by_level(policy, metric, fact) if fact else None,
        snapshots=list_snapshots(frame.study.db, frame.user),
    )


@router.get("/results-figures")
def slow_parts(study: CurrentStudy, user: CurrentUser, policy: Policy = "all") -> Response:
    """Fetched by the results page, which does not wait for it."""
    now = study.results.evaluation(user)
    return page(
        "results_figures.html",
        policy=policy,
        labels=now.cohort.labels,
        is_scored=now.cohort.has("dice"),
        inputs=now.inputs(policy),
        charts=study.results.charts(now, policy, GALLERY_FROM_A_FIGURE),
        tables=study.results.intervals(now, policy),
    )


@router.get("/frozen-{snapshot}")
def frozen(frame: CurrentFrame, snapshot: Number) -> Response:
    opened = open_snapshot(frame.study.db, frame.study.results, frame.user, snapshot)
    return frame.render("frozen", frozen=opened)

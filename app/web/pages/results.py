"""The results, live and frozen."""

from fastapi import APIRouter, Response

from ...core.words import POLICIES, Policy
from ...services.cases.selection import Text
from ...services.reporting import frozen as snapshots
from ...services.reporting import results
from ..api.results import GALLERY_FROM_A_FIGURE
from ..dependencies import CurrentStudy, CurrentUser, Number
from ..replies import page
from .frame import CurrentFrame

router = APIRouter()


@router.get("/results")
def live(
    frame: CurrentFrame, policy: Policy = "all", metric: Text = "", fact: Text = ""
) -> Response:
    now = results.evaluation(frame.study, frame.user)
    metric = metric or ("dice" if now.cohort.has("dice") else "volume_mm3")
    fact = fact or next(iter(now.broad_groupings or now.groupings), "")
    return frame.show(
        "results",
        now=now,
        policy=policy,
        policies=POLICIES,
        tables=now.general | now.policies[policy],
        labels=now.cohort.labels,
        metric=metric,
        fact=fact,
        by_level=now.by_level(policy, metric, fact) if fact else None,
        snapshots=snapshots.list_snapshots(frame.study, frame.user),
    )


@router.get("/results-figures")
def slow_parts(study: CurrentStudy, user: CurrentUser, policy: Policy = "all") -> Response:
    """Fetched by the results page, which does not wait for it."""
    now = results.evaluation(study, user)
    return page(
        "results_figures.html",
        policy=policy,
        labels=now.cohort.labels,
        inputs=now.inputs(policy),
        charts=results.charts(study, now, policy, GALLERY_FROM_A_FIGURE),
        tables=results.intervals(study, now, policy),
    )


@router.get("/frozen-{snapshot}")
def frozen(frame: CurrentFrame, snapshot: Number) -> Response:
    return frame.show("frozen", frozen=snapshots.open_snapshot(frame.study, frame.user, snapshot))

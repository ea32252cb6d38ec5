"""The evaluation: tables, figures, the report and frozen results."""

from dataclasses import dataclass
from typing import Literal

from fastapi import Response

from ...core.errors import NotFoundError
from ...core.words import POLICIES, Policy
from ...discovery.settings import Name as SnapshotName
from ...services.cases.selection import Text
from ...services.reporting import frozen
from ...services.reporting.frozen import Frozen, Snapshot
from ...services.reporting.report import chart_csv
from ...services.reviewing.progress import Progress, progress
from ...stats.findings import Findings
from ...tables.write import tables_as_xlsx
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name, Number
from ..replies import documented, download
from .bodies import Body
from .routing import resource

router = resource("Results")

FIGURE_TO_GALLERY_URL = "../../../gallery"  # relative to api/v1/figures/


@dataclass(frozen=True)
class Results:
    """The tables of the Results page."""

    headline: str
    progress: Progress  # how current the results are
    policies: dict[Policy, dict[str, Findings]]
    tables: dict[str, Findings]  # those that no policy changes


class Freeze(Body):
    """The name and the policy under which to freeze the results."""

    name: SnapshotName
    policy: Policy = "all"


@router.get("/results")
def get_results(
    study: CurrentStudy, user: CurrentUser, policy: Policy | Literal[""] = ""
) -> Results:
    """Summaries and tests under one policy, or under all three."""
    evaluation = study.results.evaluation(user)
    policies = [policy] if policy else POLICIES
    tables_by_policy = {name: evaluation.under(name) for name in policies}
    return Results(
        evaluation.headline, progress(study.db, user), tables_by_policy, evaluation.general
    )


@router.get("/results.xlsx", response_class=Response, responses=documented("xlsx"))
def get_workbook(study: CurrentStudy, user: CurrentUser, policy: Policy = "all") -> Response:
    """Every table under one policy, a sheet each."""
    tables = study.results.workbook_tables(user, study.results.evaluation(user), policy)
    return download(f"{study.name}-results-{policy}.xlsx", tables_as_xlsx(tables))


@router.get("/results/intervals")
def get_intervals(
    study: CurrentStudy, user: CurrentUser, policy: Policy = "all"
) -> dict[str, Findings]:
    """Bootstrap intervals, and the stability of the ranking."""
    return study.results.intervals(study.results.evaluation(user), policy)


@router.get("/results/by")
def get_by_level(
    study: CurrentStudy,
    user: CurrentUser,
    fact: Text,
    metric: Text = "dice",
    policy: Policy = "all",
) -> Findings:
    """A metric by site, or by any other fact."""
    return study.results.evaluation(user).by_level(policy, metric, fact)


@router.get("/agreement")
def get_agreement(study: CurrentStudy, user: CurrentUser) -> dict[str, Findings]:
    """Percent agreement and kappas between reviewers."""
    return study.results.agreement(user)


@router.get(
    "/figures/{name}.{kind}",
    response_class=Response,
    responses=documented("svg", "pdf", "tiff", "csv"),
)
def get_figure(
    study: CurrentStudy,
    user: CurrentUser,
    name: Name,
    kind: Literal["svg", "pdf", "tiff", "csv"],
    policy: Policy = "all",
    links: bool = False,
) -> Response:
    """One of violins, dice_histogram, least_distances, volumes and maps, or its data.

    With `links`, an SVG's points lead to their cases. That works only while it is shown from here.
    """
    evaluation = study.results.evaluation(user)
    if name == "maps":
        chart = study.charts.lesion_maps(evaluation, policy, "svg" if kind == "csv" else kind)
    elif kind in ("pdf", "tiff"):
        chart = study.charts.of_metrics(evaluation, policy, None, kind).get(name)
    else:
        gallery_url = FIGURE_TO_GALLERY_URL if links else None
        chart = study.charts.of_metrics(evaluation, policy, gallery_url).get(name)
    if chart is None:
        raise NotFoundError(f"these results have no figure {name}")
    content = chart_csv(chart.data) if kind == "csv" else chart.content
    return download(f"{name}-{policy}.{kind}", content, inline=kind == "svg", user=user)


@router.get("/report.html", response_class=Response, responses=documented("html"))
def get_report(
    study: CurrentStudy, user: CurrentUser, policy: Policy = "all", pictures: bool = False
) -> Response:
    """The report. With `pictures` it holds flagged cases' scans, which can show a face."""
    html = study.reports.report(user, policy, pictures=pictures)
    return download(f"{study.name}-report.html", html.encode())


@router.get("/snapshots")
def list_snapshots(study: CurrentStudy, user: CurrentUser) -> list[Snapshot]:
    """The frozen results."""
    return frozen.list_snapshots(study.db, user)


@router.post("/snapshots", status_code=201)
def freeze(study: CurrentStudy, user: CurrentUser, body: Freeze) -> Snapshot:
    """Freeze the results under a name."""
    return frozen.freeze(study.reports, user, body.name, body.policy)


@router.get("/snapshots/{snapshot}")
def get_snapshot(study: CurrentStudy, user: CurrentUser, snapshot: Number) -> Frozen:
    """Frozen results, the masks behind them, and what has changed since."""
    return frozen.open_snapshot(study.db, study.results, user, snapshot)


@router.get(
    "/snapshots/{snapshot}/report.html", response_class=Response, responses=documented("html")
)
def get_frozen_report(study: CurrentStudy, user: CurrentUser, snapshot: Number) -> Response:
    """The report as it was when the results were frozen."""
    html = frozen.frozen_report(study.db, user, snapshot)
    return download(f"{study.name}-frozen-{snapshot}.html", html.encode(), inline=True)

"""For those who train models: single lesions, thresholds, and one run against another."""

from typing import Annotated

from fastapi import Query, Response

from ...core.tuning import TunedMetric
from ...services.cases.selection import Text
from ...services.reporting.details import LESION_COLUMNS
from ...stats.tuning import Tuning
from ...stats.versus import Versus, versus
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name
from ..replies import DOCUMENTED_ROWS, RowsFormat, download_rows
from .routing import resource

router = resource("Models")


@router.get("/lesions", response_class=Response, responses=DOCUMENTED_ROWS)
def get_lesions(
    study: CurrentStudy, user: CurrentUser, method: Text = "", suffix: RowsFormat = "json"
) -> Response:
    """A row for each of the expert's lesions, and for each lesion of a mask that has no match."""
    rows = study.details.lesions(user, method)
    return download_rows(f"{study.name}-lesions", suffix, LESION_COLUMNS, rows, user)


@router.get("/methods/{method}/tuning")
def get_tuning(
    study: CurrentStudy, user: CurrentUser, method: Name, metric: TunedMetric = "dice"
) -> Tuning:
    """The metrics at each threshold and least cluster size, and the best of those settings."""
    return study.details.tuning(user, method, metric)


@router.get("/versus")
def get_versus(
    study: CurrentStudy,
    user: CurrentUser,
    new: Text = "",
    old: Text = "",
    metric: Text = "dice",
    margin: Annotated[float, Query(ge=0, allow_inf_nan=False)] = 0,
) -> Versus:
    """Two methods head to head. `regression` says why the new one is worse, if it is."""
    return versus(study.results.evaluation(user).scores, new, old, metric, margin)

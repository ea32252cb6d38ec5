"""The cohort as tables: its cases, its summaries and its lesion load."""

from fastapi import Response

from ...services.cases.selection import Text
from ...services.cohort import regions
from ...stats.findings import Findings
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import AtlasId
from ..replies import DOCUMENTED_ROWS, RowsFormat, download_rows
from .routing import resource

router = resource("Cohort")


@router.get("/cohort", response_class=Response, responses=DOCUMENTED_ROWS)
def get_cohort(study: CurrentStudy, user: CurrentUser, suffix: RowsFormat = "json") -> Response:
    """A row for each case that has a final mask."""
    members = study.cohort.once_registered(user)
    return download_rows(f"{study.name}-cohort", suffix, members.columns, members.rows(), user)


@router.get("/cohort/tables")
def get_cohort_tables(
    study: CurrentStudy, user: CurrentUser, by: Text = "", atlas: AtlasId = None
) -> dict[str, Findings]:
    """The tables of the Cohort page. The flow says how many cases are still being registered."""
    return study.cohort.tables(study.cohort.members(user), by, atlas)


@router.get("/regions", response_class=Response, responses=DOCUMENTED_ROWS)
def get_regions(
    study: CurrentStudy,
    user: CurrentUser,
    atlas: AtlasId = None,
    wide: bool = False,
    suffix: RowsFormat = "json",
) -> Response:
    """Lesion load: a row for each case and region hit or, with `wide`, PALS 2's table."""
    lesion_load = study.cohort.load_on_kept(study.cohort.once_registered(user), atlas)
    columns, rows = lesion_load.as_pals() if wide else (regions.COLUMNS, lesion_load.rows())
    return download_rows(f"{study.name}-regions", suffix, columns, rows, user)

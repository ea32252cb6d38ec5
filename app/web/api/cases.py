"""Cases, their screenshots, and what is done to a case as a whole."""

from typing import Annotated

from fastapi import Query, Response

from ...core.blinding import Public
from ...core.words import ExclusionReason
from ...render.view import Palette
from ...services.cases.case_view import CaseView
from ...services.cases.display import Display
from ...services.cases.rows import Page
from ...services.cases.selection import Text
from ...services.reviewing import exclusions, history
from ...services.reviewing.history import CaseHistory
from ...services.reviewing.review_requests import Note
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name
from ..replies import documented, picture
from .bodies import Exact, Paged, Revised
from .routing import resource

router = resource("Cases")


class Exclusion(Revised):
    """Why a case is set aside. A null reason takes it back in."""

    reason: ExclusionReason | None
    note: Note = ""


class Later(Revised):
    """Whether to come back to a case."""

    later: bool


class FinalChoice(Revised):
    """The method whose mask is final, or null for the default."""

    method: Text | None


@router.get("/cases")
def list_cases(
    study: CurrentStudy, user: CurrentUser, query: Annotated[Paged, Query()]
) -> Page[CaseView]:
    """The cases that have a selected mask, each with all of its mask rows."""
    return study.cases.page(user, query, query.limit, query.offset)


@router.get("/case-ids")
def list_case_ids(
    study: CurrentStudy, user: CurrentUser, query: Annotated[Exact, Query()]
) -> Public[list[str]]:
    """The IDs of all selected cases, in order."""
    return study.cases.ids(user, query)


@router.get("/cases/{case}")
def get_case(
    study: CurrentStudy,
    user: CurrentUser,
    case: Name,
    wait: bool = False,
    palette: Palette | None = None,
) -> CaseView:
    """One case. With `wait`, its files are checked and it is prepared before the reply."""
    return study.cases.get(user, case, wait=wait, palette=palette)


@router.get("/cases/{case}/overlay.png", response_class=Response, responses=documented("png"))
def get_png(
    study: CurrentStudy, user: CurrentUser, case: Name, display: Annotated[Display, Query()]
) -> Response:
    """The screenshot."""
    return picture(study.pictures.screenshot(user, case, display, "png"), "png")


@router.get("/cases/{case}/overlay.jpg", response_class=Response, responses=documented("jpg"))
def get_jpeg(
    study: CurrentStudy, user: CurrentUser, case: Name, display: Annotated[Display, Query()]
) -> Response:
    """The screenshot, smaller and sooner."""
    return picture(study.pictures.screenshot(user, case, display, "jpg"), "jpg")


@router.get("/cases/{case}/history")
def get_history(study: CurrentStudy, user: CurrentUser, case: Name) -> CaseHistory:
    """Every review, exclusion and correction of a case, oldest first."""
    return history.case_history(study.db, user, case)


@router.put("/cases/{case}/exclusion")
def put_exclusion(study: CurrentStudy, user: CurrentUser, case: Name, body: Exclusion) -> CaseView:
    """Set a case aside. A null reason takes it back in."""
    exclusions.exclude(study.db, user, case, body.reason, body.note, body.revision)
    return study.cases.get(user, case)


@router.put("/cases/{case}/later")
def put_later(study: CurrentStudy, user: CurrentUser, case: Name, body: Later) -> CaseView:
    """Mark a case to come back to."""
    exclusions.put_off(study.db, user, case, body.later, body.revision)
    return study.cases.get(user, case)


@router.put("/cases/{case}/final")
def put_final(study: CurrentStudy, user: CurrentUser, case: Name, body: FinalChoice) -> CaseView:
    """Choose the case's final mask. A null method returns to the default."""
    study.finals.choose(user, case, body.method, body.revision)
    return study.cases.get(user, case)

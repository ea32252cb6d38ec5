"""The case list, the gallery and the review page."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse

from ...services.cases.selection import VERDICT_FILTERS, Selection, visible_hints
from ...services.reviewing.batches import list_batches
from ..parameters import PageNumber
from .frame import CurrentFrame, Frame, page_count

router = APIRouter()

_CASES_PER_PAGE = 50


class Listing(Selection):
    """The filters of the case list, and which page of it to show."""

    page: PageNumber = 1


@router.get("/")
def home(frame: CurrentFrame) -> Response:
    """A redirect to the case list or, for a lead with questions to answer, the Study page."""
    has_questions = frame.progress.questions and frame.user.may("lead")
    return RedirectResponse("study" if has_questions else "cases", 303)


@router.get("/cases")
def cases(frame: CurrentFrame, listing: Annotated[Listing, Query()]) -> Response:
    offset = (listing.page - 1) * _CASES_PER_PAGE
    rows = frame.study.cases.page(frame.user, listing, _CASES_PER_PAGE, offset)
    batches = list_batches(frame.study.db, frame.user) if frame.user.may("reviewer") else []
    return frame.render(
        "cases",
        found=rows,
        batches=batches,
        page=listing.page,
        pages=page_count(rows.total, _CASES_PER_PAGE),
        **_filter_context(frame, listing),
    )


@router.get("/gallery")
def gallery(frame: CurrentFrame, selection: Annotated[Selection, Query()]) -> Response:
    case_ids = frame.study.cases.ids(frame.user, selection)
    return frame.render("gallery", ids=case_ids, **_filter_context(frame, selection))


@router.get("/review")
def review(frame: CurrentFrame, selection: Annotated[Selection, Query()]) -> Response:
    return frame.render("review", **_filter_context(frame, selection))


def _filter_context(frame: Frame, selection: Selection) -> dict[str, Any]:
    """Return what the templates need to show the filters, and to keep them in links."""
    filters = selection.model_dump(include=set(Selection.model_fields), exclude_defaults=True)
    filters["fact"] = [fact for fact in selection.fact if fact]
    active_filters = {name: value for name, value in filters.items() if value}
    return {
        "selection": dict(selection),
        "chosen": active_filters,
        "verdicts": VERDICT_FILTERS,
        "hints": visible_hints(frame.visibility),
    }

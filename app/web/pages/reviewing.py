"""The case list, the gallery and the review page."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from ...services.cases.selection import VERDICT_FILTERS, Selection, visible_hints
from ...services.reviewing.batches import list_batches
from .frame import CurrentFrame, Frame

router = APIRouter()

_CASES_PER_PAGE = 50


class Listing(Selection):
    page: Annotated[int, Field(ge=1, le=10**6)] = 1


@router.get("/")
def home(frame: CurrentFrame) -> Response:
    is_asked = frame.progress.questions and frame.user.may("lead")
    return RedirectResponse("study" if is_asked else "cases", 303)


@router.get("/cases")
def cases(frame: CurrentFrame, listing: Annotated[Listing, Query()]) -> Response:
    offset = (listing.page - 1) * _CASES_PER_PAGE
    found = frame.study.cases.page(frame.user, listing, _CASES_PER_PAGE, offset)
    pages = max(-(-found.total // _CASES_PER_PAGE), 1)
    batches = list_batches(frame.study.db, frame.user) if frame.user.may("reviewer") else []
    return frame.show(
        "cases",
        found=found,
        batches=batches,
        page=listing.page,
        pages=pages,
        **_filters(frame, listing),
    )


@router.get("/gallery")
def gallery(frame: CurrentFrame, selection: Annotated[Selection, Query()]) -> Response:
    ids = frame.study.cases.ids(frame.user, selection)
    return frame.show("gallery", ids=ids, **_filters(frame, selection))


@router.get("/review")
def review(
    frame: CurrentFrame,
    selection: Annotated[Selection, Query()],
) -> Response:
    return frame.show("review", **_filters(frame, selection))


def _filters(frame: Frame, selection: Selection) -> dict[str, Any]:
    chosen = selection.model_dump(include=set(Selection.model_fields), exclude_defaults=True)
    chosen["fact"] = [fact for fact in selection.fact if fact]
    chosen = {name: value for name, value in chosen.items() if value}
    return {
        "selection": dict(selection),
        "chosen": chosen,
        "verdicts": VERDICT_FILTERS,
        "hints": visible_hints(frame.visibility),
    }

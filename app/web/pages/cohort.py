"""The cohort in standard space, and its registrations."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ...core.anatomy import FIT_WORDS, PLACEMENT_WORDS
from ...render.standard import OVERLAP_COLOURS
from ...services.cases.selection import Text
from ..api.cohort import AtlasId
from .frame import CurrentFrame

router = APIRouter()

_REGISTRATIONS_PER_PAGE = 20


@router.get("/cohort")
def cohort(frame: CurrentFrame, by: Text = "", atlas: AtlasId = None) -> Response:
    overview, kept = frame.study.cohort, frame.study.atlases.kept()
    members = overview.members(frame.user)
    frame.study.standard_masks.hurry(members.waiting)
    chosen = next((own for own in kept if own.id == atlas), kept[0] if kept else None)
    return frame.show(
        "cohort",
        members=members,
        tables=overview.tables(members, by, chosen.id if chosen else None),
        by=by,
        groupings=overview.groupings(members),
        atlases=kept,
        atlas=chosen,
        colours=OVERLAP_COLOURS,
    )


@router.get("/registrations")
def registrations(frame: CurrentFrame, page: Annotated[int, Query(ge=1, le=10**6)] = 1) -> Response:
    size = _REGISTRATIONS_PER_PAGE
    found = frame.study.registrations.page(size, (page - 1) * size)
    pages = max(-(-found.total // size), 1)
    return frame.show(
        "registrations",
        found=found,
        page=page,
        pages=pages,
        fits=FIT_WORDS,
        placements=PLACEMENT_WORDS,
    )

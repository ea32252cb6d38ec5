"""The cohort in standard space, and its registrations."""

from fastapi import APIRouter, Response

from ...core.anatomy import FIT_WORDS, PLACEMENT_WORDS
from ...render.standard import OVERLAP_COLOURS
from ...services.cases.selection import Text
from ..parameters import AtlasId, PageNumber
from .frame import CurrentFrame, page_count

router = APIRouter()

_REGISTRATIONS_PER_PAGE = 20


@router.get("/cohort")
def cohort(frame: CurrentFrame, by: Text = "", atlas: AtlasId = None) -> Response:
    """The cohort's tables, grouped `by` a fact, and its overlap map."""
    overview = frame.study.cohort
    atlases = frame.study.atlases.newest_first()
    members = overview.members(frame.user)
    frame.study.standard_masks.hurry(members.waiting)
    newest_atlas = atlases[0] if atlases else None
    shown_atlas = next((candidate for candidate in atlases if candidate.id == atlas), newest_atlas)
    return frame.render(
        "cohort",
        members=members,
        tables=overview.tables(members, by, shown_atlas.id if shown_atlas else None),
        by=by,
        groupings=overview.groupings(members),
        atlases=atlases,
        atlas=shown_atlas,
        colours=OVERLAP_COLOURS,
    )


@router.get("/registrations")
def registrations(frame: CurrentFrame, page: PageNumber = 1) -> Response:
    """A page of registrations, with the most doubtful first."""
    offset = (page - 1) * _REGISTRATIONS_PER_PAGE
    rows = frame.study.registrations.page(_REGISTRATIONS_PER_PAGE, offset)
    return frame.render(
        "registrations",
        found=rows,
        page=page,
        pages=page_count(rows.total, _REGISTRATIONS_PER_PAGE),
        fits=FIT_WORDS,
        placements=PLACEMENT_WORDS,
    )

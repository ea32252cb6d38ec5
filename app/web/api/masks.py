"""Mask rows and their reviews."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Field

from ...core.words import Verdict
from ...services.cases.case_view import CaseView
from ...services.cases.mask_row import MaskRow
from ...services.cases.rows import Page
from ...services.cases.selection import Text
from ...services.reporting import exports
from ...services.reporting.exports import Format
from ...services.reviewing import batches
from ...services.reviewing.batches import PastBatch
from ...services.reviewing.ledger import Batch
from ...services.reviewing.review_requests import MaskReview, ReviewChange, WholeReview
from ...services.reviewing.verdicts import Saved
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import REQUEST_ID_PATTERN, Name
from ..replies import documented, download
from .bodies import Body, Exact, Paged
from .routing import resource

router = resource("Masks and reviews")

_MAX_REVIEWS_PER_REQUEST = 1000


class MasksQuery(Paged):
    """Which mask rows to send, and in which format."""

    format: Format = Field(default="json", description="All but json give one whole file")
    whole: bool = Field(default=False, description="Give json as one whole list too")


class Reviews(Body):
    """Several whole reviews."""

    reviews: Annotated[list[MaskReview], Field(max_length=_MAX_REVIEWS_PER_REQUEST)]
    id: str | None = Field(
        default=None,
        pattern=REQUEST_ID_PATTERN,
        description="Your name for this request; makes a retry safe",
    )


class Changes(Body):
    """Changes to single fields of several reviews."""

    reviews: Annotated[list[ReviewChange], Field(max_length=_MAX_REVIEWS_PER_REQUEST)]


class SelectionReview(Body):
    """One verdict, or each mask's suggestion, for a selection of masks."""

    selection: Exact
    verdict: Verdict | Literal["suggested"]
    preview: bool = False
    previewed: Text | None = Field(default=None, description="Refuse unless this is the `digest`")


@router.get("/masks", response_model=Page[MaskRow], responses=documented("csv", "txt", "xlsx"))
def list_masks(
    study: CurrentStudy, user: CurrentUser, query: Annotated[MasksQuery, Query()]
) -> Page[MaskRow] | Response:
    """Mask rows: a page of JSON, or the whole selection as a file."""
    if query.format == "json" and not query.whole:
        return study.cases.mask_page(user, query, query.limit, query.offset)
    stem = f"{study.name}-{query.verdict or 'masks'}"
    filename = "selected_subjects.txt" if query.format == "ids" else f"{stem}.{query.format}"
    content = exports.export_masks(study.cases, user, query, query.format)
    return download(filename, content, user=user)


@router.put("/cases/{case}/masks/{method}/review")
def put_review(
    study: CurrentStudy, user: CurrentUser, case: Name, method: Name, body: WholeReview
) -> MaskRow:
    """Give your verdict on one mask. It is on disk before the reply. 409 if `version` is old."""
    return study.verdicts.give_one(user, case, method, body)


@router.post("/reviews")
def post_reviews(study: CurrentStudy, user: CurrentUser, body: Reviews) -> list[CaseView]:
    """Give several verdicts. All are saved, or none."""
    return study.verdicts.give(user, body.reviews, body.id)


@router.patch("/reviews")
def change_reviews(study: CurrentStudy, user: CurrentUser, body: Changes) -> Saved:
    """Change single fields of your reviews. One that is refused does not stop the others."""
    return study.verdicts.change(user, body.reviews)


@router.get("/batches")
def list_batches(study: CurrentStudy, user: CurrentUser) -> list[PastBatch]:
    """The latest selections, imports and carryings forward that you may undo."""
    return batches.list_batches(study.db, user)


@router.post("/batches")
def post_batch(study: CurrentStudy, user: CurrentUser, body: SelectionReview) -> Batch:
    """Review the selected masks that have no verdict. One that looks wrong is never passed."""
    return study.verdicts.give_to_selection(
        user, body.selection, body.verdict, preview=body.preview, previewed=body.previewed
    )


@router.delete("/batches/{batch}")
def undo_batch(study: CurrentStudy, user: CurrentUser, batch: Name) -> Batch:
    """Undo a batch, an import or a carrying forward. The history keeps both steps."""
    return batches.undo_batch(study.db, user, batch)


@router.post("/carry-forward")
def carry_forward(study: CurrentStudy, user: CurrentUser, preview: bool = False) -> Batch:
    """Repeat the stale verdicts of masks for which only the expert's mask has changed."""
    return batches.carry_forward(study.db, user, preview=preview)


@router.get("/history.csv", response_class=Response, responses=documented("csv"))
def export_history(study: CurrentStudy, user: CurrentUser) -> Response:
    """Every review ever given."""
    return download(f"{study.name}-history.csv", exports.export_history(study.db, user), user=user)

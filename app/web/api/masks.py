"""Mask rows and their reviews."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ...core.words import Verdict
from ...services.cases import rows
from ...services.cases.mask_row import MaskRow
from ...services.cases.rows import CaseView, Page
from ...services.reporting import exports as export
from ...services.reporting.exports import Format
from ...services.reviewing import history
from ...services.reviewing import verdicts as review
from ...services.reviewing.verdicts import Batch, BatchId, MaskReview, Review
from ..dependencies import CurrentStudy, CurrentUser, Name
from ..replies import documented, download
from .schemas import Body, Exact, Paged

router = APIRouter(tags=["Masks and reviews"])


class MasksQuery(Paged):
    format: Format = Field(default="json", description="All but json give one whole file")
    whole: bool = Field(default=False, description="Give json as one whole list too")


class Reviews(Body):
    reviews: Annotated[list[MaskReview], Field(max_length=1000)]
    id: BatchId | None = Field(
        default=None, description="Your name for this request; makes a retry safe"
    )


class SelectionReview(Body):
    selection: Exact
    verdict: Verdict | Literal["suggested"]
    preview: bool = False


@router.get("/masks", response_model=Page[MaskRow], responses=documented("csv", "txt", "xlsx"))
def list_masks(
    study: CurrentStudy, user: CurrentUser, query: Annotated[MasksQuery, Query()]
) -> Page[MaskRow] | Response:
    """Mask rows: a page of JSON, or the whole selection as a file."""
    if query.format == "json" and not query.whole:
        return rows.list_masks(study, user, query, query.limit, query.offset)
    stem = f"{study.name}-{query.verdict or 'masks'}"
    name = "selected_subjects.txt" if query.format == "ids" else f"{stem}.{query.format}"
    return download(name, export.export_masks(study, user, query, query.format))


@router.put("/cases/{case}/masks/{method}/review")
def put_review(
    study: CurrentStudy, user: CurrentUser, case: Name, method: Name, body: Review
) -> MaskRow:
    """Give your verdict on one mask. It is on disk before the reply. 409 if `version` is old."""
    return review.review_mask(study, user, case, method, body)


@router.post("/reviews")
def post_reviews(study: CurrentStudy, user: CurrentUser, body: Reviews) -> list[CaseView]:
    """Give several verdicts. All are saved, or none."""
    return review.review_masks(study, user, body.reviews, body.id)


@router.post("/batches")
def post_batch(study: CurrentStudy, user: CurrentUser, body: SelectionReview) -> Batch:
    """Review the selected masks that have no verdict. One that looks wrong is never passed."""
    return review.review_selection(study, user, body.selection, body.verdict, preview=body.preview)


@router.delete("/batches/{batch}")
def undo_batch(study: CurrentStudy, user: CurrentUser, batch: Name) -> Batch:
    """Undo a batch, an import or a carrying forward. The history keeps both steps."""
    return review.undo_batch(study, user, batch)


@router.post("/carry-forward")
def carry_forward(study: CurrentStudy, user: CurrentUser, preview: bool = False) -> Batch:
    """Repeat the stale verdicts of masks for which only the expert's mask has changed."""
    return history.carry_forward(study, user, preview=preview)


@router.get("/history.csv", response_class=Response, responses=documented("csv"))
def export_history(study: CurrentStudy, user: CurrentUser) -> Response:
    """Every review ever given."""
    return download(f"{study.name}-history.csv", export.export_history(study, user))

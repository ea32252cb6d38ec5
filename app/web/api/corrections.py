"""Your unsaved correction of a case, step by step."""

from fastapi import APIRouter

from ...services.cases.rows import CaseView
from ...services.correction import drafts as correct
from ...services.correction.drafts import Draft, Preview, Step
from ..dependencies import CurrentStudy, CurrentUser, Name

router = APIRouter(prefix="/cases/{case}/draft", tags=["Corrections"])


@router.get("")
def get_draft(study: CurrentStudy, user: CurrentUser, case: Name) -> Draft:
    """Your draft's voxels, as runs along x."""
    return correct.get_draft(study, user, case)


@router.post("/preview")
def preview_step(study: CurrentStudy, user: CurrentUser, case: Name, step: Step) -> Preview:
    """What a step would take away."""
    return correct.preview_step(study, user, case, step)


@router.post("/steps")
def take_step(study: CurrentStudy, user: CurrentUser, case: Name, step: Step) -> Draft:
    """Start a draft, or change it."""
    return correct.take_step(study, user, case, step)


@router.delete("/steps/last")
def undo_step(study: CurrentStudy, user: CurrentUser, case: Name) -> Draft:
    """Undo the last step."""
    return correct.undo_step(study, user, case)


@router.post("/save")
def save_draft(study: CurrentStudy, user: CurrentUser, case: Name) -> CaseView:
    """Make the draft the new version of the case's `corrected` mask, and score it."""
    return correct.save_draft(study, user, case)


@router.delete("", status_code=204)
def discard_draft(study: CurrentStudy, user: CurrentUser, case: Name) -> None:
    """Throw the draft away."""
    correct.discard_draft(study, user, case)

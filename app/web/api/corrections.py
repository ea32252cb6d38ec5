"""Correcting a case: a person's draft, step by step, and the saved versions."""

from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import FileResponse

from ...services.cases.case_view import CaseView
from ...services.cases.selection import Text
from ...services.cases.volumes import MaskRuns
from ...services.correction.drafts import Draft, Preview
from ...services.correction.steps import Step
from ...services.correction.versions import Versions
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name, Number
from ..replies import documented
from .bodies import Revision
from .routing import resource

router = resource("Corrections", "/cases/{case}")

_MID_GREY = 128


@router.get("/draft")
def get_draft(study: CurrentStudy, user: CurrentUser, case: Name) -> Draft:
    """Your draft's voxels, as runs along x."""
    return study.drafts.get(user, case)


@router.post("/draft/preview")
def preview_step(study: CurrentStudy, user: CurrentUser, case: Name, step: Step) -> Preview:
    """What a step would take away and add."""
    return study.drafts.preview(user, case, step)


@router.get("/candidates")
def get_candidates(
    study: CurrentStudy,
    user: CurrentUser,
    case: Name,
    value: Annotated[float, Query(ge=0, le=255, description="A grey")] = _MID_GREY,
    bright: bool = False,
    scan: Text = "",
) -> MaskRuns:
    """The parts of the scan that are darker, or brighter, than a grey: to pick lesions from."""
    return study.drafts.candidates(user, case, scan, value, bright)


@router.post("/draft/steps")
def take_step(study: CurrentStudy, user: CurrentUser, case: Name, step: Step) -> Draft:
    """Start a draft, or change it."""
    return study.drafts.take_step(user, case, step)


@router.delete("/draft/steps/last")
def undo_step(
    study: CurrentStudy, user: CurrentUser, case: Name, revision: Revision = None
) -> Draft:
    """Undo the last step."""
    return study.drafts.undo_step(user, case, revision)


@router.post("/draft/save")
def save_draft(
    study: CurrentStudy,
    user: CurrentUser,
    case: Name,
    revision: Revision = None,
    replace: Annotated[
        bool | None, Query(description="Replace a correction that was saved meanwhile")
    ] = None,
    empty: Annotated[bool, Query(description="Confirm that the case has no lesion")] = False,
) -> CaseView:
    """Make the draft the new version of the case's `corrected` mask, and score it."""
    study.drafts.save(user, case, revision, replace_other=replace, empty=empty)
    return study.cases.get(user, case, wait=True)


@router.delete("/draft", status_code=204)
def discard_draft(
    study: CurrentStudy, user: CurrentUser, case: Name, revision: Revision = None
) -> None:
    """Throw the draft away."""
    study.drafts.discard(user, case, revision)


@router.get("/corrections")
def list_versions(study: CurrentStudy, user: CurrentUser, case: Name) -> Versions:
    """Every version of the case's correction: who made it, when, from what and on which scan."""
    return study.corrections.versions(user, case)


@router.get("/corrections/{version}/file", response_class=Response, responses=documented("gz"))
def download_version(
    study: CurrentStudy, user: CurrentUser, case: Name, version: Number
) -> Response:
    """One version's mask."""
    path = study.corrections.file_of(user, case, version)
    return FileResponse(path, filename=f"{case}_corrected_{version}.nii.gz")


@router.post("/corrections/{version}/restore")
def restore_version(
    study: CurrentStudy, user: CurrentUser, case: Name, version: Number, revision: Revision = None
) -> CaseView:
    """Make an earlier version the correction again."""
    study.corrections.restore(user, case, version, revision)
    return study.cases.get(user, case, wait=True)

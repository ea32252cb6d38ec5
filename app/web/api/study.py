"""The study as a whole, and the jobs that keep it current."""

from fastapi import APIRouter

from ...services.preparation import jobs, overview
from ...services.preparation.jobs import Job
from ...services.preparation.overview import Overview
from ...services.reviewing import assignments as team
from ...services.reviewing.assignments import Progress
from ..dependencies import CurrentStudy, CurrentUser, Name, Number
from .schemas import Body

router = APIRouter(tags=["Study"])


class SpaceChoice(Body):
    same: bool


@router.get("/study")
def get_overview(study: CurrentStudy, user: CurrentUser) -> Overview:
    """What was found, paired and skipped, and the reviews whose mask is gone."""
    return overview.overview(study, user)


@router.get("/progress")
def get_progress(study: CurrentStudy, user: CurrentUser) -> Progress:
    """How far preparing and reviewing are."""
    return team.progress(study, user)


@router.post("/recompute", status_code=202)
def recompute(study: CurrentStudy, user: CurrentUser) -> Job:
    """Look at the files again, and recompute what changed."""
    return jobs.recompute(study, user)


@router.get("/jobs/{id}")
def get_job(study: CurrentStudy, user: CurrentUser, id: Number) -> Job:
    """A job, which ends in `done` or `failed`."""
    return jobs.get_job(study, user, id)


@router.put("/methods/{method}/space", status_code=202)
def confirm_space(study: CurrentStudy, user: CurrentUser, method: Name, body: SpaceChoice) -> Job:
    """Confirm that a method's masks are in the expert's space, so that they are scored."""
    return overview.confirm_space(study, user, method, body.same)

"""The study as a whole, and the jobs that keep it current."""

from pydantic import Field

from ...core.case import TEMPLATE, Consensus
from ...services.preparation import choices, overview
from ...services.preparation.jobs import JobRow
from ...services.preparation.overview import Overview
from ...services.reviewing.progress import Progress, progress
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name, Number
from .bodies import Revised
from .routing import resource

router = resource("Study")


class SpaceChoice(Revised):
    """The space of a method's masks. With `same`, it is the expert's."""

    same: bool = False
    template: bool = Field(default=False, description="They are in standard space")


class ReferenceChoice(Revised):
    """The consensus to score against, or null for the chosen expert."""

    consensus: Consensus | None = None


@router.get("/study")
def get_overview(study: CurrentStudy, user: CurrentUser) -> Overview:
    """What was found, paired and skipped, and the reviews whose mask is gone."""
    return overview.overview(study.db, user)


@router.get("/progress")
def get_progress(study: CurrentStudy, user: CurrentUser) -> Progress:
    """How far preparing and reviewing are."""
    return progress(study.db, user)


@router.post("/recompute", status_code=202)
def recompute(study: CurrentStudy, user: CurrentUser) -> JobRow:
    """Read the study's folder again, and recompute what changed. This also ends a pause."""
    return study.jobs.recompute(user)


@router.get("/jobs")
def list_jobs(study: CurrentStudy, user: CurrentUser) -> list[JobRow]:
    """The jobs that have not ended."""
    return study.jobs.unfinished(user)


@router.get("/jobs/{id}")
def get_job(study: CurrentStudy, user: CurrentUser, id: Number) -> JobRow:
    """A job, which ends in `done` or `failed`."""
    return study.jobs.get(user, id)


@router.delete("/jobs/{id}")
def cancel_job(study: CurrentStudy, user: CurrentUser, id: Number) -> JobRow:
    """Cancel a job. It ends as `failed`, and work in the background pauses."""
    return study.jobs.cancel(user, id)


@router.put("/methods/{method}/space", status_code=202)
def confirm_space(
    study: CurrentStudy, user: CurrentUser, method: Name, body: SpaceChoice
) -> JobRow:
    """Say that a method's masks are in the expert's space or in standard space, to score them."""
    space = TEMPLATE if body.template else "same" if body.same else None
    choices.confirm_space(study.watcher, user, method, space, body.revision)
    return study.jobs.recompute(user)


@router.put("/reference", status_code=202)
def choose_reference(study: CurrentStudy, user: CurrentUser, body: ReferenceChoice) -> JobRow:
    """Score against a consensus of several experts or, with none, against the chosen expert."""
    choices.choose_consensus(study.watcher, user, body.consensus, body.revision)
    return study.jobs.recompute(user)

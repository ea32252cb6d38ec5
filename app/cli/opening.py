"""Opening a study for a command that does no work on its cases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.text import counted
from .output import say

if TYPE_CHECKING:
    from ..services.preparation.jobs import JobRow
    from ..services.workspace.opening import Workspace
    from ..store.database import Database


@contextmanager
def opened(folder: Path, state: Path | None, database: str | None) -> Iterator["Workspace"]:
    """Yield a study's workspace, after naming any job that has yet to make masks."""
    from ..services.workspace.opening import Workspace

    with Workspace.open(folder, state, database=database) as workspace:
        name_unfinished_jobs(workspace.db)
        yield workspace


def name_unfinished_jobs(db: "Database") -> None:
    """Say which jobs have yet to make masks, and what finishes them."""
    from ..services.preparation.jobs import jobs_making_masks

    for job in jobs_making_masks(db):
        say(f"Job {job.id} {masks_left(job)}. A server or `lesionqc evaluate` finishes it")


def masks_left(job: "JobRow") -> str:
    """Return what is left of a job, as the rest of a sentence about it."""
    return f"has yet to make {counted(job.cases_left, 'mask')} named {job.method}"

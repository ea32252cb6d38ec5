"""The health check. It needs no sign-in, because it says nothing of the study."""

from fastapi import APIRouter

from .. import __version__
from ..services.workspace.check import require_undamaged
from .dependencies import CurrentStudy

router = APIRouter()


@router.get("/health")
def health(study: CurrentStudy) -> dict[str, str]:
    """The server's version, if its database answers and is undamaged."""
    require_undamaged(study.db)
    return {"status": "ok", "version": __version__}

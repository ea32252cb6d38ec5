"""The study's atlases, and the regions in which a case's masks lie."""

from typing import Annotated

from pydantic import Base64Bytes, Field

from ...core.limits import MAX_NAME_CHARS
from ...services.cases.selection import Text
from ...services.cohort.atlases import KeptAtlas, MainRegions
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name, Number
from .bodies import Body
from .routing import resource

router = resource("Cohort")

FileName = Annotated[str, Field(pattern=r"^[^./\\:\x00][^/\\:\x00]*$", max_length=MAX_NAME_CHARS)]


class NewAtlas(Body):
    """An atlas's name and its files."""

    name: Annotated[Text, Field(max_length=MAX_NAME_CHARS)] = ""
    files: dict[FileName, Base64Bytes] = Field(description="Each file's content, in Base64")


@router.get("/cases/{case}/regions")
def get_main_regions(study: CurrentStudy, user: CurrentUser, case: Name) -> list[MainRegions]:
    """The three regions of the newest atlas that hold most of each mask."""
    return study.atlases.main_regions(user, case)


@router.get("/atlases")
def list_atlases(study: CurrentStudy, user: CurrentUser) -> list[KeptAtlas]:
    """The study's atlases, with the newest first."""
    return study.atlases.newest_first()


@router.post("/atlases", status_code=201)
def add_atlas(study: CurrentStudy, user: CurrentUser, body: NewAtlas) -> KeptAtlas:
    """Keep an atlas: one image with its table of names, or one image per region."""
    return study.atlases.upload(user, body.files, body.name)


@router.delete("/atlases/{atlas}", status_code=204)
def remove_atlas(study: CurrentStudy, user: CurrentUser, atlas: Number) -> None:
    """Remove an atlas from the study."""
    study.atlases.remove(user, atlas)

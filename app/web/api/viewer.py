"""What the viewer needs in order to look closer."""

from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import Field

from ...core.blinding import Public
from ...services.cases.look import Look
from ...services.cases.volumes import Space
from ..dependencies import CurrentStudy, CurrentUser, Name, Number
from ..replies import MEDIA, documented
from .routing import resource

router = resource("Viewer", "/cases/{case}")


class Click(Look):
    x: Annotated[float, Field(ge=0, le=1)]
    y: Annotated[float, Field(ge=0, le=1)]


@router.get("/space")
def get_space(study: CurrentStudy, user: CurrentUser, case: Name) -> Space:
    """The case's grid, and the part of it that the viewer shows."""
    return study.volumes.space(user, case)


@router.get("/voxel")
def get_voxel(
    study: CurrentStudy, user: CurrentUser, case: Name, click: Annotated[Click, Query()]
) -> Public[list[int] | None]:
    """The voxel under a point of the screenshot, given as shares of its width and height."""
    return study.pictures.voxel_under(user, case, click, click.x, click.y)


@router.get("/volumes/{name}", response_class=Response, responses=documented("gz"))
def get_volume(study: CurrentStudy, user: CurrentUser, case: Name, name: Name) -> Response:
    """The scan or a mask as 8-bit NIfTI for display. Its header is not the case's."""
    return Response(study.volumes.for_viewer(user, case, name), media_type=MEDIA["gz"])


@router.get("/slices/{axis}/{index}", response_class=Response, responses=documented("jpg"))
def get_slice(
    study: CurrentStudy,
    user: CurrentUser,
    case: Name,
    axis: Annotated[int, Path(ge=0, le=2, description="0 is sagittal, 1 coronal, 2 axial")],
    index: Number,
    look: Annotated[Look, Query()],
) -> Response:
    """Any one slice as a picture."""
    picture = study.volumes.slice_picture(user, case, axis, index, look)
    return Response(picture, media_type=MEDIA["jpg"])

"""What the viewer draws: a case's grid, its slices and its masks' voxels."""

from typing import Annotated

from fastapi import Path, Query, Response
from pydantic import Field

from ...core.blinding import Public
from ...services.cases.display import Display
from ...services.cases.selection import Text
from ...services.cases.volumes import MaskRuns, Space, Spot
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name, Number
from ..replies import documented, picture
from .routing import resource

router = resource("Viewer", "/cases/{case}")

Axis = Annotated[int, Path(ge=0, le=2, description="0 is sagittal, 1 coronal, 2 axial")]


class Click(Display):
    """A screenshot's display, and a click on it as shares of its width and height."""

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
    """The voxel under a click on the screenshot, given as shares of its width and height."""
    return study.pictures.voxel_under(user, case, click, click.x, click.y)


@router.get("/clusters")
def list_clusters(study: CurrentStudy, user: CurrentUser, case: Name) -> list[Spot]:
    """The masks' clusters: the main one, and then the others by how much the masks differ."""
    return study.volumes.clusters(user, case)


@router.get("/runs/{name}")
def get_runs(study: CurrentStudy, user: CurrentUser, case: Name, name: Name) -> MaskRuns:
    """A mask's voxels on the case's grid."""
    return study.volumes.runs(user, case, name)


@router.get("/abnormal")
def get_abnormal(study: CurrentStudy, user: CurrentUser, case: Name) -> list[MaskRuns]:
    """The voxels of a T1 that look abnormal, above the levels 0.05, 0.5 and 0.8."""
    return study.volumes.abnormal(user, case)


@router.get("/slabs/{axis}/{number}", response_class=Response, responses=documented("jpg"))
def get_slab(
    study: CurrentStudy, user: CurrentUser, case: Name, axis: Axis, number: Number, scan: Text = ""
) -> Response:
    """A few slices of a scan in grey, one under the other, in the order of their voxels."""
    return picture(study.volumes.slab(user, case, axis, number, scan), "jpg")


@router.get("/slices/{axis}/{index}", response_class=Response, responses=documented("jpg"))
def get_slice(
    study: CurrentStudy,
    user: CurrentUser,
    case: Name,
    axis: Axis,
    index: Number,
    display: Annotated[Display, Query()],
) -> Response:
    """Any one slice as a picture."""
    content = study.volumes.slice_picture(user, case, axis, index, display)
    return picture(content, "jpg")

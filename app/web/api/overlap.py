"""The map of how many final masks hold each voxel of standard space."""

from typing import Annotated, Literal

from fastapi import Query, Response

from ...anatomy.template import STANDARD_GRID
from ...imaging.write import nifti_gz
from ...services.cohort.export import OVERLAP_FILE
from ...services.cohort.overlap import Overlap
from ..dependencies import CurrentStudy, CurrentUser
from ..replies import documented, download, picture
from .routing import resource

router = resource("Cohort")

_MAX_COORDINATE_MM = 200
_DEFAULT_SLICE_MM = 20

Millimetres = Annotated[int, Query(ge=-_MAX_COORDINATE_MM, le=_MAX_COORDINATE_MM)]


@router.get("/cohort/overlap")
def get_overlap(study: CurrentStudy, user: CurrentUser) -> Overlap:
    """Where most lesions overlap, and the range of the pictures."""
    overlap, _ = study.cohort.counts(study.cohort.members(user))
    return overlap


@router.get("/cohort/overlap.nii.gz", response_class=Response, responses=documented("gz"))
def get_overlap_file(study: CurrentStudy, user: CurrentUser) -> Response:
    """The number of final masks that hold each voxel of standard space."""
    _, counts = study.cohort.counts(study.cohort.once_registered(user))
    return download(OVERLAP_FILE, nifti_gz(counts, STANDARD_GRID, counts.dtype.type))


@router.get("/cohort/overlap.png", response_class=Response, responses=documented("png"))
def get_overlap_slice(
    study: CurrentStudy,
    user: CurrentUser,
    axis: Literal["x", "y", "z"] = "z",
    mm: Millimetres = _DEFAULT_SLICE_MM,
) -> Response:
    """One slice of the overlap, with a pixel for each millimetre."""
    content = study.cohort.slice_png(study.cohort.members(user), "xyz".index(axis), mm)
    return picture(content, "png")


@router.get("/cohort/voxel")
def get_cases_at(
    study: CurrentStudy,
    user: CurrentUser,
    x: Millimetres = 0,
    y: Millimetres = 0,
    z: Millimetres = 0,
) -> list[str]:
    """The cases whose final mask holds a point of standard space, given in mm."""
    return study.cohort.cases_at(study.cohort.members(user), [x, y, z])

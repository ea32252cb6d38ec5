"""The cohort in standard space: registrations, atlases, tables and the overlap map."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Base64Bytes, Field

from ...anatomy.template import STANDARD
from ...core.limits import MAX_NAME_CHARS
from ...imaging.write import nifti_gz
from ...pipeline.stage import CHECK
from ...services.cases.rows import CaseView, Page
from ...services.cases.selection import Text
from ...services.cohort import regions
from ...services.cohort.atlases import KeptAtlas, MainRegions
from ...services.cohort.export import OVERLAP_FILE
from ...services.cohort.overview import Overlap
from ...services.cohort.registrations import RegistrationRow
from ...stats.findings import Findings
from ..dependencies import CurrentStudy, CurrentUser, Name, Number
from ..replies import MEDIA, ROWS, RowsFormat, documented, download, download_rows
from .routing import Body, Revised, resource

router = resource("Cohort")

AtlasId = Annotated[int | None, Query(ge=0, lt=2**31, description="By default the newest")]
Millimetres = Annotated[int, Query(ge=-200, le=200)]
FileName = Annotated[str, Field(pattern=r"^[^./\\:\x00][^/\\:\x00]*$", max_length=MAX_NAME_CHARS)]


class Rejection(Revised):
    rejected: bool


class NewAtlas(Body):
    name: Annotated[Text, Field(max_length=MAX_NAME_CHARS)] = ""
    files: dict[FileName, Base64Bytes] = Field(description="Each file's content, in Base64")


@router.get("/registrations")
def list_registrations(
    study: CurrentStudy,
    user: CurrentUser,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Page[RegistrationRow]:
    """Each case's registration, with the most doubtful first."""
    return study.registrations.page(limit, offset)


@router.get("/cases/{case}/registration.jpg", response_class=Response, responses=documented("jpg"))
def get_registration(study: CurrentStudy, user: CurrentUser, case: Name) -> Response:
    """The scan in standard space, with the outlines of the template's brain and ventricles."""
    return Response(study.standard_masks.registration_file(case, CHECK), media_type=MEDIA["jpg"])


@router.put("/cases/{case}/registration")
def put_rejection(study: CurrentStudy, user: CurrentUser, case: Name, body: Rejection) -> CaseView:
    """Reject a registration, or take that back."""
    study.registrations.reject(user, case, body.rejected, body.revision)
    return study.cases.get(user, case)


@router.get("/cases/{case}/regions")
def get_main_regions(study: CurrentStudy, user: CurrentUser, case: Name) -> list[MainRegions]:
    """The three regions of the newest atlas that hold most of each mask."""
    return study.atlases.main_regions(user, case)


@router.get("/atlases")
def list_atlases(study: CurrentStudy, user: CurrentUser) -> list[KeptAtlas]:
    """The study's atlases, with the newest first."""
    return study.atlases.kept()


@router.post("/atlases", status_code=201)
def add_atlas(study: CurrentStudy, user: CurrentUser, body: NewAtlas) -> KeptAtlas:
    """Keep an atlas: one image with its table of names, or one image per region."""
    return study.atlases.upload(user, body.files, body.name)


@router.delete("/atlases/{atlas}", status_code=204)
def remove_atlas(study: CurrentStudy, user: CurrentUser, atlas: Number) -> None:
    """Remove an atlas from the study."""
    study.atlases.remove(user, atlas)


@router.get("/cohort", response_class=Response, responses=ROWS)
def get_cohort(study: CurrentStudy, user: CurrentUser, kind: RowsFormat = "json") -> Response:
    """A row for each case that has a final mask."""
    members = study.cohort.once_registered(user)
    return download_rows(f"{study.name}-cohort", kind, members.columns, members.rows(), user)


@router.get("/cohort/tables")
def get_cohort_tables(
    study: CurrentStudy, user: CurrentUser, by: Text = "", atlas: AtlasId = None
) -> dict[str, Findings]:
    """The tables of the Cohort page. The flow says how many cases are still being registered."""
    return study.cohort.tables(study.cohort.members(user), by, atlas)


@router.get("/regions", response_class=Response, responses=ROWS)
def get_regions(
    study: CurrentStudy,
    user: CurrentUser,
    atlas: AtlasId = None,
    wide: bool = False,
    kind: RowsFormat = "json",
) -> Response:
    """Lesion load: a row for each case and region hit or, with `wide`, PALS 2's table."""
    load = study.cohort.load_on_kept(study.cohort.once_registered(user), atlas)
    columns, rows = load.as_pals() if wide else (regions.COLUMNS, load.rows())
    return download_rows(f"{study.name}-regions", kind, columns, rows, user)


@router.get("/cohort/overlap")
def get_overlap(study: CurrentStudy, user: CurrentUser) -> Overlap:
    """Where most lesions overlap, and the range of the pictures."""
    return study.cohort.counts(study.cohort.members(user))[0]


@router.get("/cohort/overlap.nii.gz", response_class=Response, responses=documented("gz"))
def get_overlap_file(study: CurrentStudy, user: CurrentUser) -> Response:
    """The number of final masks that hold each voxel of standard space."""
    counts = study.cohort.counts(study.cohort.once_registered(user))[1]
    return download(OVERLAP_FILE, nifti_gz(counts, STANDARD, counts.dtype.type))


@router.get("/cohort/overlap.png", response_class=Response, responses=documented("png"))
def get_overlap_slice(
    study: CurrentStudy, user: CurrentUser, axis: Literal["x", "y", "z"] = "z", mm: Millimetres = 20
) -> Response:
    """One slice of the overlap, with a pixel for each millimetre."""
    picture = study.cohort.slice_png(study.cohort.members(user), "xyz".index(axis), mm)
    return Response(picture, media_type=MEDIA["png"])


@router.get("/cohort/voxel")
def get_cases_at(
    study: CurrentStudy,
    user: CurrentUser,
    x: Millimetres = 0,
    y: Millimetres = 0,
    z: Millimetres = 0,
) -> list[str]:
    """The cases whose final mask holds a place in standard space."""
    return study.cohort.cases_at(study.cohort.members(user), [x, y, z])

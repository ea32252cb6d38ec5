"""Files in and out. An upload is the request's whole body, as `curl -T` sends it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Field

from ...core.errors import InputError
from ...core.kinds import CORRECTION
from ...core.words import SCAN, Verdict
from ...services.cases.selection import Text
from ...services.correction.derivative import zipped
from ...services.preparation.jobs import JobRow
from ...services.reviewing.imports import Import
from ...services.reviewing.rating_files import Defaults, parse_grades
from ...services.workspace.stored_files import incoming
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import Name
from ..replies import documented, download
from .bodies import Body, Revision
from .routing import resource

router = resource("Files")

_RAW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class ImportOptions(Body):
    """How to read a file of ratings, and what to assume where it is silent."""

    name: Text = "the file"
    method: Text = ""
    reviewer: Text = "imported"
    flag: Verdict = "poor"
    grades: Text = Field(default="", description="What a lab's own grades mean: 1=pass,2=poor")
    preview: bool = True


@router.put(
    f"/cases/{{case}}/masks/{CORRECTION.key}/file", status_code=202, openapi_extra=_RAW_BODY
)
async def upload_correction(
    request: Request, study: CurrentStudy, user: CurrentUser, case: Name, revision: Revision = None
) -> JobRow:
    """Add a NIfTI, NRRD or MetaImage mask as the new version of the case's correction."""
    user.require("reviewer")  # before taking in its bytes
    async with _body_as_file(request, study.roots.state) as upload:
        await run_in_threadpool(study.corrections.upload, user, case, upload, revision)
    return await run_in_threadpool(study.jobs.recompute, user, case)


@router.put("/cases/{case}/masks/{method}/file", status_code=202, openapi_extra=_RAW_BODY)
async def upload_mask(
    request: Request,
    study: CurrentStudy,
    user: CurrentUser,
    case: Name,
    method: Name,
    revision: Revision = None,
) -> JobRow:
    """Add a NIfTI, NRRD or MetaImage mask: a method's, or `expert`, which may start a case."""
    user.require("lead")
    async with _body_as_file(request, study.roots.state) as upload:
        await run_in_threadpool(study.uploads.add, user, case, method, upload, revision)
    return await run_in_threadpool(study.jobs.recompute, user)


@router.put("/cases/{case}/scan/file", status_code=202, openapi_extra=_RAW_BODY)
async def upload_scan(
    request: Request, study: CurrentStudy, user: CurrentUser, case: Name, revision: Revision = None
) -> JobRow:
    """Add or replace a case's scan. The case may be new."""
    return await upload_mask(request, study, user, case, SCAN, revision)


@router.get(
    "/cases/{case}/masks/{method}/file", response_class=Response, responses=documented("gz")
)
def download_mask(study: CurrentStudy, user: CurrentUser, case: Name, method: Name) -> Response:
    """A mask on the case's grid, for ITK-SNAP or Slicer."""
    return download(f"{case}_{method}.nii.gz", study.volumes.mask_file(user, case, method))


@router.get("/cases/{case}/scan/file", response_class=Response)
def download_scan(study: CurrentStudy, user: CurrentUser, case: Name) -> Response:
    """The scan's own file."""
    path = study.volumes.scan_path(user, case)
    return FileResponse(path, filename=f"{case}_scan{''.join(path.suffixes[-2:])}")


@router.delete(f"/cases/{{case}}/masks/{CORRECTION.key}/file", status_code=204)
def withdraw_correction(
    study: CurrentStudy, user: CurrentUser, case: Name, revision: Revision = None
) -> None:
    """Withdraw the case's correction. Its versions and reviews are kept."""
    study.corrections.withdraw(user, case, revision)


@router.delete("/cases/{case}/masks/{method}/file", status_code=204)
def withdraw_file(
    study: CurrentStudy, user: CurrentUser, case: Name, method: Name, revision: Revision = None
) -> None:
    """Withdraw an upload. Its reviews are kept."""
    study.uploads.withdraw(user, case, method, revision)


@router.put("/cases/{case}/masks/{method}/kept", status_code=204)
def keep_upload(study: CurrentStudy, user: CurrentUser, case: Name, method: Name) -> None:
    """Go on using an upload, although the study's folder has since gained a file for that mask."""
    study.uploads.keep(user, case, method)


@router.get("/final-masks.zip", response_class=Response, responses=documented("zip"))
def export_final_masks(
    study: CurrentStudy, user: CurrentUser, space: Literal["native", "mni"] = "native"
) -> Response:
    """Every final mask as a BIDS derivative, with the list of cases that have none."""
    export = study.standard_export if space == "mni" else study.final_export
    suffix = "-mni" if space == "mni" else ""
    content = zipped(export.files(user), study.roots.state)
    return download(f"{study.name}-final-masks{suffix}.zip", content)


@router.post("/imports", openapi_extra=_RAW_BODY)
async def import_ratings(
    request: Request,
    study: CurrentStudy,
    user: CurrentUser,
    options: Annotated[ImportOptions, Query()],
) -> Import:
    """Add ratings from PALS's list, a spreadsheet or an export. Saves only with `preview=false`."""
    user.require("lead")
    content = await request.body()
    defaults = Defaults(
        options.method, options.reviewer, options.flag, parse_grades(options.grades)
    )
    return await run_in_threadpool(
        study.imports.add, user, content, options.name, defaults, preview=options.preview
    )


@asynccontextmanager
async def _body_as_file(request: Request, state_folder: Path) -> AsyncIterator[Path]:
    """Yield the path of a temporary file that holds the request's body."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("send the file as the request's whole body (curl -T), not as a form")
    with incoming(state_folder) as upload:
        with upload.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        yield upload

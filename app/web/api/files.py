"""Files in and out. An upload is the request's whole body, as `curl -T` sends it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from ...core.errors import InputError
from ...core.words import CORRECTED, SCAN, Verdict
from ...services.cases import volumes
from ...services.cases.selection import Text
from ...services.correction import drafts as correct
from ...services.correction import finals
from ...services.preparation import jobs, uploads
from ...services.preparation.jobs import Job
from ...services.reviewing import imports as importing
from ...services.reviewing.imports import Import
from ..dependencies import CurrentStudy, CurrentUser, Name
from ..replies import documented, download
from .schemas import Body

router = APIRouter(tags=["Files"])

_BYTES = {"type": "string", "format": "binary"}
_RAW_BODY = {
    "requestBody": {"required": True, "content": {"application/octet-stream": {"schema": _BYTES}}}
}


class ImportOptions(Body):
    name: Text = "the file"
    method: Text = ""
    reviewer: Text = "imported"
    flag: Verdict = "poor"
    preview: bool = True


@router.put("/cases/{case}/masks/{method}/file", status_code=202, openapi_extra=_RAW_BODY)
async def upload_mask(
    request: Request, study: CurrentStudy, user: CurrentUser, case: Name, method: Name
) -> Job:
    """Add a NIfTI or NRRD mask: a method's, `expert` or `corrected`. `expert` may start a case."""
    user.require("reviewer" if method == CORRECTED else "lead")  # before taking in its bytes
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("send the file as the request's whole body (curl -T), not as a form")
    with uploads.incoming(study) as upload:
        with upload.open("wb") as file:
            async for piece in request.stream():
                file.write(piece)
        if method != CORRECTED:
            return await run_in_threadpool(uploads.add_file, study, user, case, method, upload)
        await run_in_threadpool(correct.upload_correction, study, user, case, upload)
    return await run_in_threadpool(jobs.recompute, study, user, case)


@router.put("/cases/{case}/scan/file", status_code=202, openapi_extra=_RAW_BODY)
async def upload_scan(request: Request, study: CurrentStudy, user: CurrentUser, case: Name) -> Job:
    """Add or replace a case's scan. The case may be new."""
    return await upload_mask(request, study, user, case, SCAN)


@router.get(
    "/cases/{case}/masks/{method}/file", response_class=Response, responses=documented("gz")
)
def download_mask(study: CurrentStudy, user: CurrentUser, case: Name, method: Name) -> Response:
    """A mask on the case's grid, for ITK-SNAP or Slicer."""
    return download(f"{case}_{method}.nii.gz", volumes.download_mask(study, user, case, method))


@router.get("/cases/{case}/scan/file", response_class=Response)
def download_scan(study: CurrentStudy, user: CurrentUser, case: Name) -> Response:
    """The scan's own file."""
    path = volumes.scan_path(study, user, case)
    return FileResponse(path, filename=f"{case}_scan{''.join(path.suffixes[-2:])}")


@router.delete("/cases/{case}/masks/{method}/file", status_code=204)
def withdraw_file(study: CurrentStudy, user: CurrentUser, case: Name, method: Name) -> None:
    """Withdraw an upload or a correction. Its reviews are kept."""
    uploads.withdraw_file(study, user, case, method)


@router.get("/final-masks.zip", response_class=Response, responses=documented("zip"))
def export_final_masks(study: CurrentStudy, user: CurrentUser) -> Response:
    """Every final mask as a BIDS derivative, with the list of cases that have none."""
    return download(f"{study.name}-final-masks.zip", finals.zip_derivative(study, user))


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
    return await run_in_threadpool(importing.import_ratings, study, user, content, **dict(options))

"""Each case's registration to standard space."""

from fastapi import Response

from ...pipeline.stage import CHECK
from ...services.cases.case_view import CaseView
from ...services.cases.rows import Page
from ...services.cohort.registrations import RegistrationRow
from ..dependencies import CurrentStudy, CurrentUser
from ..parameters import DEFAULT_ROWS_PER_REPLY, Limit, Name, Offset
from ..replies import documented, picture
from .bodies import Revised
from .routing import resource

router = resource("Cohort")


class Rejection(Revised):
    """Whether a case's registration is rejected."""

    rejected: bool


@router.get("/registrations")
def list_registrations(
    study: CurrentStudy,
    user: CurrentUser,
    limit: Limit = DEFAULT_ROWS_PER_REPLY,
    offset: Offset = 0,
) -> Page[RegistrationRow]:
    """Each case's registration, with the most doubtful first."""
    return study.registrations.page(limit, offset)


@router.get("/cases/{case}/registration.jpg", response_class=Response, responses=documented("jpg"))
def get_registration(study: CurrentStudy, user: CurrentUser, case: Name) -> Response:
    """The scan in standard space, with the outlines of the template's brain and ventricles."""
    return picture(study.standard_masks.registration_file(case, CHECK), "jpg")


@router.put("/cases/{case}/registration")
def put_rejection(study: CurrentStudy, user: CurrentUser, case: Name, body: Rejection) -> CaseView:
    """Reject a registration, or take that back."""
    study.registrations.reject(user, case, body.rejected, body.revision)
    return study.cases.get(user, case)

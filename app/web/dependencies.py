"""What a route can ask for: the study, and the person who is asking."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..core.errors import NotSignedInError
from ..services.access import credentials
from ..services.access.user import User
from ..services.study import Study
from .guard import TAB_HEADER
from .parameters import REQUEST_ID_PATTERN

_MAX_TAB_ID_CHARS = 64
_bearer = HTTPBearer(auto_error=False, description="From `lesionqc token`, or the Account page")


async def _study(request: Request) -> Study:
    study: Study = request.app.state.study
    return study


CurrentStudy = Annotated[Study, Depends(_study)]


def cookie_name(study: Study) -> str:
    """Return the name of this study's sign-in cookie. Browsers share cookies between ports."""
    return f"lesionqc_{study.workspace.public_id}"


def signed_in_user(
    request: Request,
    study: CurrentStudy,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    idempotency_key: Annotated[
        str,
        Header(
            pattern=f"{REQUEST_ID_PATTERN}|^$",
            description="Your name for a change; makes a retry safe",
        ),
    ] = "",
) -> User:
    """Return the person whose token or cookie the request carries, or refuse the request."""
    user = credentials.authenticate(study.db, bearer.credentials, "token") if bearer else None
    in_browser = user is None
    # A proxy may add a bearer token of its own to a browser's request.
    if user is None and (cookie := request.cookies.get(cookie_name(study))):
        user = credentials.authenticate(study.db, cookie, "sign-in")
    if user is None:
        raise NotSignedInError(
            "open the link that `lesionqc serve` printed or that a lead sent you, or send a token"
        )
    request.state.user_name = user.name  # for the guard's log
    tab = request.headers.get(TAB_HEADER, "")[:_MAX_TAB_ID_CHARS]
    return replace(user, tab=tab, request=idempotency_key, in_browser=in_browser)


CurrentUser = Annotated[User, Depends(signed_in_user)]

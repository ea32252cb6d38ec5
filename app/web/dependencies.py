"""What a route can ask for: the study, and the person who is asking."""

from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..core.errors import NotSignedInError
from ..services.access import credentials as accounts
from ..services.access.user import User
from ..services.study import Study

_bearer = HTTPBearer(auto_error=False, description="From `lesionqc token`, or the Account page")


async def _study(request: Request) -> Study:
    study: Study = request.app.state.study
    return study


CurrentStudy = Annotated[Study, Depends(_study)]


def cookie_name(study: Study) -> str:
    """Browsers share cookies between ports, so each study has its own."""
    return f"lesionqc_{study.public_id}"


def signed_in(
    request: Request,
    study: CurrentStudy,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> User:
    user = accounts.authenticate(study, bearer.credentials, "token") if bearer else None
    # A proxy may add a bearer token of its own to a browser's request.
    if user is None and (cookie := request.cookies.get(cookie_name(study))):
        user = accounts.authenticate(study, cookie, "sign-in")
    if user is None:
        raise NotSignedInError(
            "open the link that `lesionqc serve` printed or that a lead sent you, or send a token"
        )
    request.state.user_name = user.name
    return user


CurrentUser = Annotated[User, Depends(signed_in)]
Name = Annotated[str, Path(pattern=r"^[^\x00]+$", max_length=2000)]
Number = Annotated[int, Path(ge=0, lt=2**31)]

"""Turning a link into a sign-in."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ...services.access import credentials
from ..dependencies import CurrentStudy, cookie_name
from ..replies import page

router = APIRouter()

_BROWSERS = ("Firefox", "Edg", "Chrome", "Safari")
_SYSTEMS = ("Windows", "Android", "iPhone", "iPad", "Mac", "Linux")


@router.get("/signin")
def open_link(request: Request, study: CurrentStudy, key: str = "") -> Response:
    """Mail and chat programs open links to preview them, so a single-use one waits for a click."""
    link = credentials.describe_link(study.db, key)
    if link.kind == "invitation":
        return page("signin.html", study=study.name, name=link.user)
    return _signed_in(request, study, key, RedirectResponse("./", 303))


@router.post("/signin")
def accept_link(request: Request, study: CurrentStudy, key: str = "") -> Response:
    return _signed_in(request, study, key, Response(status_code=204))


def _signed_in(request: Request, study: CurrentStudy, key: str, response: Response) -> Response:
    agent = request.headers.get("user-agent", "")
    found = (next((name for name in names if name in agent), "") for names in (_BROWSERS, _SYSTEMS))
    response.set_cookie(
        cookie_name(study),
        credentials.sign_in(study.db, key, " on ".join(filter(None, found)).replace("Edg", "Edge")),
        max_age=int(credentials.SIGN_IN_LIFETIME.total_seconds()),
        path=None,  # so the browser takes this page's folder, whatever a proxy puts before it
        secure=request.url.scheme == "https"
        or (request.app.state.address.url or "").startswith("https"),
        httponly=True,
        samesite="lax",
    )
    return response

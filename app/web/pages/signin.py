"""Turning a link into a sign-in."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from ...services.access import credentials
from ..dependencies import CurrentStudy, cookie_name
from ..replies import page

router = APIRouter()

# The first match wins: Edge also calls itself Chrome, and Android calls itself Linux.
_BROWSERS = {"Firefox": "Firefox", "Edg": "Edge", "Chrome": "Chrome", "Safari": "Safari"}
_SYSTEMS = ("Windows", "Android", "iPhone", "iPad", "Mac", "Linux")


@router.get("/signin")
def open_link(request: Request, study: CurrentStudy, key: str = "") -> Response:
    """A sign-in or, for a single-use link, a page that asks for a click first.

    Mail and chat programs open links to preview them, which would use one up.
    """
    link = credentials.describe_link(study.db, key)
    if link.kind == "invitation":
        return page("signin.html", study=study.name, name=link.user)
    return _with_cookie(request, study, key, RedirectResponse("./", 303))


@router.post("/signin")
def accept_link(request: Request, study: CurrentStudy, key: str = "") -> Response:
    """A sign-in, from the click that a single-use link asks for."""
    return _with_cookie(request, study, key, Response(status_code=204))


def _with_cookie(request: Request, study: CurrentStudy, key: str, response: Response) -> Response:
    """Return the response with the cookie of a new sign-in, in exchange for a link's key."""
    label = _browser_label(request.headers.get("user-agent", ""))
    public_url = request.app.state.address.url or ""
    response.set_cookie(
        cookie_name(study),
        credentials.sign_in(study.db, key, label),
        max_age=int(credentials.SIGN_IN_LIFETIME.total_seconds()),
        path=None,  # so the browser takes this page's folder, whatever a proxy puts before it
        secure=request.url.scheme == "https" or public_url.startswith("https"),
        httponly=True,
        samesite="lax",
    )
    return response


def _browser_label(user_agent: str) -> str:
    """Return a label such as "Firefox on Linux", without the parts that are not recognised."""
    browser = next((name for word, name in _BROWSERS.items() if word in user_agent), "")
    system = next((name for name in _SYSTEMS if name in user_agent), "")
    return " on ".join(filter(None, (browser, system)))

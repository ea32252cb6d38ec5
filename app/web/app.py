"""The web application for one study."""

from fastapi import Depends, FastAPI

from .. import __version__
from ..services.study import Study
from . import api, health, pages
from .assets import Assets
from .dependencies import signed_in_user
from .errors import DOCUMENTED_ERRORS, HANDLED_ERRORS, error_reply
from .guard import Address, Guard
from .pages import signin


def create_app(study: Study, address: Address | None = None) -> FastAPI:
    """Return the application that serves a study.

    Cases are prepared only while a `Runner` runs beside it, as in `server.serve`.
    """
    app = FastAPI(
        title="lesionqc",
        version=__version__,
        openapi_url=None,  # served below, to those who are signed in
        redirect_slashes=False,  # its redirects would lose a proxy's prefix
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.study = study
    app.state.address = address or Address()

    private = [Depends(signed_in_user)]
    # FastAPI builds a route on its first use, but only in a router that is included with a prefix.
    for router in api.ROUTERS:
        app.include_router(
            router, prefix="/api/v1", dependencies=private, responses=DOCUMENTED_ERRORS
        )
    for router in pages.PRIVATE_ROUTERS:
        app.include_router(router, dependencies=private, include_in_schema=False)
    for router in (signin.router, health.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", Assets())

    for error_class in HANDLED_ERRORS:
        app.add_exception_handler(error_class, error_reply)
    app.add_middleware(Guard, address=app.state.address)
    return app

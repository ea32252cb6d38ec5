"""The web application for one study."""

from typing import Any

from fastapi import Depends, FastAPI
from pydantic import BaseModel

from .. import __version__
from ..services.study import Study
from . import assets
from .api import (
    cases,
    cohort,
    corrections,
    files,
    masks,
    models,
    people,
    recipes,
    results,
    roles,
    study,
    team,
    viewer,
)
from .dependencies import signed_in
from .guard import Address, Guard
from .pages import cohort as cohort_pages
from .pages import manual, reviewing, signin
from .pages import models as model_pages
from .pages import results as results_pages
from .pages import study as study_pages
from .replies import HANDLED, explain

_RESOURCES = (
    cases,
    masks,
    viewer,
    corrections,
    recipes,
    files,
    results,
    cohort,
    models,
    study,
    roles,
    team,
    people,
)


class Problem(BaseModel):
    detail: str


def create_app(opened: Study, address: Address | None = None) -> FastAPI:
    """Cases are prepared only while a `Preparer` runs beside it, as in `server.serve`."""
    app = FastAPI(
        title="lesionqc",
        version=__version__,
        openapi_url=None,  # served below, to those who are signed in
        redirect_slashes=False,  # its redirects would lose a proxy's prefix
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.study, app.state.address = opened, address or Address()

    # FastAPI builds a route on its first use, but only in a router that is included with a prefix.
    private = [Depends(signed_in)]
    problem = {"model": Problem, "description": "Refused, with the cause in words"}
    problems: dict[int | str, dict[str, Any]] = {"4XX": problem, 503: problem}
    for own in _RESOURCES:
        app.include_router(own.router, prefix="/api/v1", dependencies=private, responses=problems)
    for pages in (reviewing, results_pages, cohort_pages, model_pages, study_pages, manual):
        app.include_router(pages.router, dependencies=private, include_in_schema=False)
    app.include_router(signin.router, include_in_schema=False)
    assets.add_to(app)

    for kind in HANDLED:
        app.add_exception_handler(kind, explain)
    app.add_middleware(Guard, address=app.state.address)
    return app

"""The pages. They only read; every change goes through the REST interface."""

from . import manual, models, results, reviewing, standard_space, study

PRIVATE_ROUTERS = (
    reviewing.router,
    results.router,
    standard_space.router,
    models.router,
    study.router,
    manual.router,
)

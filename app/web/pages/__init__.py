"""The pages. They only read; every change goes through the REST interface."""

from . import cohort, manual, models, results, reviewing, study

PRIVATE_ROUTERS = (
    reviewing.router,
    results.router,
    cohort.router,
    models.router,
    study.router,
    manual.router,
)

"""The REST interface, a router per resource."""

from . import (
    atlases,
    cases,
    cohort_tables,
    corrections,
    files,
    masks,
    models,
    overlap,
    people,
    recipes,
    registrations,
    results,
    series_roles,
    study,
    team,
    viewer,
)

# In the order of the OpenAPI document.
ROUTERS = (
    cases.router,
    masks.router,
    viewer.router,
    corrections.router,
    recipes.router,
    files.router,
    results.router,
    registrations.router,
    atlases.router,
    cohort_tables.router,
    overlap.router,
    models.router,
    study.router,
    series_roles.router,
    team.router,
    people.router,
)

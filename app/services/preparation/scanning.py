"""A survey of a folder that stores nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...discovery.listing import DATABASE_FILE
from ...discovery.settings import read_settings
from ...discovery.survey import Survey, survey
from ..workspace.folder import DATABASE_POINTER, find_settings, locate
from ..workspace.places import Places

if TYPE_CHECKING:
    from ...store.database import Database


def scan(
    folder: Path,
    state: Path | None = None,
    settings: Path | None = None,
    database: str | None = None,
    places: Places | None = None,
    on_open: "Callable[[Database], object]" = lambda db: None,
) -> Survey:
    """Return a survey of a folder as its study would make it, with its pinned mapping.

    `on_open` is given the study's database, if it has one.
    """
    roots = locate(folder, state, places)
    folder_settings = read_settings(settings or find_settings(roots))
    if not (roots.state / (DATABASE_POINTER if database else DATABASE_FILE)).exists():
        return survey(roots, folder_settings)
    from ..workspace.opening import Workspace
    from .watcher import survey_as_pinned

    with Workspace.open(folder, state, database=database) as workspace:
        on_open(workspace.db)
        return survey_as_pinned(workspace.db, roots, folder_settings)

"""A small picture of one file of a series."""

from contextlib import suppress

from ...core.case import Roots
from ...core.errors import InputError, NotFoundError
from ...imaging.read import read_volume
from ...render.sheet import encode
from ...render.thumbnail import draw_thumbnail
from ...store import cases
from ...store.database import Database
from ..access.user import User
from ..preparation.watcher import LAST_SURVEY


def thumbnail(db: Database, roots: Roots, user: User, series: str) -> bytes:
    """Return a JPEG of a series' example file, over its case's scan if it may be a mask."""
    user.require("lead")
    with db.read() as session:
        row = next((row for row in LAST_SURVEY.get(session).series if row.series == series), None)
        if row is None:
            raise NotFoundError(f"there is no series {series}")
        case = cases.get_many(session, [row.case]).get(row.case)
    scan = None
    if case and case.files.scan and row.role not in ("scan", "ignored", "transform"):
        with suppress(InputError):  # the scan's own row shows what is wrong with it
            scan = read_volume(roots.locate(case.files.scan.paths[0]))
    return encode(draw_thumbnail(read_volume(roots.locate(row.example)), scan), "jpg")

"""How the folder is read: its series, and the role of each."""

from typing import Annotated

from fastapi import Response
from pydantic import Field

from ...services.cases.thumbnails import thumbnail
from ...services.reviewing import series_roles
from ...services.reviewing.series_roles import ChangedRoles, RoleChange, Roles
from ..dependencies import CurrentStudy, CurrentUser
from ..replies import picture
from .bodies import Revised
from .routing import resource

router = resource("Study", "/roles")

_MAX_CHANGES_PER_REQUEST = 200


class RoleChanges(Revised):
    """Changes to the roles or names of series."""

    changes: Annotated[tuple[RoleChange, ...], Field(max_length=_MAX_CHANGES_PER_REQUEST)] = ()
    afresh: Annotated[bool, Field(description="First forget how the folder was read")] = False
    preview: Annotated[bool, Field(description="Only say what would come of it")] = False
    agreed: Annotated[bool, Field(description="Go on even if it touches reviews")] = False


@router.get("")
def get_roles(study: CurrentStudy, user: CurrentUser) -> Roles:
    """Each series with its role, the reason for it, and any open question."""
    return series_roles.get_roles(study.watcher, user)


@router.patch("")
def change_roles(study: CurrentStudy, user: CurrentUser, body: RoleChanges) -> ChangedRoles:
    """Give series other roles or names, or preview that."""
    return series_roles.change_roles(
        study.watcher,
        user,
        body.changes,
        afresh=body.afresh,
        preview=body.preview,
        agreed=body.agreed,
        revision=body.revision,
    )


@router.get("/thumbnail.jpg")
def get_thumbnail(study: CurrentStudy, user: CurrentUser, series: str = "") -> Response:
    """One slice of a series' example file."""
    return picture(thumbnail(study.db, study.roots, user, series), "jpg")

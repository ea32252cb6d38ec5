"""Commands that let people and their scripts sign in."""

from typing import Annotated

from typer import Option

from ..core.words import Role
from .opening import opened
from .options import Database, State, StudyFolder


def token(
    study: StudyFolder,
    user: Annotated[str, Option(help="Created if need be.", show_default=False)],
    role: Annotated[Role | None, Option(help="Of a new user; by default lead.")] = None,
    label: Annotated[str, Option(help="What it is for.")] = "",
    state: State = None,
    database: Database = None,
) -> None:
    """Print a new API token."""
    from ..services.access import credentials
    from ..services.access.user import AT_THE_TERMINAL

    with opened(study, state, database) as workspace:
        secret = credentials.issue(
            workspace.db, AT_THE_TERMINAL, "token", user, role, label, default_role="lead"
        )
        print(secret)


def link(
    study: StudyFolder,
    user: Annotated[str | None, Option(help="Created if need be; by default you.")] = None,
    role: Annotated[Role | None, Option(help="Of a new user; by default reviewer.")] = None,
    state: State = None,
    database: Database = None,
) -> None:
    """Print a single-use sign-in link to the running server."""
    from ..services.access import credentials, people
    from ..services.access.user import AT_THE_TERMINAL

    with opened(study, state, database) as workspace:
        address = credentials.last_address(workspace.db)
        name = user or people.owner(workspace.db).name
        secret = credentials.issue(workspace.db, AT_THE_TERMINAL, "invitation", name, role)
    print(credentials.sign_in_url(address, secret))

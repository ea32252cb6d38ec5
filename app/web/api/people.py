"""People, their links and tokens, and their own choices."""

from dataclasses import dataclass
from typing import Literal

from fastapi import Request, Response

from ...core.blinding import Public
from ...core.words import Role
from ...services.access import credentials, people
from ...services.access.credentials import CredentialRow
from ...services.access.people import Member
from ...services.cases.display import Display
from ...services.cases.selection import Text
from ..dependencies import CurrentStudy, CurrentUser, cookie_name
from ..parameters import Name, Number
from .bodies import Body, Revised
from .routing import resource

router = resource("Accounts")


class Issue(Body):
    """The link or token to issue, and for whom."""

    kind: Literal["invitation", "token"]
    name: Text | None = None
    role: Role | None = None
    label: Text = ""


class Access(Revised):
    """A person's role, and whether they may sign in."""

    role: Role
    active: bool = True


class MemberChange(Revised):
    """The fields of a person to change."""

    role: Role | None = None
    active: bool | None = None
    name: Text | None = None


class Choices(Body):
    """How you like cases to be shown."""

    look: Display = Display()
    contact_sheet: bool = False


@dataclass(frozen=True)
class Secret:
    """A new link's or token's secret. It is shown only this once."""

    secret: Public[str]
    link: Public[str | None]  # relative to the server's address


@router.get("/people")
def list_people(study: CurrentStudy, user: CurrentUser) -> list[Member]:
    """Everyone who was ever invited."""
    return people.members(study.db, user)


@router.put("/people/{name}")
def put_person(study: CurrentStudy, user: CurrentUser, name: Name, body: Access) -> Member:
    """Set someone's role, and whether they may sign in. Their reviews stay."""
    return people.change_member(
        study.db, user, name, body.revision, role=body.role, active=body.active
    )


@router.patch("/people/{name}")
def change_person(study: CurrentStudy, user: CurrentUser, name: Name, body: MemberChange) -> Member:
    """Change someone's role, access or name: only what is given."""
    return people.change_member(
        study.db, user, name, body.revision, role=body.role, active=body.active, new_name=body.name
    )


@router.get("/credentials")
def list_credentials(study: CurrentStudy, user: CurrentUser) -> list[CredentialRow]:
    """Your sign-ins, links and tokens; a lead sees everyone's."""
    return credentials.list_credentials(study.db, user)


@router.post("/credentials", status_code=201)
def issue_credential(study: CurrentStudy, user: CurrentUser, body: Issue) -> Secret:
    """A single-use link or an API token: your own or, as a lead, anyone's. It is shown once."""
    secret = credentials.issue(study.db, user, body.kind, body.name, body.role, body.label)
    return Secret(secret, f"signin?key={secret}" if body.kind == "invitation" else None)


@router.delete("/credentials/{credential}", status_code=204)
def revoke_credential(study: CurrentStudy, user: CurrentUser, credential: Number) -> None:
    """End a sign-in, a link or a token."""
    credentials.revoke(study.db, user, credential)


@router.post("/sign-out", status_code=204, response_class=Response)
def sign_out(request: Request, study: CurrentStudy, user: CurrentUser) -> None:
    """End this browser's sign-in."""
    credentials.sign_out(study.db, request.cookies.get(cookie_name(study), ""))


@router.patch("/choices", status_code=204)
def remember_choices(study: CurrentStudy, user: CurrentUser, body: Choices) -> None:
    """Remember how you like cases to be shown. Only what is given changes."""
    people.save_choices(study.db, user, body.model_dump(mode="json", exclude_unset=True))

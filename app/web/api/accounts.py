"""People, their links and tokens, and their own choices."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response

from ...core.words import Role
from ...services.access import credentials as accounts
from ...services.access.credentials import Credential, Person
from ...services.cases.pictures import Look
from ...services.cases.selection import Text
from ..dependencies import CurrentStudy, CurrentUser, Name, Number, cookie_name
from .schemas import Body

router = APIRouter(tags=["Accounts"])


class Issue(Body):
    kind: Literal["invitation", "token"]
    name: Text | None = None
    role: Role | None = None
    label: Text = ""


class Access(Body):
    role: Role
    active: bool = True


class Choices(Body):
    look: Look = Look()
    plain_slices: bool = False
    contact_sheet: bool = False


@dataclass(frozen=True)
class Secret:
    secret: str
    link: str | None  # relative to the server's address


@router.get("/people")
def list_people(study: CurrentStudy, user: CurrentUser) -> list[Person]:
    """Everyone who was ever invited."""
    return accounts.everyone(study, user)


@router.put("/people/{name}")
def change_person(study: CurrentStudy, user: CurrentUser, name: Name, body: Access) -> Person:
    """Change someone's role, or shut them out. Their reviews stay."""
    return accounts.change_person(study, user, name, body.role, body.active)


@router.get("/credentials")
def list_credentials(study: CurrentStudy, user: CurrentUser) -> list[Credential]:
    """Your sign-ins, links and tokens; a lead sees everyone's."""
    return accounts.credentials(study, user)


@router.post("/credentials", status_code=201)
def issue_credential(study: CurrentStudy, user: CurrentUser, body: Issue) -> Secret:
    """A single-use link or an API token: your own or, as a lead, anyone's. It is shown once."""
    secret = accounts.issue(study, user, body.kind, body.name, body.role, body.label)
    return Secret(secret, f"signin?key={secret}" if body.kind == "invitation" else None)


@router.delete("/credentials/{credential}", status_code=204)
def revoke_credential(study: CurrentStudy, user: CurrentUser, credential: Number) -> None:
    """End a sign-in, a link or a token."""
    accounts.revoke(study, user, credential)


@router.post("/sign-out", status_code=204, response_class=Response)
def sign_out(request: Request, study: CurrentStudy) -> None:
    """End this browser's sign-in."""
    accounts.sign_out(study, request.cookies.get(cookie_name(study), ""))


@router.patch("/choices", status_code=204)
def remember_choices(study: CurrentStudy, user: CurrentUser, body: Choices) -> None:
    """Remember how you like to look at cases."""
    accounts.remember(study, user, body.model_dump(mode="json", exclude_unset=True))

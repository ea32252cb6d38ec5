"""People, their roles, and the links, sign-ins and tokens by which they are known."""

import getpass
import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import Connection

from ...core.errors import ConflictError, InputError, NotFoundError, NotSignedInError
from ...core.limits import MAX_NAME_CHARS
from ...core.words import Role
from ...store import people, preferences
from ...store.common import Record
from ...store.database import now
from ..study import Study
from .user import User

Kind = Literal["start link", "invitation", "sign-in", "token"]

SIGN_IN_LIFETIME = timedelta(days=30)
_LIFETIMES: dict[Kind, timedelta] = {
    "start link": timedelta(days=1),
    "invitation": timedelta(days=7),
    "sign-in": SIGN_IN_LIFETIME,
}
_SPENT_LINK = "this link was used already, or has expired; ask a lead for a new one"


@dataclass(frozen=True)
class Person:
    name: str
    role: Role
    active: bool


@dataclass(frozen=True)
class Credential:
    id: int
    user: str
    kind: Kind
    label: str
    created_at: str
    expires_at: str | None


def owner(study: Study) -> User:
    """Whoever runs the command. They own the state folder, so they lead the study."""
    with study.db.write() as connection:
        user = find_or_add(connection, getpass.getuser(), "lead")
        people.change(connection, user.id, role="lead", active=True)
    return User(user.id, user.name, "lead")


def find_or_add(connection: Connection, name: str, role: Role) -> User:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()) or set(name) & set(",/"):
        raise InputError(f"a name has 1 to {MAX_NAME_CHARS} characters, and no comma or slash")
    if known := people.named(connection, name):
        return User(known.id, known.name, known.role)
    return User(people.add(connection, name, role), name, role)


def issue(
    study: Study,
    user: User,
    kind: Kind,
    name: str | None = None,
    role: Role | None = None,
    label: str = "",
    default_role: Role = "reviewer",
) -> str:
    """A new secret for oneself or, as a lead, for anyone. It cannot be shown again."""
    if name is not None or role is not None:
        user.require("lead")
    with study.db.write() as connection:
        holder = user if name is None else find_or_add(connection, name, role or default_role)
        if role and role != holder.role:
            raise ConflictError(f"{holder.name} is a {holder.role}; change that on the Team page")
        people.change(connection, holder.id, active=True)
        return _add_credential(connection, holder.id, kind, label)


def start_link(study: Study, address: str) -> str:
    """The owner's link to a server that is starting. It ends the link of the last start."""
    user = owner(study)
    with study.db.write() as connection:
        # Servers that share a database each keep their own.
        people.revoke(
            connection, kind="start link", **({} if study.db.file else {"label": address})
        )
        preferences.put(connection, address=address)
        return f"{address}/signin?key={_add_credential(connection, user.id, 'start link', address)}"


def describe_link(study: Study, secret: str) -> Credential:
    with study.db.read() as connection:
        return _credential(_link(connection, secret))


def sign_in(study: Study, link_secret: str, browser: str) -> str:
    with study.db.write() as connection:
        link = _link(connection, link_secret)
        if link.kind == "invitation":
            people.revoke(connection, id=link.id)
        return _add_credential(connection, link.user_id, "sign-in", browser)


def sign_out(study: Study, secret: str) -> None:
    with study.db.write() as connection:
        people.revoke(connection, digest=_digest(secret))


def authenticate(study: Study, secret: str, kind: Kind) -> User | None:
    with study.db.read() as connection:
        found = people.credential(connection, _digest(secret))
    return User(found.user_id, found.name, found.role) if found and found.kind == kind else None


def credentials(study: Study, user: User) -> list[Credential]:
    with study.db.read() as connection:
        valid = people.valid_credentials(connection)
    return [_credential(row) for row in valid if user.may("lead") or row.user_id == user.id]


def revoke(study: Study, user: User, credential_id: int) -> None:
    if credential_id not in (credential.id for credential in credentials(study, user)):
        raise NotFoundError("there is no such sign-in or token")
    with study.db.write() as connection:
        people.revoke(connection, id=credential_id)


def everyone(study: Study, user: User) -> list[Person]:
    user.require("lead")
    with study.db.read() as connection:
        return [Person(row.name, row.role, row.active) for row in people.everyone(connection)]


def change_person(study: Study, user: User, name: str, role: Role, active: bool) -> Person:
    """Someone made inactive is signed out everywhere. Their reviews still count."""
    user.require("lead")
    with study.db.write() as connection:
        person = known(connection, name)
        if person.id == user.id and not (active and role == "lead"):
            raise ConflictError("ask another lead to do that, so that the study keeps one")
        people.change(connection, person.id, role=role, active=active)
        if not active:
            people.revoke(connection, user_id=person.id)
    return Person(person.name, role, active)


def known(connection: Connection, name: str) -> Record:
    if person := people.named(connection, name):
        return person
    raise NotFoundError(f"nobody here is named {name}")


def remembered(study: Study, user: User) -> dict[str, Any]:
    with study.db.read() as connection:
        return people.preferences_of(connection, user.id)


def remember(study: Study, user: User, choices: dict[str, Any]) -> None:
    with study.db.write() as connection:
        merged = people.preferences_of(connection, user.id) | choices
        people.change(connection, user.id, preferences=merged)


def _link(connection: Connection, secret: str) -> Record:
    link = people.credential(connection, _digest(secret))
    if link is None or link.kind not in ("start link", "invitation"):
        raise NotSignedInError(_SPENT_LINK)
    return link


def _add_credential(connection: Connection, user_id: int, kind: Kind, label: str) -> str:
    secret = f"lqc_{secrets.token_urlsafe(32)}"
    people.add_credential(
        connection,
        user_id=user_id,
        kind=kind,
        digest=_digest(secret),
        label=label[:MAX_NAME_CHARS],
        expires_at=now(_LIFETIMES[kind]) if kind in _LIFETIMES else None,
    )
    return secret


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _credential(row: Record) -> Credential:
    return Credential(row.id, row.name, row.kind, row.label, row.created_at, row.expires_at)

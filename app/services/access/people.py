"""The people of a study: their names, their roles and their preferences."""

import getpass
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.limits import MAX_NAME_CHARS
from ...core.words import Role
from ...store import marks, people
from ...store.database import Database
from ...store.records import Person
from ...store.values import Value
from ..revisions import Revisable, Revisions, revise
from ..standing import update_every_standing
from .user import User

# By login name, so that whoever starts the server stays the same person after a change of name.
_OWNERS = Value[dict[str, int]]("owners", dict[str, int], {})


@dataclass(frozen=True)
class Member:
    """A person as a lead sees them on the Team page."""

    name: str
    role: Role
    active: bool
    revision: int


def owner(db: Database) -> User:
    """Return whoever runs the command. They own the state folder, so they lead the study."""
    login = _login_name()
    with db.write() as session:
        owners = _OWNERS.get(session)
        person = people.get(session, owners.get(login, 0)) or find_or_add(session, login, "lead")
        person.role, person.active = "lead", True
        _OWNERS.put(session, owners | {login: person.id})
    return as_user(person)


def as_user(person: Person) -> User:
    return User(person.id, person.name, person.role)


def find_or_add(session: Session, name: str, role: Role) -> Person:
    """Return the person of this name, who is added with `role` if there is none."""
    return people.named(session, name) or people.add(session, checked_name(name), role)


def checked_name(name: str) -> str:
    """Return a person's name with single spaces, or raise InputError if it cannot be one."""
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()) or set(name) & set(",/"):
        raise InputError(f"a name has 1 to {MAX_NAME_CHARS} characters, and no comma or slash")
    return name


def person_named(session: Session, name: str) -> Person:
    """Return the person of this name, or raise NotFoundError."""
    if person := people.named(session, name):
        return person
    raise NotFoundError(f"nobody here is named {name}")


def members(db: Database, user: User) -> list[Member]:
    """Return everyone in the study, also those who may no longer sign in."""
    user.require("lead")
    with db.read() as session:
        revisions = Revisions(session)
        return [_member(person, revisions) for person in people.everyone(session)]


def change_member(
    db: Database,
    user: User,
    name: str,
    revision: int | None,
    *,
    role: Role | None = None,
    active: bool | None = None,
    new_name: str | None = None,
) -> Member:
    """Return a member after changing each field that is not None.

    Whoever can no longer review gives back their cases.
    """
    user.require("lead")
    fields = {"role": role, "active": active, "name": new_name}
    changed = {field: value for field, value in fields.items() if value is not None}
    with db.write() as session:
        person = person_named(session, name)
        if person.id == user.id and (active is False or role not in (None, "lead")):
            raise ConflictError("ask another lead to do that, so that the study keeps one")
        if new_name and people.named(session, new_name) not in (None, person):
            raise ConflictError(f"someone here is already named {new_name}")
        if revise(session, user, Revisable.person(person.id), revision, changed):
            person.name = person.name if new_name is None else checked_name(new_name)
            person.role = role or person.role
            person.active = person.active if active is None else active
        if not person.active:
            people.revoke_all_of(session, person.id)
        if not person.active or person.role == "viewer":
            marks.remove(session, "assigned", person.id)
            marks.remove(session, "claimed", person.id)
        member = _member(person, Revisions(session))
    if new_name:
        update_every_standing(db)  # a standing verdict names its reviewers
    return member


def choices_of(session: Session, user: User) -> dict[str, Any]:
    """Return a person's preferences, such as their display and their last case."""
    person = people.get(session, user.id)
    return person.preferences if person else {}


def update_preferences(session: Session, user: User, changes: dict[str, Any]) -> None:
    """Store some of a person's preferences. A group, such as the display, is merged by key."""
    person = people.get(session, user.id)
    assert person is not None
    stored = person.preferences
    person.preferences = stored | {
        name: stored.get(name, {}) | change if isinstance(change, dict) else change
        for name, change in changes.items()
    }


def save_choices(db: Database, user: User, changes: dict[str, Any]) -> None:
    """Store some of a person's preferences, in a transaction of its own."""
    with db.write() as session:
        update_preferences(session, user, changes)


def _member(person: Person, revisions: Revisions) -> Member:
    return Member(
        person.name, person.role, person.active, revisions.of(Revisable.person(person.id))
    )


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no entry in the password file
        return "owner"

"""The people of a study: their names, their roles and their own choices."""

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
    return people.named(session, name) or people.add(session, checked_name(name), role)


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME_CHARS and name.isprintable()) or set(name) & set(",/"):
        raise InputError(f"a name has 1 to {MAX_NAME_CHARS} characters, and no comma or slash")
    return name


def known(session: Session, name: str) -> Person:
    if person := people.named(session, name):
        return person
    raise NotFoundError(f"nobody here is named {name}")


def members(db: Database, user: User) -> list[Member]:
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
    """Change what is given. Whoever can no longer review gives back their cases."""
    user.require("lead")
    given = {"role": role, "active": active, "name": new_name}
    changed = {field: value for field, value in given.items() if value is not None}
    with db.write() as session:
        person = known(session, name)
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
    person = people.get(session, user.id)
    return person.preferences if person else {}


def remember(session: Session, user: User, choices: dict[str, Any]) -> None:
    """Keep a person's choices. Those in a group, such as `look`, are changed one by one."""
    person = people.get(session, user.id)
    assert person is not None
    before = person.preferences
    person.preferences = before | {
        name: before.get(name, {}) | value if isinstance(value, dict) else value
        for name, value in choices.items()
    }


def save_choices(db: Database, user: User, choices: dict[str, Any]) -> None:
    with db.write() as session:
        remember(session, user, choices)


def _member(person: Person, revisions: Revisions) -> Member:
    return Member(
        person.name, person.role, person.active, revisions.of(Revisable.person(person.id))
    )


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no entry in the password file
        return "owner"

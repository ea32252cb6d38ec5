"""People and their credentials."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, bindparam, delete, or_, select
from sqlalchemy.orm import Session

from ..core.text import folded
from ..core.words import Role
from .database import now
from .records import Credential, Person

_UNEXPIRED = or_(Credential.expires_at.is_(None), Credential.expires_at > bindparam("now"))
_VALID = (
    select(Credential)
    .where(Credential.author.has(Person.active), _UNEXPIRED)
    .order_by(Credential.id)
)
_BY_DIGEST = _VALID.where(Credential.digest == bindparam("digest"))


def everyone(session: Session) -> Sequence[Person]:
    return session.scalars(select(Person).order_by(Person.id)).all()


def named(session: Session, name: str) -> Person | None:
    """Find a person however the name was typed. An exact spelling goes first."""
    alike = [person for person in everyone(session) if name_key(person.name) == name_key(name)]
    return min(alike, key=lambda person: person.name != name, default=None)


def name_key(name: str) -> str:
    return folded(" ".join(name.split()))


def add(session: Session, name: str, role: Role) -> Person:
    person = Person(name=name, role=role)
    session.add(person)
    session.flush()
    return person


def add_credential(session: Session, credential: Credential) -> None:
    revoke(session, Credential.expires_at <= now())
    session.add(credential)


def credential(session: Session, digest: str) -> Credential | None:
    return session.scalar(_BY_DIGEST, {"now": now(), "digest": digest})


def valid_credentials(session: Session) -> Sequence[Credential]:
    return session.scalars(_VALID, {"now": now()}).all()


def revoke(session: Session, *tests: ColumnElement[bool]) -> None:
    session.execute(delete(Credential).where(*tests))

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


def get(session: Session, user_id: int) -> Person | None:
    return session.get(Person, user_id)


def everyone(session: Session) -> Sequence[Person]:
    return session.scalars(select(Person).order_by(Person.id)).all()


def named(session: Session, name: str) -> Person | None:
    """Return a person however their name was typed. An exact spelling goes first."""
    namesakes = [person for person in everyone(session) if name_key(person.name) == name_key(name)]
    return min(namesakes, key=lambda person: person.name != name, default=None)


def name_key(name: str) -> str:
    """Return what all spellings of one name have in common."""
    return folded(" ".join(name.split()))


def add(session: Session, name: str, role: Role) -> Person:
    person = Person(name=name, role=role)
    session.add(person)
    session.flush()
    return person


def add_credential(session: Session, credential: Credential) -> None:
    """Add a credential, and forget those that have expired."""
    _revoke(session, Credential.expires_at <= now())
    session.add(credential)


def credential(session: Session, digest: str) -> Credential | None:
    """Return the credential with this digest, if it is valid."""
    return session.scalar(_BY_DIGEST, {"now": now(), "digest": digest})


def valid_credentials(session: Session) -> Sequence[Credential]:
    return session.scalars(_VALID, {"now": now()}).all()


def revoke_all(session: Session) -> None:
    _revoke(session)


def revoke_all_of(session: Session, user_id: int) -> None:
    _revoke(session, Credential.user_id == user_id)


def revoke_by_id(session: Session, credential_id: int) -> None:
    _revoke(session, Credential.id == credential_id)


def revoke_by_digest(session: Session, digest: str) -> None:
    _revoke(session, Credential.digest == digest)


def revoke_start_links(session: Session, address: str | None) -> None:
    """Revoke the start links of the server at one address or, with None, of every server."""
    of_the_server = [] if address is None else [Credential.label == address]
    _revoke(session, Credential.kind == "start link", *of_the_server)


def _revoke(session: Session, *tests: ColumnElement[bool]) -> None:
    session.execute(delete(Credential).where(*tests))

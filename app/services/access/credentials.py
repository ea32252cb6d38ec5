"""The links, sign-ins and tokens by which people are known."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy.orm import Session

from ...core.blinding import Public
from ...core.errors import ConflictError, InputError, NotFoundError, NotSignedInError
from ...core.limits import MAX_NAME_CHARS
from ...core.words import Role
from ...store import people
from ...store.database import Database, now
from ...store.records import Credential, CredentialKind
from ...store.values import Value
from .people import as_user, find_or_add, owner
from .user import User

# docs/teams.md states these lifetimes. A token lasts until it is revoked.
SIGN_IN_LIFETIME = timedelta(days=30)
_LIFETIMES: dict[CredentialKind, timedelta] = {
    "start link": timedelta(days=1),
    "invitation": timedelta(days=7),
    "sign-in": SIGN_IN_LIFETIME,
}
_SECRET_BYTES = 32
_ADDRESS = Value[str | None]("address", str, None)  # where the study was last served


@dataclass(frozen=True)
class CredentialRow:
    """A link, sign-in or token, without its secret."""

    id: Public[int]
    user: Public[str]
    kind: Public[CredentialKind]
    label: Public[str]
    created_at: Public[str]
    expires_at: Public[str | None]


def issue(
    db: Database,
    user: User,
    kind: CredentialKind,
    name: str | None = None,
    role: Role | None = None,
    label: str = "",
    default_role: Role = "reviewer",
) -> str:
    """Return a new secret for `user` or, if a lead asks, for the person `name`.

    Someone new is added with `role`, or else `default_role`. The secret cannot be shown again.
    """
    if name is not None or role is not None:
        user.require("lead")
    with db.write() as session:
        holder = find_or_add(session, user.name if name is None else name, role or default_role)
        if not holder.active:
            raise ConflictError(
                f"{holder.name} may not sign in; allow that on the Team page before making a link"
            )
        if role and role != holder.role:
            raise ConflictError(f"{holder.name} is a {holder.role}; change that on the Team page")
        return _new_secret(session, holder.id, kind, label)


def start_link(db: Database, address: str) -> str:
    """Return the owner's link to a server that is starting, and end the last start's link."""
    user = owner(db)
    with db.write() as session:
        # Servers that share a database each keep their own link.
        people.revoke_start_links(session, None if db.file else address)
        _ADDRESS.put(session, address)
        return sign_in_url(address, _new_secret(session, user.id, "start link", address))


def sign_in_url(address: str, secret: str) -> str:
    return f"{address}/signin?key={secret}"


def last_address(db: Database) -> str:
    """Return the address at which the study was last served."""
    with db.read() as session:
        if address := _ADDRESS.get(session):
            return address
    raise InputError("the study has not been served yet; `lesionqc serve` prints a link")


def describe_link(db: Database, secret: str) -> CredentialRow:
    """Return whose link this is and when it expires, without using it up."""
    with db.read() as session:
        return _row(_valid_link(session, secret))


def sign_in(db: Database, link_secret: str, browser: str) -> str:
    """Return the secret of a new sign-in, in exchange for a link's. An invitation works once."""
    with db.write() as session:
        link = _valid_link(session, link_secret)
        if link.kind == "invitation":
            session.delete(link)
        return _new_secret(session, link.user_id, "sign-in", browser)


def sign_out(db: Database, secret: str) -> None:
    with db.write() as session:
        people.revoke_by_digest(session, _digest(secret))


def authenticate(db: Database, secret: str, kind: CredentialKind) -> User | None:
    """Return the holder of a valid secret of this kind, or None."""
    with db.read() as session:
        credential = people.credential(session, _digest(secret))
    return as_user(credential.author) if credential and credential.kind == kind else None


def list_credentials(db: Database, user: User) -> list[CredentialRow]:
    """Return the valid credentials of this person or, for a lead, of everyone."""
    with db.read() as session:
        credentials = people.valid_credentials(session)
    return [
        _row(credential)
        for credential in credentials
        if user.may("lead") or credential.user_id == user.id
    ]


def revoke(db: Database, user: User, credential_id: int) -> None:
    """End a credential. Only a lead may end another person's."""
    if credential_id not in (row.id for row in list_credentials(db, user)):
        raise NotFoundError("there is no such sign-in or token")
    with db.write() as session:
        people.revoke_by_id(session, credential_id)


def _valid_link(session: Session, secret: str) -> Credential:
    link = people.credential(session, _digest(secret))
    if link is None or link.kind not in ("start link", "invitation"):
        raise NotSignedInError(
            "this link was used already, or has expired; ask a lead for a new one"
        )
    return link


def _new_secret(session: Session, user_id: int, kind: CredentialKind, label: str) -> str:
    """Return the secret of a new credential, of which only the digest is stored."""
    secret = f"lqc_{secrets.token_urlsafe(_SECRET_BYTES)}"
    credential = Credential(
        user_id=user_id,
        kind=kind,
        digest=_digest(secret),
        label=label[:MAX_NAME_CHARS],
        expires_at=now(_LIFETIMES[kind]) if kind in _LIFETIMES else None,
    )
    people.add_credential(session, credential)
    return secret


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _row(credential: Credential) -> CredentialRow:
    return CredentialRow(
        credential.id,
        credential.author.name,
        credential.kind,
        credential.label,
        credential.created_at,
        credential.expires_at,
    )

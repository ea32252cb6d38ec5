"""What people did. None of it can be rebuilt, and none of it depends on a file being present.

A change here or in `derived.py` needs a migration; a test compares the two.
"""

import secrets
from typing import Any, Literal

from sqlalchemy import Index, Text
from sqlalchemy.orm import Mapped, declared_attr, mapped_column, relationship

from ..core.case import Basis
from ..core.kinds import MaskKind
from ..core.review import Judgement
from ..core.words import ExclusionReason, Policy, Role
from .columns import Json, Key, PersonId, Record, Serial, columns_of
from .database import now

CredentialKind = Literal["start link", "invitation", "sign-in", "token"]
MarkKind = Literal["later", "assigned", "claimed"]


class Person(Record, kw_only=True):
    __tablename__ = "users"

    id: Mapped[Serial] = mapped_column(init=False)
    name: Mapped[str] = mapped_column(unique=True)
    # Tells who this is in a backup, whatever the name was then.
    key: Mapped[str] = mapped_column(default_factory=lambda: secrets.token_hex(8))
    role: Mapped[Role] = mapped_column(Text)
    active: Mapped[bool] = mapped_column(default=True)
    preferences: Mapped[dict[str, Any]] = mapped_column(Json(Any), default_factory=dict)


class Signed(Record, kw_only=True):
    """Something that one person did at one time."""

    __abstract__ = True

    user_id: Mapped[PersonId] = mapped_column()
    created_at: Mapped[str] = mapped_column(default_factory=now)

    @declared_attr
    def author(cls) -> Mapped[Person]:  # noqa: N805
        return relationship(Person, lazy="joined", innerjoin=True, viewonly=True, init=False)


class Credential(Signed, kw_only=True):
    """A link, sign-in or token."""

    __tablename__ = "credentials"

    id: Mapped[Serial] = mapped_column(init=False)
    kind: Mapped[CredentialKind] = mapped_column(Text)
    digest: Mapped[str] = mapped_column(unique=True)  # of the secret, which is never stored
    label: Mapped[str] = mapped_column()
    expires_at: Mapped[str | None] = mapped_column()


class Review(Signed, kw_only=True):
    """What one person said of one version of a mask. It is never changed."""

    __tablename__ = "reviews"
    __table_args__ = (Index("ix_reviews_case", "case", "method"),)

    id: Mapped[Serial] = mapped_column(init=False)
    case: Mapped[str] = mapped_column()
    method: Mapped[str] = mapped_column()
    version: Mapped[str] = mapped_column()
    mask_digest: Mapped[str | None] = mapped_column()  # to tell whether the expert's alone changed
    judgement: Mapped[Judgement] = columns_of(Judgement)
    decision: Mapped[bool] = mapped_column(default=False)  # a lead's, which settles a dispute
    origin: Mapped[str] = mapped_column(default="")  # in words, if it was not given one by one
    batch: Mapped[str | None] = mapped_column(index=True, default=None)  # names its request


class Exclusion(Signed, kw_only=True):
    __tablename__ = "exclusions"

    id: Mapped[Serial] = mapped_column(init=False)
    case: Mapped[str] = mapped_column(index=True)
    reason: Mapped[ExclusionReason | None] = mapped_column(Text)  # none takes the case back in
    note: Mapped[str] = mapped_column()


class FinalChoice(Signed, kw_only=True):
    __tablename__ = "final_choices"

    case: Mapped[Key] = mapped_column()
    method: Mapped[str] = mapped_column()
    version: Mapped[str] = mapped_column()


class RejectedRegistration(Signed, kw_only=True):
    __tablename__ = "rejected_registrations"

    case: Mapped[Key] = mapped_column()
    scan: Mapped[str] = mapped_column()  # its digest; another scan gets a new chance


class StoredAtlas(Signed, kw_only=True):
    __tablename__ = "atlases"

    id: Mapped[Serial] = mapped_column(init=False)
    name: Mapped[str] = mapped_column(unique=True)
    description: Mapped[str] = mapped_column()
    digest: Mapped[str] = mapped_column()
    content: Mapped[bytes] = mapped_column(deferred=True)


class AddedFile(Signed, kw_only=True):
    """One version of an upload or a correction. Of those that are not held, the latest counts."""

    __tablename__ = "added_files"

    id: Mapped[Serial] = mapped_column(init=False)
    case: Mapped[str] = mapped_column(index=True)
    slot: Mapped[str] = mapped_column()  # scan, expert or a method's key
    path: Mapped[str | None] = mapped_column()  # none withdraws the file
    origin: Mapped[str] = mapped_column()  # in words
    kind: Mapped[MaskKind] = mapped_column(Text, default="method")  # of a mask under review
    basis: Mapped[Basis | None] = mapped_column(Json(Basis), default=None)
    # Its author could not see the version that it would have replaced, so a lead chooses.
    held: Mapped[bool] = mapped_column(default=False)


class DraftStep(Record, kw_only=True):
    """One step of an unsaved correction."""

    __tablename__ = "draft_steps"

    id: Mapped[Serial] = mapped_column(init=False)
    case: Mapped[str] = mapped_column(index=True)
    user_id: Mapped[PersonId] = mapped_column()
    action: Mapped[str] = mapped_column()  # in words
    starts: Mapped[bool] = mapped_column()  # it owes nothing to the steps before it
    tentative: Mapped[bool] = mapped_column()  # a page opened the tools, and nothing is done yet
    mask: Mapped[bytes] = mapped_column(deferred=True)  # as it stands after the step
    replaces: Mapped[int | None] = mapped_column()  # the last AddedFile that its author knew of
    basis: Mapped[Basis | None] = mapped_column(Json(Basis))


class Mark(Record, kw_only=True):
    """A case that a person was assigned, has claimed, or has put off."""

    __tablename__ = "marks"

    case: Mapped[Key] = mapped_column()
    kind: Mapped[MarkKind] = mapped_column(Text, primary_key=True)
    user_id: Mapped[PersonId] = mapped_column(primary_key=True)
    created_at: Mapped[str] = mapped_column(default_factory=now)


class FrozenResults(Signed, kw_only=True):
    __tablename__ = "snapshots"

    id: Mapped[Serial] = mapped_column(init=False)
    name: Mapped[str] = mapped_column(unique=True)
    policy: Mapped[Policy] = mapped_column(Text)
    software: Mapped[str] = mapped_column()
    content: Mapped[bytes] = mapped_column(deferred=True)


class Revision(Signed, kw_only=True):
    """One change to something that two people, or two tabs, can change."""

    __tablename__ = "revisions"

    case: Mapped[Key] = mapped_column()  # blank for what belongs to the whole study
    record: Mapped[Key] = mapped_column()
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    changed: Mapped[dict[str, str]] = mapped_column(Json(Any))  # each field's new value, in words
    tab: Mapped[str] = mapped_column()
    request: Mapped[str] = mapped_column()


class FirstGeometry(Record, kw_only=True):
    """The voxel size with which a version of a mask was first seen. Another makes a new version."""

    __tablename__ = "geometries"

    case: Mapped[Key] = mapped_column()
    version: Mapped[Key] = mapped_column()
    method: Mapped[Key] = mapped_column()
    geometry: Mapped[str] = mapped_column()


class StoredValue(Record, kw_only=True):
    __tablename__ = "preferences"

    key: Mapped[Key] = mapped_column()
    value: Mapped[Any] = mapped_column(Json(Any), nullable=True)

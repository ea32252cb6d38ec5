"""Revisions: a write that was made on an older state of a record is refused, with what changed.

A request that names no revision is taken as it is. A tab never conflicts with its own changes, so
it can queue several without waiting for the answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from ..core.errors import ConflictError
from ..store import revisions
from ..store.records import Revision
from .access.user import User
from .access.visibility import Visibility

_REVISION_LIMIT = 2**31  # the first number that PostgreSQL's INTEGER cannot hold
_CLOCK_TIME = slice(11, 16)  # the hours and minutes of an ISO timestamp

Fields = Mapping[str, object]  # new values, by the name of the field
RevisionNumber = Annotated[
    int | None,
    Field(ge=0, lt=_REVISION_LIMIT, description="Refuse if it has changed since this revision"),
]


@dataclass(frozen=True)
class Revisable:
    """A record that two people, or two tabs, can change. Each constructor names one kind."""

    case: str  # blank if it belongs to the whole study
    name: str  # stored with each revision
    title: str  # for messages

    @classmethod
    def review(cls, case: str, method: str, user_id: int, *, decision: bool) -> "Revisable":
        """Return a person's review of a mask, or the one decision on it that all leads share."""
        if decision:
            return cls(case, f"decision {method}", f"the decision on a mask of case {case}")
        return cls(case, f"review {user_id} {method}", f"your review of a mask of case {case}")

    @classmethod
    def exclusion(cls, case: str) -> "Revisable":
        return cls(case, "exclusion", f"the exclusion of case {case}")

    @classmethod
    def registration(cls, case: str) -> "Revisable":
        return cls(case, "registration", f"the registration of case {case}")

    @classmethod
    def later(cls, case: str, user_id: int) -> "Revisable":
        """Return a person's mark that puts a case off until later."""
        return cls(case, f"later {user_id}", f"your mark on case {case}")

    @classmethod
    def final(cls, case: str) -> "Revisable":
        return cls(case, "final", f"the final mask of case {case}")

    @classmethod
    def file(cls, case: str, slot: str) -> "Revisable":
        return cls(case, f"file {slot}", f"the file “{slot}” of case {case}")

    @classmethod
    def draft(cls, case: str, user_id: int) -> "Revisable":
        return cls(case, f"draft {user_id}", f"your unsaved correction of case {case}")

    @classmethod
    def person(cls, user_id: int) -> "Revisable":
        return cls("", f"person {user_id}", "this person's access")

    @classmethod
    def space(cls, method: str) -> "Revisable":
        return cls("", f"space {method}", f"the space of {method}")


RULES = Revisable("", "rules", "the team's rules")
REFERENCE = Revisable("", "reference", "the reference")
ROLES_OF_SERIES = Revisable("", "roles", "the roles of the series")
ASSIGNMENTS = Revisable("", "assignments", "the assignments")


class Revisions:
    """The revisions of some cases' records, or by default the study's, in one transaction."""

    def __init__(self, session: Session, cases: Sequence[str] = ("",)) -> None:
        self._session = session
        self._numbers = revisions.latest_numbers(session, cases)

    def of(self, record: Revisable) -> int:
        """Return a record's latest revision, which is 0 until it is first changed."""
        return self._numbers.get((record.case, record.name), 0)

    def has_taken(self, user: User, record: Revisable) -> bool:
        """Whether this very request was carried out before, and only its answer was lost."""
        history = self._history(record) if user.request else ()
        return any(
            (change.user_id, change.request) == (user.id, user.request) for change in history
        )

    def require_seen(
        self, user: User, record: Revisable, seen_revision: int | None, only: Fields | None = None
    ) -> None:
        """Raise ConflictError if someone else changed the record after `seen_revision`.

        With `only`, a change counts only if it gave one of those fields another value.
        """
        if seen_revision is None or seen_revision == self.of(record):
            return
        if seen_revision > self.of(record):
            raise ConflictError(f"{record.title} went back to a backup; look at it again")
        newer_changes = self._history(record)[seen_revision:]
        last_changes = {name: change for change in newer_changes for name in change.changed}
        conflicts = {
            name: change
            for name, change in last_changes.items()
            if not (user.tab and (change.user_id, change.tab) == (user.id, user.tab))
            and (only is None or (name in only and _in_words(only[name]) != change.changed[name]))
        }
        if conflicts:
            is_blinded = bool(Visibility.of(self._session, user).hidden)
            details = "; ".join(
                _describe_change(user, name, change, is_blinded)
                for name, change in conflicts.items()
            )
            raise ConflictError(f"{record.title} changed after you saw it: {details}")

    def add(self, user: User, record: Revisable, changed: Fields) -> None:
        """Store the record's next revision, with the fields that changed in it."""
        number = self._numbers[record.case, record.name] = self.of(record) + 1
        revision = Revision(
            case=record.case,
            record=record.name,
            number=number,
            changed={name: _in_words(value) for name, value in changed.items()},
            user_id=user.id,
            tab=user.tab,
            request=user.request,
        )
        self._session.add(revision)

    def _history(self, record: Revisable) -> Sequence[Revision]:
        return revisions.of_record(self._session, record.case, record.name)


def revise(
    session: Session, user: User, record: Revisable, seen_revision: int | None, changed: Fields
) -> bool:
    """Return True once a change is recorded, or False if this request was carried out before.

    Raise ConflictError if the record changed after `seen_revision`.
    """
    case_revisions = Revisions(session, [record.case])
    if case_revisions.has_taken(user, record):
        return False
    case_revisions.require_seen(user, record, seen_revision)
    case_revisions.add(user, record, changed)
    return True


def _in_words(value: object) -> str:
    """Return a field's value as a revision stores it, and as a message shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = ", ".join(value) if isinstance(value, list | tuple) else str(value or "")
    return text or "none"


def _describe_change(user: User, field: str, change: Revision, is_blinded: bool) -> str:
    """Return a clause that says who set a field, to what, and when."""
    if change.user_id == user.id:
        author = "you, in another tab,"
    else:
        author = "someone" if is_blinded else change.author.name
    label = field.replace("_", " ")
    time = change.created_at[_CLOCK_TIME]
    return f"{author} set {label} to “{change.changed[field]}” at {time} UTC"

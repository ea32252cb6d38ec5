"""Revisions: a write that was made on an older state of a record is refused, with what changed.

A request that names no revision is taken as it is. A tab never conflicts with its own changes, so
it can queue several without waiting for the answers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ..core.errors import ConflictError
from ..store import revisions
from ..store.records import Revision
from .access.user import User
from .access.visibility import Visibility

Fields = Mapping[str, object]


@dataclass(frozen=True)
class Revisable:
    """Something that two people, or two tabs, can change."""

    case: str  # blank if it belongs to the whole study
    name: str
    title: str  # for messages

    @classmethod
    def review(cls, case: str, method: str, user_id: int, *, decision: bool) -> "Revisable":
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
ROLES = Revisable("", "roles", "the roles of the series")
ASSIGNMENTS = Revisable("", "assignments", "the assignments")


class Revisions:
    """The revisions of some cases' records, within one transaction."""

    def __init__(self, session: Session, cases: Sequence[str] = ("",)) -> None:
        self._session = session
        self._numbers = revisions.latest_numbers(session, cases)

    def of(self, record: Revisable) -> int:
        return self._numbers.get((record.case, record.name), 0)

    def has_taken(self, user: User, record: Revisable) -> bool:
        """Whether this very request was carried out before, and only its answer was lost."""
        past = self._history(record) if user.request else ()
        return any((change.user_id, change.request) == (user.id, user.request) for change in past)

    def require_seen(
        self, user: User, record: Revisable, seen: int | None, only: Fields | None = None
    ) -> None:
        """Refuse if someone changed the record after `seen`; with `only`, those fields of it."""
        if seen is None or seen == self.of(record):
            return
        if seen > self.of(record):
            raise ConflictError(f"{record.title} went back to a backup; look at it again")
        newer = self._history(record)[seen:]
        last = {name: change for change in newer for name in change.changed}
        unseen = {
            name: change
            for name, change in last.items()
            if not (user.tab and (change.user_id, change.tab) == (user.id, user.tab))
            and (only is None or (name in only and _in_words(only[name]) != change.changed[name]))
        }
        if unseen:
            is_blinded = bool(Visibility.of(self._session, user).hidden)
            told = "; ".join(_tell(user, *change, is_blinded) for change in unseen.items())
            raise ConflictError(f"{record.title} changed after you saw it: {told}")

    def add(self, user: User, record: Revisable, changed: Fields) -> None:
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
    session: Session, user: User, record: Revisable, seen: int | None, changed: Fields
) -> bool:
    """Record a change, or refuse it. Return False if this request was carried out before."""
    known = Revisions(session, [record.case])
    if known.has_taken(user, record):
        return False
    known.require_seen(user, record, seen)
    known.add(user, record, changed)
    return True


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) if isinstance(value, list | tuple) else str(value or "")) or "none"


def _tell(user: User, field: str, change: Revision, is_blinded: bool) -> str:
    other = "someone" if is_blinded else change.author.name
    who = "you, in another tab," if change.user_id == user.id else other
    what = field.replace("_", " ")
    return f"{who} set {what} to “{change.changed[field]}” at {change.created_at[11:16]} UTC"

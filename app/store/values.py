"""Small values that belong to the whole study."""

import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from .records import StoredValue

T = TypeVar("T")
_BY_KEY = select(StoredValue).where(StoredValue.key == bindparam("key"))


@dataclass(frozen=True)
class Value(Generic[T]):
    """One value's name in the database, its type, and what it is until it is set."""

    key: str
    kind: Any
    default: T

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.kind)

    def get(self, session: Session) -> T:
        stored = self._stored(session)
        if stored is None or stored.value is None:
            return self.default
        return self._adapter.validate_python(stored.value)

    def put(self, session: Session, value: T) -> None:
        stored = self._stored(session) or StoredValue(key=self.key, value=None)
        stored.value = self._plain(value)
        session.add(stored)
        session.info[self.key] = stored

    def _stored(self, session: Session) -> StoredValue | None:
        """Return the value's row, which is read only once in a transaction."""
        if self.key not in session.info:
            session.info[self.key] = session.scalar(_BY_KEY, {"key": self.key})
        stored: StoredValue | None = session.info[self.key]
        return stored

    def holds(self, session: Session, value: T) -> bool:
        """Whether this is the stored value already."""
        return bool(self._plain(self.get(session)) == self._plain(value))

    def _plain(self, value: T) -> Any:
        if value is None:
            return None
        return self._adapter.dump_python(value, mode="json", exclude_unset=True)


# It changes whenever something that was computed from the rows may be out of date.
ROWS_VERSION = Value[str | None]("revision", str, None)
# It changes as ROWS_VERSION does, but not with reviews, whose IDs tell what they changed.
BASELINE_VERSION = Value[str | None]("baseline", str, None)
MEASURED_AT = Value[str | None]("measured_at", str, None)
STUDY_HINTS_DUE = Value("cohort_due", bool, False)
SECRET = Value("secret", str, "")  # seeds the aliases of blinded methods


def note_change(session: Session, *, keeps_baseline: bool = False) -> None:
    """Give the rows a new version, so that whatever was computed from them is computed again."""
    if not keeps_baseline:
        BASELINE_VERSION.put(session, secrets.token_hex(8))
    ROWS_VERSION.put(session, secrets.token_hex(8))

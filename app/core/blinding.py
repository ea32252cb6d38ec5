"""Declaring what each field of a record reveals, and blanking what a blinded person may not see.

A field that declares nothing is hidden under every kind of blinding.
"""

from collections.abc import Iterable
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass, replace
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

from .errors import ForbiddenError

T = TypeVar("T")
Secret = Literal["verdicts", "metrics", "suggestions", "methods"]
Hidden = frozenset[Secret]

EVERY_SECRET: Hidden = frozenset(get_args(Secret))
NO_SECRET: Hidden = frozenset()
_REFUSAL = "the study is blinded, and this would show what is hidden"


@dataclass(frozen=True)
class Reveals:
    """A mark on a field's type: the secrets that its value would give away."""

    secrets: Hidden


Public = Annotated[T, Reveals(NO_SECRET)]
RevealsVerdicts = Annotated[T, Reveals(frozenset({"verdicts"}))]
RevealsMetrics = Annotated[T, Reveals(frozenset({"metrics"}))]
RevealsSuggestions = Annotated[T, Reveals(frozenset({"suggestions"}))]
RevealsMethods = Annotated[T, Reveals(frozenset({"methods"}))]


class Event:
    """An item of a list that tells something by being there. It is left out if that is hidden."""

    def reveals(self) -> Hidden:
        """Return the secrets that this item would give away."""
        return EVERY_SECRET


class HasStandIns:
    """A record that shows something else in place of a hidden field."""

    def with_stand_ins(self, hidden: Hidden) -> Self:
        """Return the record with its blanks filled. It has nothing hidden left to draw on."""
        raise NotImplementedError


def hidden_by(choices: Iterable[Secret]) -> Hidden:
    """Return what a lab chose to hide, and whatever would give that away."""
    hidden = set(choices)
    if "suggestions" in hidden:
        hidden.add("metrics")
    return frozenset({*hidden, "verdicts"} if hidden else ())


def redact(value: T, hidden: Hidden) -> T:
    """Return a record, or a list or dict of records, without what is hidden."""
    redacted: T = _redact(value, hidden) if hidden else value
    return redacted


def redact_reply(value: T, declared: Any, hidden: Hidden) -> T:
    """Return a reply as `redact` does. One that is not made of records is judged by its type."""
    is_record = all(map(is_dataclass, value if isinstance(value, list) else [value]))
    if not is_record and hidden & _declared_by(declared):
        raise ForbiddenError(_REFUSAL)
    return redact(value, hidden)


def revealed_by(field: Field[Any]) -> Hidden:
    """Return the secrets that a record's field would give away."""
    return _declared_by(field.type)


def _declared_by(annotation: Any) -> Hidden:
    marks = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return next((mark.secrets for mark in marks if isinstance(mark, Reveals)), EVERY_SECRET)


def _redact(value: Any, hidden: Hidden) -> Any:
    if isinstance(value, list) and value and type(value[0]) in (int, float):
        return value  # a mask's runs are many
    if isinstance(value, list | tuple):
        visible_items = (
            item for item in value if not isinstance(item, Event) or _shows(item, hidden)
        )
        return type(value)(_redact(item, hidden) for item in visible_items)
    if isinstance(value, dict):
        return {key: _redact(item, hidden) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) or not is_dataclass(value):
        raise ForbiddenError(_REFUSAL)  # nothing says what it reveals
    shown_fields, hidden_fields = _split(type(value), hidden)  # type: ignore[arg-type]
    redacted_fields = {name: _redact(getattr(value, name), hidden) for name in shown_fields}
    record: Any = value
    record = replace(
        record, **redacted_fields, **{field.name: _blank(field) for field in hidden_fields}
    )
    return record.with_stand_ins(hidden) if isinstance(record, HasStandIns) else record


def _shows(event: Event, hidden: Hidden) -> bool:
    return hidden.isdisjoint(event.reveals())


@cache
def _split(record_type: Any, hidden: Hidden) -> tuple[list[str], list[Field[Any]]]:
    """Return the names of a record's visible fields, and its hidden fields."""
    hidden_fields = [field for field in fields(record_type) if hidden & revealed_by(field)]
    return [
        field.name for field in fields(record_type) if field not in hidden_fields
    ], hidden_fields


def _blank(field: Field[Any]) -> Any:
    """Return a hidden field's default. A record that cannot do without it is refused whole."""
    if field.default_factory is not MISSING:
        return field.default_factory()
    if field.default is MISSING:
        raise ForbiddenError(_REFUSAL)
    return field.default

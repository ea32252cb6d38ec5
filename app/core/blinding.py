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
    secrets: Hidden


Public = Annotated[T, Reveals(NO_SECRET)]
RevealsVerdicts = Annotated[T, Reveals(frozenset({"verdicts"}))]
RevealsMetrics = Annotated[T, Reveals(frozenset({"metrics"}))]
RevealsSuggestions = Annotated[T, Reveals(frozenset({"suggestions"}))]
RevealsMethods = Annotated[T, Reveals(frozenset({"methods"}))]


class Event:
    """An item of a list that tells something by being there. It is left out if that is hidden."""

    def reveals(self) -> Hidden:
        return EVERY_SECRET


class HasStandIns:
    """A record that shows something else in place of a hidden field."""

    def with_stand_ins(self, hidden: Hidden) -> Self:
        """Fill the blanks. It is called after blanking, so it has nothing hidden to draw on."""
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
    """As `redact`. A reply that is not made of records has to declare what it reveals, too."""
    is_record = all(map(is_dataclass, value if isinstance(value, list) else [value]))
    if not is_record and hidden & _declared_by(declared):
        raise ForbiddenError(_REFUSAL)
    return redact(value, hidden)


def revealed_by(field: Field[Any]) -> Hidden:
    return _declared_by(field.type)


def _declared_by(kind: Any) -> Hidden:
    marks = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
    return next((mark.secrets for mark in marks if isinstance(mark, Reveals)), EVERY_SECRET)


def _redact(value: Any, hidden: Hidden) -> Any:
    if isinstance(value, list) and value and type(value[0]) in (int, float):
        return value  # a mask's runs are many
    if isinstance(value, list | tuple):
        shown = (item for item in value if not isinstance(item, Event) or _shows(item, hidden))
        return type(value)(_redact(item, hidden) for item in shown)
    if isinstance(value, dict):
        return {key: _redact(item, hidden) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type) or not is_dataclass(value):
        raise ForbiddenError(_REFUSAL)  # nothing says what it reveals
    shown_fields, hidden_fields = _split(type(value), hidden)  # type: ignore[arg-type]
    kept = {name: _redact(getattr(value, name), hidden) for name in shown_fields}
    record: Any = value
    record = replace(record, **kept, **{field.name: _blank(field) for field in hidden_fields})
    return record.with_stand_ins(hidden) if isinstance(record, HasStandIns) else record


def _shows(event: Event, hidden: Hidden) -> bool:
    return hidden.isdisjoint(event.reveals())


@cache
def _split(kind: Any, hidden: Hidden) -> tuple[list[str], list[Field[Any]]]:
    secret = [field for field in fields(kind) if hidden & revealed_by(field)]
    return [field.name for field in fields(kind) if field not in secret], secret


def _blank(field: Field[Any]) -> Any:
    """A hidden field shows its default. A record that cannot do without it is refused whole."""
    if field.default_factory is not MISSING:
        return field.default_factory()
    if field.default is MISSING:
        raise ForbiddenError(_REFUSAL)
    return field.default

"""The names under which scans and masks can be added to a study."""

import re

from sqlalchemy.orm import Session

from ...core.errors import ConflictError, InputError, TooLargeError
from ...core.kinds import OWN_METHODS
from ...core.limits import MAX_METHODS, MAX_NAME_CHARS
from ...core.words import EXPERT, SCAN
from ...store import files
from ..setup import read_setup

_NAME = re.compile(rf"[^./\\\s][^/\\]{{0,{MAX_NAME_CHARS - 1}}}(?<!\s)")


def names_in_use(session: Session) -> set[str]:
    """Return the names that a new method cannot take."""
    methods = (method.key for method in read_setup(session).methods)
    return {SCAN, EXPERT, *OWN_METHODS, *methods, *files.slots_in_use(session)}


def check_new_method(session: Session, name: str) -> None:
    """Refuse a name that is faulty or in use, and any name past the limit of methods."""
    check_name(name)
    if name.casefold() in map(str.casefold, names_in_use(session)):
        raise ConflictError(f"the name {name} is in use; choose another, or remove that method")
    if len(read_setup(session).methods) >= MAX_METHODS:
        raise TooLargeError(f"the study has reached the limit of {MAX_METHODS} methods")


def check_name(name: str) -> None:
    """Refuse a name that could not be part of a path or an address."""
    if not (_NAME.fullmatch(name) and name.isprintable()):
        raise InputError(
            f"{name!r} cannot be a name: it takes up to {MAX_NAME_CHARS} printable "
            "characters, no slash, and no dot or space at its start"
        )

"""A study's mapping: its series, what each is, and whose each file is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from ..core.errors import InputError
from ..core.kinds import OWN_METHODS
from ..core.limits import MAX_NAME_CHARS
from ..core.words import EXPERT, SCAN

SeriesRole = Literal["scan", "expert", "method", "probability", "brain", "transform", "ignored"]
SERIES_ROLES: tuple[SeriesRole, ...] = get_args(SeriesRole)
MAKES_A_CASE = ("scan", "expert", "method")


@dataclass
class Series:
    """The files that play the same part in every case."""

    pattern: str
    role: SeriesRole
    name: str = ""  # a scan's contrast, an expert's name, or a method's key
    why: str = ""
    question: str = ""
    may_be_expert: bool = False  # so naming the expert answers its question
    space: str = ""  # that its name speaks of
    threshold: float | None = None  # that its tool asks for
    labels: tuple[int, ...] = ()  # that its data set calls lesion
    ignore_label: int | None = None
    lesion: int = 0  # which of an expert's lesions it holds; 0 is the primary
    is_unread: bool = False  # none of its files could be read, so its role is only by its name
    is_set: bool = False  # by a pattern in the settings
    files: dict[str, list[str]] = field(default_factory=dict)  # by case; vanished ones too
    # Cases whose file came after another had taken its place, and so does not take it over.
    came_late: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Mapping:
    """Where several series could fill one place in a case, the first does."""

    series: list[Series] = field(default_factory=list)
    subjects: dict[str, str] = field(default_factory=dict)  # by case
    unplaced: dict[str, str] = field(default_factory=dict)  # why, by path
    doubts: dict[str, str] = field(default_factory=dict)  # why a placed file cannot be used
    seen: str = ""  # a digest of the folder's listing
    layout: str = "auto"  # the setting under which it was made

    @property
    def reference(self) -> str | None:
        """The expert against whom masks are scored. There is none while that is in question."""
        return next((s.name for s in self.series if s.role == "expert" and not s.question), None)

    def find(self, written: str) -> Series:
        """Find a series by its pattern, its name, or any part of its pattern that no other has."""
        for fits in (
            [series for series in self.series if series.pattern == written],
            [series for series in self.series if series.name == written],
            [series for series in self.series if written.casefold() in series.pattern.casefold()],
        ):
            if len(fits) == 1:
                return fits[0]
        known = ", ".join(series.pattern for series in (fits or self.series)[:12])
        raise InputError(
            f"{written} names {'several series' if fits else 'no series'}; use one of {known}"
        )

    def with_role(self, written: str, role: SeriesRole, name: str = "") -> "Mapping":
        """Give a series a role. An expert becomes the reference, and a scan the one shown."""
        old = self.find(written)
        others = [series for series in self.series if series is not old]
        new = replace(
            old,
            role=role,
            name=_checked_name(old, role, name, others),
            why="chosen by a lead",
            question="",
            may_be_expert=False,
            is_unread=False,
            came_late=[],
            lesion=old.lesion if role == old.role else 0,
        )
        if old.role == role == "method":  # its probability map follows a new key
            follows = [s for s in others if (s.role, s.name) == ("probability", old.name)]
            others = [replace(s, name=new.name) if s in follows else s for s in others]
        experts = {series.name for series in others if series.role == "expert"}
        if role == "expert" or (old.role == "expert" and old.question and len(experts) == 1):
            others = [_settled_by(new, s) if s.may_be_expert else s for s in others]
        elif (old.role, old.name) == ("expert", self.reference) and old.name not in experts:
            others = [_asked_again(s) if s.role == "expert" else s for s in others]
        # A new name alone changes no preference, and neither does naming a further expert.
        if name and (role == old.role == "scan" or (role == "expert" and self.reference)):
            others.insert(self.series.index(old) if role == old.role else len(others), new)
            return replace(self, series=others)
        return replace(self, series=[new, *others])


def as_key(name: str) -> str:
    """Return a method's key. A lab's files get another where lesionqc uses the name itself."""
    return f"{name} (lab)" if name.casefold() in (SCAN, EXPERT, *OWN_METHODS) else name


def unused_name(name: str, taken: Iterable[str]) -> str:
    used = {other.casefold() for other in taken}
    names = (f"{name} {number}" if number > 1 else name for number in range(1, len(used) + 2))
    return next(one for one in names if one.casefold() not in used)


def _settled_by(expert: Series, other: Series) -> Series:
    """Masks that are named like the expert's, but for a number or initials, are a colleague's."""
    kin = {re.sub(r"\d+|(?<=[_ -])[A-Z]{2,3}(?![^\W_])", "", s.pattern) for s in (expert, other)}
    if len(kin) == 1 and expert.role == "expert":
        other = replace(other, role="expert", why="it is named like the expert's")
    return replace(other, question="", may_be_expert=False)


def _asked_again(series: Series) -> Series:
    return replace(series, question="Are these the masks to score against?", may_be_expert=True)


def _checked_name(old: Series, role: SeriesRole, name: str, others: list[Series]) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME_CHARS or not name.isprintable() or set(name) & set("/\\;"):
        raise InputError(f"a name has up to {MAX_NAME_CHARS} characters, and no slash or semicolon")
    alike = [series.name for series in others if series.role == role]
    if role == "probability":
        methods = list(dict.fromkeys(series.name for series in others if series.role == "method"))
        name = name or (
            old.name if old.name in methods else methods[0] if len(methods) == 1 else ""
        )
        if name not in methods:
            raise InputError(
                f"name the method of this probability map: one of {', '.join(methods) or 'none'}"
            )
    elif role == "scan":
        name = name.casefold()
    elif name:  # the very name of another series joins the two
        name = next((other for other in alike if other.casefold() == name.casefold()), name)
    if not name:
        name = old.name if role == old.role else unused_name(old.name or role, alike)
    return as_key(name) if role == "method" else name

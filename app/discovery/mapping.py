"""A study's mapping: its series, what each is, and whose each file is.

A *slot* is what one series fills in a case: a contrast, an expert's mask or a method's, say.
"""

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
CASE_MAKING_ROLES = ("scan", "expert", "method")  # a case needs a file in one of these
_MAX_PATTERNS_IN_MESSAGE = 12


@dataclass
class Series:
    """The files that play the same part in every case."""

    pattern: str  # with {case} for the ID, and * for anything else that varies
    role: SeriesRole
    name: str = ""  # a scan's contrast, an expert's name, or a method's key
    why: str = ""  # it has this series role
    question: str = ""  # for a lead; blank if there is none
    may_be_expert: bool = False  # so naming the expert answers its question
    space: str = ""  # that its name speaks of
    threshold: float | None = None  # that its tool asks for
    labels: tuple[int, ...] = ()  # that its data set calls lesion
    ignore_label: int | None = None
    lesion: int = 0  # which of an expert's lesions it holds; 0 is the primary
    is_unread: bool = False  # none of its files could be read, so only its name was judged
    is_set: bool = False  # by a pattern in the settings
    files: dict[str, list[str]] = field(default_factory=dict)  # by case; vanished ones too
    # Cases whose file came after another had filled its slot, and so does not take it over.
    came_late: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class StudyMapping:
    """A study's series and their files. Where several could fill one slot, the first does."""

    series: list[Series] = field(default_factory=list)
    subjects: dict[str, str] = field(default_factory=dict)  # by case
    unplaced: dict[str, str] = field(default_factory=dict)  # why a file is in no case, by path
    doubts: dict[str, str] = field(default_factory=dict)  # why a case's file cannot be used
    seen: str = ""  # a digest of the folder's listing
    layout: str = "auto"  # the setting under which it was made

    @property
    def reference(self) -> str | None:
        """The name of the expert against whom masks are scored; None while that is in question."""
        experts = (series for series in self.series if series.role == "expert")
        return next((expert.name for expert in experts if not expert.question), None)

    def find(self, query: str) -> Series:
        """Return the series with this pattern, this name, or else this part of a pattern."""
        for matches in (
            [series for series in self.series if series.pattern == query],
            [series for series in self.series if series.name == query],
            [series for series in self.series if query.casefold() in series.pattern.casefold()],
        ):
            if len(matches) == 1:
                return matches[0]
        choices = (matches or self.series)[:_MAX_PATTERNS_IN_MESSAGE]
        patterns = ", ".join(series.pattern for series in choices)
        raise InputError(
            f"{query} names {'several series' if matches else 'no series'}; use one of {patterns}"
        )

    def with_role(self, query: str, role: SeriesRole, name: str = "") -> "StudyMapping":
        """Return the mapping with a lead's choice of series role, and perhaps name, for a series.

        Without a name, an expert becomes the reference, and a scan the one that is shown.
        """
        old_series = self.find(query)
        other_series = [series for series in self.series if series is not old_series]
        new_series = replace(
            old_series,
            role=role,
            name=_checked_name(old_series, role, name, other_series),
            why="chosen by a lead",
            question="",
            may_be_expert=False,
            is_unread=False,
            came_late=[],
            lesion=old_series.lesion if role == old_series.role else 0,
        )
        if old_series.role == role == "method":  # its probability map follows a new key
            probability_maps = [
                series
                for series in other_series
                if (series.role, series.name) == ("probability", old_series.name)
            ]
            other_series = [
                replace(series, name=new_series.name) if series in probability_maps else series
                for series in other_series
            ]
        other_experts = {series.name for series in other_series if series.role == "expert"}
        was_expert = old_series.role == "expert"
        if role == "expert" or (was_expert and old_series.question and len(other_experts) == 1):
            other_series = [
                _with_question_settled(series, new_series) if series.may_be_expert else series
                for series in other_series
            ]
        elif (
            was_expert
            and old_series.name == self.reference
            and old_series.name not in other_experts
        ):
            other_series = [
                _with_reference_question(series) if series.role == "expert" else series
                for series in other_series
            ]
        # A new name alone changes no preference, and neither does naming a further expert.
        if name and (role == old_series.role == "scan" or (role == "expert" and self.reference)):
            index = self.series.index(old_series) if role == old_series.role else len(other_series)
            other_series.insert(index, new_series)
            return replace(self, series=other_series)
        return replace(self, series=[new_series, *other_series])


def as_method_key(name: str) -> str:
    """Return a method's key: its name, with ` (lab)` after one that lesionqc uses itself."""
    return f"{name} (lab)" if name.casefold() in (SCAN, EXPERT, *OWN_METHODS) else name


def unused_name(name: str, taken_names: Iterable[str]) -> str:
    """Return the first of `name`, `name 2`, `name 3`, ... that is not taken, in any letter case."""
    folded_names = {taken_name.casefold() for taken_name in taken_names}
    numbers = range(1, len(folded_names) + 2)
    candidates = (f"{name} {number}" if number > 1 else name for number in numbers)
    return next(candidate for candidate in candidates if candidate.casefold() not in folded_names)


def _with_question_settled(series: Series, answered_series: Series) -> Series:
    """Return a series without its question, now that a lead has answered that of another.

    Masks that are named like the expert's, but for a number or initials, are a colleague's.
    """
    bare_patterns = {
        re.sub(r"\d+|(?<=[_ -])[A-Z]{2,3}(?![^\W_])", "", pattern)
        for pattern in (answered_series.pattern, series.pattern)
    }
    if len(bare_patterns) == 1 and answered_series.role == "expert":
        series = replace(series, role="expert", why="it is named like the expert's")
    return replace(series, question="", may_be_expert=False)


def _with_reference_question(series: Series) -> Series:
    return replace(series, question="Are these the masks to score against?", may_be_expert=True)


def _checked_name(
    old_series: Series, role: SeriesRole, name: str, other_series: list[Series]
) -> str:
    """Return a series' name in its new series role: the lead's, if valid, or else a default."""
    name = " ".join(name.split())
    if len(name) > MAX_NAME_CHARS or not name.isprintable() or set(name) & set("/\\;"):
        raise InputError(f"a name has up to {MAX_NAME_CHARS} characters, and no slash or semicolon")
    peer_names = [series.name for series in other_series if series.role == role]
    if role == "probability":
        methods = list(
            dict.fromkeys(series.name for series in other_series if series.role == "method")
        )
        if not name and old_series.name in methods:
            name = old_series.name
        elif not name and len(methods) == 1:
            name = methods[0]
        if name not in methods:
            raise InputError(
                f"name the method of this probability map: one of {', '.join(methods) or 'none'}"
            )
    elif role == "scan":
        name = name.casefold()
    elif name:  # the very name of another series joins the two
        name = next((peer for peer in peer_names if peer.casefold() == name.casefold()), name)
    if not name and role == old_series.role:
        name = old_series.name
    elif not name:
        name = unused_name(old_series.name or role, peer_names)
    return as_method_key(name) if role == "method" else name

"""Filters and order, the same in pages, REST and commands."""

from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

from ...core.errors import InputError
from ...core.hints import HINTS
from ...core.measurement import METRICS
from ...core.words import DISPUTED, STATUSES, VERDICTS
from ...store.selections import Criteria
from ..access.user import User
from ..access.visibility import Visibility

_MAX_TEXT_CHARS = 2000

CasesBehind = Callable[[User, str], list[str]]  # from the link of a count to its cases
Text = Annotated[str, Field(max_length=_MAX_TEXT_CHARS, pattern=r"^[^\x00]*$")]
_ShowByVerdict = Literal["approved", "flagged", "disputed", "resolved", "unresolved", "no_final"]
Show = Literal["", "todo", "mine", "later", "drafts", "excluded", _ShowByVerdict]

VERDICT_FILTERS = ("unreviewed", "flagged", "approved", *VERDICTS, DISPUTED, "rerun", "stale")
SORTS = ("case", "worst", "reviewed_at", *METRICS)
SHOWS_BY_VERDICT = get_args(_ShowByVerdict)
_SUGGESTIONS = ("pass", "empty", "misclassified")


class Selection(BaseModel):
    """Filters that take several values take them with commas between."""

    verdict: Text = Field(default="", description=f"Any of {', '.join(VERDICT_FILTERS)}")
    method: Text = ""
    status: Text = Field(default="", description=f"Any of {', '.join(STATUSES)}")
    suggestion: Text = Field(default="", description="Any of pass, empty, misclassified")
    hint: Text = Field(default="", description="A hint's code, or any")
    show: Show = Field(default="", description="A kind of case")
    q: Text = Field(default="", description="Part of a case's ID")
    case: list[Text] = Field(default=[], description="A case's ID; repeat it for several")
    fact: list[Text] = Field(default=[], description="NAME=VALUE; repeat it for several")
    group: Text = Field(default="", description="The cases behind a count on the results page")
    sort: Text = Field(
        default="case", description="case, worst, reviewed_at or a metric; -dice descends"
    )


def criteria_of(
    visibility: Visibility, selection: Selection, cases_behind: CasesBehind
) -> Criteria:
    """Return a selection as the store takes it. Unknown and hidden filters are refused."""
    _check_blinding(visibility, selection)
    method_keys = [method.key for method in visibility.listed_methods]
    facts = [fact.partition("=")[::2] for fact in selection.fact if fact]
    _check_choices("fact", [name for name, _ in facts], visibility.facts)
    sort = selection.sort or "case"
    _check_choices("sort", [sort.removeprefix("-")], SORTS)

    hints = _parse_choices("hint", selection.hint, ("any", *HINTS))
    ids: Sequence[str] | None = selection.case or None
    if selection.group:
        named_cases = set(selection.case)
        counted_cases = cases_behind(visibility.user, selection.group)
        ids = [case for case in counted_cases if not named_cases or case in named_cases]
    return Criteria(
        visibility.user.id,
        own_verdicts_only="verdicts" in visibility.hidden,
        ids=ids,
        search=selection.q.strip(),
        show=selection.show,
        facts=facts,
        verdicts=_parse_choices("verdict", selection.verdict.lower(), VERDICT_FILTERS),
        methods=_parse_choices("method", selection.method, method_keys),
        statuses=_parse_choices("status", selection.status, STATUSES),
        suggestions=_parse_choices("suggestion", selection.suggestion, _SUGGESTIONS),
        hints=visible_hints(visibility) if "any" in hints else hints,
        sort=sort,
    )


def visible_hints(visibility: Visibility) -> list[str]:
    """Return the codes of the hints that reveal nothing that is hidden."""
    return [code for code, kind in HINTS.items() if visibility.hidden.isdisjoint(kind.reveals)]


def _check_blinding(visibility: Visibility, selection: Selection) -> None:
    """Refuse to filter or sort by something hidden, which would reveal it."""
    sort = selection.sort.removeprefix("-")
    if selection.method:
        visibility.require("methods")
    if selection.suggestion:
        visibility.require("suggestions")
    if selection.hint or sort == "worst" or sort in METRICS:
        visibility.require("metrics")
    for code in HINTS.keys() & map(str.strip, selection.hint.split(",")):
        visibility.require(*HINTS[code].reveals)
    if (
        selection.show in SHOWS_BY_VERDICT
        or sort == "reviewed_at"
        or "stale" in selection.verdict.lower()
    ):
        visibility.require("verdicts")


def _parse_choices(parameter: str, text: str, allowed: Collection[str]) -> list[str]:
    """Return the choices between the commas of a filter, and refuse one that is not allowed."""
    if text in allowed:  # a method's name may have a comma in it
        return [text]
    choices = [part.strip() for part in text.split(",") if part.strip()]
    _check_choices(parameter, choices, allowed)
    return choices


def _check_choices(parameter: str, choices: Sequence[str], allowed: Collection[str]) -> None:
    for choice in choices:
        if choice not in allowed:
            raise InputError(
                f"{parameter} {choice!r} is not known; use {', '.join(allowed) or 'none'}"
            )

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

CasesBehind = Callable[[User, str], list[str]]  # from a count on the results page to its cases
Text = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]
Show = Literal[
    "", "todo", "mine", "later", "drafts", "excluded",
    "approved", "flagged", "disputed", "resolved", "unresolved", "no_final",
]  # fmt: skip

VERDICT_FILTERS = ("unreviewed", "flagged", "approved", *VERDICTS, DISPUTED, "rerun", "stale")
SORTS = ("case", "worst", "reviewed_at", *METRICS)
SHOWS_OF_VERDICTS = get_args(Show)[6:]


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
    _check_blinding(visibility, selection)
    keys = [method.key for method in visibility.listed_methods]
    facts = [fact.partition("=")[::2] for fact in selection.fact if fact]
    _check("fact", [name for name, _ in facts], visibility.facts)
    sort = selection.sort or "case"
    _check("sort", [sort.removeprefix("-")], SORTS)

    hints = _split("hint", selection.hint, ("any", *HINTS))
    ids: Sequence[str] | None = selection.case or None
    if selection.group:
        chosen = set(selection.case)
        ids = [
            c for c in cases_behind(visibility.user, selection.group) if not chosen or c in chosen
        ]
    return Criteria(
        visibility.user.id,
        own_verdicts_only="verdicts" in visibility.hidden,
        ids=ids,
        search=selection.q.strip(),
        show=selection.show,
        facts=facts,
        verdicts=_split("verdict", selection.verdict.lower(), VERDICT_FILTERS),
        methods=_split("method", selection.method, keys),
        statuses=_split("status", selection.status, STATUSES),
        suggestions=_split("suggestion", selection.suggestion, VERDICTS[:3]),
        hints=visible_hints(visibility) if "any" in hints else hints,
        sort=sort,
    )


def visible_hints(visibility: Visibility) -> list[str]:
    return [code for code, kind in HINTS.items() if visibility.hidden.isdisjoint(kind.reveals)]


def _check_blinding(visibility: Visibility, selection: Selection) -> None:
    """Filtering or sorting by something hidden would show it."""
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
        selection.show in SHOWS_OF_VERDICTS
        or sort == "reviewed_at"
        or "stale" in selection.verdict.lower()
    ):
        visibility.require("verdicts")


def _split(name: str, text: str, allowed: Collection[str]) -> list[str]:
    values = (
        [text] if text in allowed else [part.strip() for part in text.split(",") if part.strip()]
    )
    _check(name, values, allowed)
    return values


def _check(name: str, values: Sequence[str], allowed: Collection[str]) -> None:
    for value in values:
        if value not in allowed:
            raise InputError(f"{name} {value!r} is not known; use {', '.join(allowed) or 'none'}")

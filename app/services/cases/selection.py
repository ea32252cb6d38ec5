"""Filters and order, the same in pages, REST and commands."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

from ...core.errors import InputError
from ...core.words import DISPUTED, HINTS, METRICS, STATUSES, VERDICTS
from ...store.selections import Criteria
from ..access.visibility import TELLTALE_HINTS, Sight
from ..study import Study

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


def criteria_of(study: Study, sight: Sight, selection: Selection) -> Criteria:
    _check_blinding(sight, selection)
    keys = [method.key for method in sight.setup.methods]
    facts = [fact.partition("=")[::2] for fact in selection.fact if fact]
    _check("fact", [name for name, _ in facts], sight.facts)
    sort = selection.sort or "case"
    _check("sort", [sort.removeprefix("-")], SORTS)

    ids: Sequence[str] | None = selection.case or None
    if selection.group:
        from ..reporting.results import cases_behind

        ids = [c for c in cases_behind(study, sight.user, selection.group) if not ids or c in ids]
    return Criteria(
        sight.user.id,
        own_verdicts_only="verdicts" in sight.hidden,
        ids=ids,
        search=selection.q.strip(),
        show=selection.show,
        facts=facts,
        verdicts=_split("verdict", selection.verdict.lower(), VERDICT_FILTERS),
        methods=_split("method", selection.method, keys),
        statuses=_split("status", selection.status, STATUSES),
        suggestions=_split("suggestion", selection.suggestion, VERDICTS[:3]),
        hints=_split("hint", selection.hint, ("any", *HINTS)),
        sort=sort,
    )


def _check_blinding(sight: Sight, selection: Selection) -> None:
    sort = selection.sort.removeprefix("-")
    if selection.method or TELLTALE_HINTS & {*map(str.strip, selection.hint.split(","))}:
        sight.require_visible("methods")
    if selection.suggestion:
        sight.require_visible("suggestions")
    if selection.hint or sort == "worst" or sort in METRICS:
        sight.require_visible("metrics")
    if selection.show in SHOWS_OF_VERDICTS or sort == "reviewed_at":
        sight.require_visible("verdicts")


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

"""A mask row: the one shape in which masks leave lesionqc."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from ...core.blinding import HasStandIns, Hidden, Public, RevealsSuggestions, RevealsVerdicts
from ...core.hints import Hint, codes_of
from ...core.kinds import KINDS, MaskKind
from ...core.measurement import METRICS, Assessment, Metrics
from ...core.review import Judgement, Standing
from ...core.words import Verdict

_FIRST_METRICS = 12  # newer metrics come last in a table, so that no column moves

# The columns of a table of masks. Facts become columns too; the other fields are in JSON only.
COLUMNS = (
    *("case", "method", "status", "problem", "suggestion", "hints"),
    *("verdict", "reasons", "note", "reviewer", "reviewed_at", "version"),
    *list(METRICS)[:_FIRST_METRICS],
    *("value_rule", "alignment", "subject", "excluded", "stale"),
    *list(METRICS)[_FIRST_METRICS:],
)


def fact_column(fact: str, columns: Collection[str]) -> str:
    """Return the heading of a fact's column, which must differ from a table's other `columns`."""
    return f"fact_{fact}" if fact in columns else fact


@dataclass(frozen=True, kw_only=True)
class LatestReview(Judgement):
    """One person's latest review of a mask as it is now."""

    reviewer: Public[str]
    reviewed_at: Public[str]


@dataclass(frozen=True)
class _MaskKey:
    case: Public[str]
    method: Public[str]  # its key or, where methods are hidden, an alias


@dataclass(frozen=True, kw_only=True)
class MaskRow(Metrics, Standing, Assessment, _MaskKey, HasStandIns):
    """A mask's metrics, hints and verdict. A value that is undefined or hidden is None."""

    hints: Public[list[str]] = field(default_factory=list)  # follows `hint_details`
    hint_details: Public[list[Hint]] = field(default_factory=list)  # each declares what it reveals
    subject: Public[str | None] = None
    excluded: Public[str | None] = None
    facts: Public[dict[str, str]] = field(default_factory=dict)
    kind: Public[MaskKind] = "method"
    has_file: Public[bool] = True
    label: Public[str] = ""
    colour: Public[str] = ""
    tag: Public[str] = ""
    shortcut: RevealsSuggestions[Verdict | None] = None  # what accepting the suggestions gives it
    own: Public[LatestReview | None] = None  # the reader's
    revision: Public[int] = 0  # of the reader's own review
    decision_revision: RevealsVerdicts[int] = 0
    decision: RevealsVerdicts[Judgement | None] = None  # one that has no verdict yet
    opinions: RevealsVerdicts[list[LatestReview]] = field(default_factory=list)  # in a case view

    def with_stand_ins(self, hidden: Hidden) -> Self:
        """Return the row for a blinded reader, whose own review replaces the standing one."""
        row = replace(self, hints=codes_of(self.hint_details))
        if "methods" in hidden:
            row = replace(row, kind=row.kind if KINDS[row.kind].follows_review else "method")
            if row.status not in ("ok", "pending"):
                vague_problem = "this mask cannot be scored; a lead can see why"
                row = replace(row, problem=vague_problem if row.has_file else "no file")
        if review := self.own:
            row = replace(
                row, verdict=review.verdict, reasons=review.reasons, note=review.note or None
            )
            if review.verdict:
                row = replace(row, reviewer=review.reviewer, reviewed_at=review.reviewed_at)
        return row

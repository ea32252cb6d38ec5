"""A mask row: the one shape in which masks leave lesionqc."""

from dataclasses import dataclass, field, replace
from typing import Self

from ...core.blinding import HasStandIns, Hidden, Public, RevealsSuggestions, RevealsVerdicts
from ...core.hints import Hint, codes_of
from ...core.kinds import KINDS, MaskKind
from ...core.measurement import METRICS, Assessment, Metrics
from ...core.review import Judgement, Standing
from ...core.words import Verdict

_FIRST_METRICS = 12  # newer ones come last, so that no column moves

# Of a table. The other fields are in JSON only, but for the facts, which become columns too.
COLUMNS = (
    *("case", "method", "status", "problem", "suggestion", "hints"),
    *("verdict", "reasons", "note", "reviewer", "reviewed_at", "version"),
    *list(METRICS)[:_FIRST_METRICS],
    *("value_rule", "alignment", "subject", "excluded", "stale"),
    *list(METRICS)[_FIRST_METRICS:],
)


@dataclass(frozen=True, kw_only=True)
class Opinion(Judgement):
    """One person's latest review of a mask as it is now."""

    reviewer: Public[str]
    reviewed_at: Public[str]


@dataclass(frozen=True)
class _Place:
    case: Public[str]
    method: Public[str]  # its key or, where methods are hidden, an alias


@dataclass(frozen=True, kw_only=True)
class MaskRow(Metrics, Standing, Assessment, _Place, HasStandIns):
    """An undefined value is None, and so is one that blinding hides."""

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
    own: Public[Opinion | None] = None
    revision: Public[int] = 0  # of the reader's own review
    decision_revision: RevealsVerdicts[int] = 0
    decision: RevealsVerdicts[Judgement | None] = None  # one that has no verdict yet
    opinions: RevealsVerdicts[list[Opinion]] = field(default_factory=list)  # in a case's own rows

    def with_stand_ins(self, hidden: Hidden) -> Self:
        """A blinded reviewer's own review takes the place of the standing one."""
        row = replace(self, hints=codes_of(self.hint_details))
        if "methods" in hidden:
            row = replace(row, kind=row.kind if KINDS[row.kind].follows_review else "method")
            if row.status not in ("ok", "pending"):
                unnamed = "this mask cannot be scored; a lead can see why"
                row = replace(row, problem=unnamed if row.has_file else "no file")
        if own := self.own:
            row = replace(row, verdict=own.verdict, reasons=own.reasons, note=own.note or None)
        if own and own.verdict:
            row = replace(row, reviewer=own.reviewer, reviewed_at=own.reviewed_at)
        return row

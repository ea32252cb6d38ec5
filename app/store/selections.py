"""Which cases and masks a selection holds, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    and_,
    exists,
    false,
    func,
    or_,
    select,
    true,
)
from sqlalchemy.orm import Session

from ..core.hints import Hint
from ..core.kinds import AFTER_REVIEW, AUTOMATIC, MaskKind
from ..core.measurement import Assessment, Metrics
from ..core.review import Standing
from ..core.words import DISPUTED, FLAGS, NO_MASK, CaseState
from .cases import PRESENT
from .database import ForCases, among
from .derived import MASK_COLUMNS, Case, CaseFact, CaseMask, Opinion
from .records import DraftStep, Mark, MarkKind

Test = ColumnElement[bool]
_MASKS, _OPINIONS = CaseMask.__table__, Opinion.__table__
_QUEUED_AT_ONCE = 50  # cases
_INCLUDED = Case.excluded.is_(None)
_OF_THE_CASE = CaseMask.case == Case.id
# With a method named, these kinds of case ask the same of that method's mask.
_SHOW_OF_A_MASK = {
    **dict.fromkeys(("flagged", "resolved", "unresolved"), "flagged"),
    "disputed": DISPUTED,
    "todo": "unreviewed",
}


@dataclass(frozen=True)
class Criteria:
    """A selection, checked and made concrete by the service that knows who is asking."""

    user_id: int
    own_verdicts_only: bool = False
    ids: Sequence[str] | None = None
    search: str = ""
    show: str = ""
    facts: Sequence[tuple[str, str]] = ()
    verdicts: Sequence[str] = ()
    methods: Sequence[str] = ()
    statuses: Sequence[str] = ()
    suggestions: Sequence[str] = ()
    hints: Sequence[str] = ()
    sort: str = "case"


class SelectedMask(NamedTuple):
    """What a row needs of a mask. It loads several times faster than a record that can change."""

    case: str
    method: str
    kind: MaskKind
    stamp: str | None
    assessment: Assessment
    metrics: Metrics
    standing: Standing
    hints: list[Hint] | None
    study_hints: list[Hint] | None


_SELECTED = select(
    *(CaseMask.case, CaseMask.method, CaseMask.kind, CaseMask.stamp, CaseMask.assessment),
    *(CaseMask.metrics, CaseMask.standing, CaseMask.hints, CaseMask.study_hints),
)
_EVERY_MASK = ForCases(_SELECTED, CaseMask.case)


class Tally(NamedTuple):
    excluded: str | None
    state: CaseState
    open: bool
    due: bool
    has_final: bool
    cases: int


def case_ids(
    session: Session, criteria: Criteria, limit: int | None = None, offset: int = 0
) -> list[str]:
    """Return the IDs of the selected cases, in the selection's order."""
    query = select(Case.id).where(*_case_tests(criteria), *_has_a_selected_mask(criteria))
    return list(session.scalars(query.order_by(*_order(criteria)).limit(limit).offset(offset)))


def queue(session: Session, todo: Criteria, after: str, *, assigned: bool) -> dict[str, str]:
    """Return the next cases that a person has yet to review, with their keys in the order."""
    user_id = todo.user_id
    assigned_cases = select(Mark.case).where(Mark.kind == "assigned", Mark.user_id == user_id)
    query = select(Case.id, Case.sort_key).where(
        *_case_tests(todo),
        ~_marked("later", user_id),
        Case.id.in_(assigned_cases) if assigned else ~_marked("assigned", user_id),
        Case.sort_key > after,
    )
    return dict(session.execute(query.order_by(Case.sort_key).limit(_QUEUED_AT_ONCE)).all())


def count_cases(session: Session, criteria: Criteria) -> int:
    tests = *_case_tests(criteria), *_has_a_selected_mask(criteria)
    return session.scalar(select(func.count()).select_from(Case).where(*tests)) or 0


def count_masks(session: Session, criteria: Criteria) -> int:
    return session.scalar(_selected(criteria, func.count())) or 0


def mask_cases(session: Session, criteria: Criteria, limit: int, offset: int) -> list[str]:
    """Return, for a page of mask rows, the case of each."""
    query = _selected(criteria, Case.id).order_by(*_order(criteria))
    return list(session.scalars(query.limit(limit).offset(offset)))


def masks(session: Session, criteria: Criteria, ids: Sequence[str]) -> list[SelectedMask]:
    """Return the selected masks of some cases."""
    tests, query = _mask_tests(criteria), _EVERY_MASK
    if tests or criteria.own_verdicts_only:
        filtered = _SELECTED.join(Case, _OF_THE_CASE).where(*tests, _is_visible(criteria))
        query = ForCases(filtered, CaseMask.case)
    return [SelectedMask(*row) for row in query.rows(session, ids)]


def has_reviewed(session: Session, user_id: int, case: str) -> bool:
    """Whether a person has given a verdict to each of a case's original masks."""
    return not session.scalar(select(_awaits_verdict(user_id, case)))


def tally(session: Session) -> list[Tally]:
    """Return the number of cases in each combination of states. An index alone answers it."""
    columns = Case.excluded, Case.state, Case.open, Case.due, Case.has_final
    rows = session.execute(select(*columns, func.count()).where(PRESENT).group_by(*columns))
    return [Tally(*row) for row in rows]


def _selected(criteria: Criteria, column: Any) -> Select[Any]:
    query = select(column).join_from(Case, CaseMask, _OF_THE_CASE)
    return query.where(*_case_tests(criteria), *_mask_tests(criteria), _is_visible(criteria))


def _has_a_selected_mask(criteria: Criteria) -> list[Test]:
    tests = _mask_tests(criteria)
    return [_any_mask(*tests, _is_visible(criteria))] if tests else []


def _any_mask(*tests: Test) -> Test:
    return exists().where(_OF_THE_CASE, *tests).correlate(Case)


def _verdict_of(user_id: int, mask: Any = _MASKS) -> ColumnElement[Any]:
    """Return a subquery for one person's verdict on a mask."""
    opinion = _OPINIONS.alias()
    is_by_the_person = (
        opinion.c.case == mask.c.case,
        opinion.c.method == mask.c.method,
        opinion.c.user_id == user_id,
    )
    return select(opinion.c.verdict).where(*is_by_the_person).correlate(mask).scalar_subquery()


def _is_reviewable(mask: FromClause) -> Test:
    """Return the test that a mask has a file, which may still have to be read."""
    return mask.c.stamp.is_not(None) & mask.c.status.not_in(NO_MASK)


def _awaits_verdict(user_id: int, case: Any) -> Test:
    """Return the test that a case has an original mask without this person's verdict."""
    sibling = _MASKS.alias()
    is_original = sibling.c.kind.not_in(AFTER_REVIEW), _is_reviewable(sibling)
    is_unjudged = _verdict_of(user_id, sibling).is_(None)
    return (
        exists().where(sibling.c.case == case, *is_original, is_unjudged).correlate_except(sibling)
    )


def _is_visible(criteria: Criteria) -> Test:
    """Return the test that a person may see a mask.

    A correction would reveal a flag, so a blinded reviewer sees it after their own verdicts.
    """
    if not criteria.own_verdicts_only:
        return true()
    return CaseMask.kind.not_in(AFTER_REVIEW) | ~_awaits_verdict(criteria.user_id, CaseMask.case)


def _mask_tests(criteria: Criteria) -> list[Test]:
    filters = (
        (MASK_COLUMNS.method, criteria.methods),
        (MASK_COLUMNS.status, criteria.statuses),
        (MASK_COLUMNS.suggestion, criteria.suggestions),
    )
    tests: list[Test] = [column.in_(values) for column, values in filters if values]
    if criteria.verdicts:
        tests.append(or_(*(_verdict_test(word, criteria) for word in criteria.verdicts)))
    if criteria.methods and criteria.show in _SHOW_OF_A_MASK:
        tests.append(_verdict_test(_SHOW_OF_A_MASK[criteria.show], criteria))
    if criteria.hints:
        has_hint = CaseMask.hint_codes.contains
        tests.append(or_(*(has_hint(code, autoescape=True) for code in criteria.hints)))
    return tests


def _verdict_test(word: str, criteria: Criteria) -> Test:
    """Return the test for one word of the filter. Excluded cases fit only if they are asked for."""
    counts = true() if criteria.show == "excluded" else _INCLUDED
    verdict = _verdict_of(criteria.user_id) if criteria.own_verdicts_only else MASK_COLUMNS.verdict
    no_mask = MASK_COLUMNS.status.in_(NO_MASK)
    match word:
        case "flagged":
            return counts & verdict.in_(FLAGS)
        case "approved":
            return counts & (verdict == "pass")
        case "unreviewed":
            return counts & verdict.is_(None) & ~no_mask
        case "rerun":
            failed = verdict.in_(FLAGS) | (no_mask & _was_expected(criteria))
            return counts & failed & CaseMask.kind.in_(AUTOMATIC)
        case "stale":
            return counts & (MASK_COLUMNS.stale == true())
    return counts & (verdict == word)


def _was_expected(criteria: Criteria) -> Test:
    """Return the test that a mask without a file is missed: its method is named, or none passed."""
    if criteria.methods or criteria.own_verdicts_only:
        return true()
    sibling = _MASKS.alias()
    passed = exists().where(sibling.c.case == CaseMask.case, sibling.c.verdict == "pass")
    return CaseMask.stamp.is_not(None) | ~passed.correlate_except(sibling)


def _case_tests(criteria: Criteria) -> list[Test]:
    tests = [PRESENT]
    if criteria.ids is not None:
        tests.append(among(Case.id, criteria.ids))
    if criteria.search:
        tests.append(Case.id.icontains(criteria.search, autoescape=True))
    for name in dict(criteria.facts):
        values = [value for key, value in criteria.facts if key == name]
        has_fact = CaseFact.name == name, CaseFact.value.in_(values)
        tests.append(Case.id.in_(select(CaseFact.case).where(*has_fact)))
    return [*tests, _show_test(criteria)] if criteria.show else tests


def _marked(kind: MarkKind, user_id: int) -> Test:
    return exists().where(Mark.case == Case.id, Mark.kind == kind, Mark.user_id == user_id)


def _is_left_for(criteria: Criteria) -> Test:
    """Return the test that a case still has something for this person to review."""
    unjudged = MASK_COLUMNS.verdict.is_(None), _verdict_of(criteria.user_id).is_(None)
    has_unjudged_mask = _any_mask(_is_reviewable(_MASKS), *unjudged, _is_visible(criteria))
    if criteria.own_verdicts_only:
        return has_unjudged_mask
    opinion = _OPINIONS.alias()
    untouched = ~exists().where(opinion.c.case == Case.id, opinion.c.user_id == criteria.user_id)
    return untouched | has_unjudged_mask  # the first is quicker


def _show_test(criteria: Criteria) -> Test:
    flagged = _INCLUDED & (Case.state == "flagged")
    match criteria.show:
        case "todo":
            return and_(_INCLUDED, Case.open, _is_left_for(criteria))
        case "mine":
            return _marked("assigned", criteria.user_id)
        case "later":
            return _marked("later", criteria.user_id)
        case "drafts":
            is_by_the_person = DraftStep.case == Case.id, DraftStep.user_id == criteria.user_id
            return exists().where(*is_by_the_person, ~DraftStep.tentative)
        case "excluded":
            return ~_INCLUDED
        case "approved":
            return _INCLUDED & (Case.state == "approved")
        case "flagged":
            return flagged
        case "disputed":
            return _INCLUDED & _any_mask(MASK_COLUMNS.verdict == DISPUTED)
        case "resolved":
            return flagged & Case.has_final
        case "unresolved":
            return flagged & ~Case.has_final
        case "no_final":
            return _INCLUDED & ~Case.has_final
    return false()


def _order(criteria: Criteria) -> list[Any]:
    name, descending = criteria.sort.lstrip("-"), criteria.sort.startswith("-")
    if name == "case":
        return [Case.sort_key.desc() if descending else Case.sort_key]
    if name == "worst":
        return [Case.concern.desc(), Case.sort_key]
    extreme = (func.max if descending else func.min)(MASK_COLUMNS[name])
    query = select(extreme).where(_OF_THE_CASE, *_mask_tests(criteria), _is_visible(criteria))
    value = query.correlate(Case).scalar_subquery()
    return [(value.desc() if descending else value.asc()).nulls_last(), Case.sort_key]

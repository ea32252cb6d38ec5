"""Which cases and masks a selection holds, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    exists,
    false,
    func,
    or_,
    select,
    true,
)

from ..core.words import CORRECTED, FLAGS, NO_MASK
from .common import Record
from .database import among
from .records import case_facts, cases, draft_steps, marks, masks, opinions

Test = ColumnElement[bool]

_PRESENT = cases.c.present == true()
_INCLUDED = cases.c.excluded.is_(None)
_OWN_MASK = masks.c.case == cases.c.id
_REVIEW_COLUMNS = ("verdict", "reasons", "note", "reviewed_at")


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


def case_ids(
    connection: Connection, criteria: Criteria, limit: int | None = None, offset: int = 0
) -> list[str]:
    query = select(cases.c.id).where(*_case_tests(criteria), *_has_a_selected_mask(criteria))
    return list(connection.scalars(query.order_by(*_order(criteria)).limit(limit).offset(offset)))


def queue(
    connection: Connection, user_id: int, after: str, limit: int, *, assigned: bool
) -> Sequence[Record]:
    """The next cases that a person has yet to review, and has not put off."""
    own = select(marks.c.case).where(marks.c.kind == "assigned", marks.c.user_id == user_id)
    query = select(cases.c.id, cases.c.sort_key).where(
        *_case_tests(Criteria(user_id, show="todo")),
        ~_marked("later", user_id),
        cases.c.id.in_(own) if assigned else ~_marked("assigned", user_id),
        cases.c.sort_key > after,
    )
    return connection.execute(query.order_by(cases.c.sort_key).limit(limit)).all()


def count_cases(connection: Connection, criteria: Criteria) -> int:
    query = select(func.count()).select_from(cases)
    return (
        connection.scalar(query.where(*_case_tests(criteria), *_has_a_selected_mask(criteria))) or 0
    )


def count_masks(connection: Connection, criteria: Criteria) -> int:
    return connection.scalar(_selected(criteria, func.count())) or 0


def mask_cases(connection: Connection, criteria: Criteria, limit: int, offset: int) -> list[str]:
    """For a page of mask rows, the case of each."""
    query = _selected(criteria, cases.c.id).order_by(*_order(criteria))
    return list(connection.scalars(query.limit(limit).offset(offset)))


def mask_records(
    connection: Connection, criteria: Criteria, ids: Sequence[str]
) -> Sequence[Record]:
    """The selected masks of some cases, with the reviews that this person may see."""
    reviewed = opinions if criteria.own_verdicts_only else masks
    columns = [c for c in masks.c if c.name not in (*_REVIEW_COLUMNS, "score", "detection")]
    columns += [reviewed.c[name] for name in _REVIEW_COLUMNS]
    own = [opinions.c[name].label(f"own_{name}") for name in ("verdict", "reasons", "note")]
    query = (
        select(*columns, *own)
        .select_from(masks.join(cases, _OWN_MASK).outerjoin(opinions, _own_opinion(criteria)))
        .where(among(masks.c.case, ids), *_mask_tests(criteria), _in_sight(criteria))
    )
    return connection.execute(query).all()


def measurements(connection: Connection, after: str, limit: int, *names: str) -> Sequence[Record]:
    """All masks of the next few cases, unfiltered: for statistics and hints about the cohort."""
    following = select(cases.c.id).where(_PRESENT, cases.c.sort_key > after)
    ids = following.order_by(cases.c.sort_key).limit(limit).correlate(None)
    columns = [masks.c[name] if name in masks.c else cases.c[name] for name in names]
    query = select(*columns, cases.c.sort_key).select_from(cases.outerjoin(masks, _OWN_MASK))
    return connection.execute(query.where(cases.c.id.in_(ids)).order_by(cases.c.sort_key)).all()


def tally(connection: Connection) -> Sequence[Record]:
    """Cases counted by how far they are; an index alone answers it."""
    kinds = (cases.c.excluded, cases.c.state, cases.c.open, cases.c.due, cases.c.has_final)
    query = select(*kinds, func.count().label("cases")).where(_PRESENT).group_by(*kinds)
    return connection.execute(query).all()


def _selected(criteria: Criteria, *columns: Any) -> Select[Any]:
    query = select(*columns).select_from(cases.join(masks, _OWN_MASK))
    return query.where(*_case_tests(criteria), *_mask_tests(criteria), _in_sight(criteria))


def _has_a_selected_mask(criteria: Criteria) -> list[Test]:
    tests = _mask_tests(criteria)
    return [_any_mask(*tests, _in_sight(criteria))] if tests else []


def _any_mask(*tests: Test) -> Test:
    return exists().where(_OWN_MASK, *tests).correlate(cases)


def _own_opinion(criteria: Criteria, table: Any = opinions) -> Test:
    same = (table.c.case == masks.c.case, table.c.method == masks.c.method)
    return and_(*same, table.c.user_id == criteria.user_id)


def _own_verdict(criteria: Criteria) -> ColumnElement[Any]:
    own = opinions.alias()
    return (
        select(own.c.verdict).where(_own_opinion(criteria, own)).correlate(masks).scalar_subquery()
    )


def _in_sight(criteria: Criteria) -> Test:
    """A correction tells of a flag, so a blinded reviewer sees it after their own verdicts."""
    if not criteria.own_verdicts_only:
        return true()
    other, own = masks.alias(), opinions.alias()
    same = own.c.case == other.c.case, own.c.method == other.c.method
    given = exists().where(*same, own.c.user_id == criteria.user_id, own.c.verdict.is_not(None))
    awaited = other.c.method != CORRECTED, _can_be_reviewed(other), ~given.correlate(other)
    unfinished = exists().where(other.c.case == masks.c.case, *awaited).correlate(masks)
    return (masks.c.method != CORRECTED) | ~unfinished


def _can_be_reviewed(table: Any = masks) -> Test:
    return and_(table.c.status.not_in(NO_MASK))


def _verdict(criteria: Criteria) -> ColumnElement[Any]:
    return _own_verdict(criteria) if criteria.own_verdicts_only else masks.c.verdict


def _mask_tests(criteria: Criteria) -> list[Test]:
    wanted = (
        (masks.c.method, criteria.methods),
        (masks.c.status, criteria.statuses),
        (masks.c.suggestion, criteria.suggestions),
    )
    tests: list[Test] = [column.in_(values) for column, values in wanted if values]
    if criteria.verdicts:
        tests.append(or_(*(_verdict_test(word, criteria) for word in criteria.verdicts)))
    if criteria.hints:
        codes = ("" if code == "any" else code for code in criteria.hints)
        tests.append(or_(*(masks.c.hint_codes.contains(code, autoescape=True) for code in codes)))
    return tests


def _verdict_test(word: str, criteria: Criteria) -> Test:
    verdict = _verdict(criteria)
    match word:
        case "flagged":
            return verdict.in_(FLAGS)
        case "approved":
            return _INCLUDED & (verdict == "pass")
        case "unreviewed":
            return _INCLUDED & verdict.is_(None) & _can_be_reviewed()
        case "rerun":
            failed = verdict.in_(FLAGS) | ~_can_be_reviewed()
            return _INCLUDED & failed & (masks.c.method != CORRECTED)
        case "stale":
            return masks.c.stale == true()
    return verdict == word


def _case_tests(criteria: Criteria) -> list[Test]:
    tests = [_PRESENT]
    if criteria.ids is not None:
        tests.append(among(cases.c.id, criteria.ids))
    if criteria.search:
        tests.append(cases.c.id.icontains(criteria.search, autoescape=True))
    for name in dict(criteria.facts):
        values = [value for key, value in criteria.facts if key == name]
        known = case_facts.c.name == name, case_facts.c.value.in_(values)
        tests.append(cases.c.id.in_(select(case_facts.c.case).where(*known)))
    return [*tests, _show_test(criteria)] if criteria.show else tests


def _marked(kind: str, user_id: int) -> Test:
    own = (marks.c.kind == kind, marks.c.user_id == user_id)
    return exists().where(marks.c.case == cases.c.id, *own)


def _show_test(criteria: Criteria) -> Test:
    awaited = _can_be_reviewed(), masks.c.verdict.is_(None), _in_sight(criteria)
    own = opinions.alias()
    untouched = ~exists().where(own.c.case == cases.c.id, own.c.user_id == criteria.user_id)
    left = untouched | _any_mask(*awaited, _own_verdict(criteria).is_(None))  # the first is quicker
    flagged = _INCLUDED & (cases.c.state == "flagged")
    match criteria.show:
        case "todo":
            return _INCLUDED & cases.c.open & left
        case "mine":
            return _marked("assigned", criteria.user_id)
        case "later":
            return _marked("later", criteria.user_id)
        case "drafts":
            mine = draft_steps.c.user_id == criteria.user_id
            return exists().where(draft_steps.c.case == cases.c.id, mine)
        case "excluded":
            return ~_INCLUDED
        case "approved":
            return _INCLUDED & (cases.c.state == "approved")
        case "flagged":
            return flagged
        case "disputed":
            return _INCLUDED & _any_mask(masks.c.verdict == "disputed")
        case "resolved":
            return flagged & cases.c.has_final
        case "unresolved":
            return flagged & ~cases.c.has_final
        case "no_final":
            return _INCLUDED & ~cases.c.has_final
    return false()


def _order(criteria: Criteria) -> list[Any]:
    name, descending = criteria.sort.lstrip("-"), criteria.sort.startswith("-")
    if name == "case":
        return [cases.c.sort_key.desc() if descending else cases.c.sort_key]
    if name == "worst":
        return [cases.c.concern.desc(), cases.c.sort_key]
    extreme = (func.max if descending else func.min)(masks.c[name])
    value = (
        select(extreme).where(_OWN_MASK, *_mask_tests(criteria)).correlate(cases).scalar_subquery()
    )
    return [(value.desc() if descending else value.asc()).nulls_last(), cases.c.sort_key]

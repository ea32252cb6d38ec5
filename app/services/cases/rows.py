"""The cases and mask rows that a person may see. Nothing else reads masks for a user."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import Connection

from ...core.errors import NotFoundError
from ...core.hints import Hint
from ...core.words import CORRECTED, HAND_DRAWN, METRICS, Verdict
from ...render.view import Palette
from ...store import cases, files, marks, people, reviews
from ...store import selections as selecting
from ...store.common import Record
from ...store.selections import Criteria
from ..access.user import User
from ..access.visibility import TELLTALE_HINTS, Shown, Sight
from ..preparation.jobs import wait_until_prepared
from ..preparation.watcher import NO_FILE, in_chunks, recheck
from ..standing import case_state
from ..study import Study
from .mask_row import MaskRow, Opinion
from .selection import Selection, criteria_of

T = TypeVar("T")

_UNNAMED_PROBLEM = "this mask cannot be scored; a lead can see why"


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int


@dataclass(frozen=True)
class CaseView:
    case: str
    subject: str
    state: str  # approved, flagged, disputed, unreviewed or no mask
    excluded: str | None
    prepared: bool
    picture: str | None  # changes whenever the picture does
    has_scan: bool
    has_expert: bool
    final: str | None  # the method of its final mask
    resolved: bool  # flagged, but with a final mask
    later: bool
    draft: bool
    notes: list[str]
    facts: dict[str, str]
    masks: list[MaskRow]


def list_cases(
    study: Study, user: User, selection: Selection, limit: int, offset: int = 0
) -> Page[CaseView]:
    sight = Sight.of(study, user)
    criteria = criteria_of(study, sight, selection)
    with study.db.read() as connection:
        ids = selecting.case_ids(connection, criteria, limit, offset)
        return Page(case_views(connection, sight, ids), selecting.count_cases(connection, criteria))


def case_ids(study: Study, user: User, selection: Selection) -> list[str]:
    criteria = criteria_of(study, Sight.of(study, user), selection)
    with study.db.read() as connection:
        return selecting.case_ids(connection, criteria)


def get_case(
    study: Study, user: User, case: str, *, wait: bool = False, palette: Palette | None = None
) -> CaseView:
    """With `wait`, the files are looked at first, and the case is prepared before any other."""
    if wait:
        recheck(study, [case])
        wait_until_prepared(study, [case])
    sight = Sight.of(study, user)
    with study.db.read() as connection:
        views = case_views(connection, sight, [case], palette)
    if not views:
        raise no_such_case(case)
    return views[0]


def list_masks(
    study: Study, user: User, selection: Selection, limit: int, offset: int = 0
) -> Page[MaskRow]:
    sight = Sight.of(study, user)
    criteria = criteria_of(study, sight, selection)
    with study.db.read() as connection:
        owners = selecting.mask_cases(connection, criteria, limit, offset)
        ids = list(dict.fromkeys(owners))
        rows = _mask_rows(connection, sight, criteria, cases.get_many(connection, ids))
        total = selecting.count_masks(connection, criteria)
    # The page may start in the middle of a case.
    before = _count_before(study, criteria, ids[0], offset) if ids and offset else 0
    return Page([row for case in ids for row in rows[case]][before : before + len(owners)], total)


def all_masks(study: Study, user: User, selection: Selection) -> Iterator[MaskRow]:
    """A bad selection is refused at once; the rows are then read as they are wanted."""
    sight = Sight.of(study, user)
    criteria = criteria_of(study, sight, selection)
    with study.db.read() as connection:
        ids = selecting.case_ids(connection, criteria)

    def read() -> Iterator[MaskRow]:
        for chunk in in_chunks(ids):
            with study.db.read() as connection:
                rows = _mask_rows(connection, sight, criteria, cases.get_many(connection, chunk))
            yield from (row for case in chunk for row in rows[case])

    return read()


def case_views(
    connection: Connection, sight: Sight, ids: Sequence[str], palette: Palette | None = None
) -> list[CaseView]:
    user = sight.user
    palette = palette or people.preferences_of(connection, user.id).get("look", {}).get("palette")
    known = cases.get_many(connection, ids)
    everything = Criteria(user.id, own_verdicts_only="verdicts" in sight.hidden)
    rows = _mask_rows(connection, sight, everything, known, palette or "paper")
    own_marks = {(m.case, m.kind) for m in marks.of_cases(connection, ids) if m.user_id == user.id}
    drafts = files.with_drafts(connection, user.id, ids)
    if not sight.hidden:
        by_mask = {(row.case, row.method): row for own in rows.values() for row in own}
        for case_id, method, *opinion in reviews.opinions_of(connection, ids):
            if row := by_mask.get((case_id, method)):
                row.opinions.append(Opinion(*opinion))
    views = []
    for case in (known[case] for case in ids if case in known):
        masks = rows[case.id]
        state = case_state([row.verdict for row in masks if row.status != "missing"])
        final = None if sight.hidden or case.excluded else _final(sight, case)
        views.append(
            CaseView(
                case.id,
                case.subject,
                state,
                case.excluded,
                prepared=not case.due,
                picture=None if case.due else case.picture and f"{case.picture}-{len(masks)}",
                has_scan=case.files["scan"] is not None,
                has_expert=case.expert_digest is not None,
                final=final,
                resolved=state == "flagged" and final is not None,
                later=(case.id, "later") in own_marks,
                draft=case.id in drafts,
                notes=case.notes or [],
                facts=_facts(sight, case),
                masks=masks,
            )
        )
    return views


def no_such_case(case: str) -> NotFoundError:
    return NotFoundError(f"there is no case {case}")


def _count_before(study: Study, criteria: Criteria, case: str, offset: int) -> int:
    most = min(offset, 100)  # more than a case has masks
    with study.db.read() as connection:
        return selecting.mask_cases(connection, criteria, most, offset - most).count(case)


def _final(sight: Sight, case: Record) -> str | None:
    order = [
        CORRECTED,
        *sight.setup.review.order,
        HAND_DRAWN,
        *(m.key for m in sight.setup.methods),
    ]
    return next((method for method in order if method in (case.finals or ())), None)


def _facts(sight: Sight, case: Record) -> dict[str, str]:
    return {name: value for name, value in case.facts.items() if name in sight.facts}


def _mask_rows(
    connection: Connection,
    sight: Sight,
    criteria: Criteria,
    known: dict[str, Record],
    palette: Palette = "paper",
) -> dict[str, list[MaskRow]]:
    records: dict[str, dict[str, Record]] = defaultdict(dict)
    for record in selecting.mask_records(connection, criteria, list(known)):
        records[record.case][record.method] = record
    rows = defaultdict(list)
    for case, own in records.items():
        for key, shown in sight.methods(case, palette).items():
            if key in own:
                rows[case].append(_blinded(_row(own[key], known[case], shown, sight), sight))
    return rows


def _row(record: Record, case: Record, shown: Shown, sight: Sight) -> MaskRow:
    stored = record._mapping
    hints = [Hint(**hint) for hint in (*(stored["hints"] or ()), *(stored["cohort_hints"] or ()))]
    has_own = stored["own_note"] is not None
    return MaskRow(
        method=shown.name,
        label=shown.label,
        colour=shown.colour,
        tag=shown.tag,
        hints=list(dict.fromkeys(hint.code for hint in hints)),
        hint_details=hints,
        reasons=stored["reasons"] or [],
        note=stored["note"] or None,
        subject=case.subject,
        excluded=case.excluded,
        facts=_facts(sight, case),
        stale=bool(stored["stale"]),
        decided=bool(stored["decided"]),
        shortcut=_shortcut(stored["suggestion"], hints),
        own=Opinion(sight.user.name, *record[-3:]) if has_own else None,
        **{name: stored[name] for name in _AS_STORED},
    )


_AS_STORED = (
    *("case", "status", "problem", "suggestion", "verdict", "reviewer", "reviewed_at", "version"),
    *("value_rule", "alignment", *METRICS),
)


def _shortcut(suggestion: Verdict | None, hints: list[Hint]) -> Verdict | None:
    return None if any(hint.code == "low_overlap" for hint in hints) else suggestion


def _blinded(row: MaskRow, sight: Sight) -> MaskRow:
    if not sight.hidden:
        return row
    row.reviewer, row.decided = sight.user.name if row.verdict else None, False
    row.reviewed_at = row.reviewed_at if row.verdict else None
    if "methods" in sight.hidden:
        row.hint_details = [hint for hint in row.hint_details if hint.code not in TELLTALE_HINTS]
        row.problem = row.problem if row.problem in (None, NO_FILE) else _UNNAMED_PROBLEM
        row.value_rule = row.alignment = None
    if "metrics" in sight.hidden:
        row.hint_details = []
        vars(row).update(dict.fromkeys(METRICS))
    if "suggestions" in sight.hidden:
        row.suggestion = row.shortcut = None
    row.hints = list(dict.fromkeys(hint.code for hint in row.hint_details))
    return row

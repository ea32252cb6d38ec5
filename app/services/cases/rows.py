"""The cases and mask rows that a person may see. Nothing else reads masks for a user."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

from sqlalchemy.orm import Session

from ...core.anatomy import Fit, Placement
from ...core.blinding import HasStandIns, Hidden, Public, RevealsMethods, RevealsVerdicts, redact
from ...core.chunks import in_chunks
from ...core.contrasts import scan_names
from ...core.hints import codes_of
from ...core.kinds import CORRECTION, KINDS
from ...core.limits import MAX_METHODS
from ...core.review import Judgement, case_state
from ...core.words import DISPUTED, CaseState, Verdict
from ...discovery.added import sources_by_slot
from ...pipeline.stage import PICTURE, PICTURE_BEFORE_REVIEW
from ...pipeline.stages import DRAW
from ...render.view import Palette
from ...store import cases, derived, files, marks, reviews, selections
from ...store.database import Database
from ...store.derived import Case
from ...store.selections import Criteria, SelectedMask
from ..access.people import choices_of
from ..access.user import User
from ..access.visibility import ShownMethod, Visibility, visibility_of
from ..preparation.abnormality import why_no_map
from ..preparation.watcher import Watcher
from ..revisions import Revisable, Revisions
from ..standing import latest_reviews
from .mask_row import MaskRow, Opinion
from .selection import SHOWS_OF_VERDICTS, CasesBehind, Selection, criteria_of

T = TypeVar("T")
_LEAST_DICE_TO_PASS = 0.3  # by one key for the whole case; below it, a mask needs its own verdict


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Public[list[T]]
    total: Public[int]


@dataclass(frozen=True)
class CaseRevisions:
    exclusion: Public[int]
    later: Public[int]
    registration: Public[int]
    correction: Public[int]  # 0 for someone who may not see the correction yet
    final: RevealsVerdicts[int] = 0
    uploads: dict[str, int] = field(default_factory=dict)  # by method, or scan or expert


@dataclass(frozen=True, kw_only=True)
class CaseView(HasStandIns):
    case: Public[str]
    subject: Public[str]
    state: RevealsVerdicts[CaseState] = "unreviewed"
    excluded: Public[str | None]
    exclusion_note: RevealsVerdicts[str] = ""
    prepared: Public[bool]
    picture: Public[str | None]  # changes whenever the picture does
    has_scan: Public[bool]
    scans: Public[list[str]]  # the first is the one that the masks were drawn on
    has_expert: Public[bool]
    placement: Public[Placement]  # in standard space
    fit: Public[Fit | None]
    no_opinion: Public[str | None]  # why the masks are not judged against the scan
    final: RevealsVerdicts[str | None] = None  # the method of its final mask
    resolved: RevealsVerdicts[bool] = False  # flagged, but with a final mask
    later: Public[bool]
    draft: Public[bool]
    notes: RevealsMethods[list[str]] = field(default_factory=list)  # they may name any file
    facts: Public[dict[str, str]]
    revisions: Public[CaseRevisions]
    masks: Public[list[MaskRow]]

    def with_stand_ins(self, hidden: Hidden) -> Self:
        return replace(self, state=_state_of(self.masks))


@dataclass(frozen=True)
class Cases:
    db: Database
    watcher: Watcher
    cases_behind: CasesBehind

    def page(self, user: User, selection: Selection, limit: int, offset: int = 0) -> Page[CaseView]:
        visibility, criteria = self._criteria(user, selection)
        with self.db.read() as session:
            ids = selections.case_ids(session, criteria, limit, offset)
            views = case_views(session, visibility, ids)
            return Page(views, selections.count_cases(session, criteria))

    def ids(self, user: User, selection: Selection) -> list[str]:
        _, criteria = self._criteria(user, selection)
        with self.db.read() as session:
            return selections.case_ids(session, criteria)

    def get(
        self, user: User, case: str, *, wait: bool = False, palette: Palette | None = None
    ) -> CaseView:
        """Return one case. With `wait`, its files are checked and it is prepared before others."""
        if wait:
            self.watcher.bring_up_to_date([case])
        with self.db.read() as session:
            found = cases.get(session, case)
            return case_views(session, Visibility.of(session, user), [found.id], palette)[0]

    def count_masks(self, user: User, selection: Selection) -> int:
        _, criteria = self._criteria(user, selection)
        with self.db.read() as session:
            return selections.count_masks(session, criteria)

    def mask_page(
        self, user: User, selection: Selection, limit: int, offset: int = 0
    ) -> Page[MaskRow]:
        visibility, criteria = self._criteria(user, selection)
        self.wait_for_verdicts(selection)
        with self.db.read() as session:
            back = min(offset, 2 * MAX_METHODS)  # the page may start in the middle of a case
            owners = selections.mask_cases(session, criteria, back + limit, offset - back)
            ids = list(dict.fromkeys(owners[back:]))
            rows = _selected_rows(session, visibility, criteria, ids)
            total = selections.count_masks(session, criteria)
        skipped = owners[:back].count(ids[0]) if ids else 0
        return Page(rows[skipped : skipped + len(owners[back:])], total)

    def all_masks(self, user: User, selection: Selection) -> Iterator[MaskRow]:
        """Refuse a bad selection at once, and then read its rows as they are wanted."""
        visibility, criteria = self._criteria(user, selection)
        self.wait_for_verdicts(selection)
        with self.db.read() as session:
            ids = selections.case_ids(session, criteria)

        def read() -> Iterator[MaskRow]:
            for chunk in in_chunks(ids):
                with self.db.read() as session:
                    rows = _selected_rows(session, visibility, criteria, chunk)
                yield from rows

        return read()

    def wait_for_verdicts(self, selection: Selection) -> None:
        """A mask has no verdict while it is read again, so a list by verdict would lack it."""
        if selection.verdict or selection.show in SHOWS_OF_VERDICTS:
            with self.db.read() as session:
                due = reviews.reviewed_cases(session, due_only=True)
            self.watcher.queue.wait_until_prepared(due)

    def _criteria(self, user: User, selection: Selection) -> tuple[Visibility, Criteria]:
        visibility = visibility_of(self.db, user)
        return visibility, criteria_of(visibility, selection, self.cases_behind)


def case_views(
    session: Session, visibility: Visibility, ids: Sequence[str], palette: Palette | None = None
) -> list[CaseView]:
    user, order = visibility.user, visibility.setup.final_order()
    palette = palette or choices_of(session, user).get("look", {}).get("palette") or "paper"
    known, revisions = cases.get_many(session, ids), Revisions(session, ids)
    everything = Criteria(user.id, own_verdicts_only=bool(visibility.hidden))
    rows = _mask_rows(session, visibility, everything, known, revisions, palette, in_full=True)
    later = {
        m.case for m in marks.of_cases(session, ids) if (m.user_id, m.kind) == (user.id, "later")
    }
    drafts = files.with_drafts(session, user.id, ids)

    def view(case: Case) -> CaseView:
        masks, state = rows[case.id], _state_of(rows[case.id])
        finals = () if case.excluded else case.finals or ()
        final = next((method for method in order if method in finals), None)
        in_full = not visibility.hidden or any(KINDS[row.kind].follows_review for row in masks)
        return CaseView(
            case=case.id,
            subject=case.subject,
            state=state,
            excluded=case.excluded,
            exclusion_note=reviews.exclusions_of(session, case.id)[-1].note
            if case.excluded
            else "",
            prepared=not case.due,
            picture=None if case.due else _picture_key(case, with_corrections=in_full),
            has_scan=case.files.scan is not None,
            scans=scan_names(case.files),
            has_expert=case.expert_digest is not None,
            placement=case.placement,
            fit=case.fit,
            no_opinion=why_no_map(case),
            final=final,
            resolved=state == "flagged" and final is not None,
            later=case.id in later,
            draft=case.id in drafts,
            notes=case.notes or [],
            facts=_facts(visibility, case),
            revisions=CaseRevisions(
                revisions.of(Revisable.exclusion(case.id)),
                revisions.of(Revisable.later(case.id, user.id)),
                revisions.of(Revisable.registration(case.id)),
                revisions.of(Revisable.file(case.id, CORRECTION.key)) if in_full else 0,
                revisions.of(Revisable.final(case.id)),
                {
                    slot: revisions.of(Revisable.file(case.id, slot))
                    for slot, source in sources_by_slot(case.files).items()
                    if source.is_added
                },
            ),
            masks=masks,
        )

    return redact([view(known[case]) for case in ids if case in known], visibility.hidden)


def picture_names(*, with_corrections: bool) -> list[str]:
    """Return the files of the draw stage that a person may see. The first that exists is used."""
    return [PICTURE] if with_corrections else [PICTURE_BEFORE_REVIEW, PICTURE]


def _picture_key(case: Case, *, with_corrections: bool) -> str | None:
    keys = case.runs[DRAW.name].files if DRAW.name in case.runs else {}
    names = picture_names(with_corrections=with_corrections)
    return next((keys[name] for name in names if name in keys), None)


def _state_of(masks: Sequence[MaskRow]) -> CaseState:
    return case_state([row.verdict for row in masks if row.status != "missing"])


def _facts(visibility: Visibility, case: Case) -> dict[str, str]:
    return {name: value for name, value in case.facts.items() if name in visibility.facts}


def _selected_rows(
    session: Session, visibility: Visibility, criteria: Criteria, ids: Sequence[str]
) -> list[MaskRow]:
    known, revisions = cases.get_many(session, ids), Revisions(session, ids)
    rows = _mask_rows(session, visibility, criteria, known, revisions, "paper", in_full=False)
    return redact([row for case in ids for row in rows[case]], visibility.hidden)


def _mask_rows(
    session: Session,
    visibility: Visibility,
    criteria: Criteria,
    known: Mapping[str, Case],
    revisions: Revisions,
    palette: Palette,
    *,
    in_full: bool,
) -> dict[str, list[MaskRow]]:
    """Return the rows by case, not yet redacted. Only those `in_full` have everyone's opinions."""
    user_id = visibility.user.id
    stored = {(m.case, m.method): m for m in selections.masks(session, criteria, list(known))}
    opinions = reviews.opinions_of(session, list(known))

    def row(mask: SelectedMask, case: Case, shown: ShownMethod) -> MaskRow:
        said, hints = (
            opinions.get((case.id, mask.method), []),
            [*(mask.hints or ()), *(mask.study_hints or ())],
        )
        codes = codes_of(hints)
        own, decision = (
            revisions.of(Revisable.review(case.id, mask.method, user_id, decision=is_decision))
            for is_decision in (False, True)
        )
        is_begun = decision and mask.standing.verdict == DISPUTED
        return MaskRow(
            case=case.id,
            method=shown.name,
            **vars(mask.assessment),
            **vars(mask.metrics),
            **vars(mask.standing),
            hints=codes,
            hint_details=hints,
            subject=case.subject,
            excluded=case.excluded,
            facts=_facts(visibility, case),
            kind=mask.kind,
            has_file=mask.stamp is not None,
            label=shown.label,
            colour=shown.colour,
            tag=shown.tag,
            shortcut=_shortcut(mask),
            own=next((_opinion(one) for one in said if one.user_id == user_id), None),
            revision=own,
            decision_revision=decision,
            decision=_pending_decision(session, mask) if in_full and is_begun else None,
            opinions=[_opinion(one) for one in said if in_full and one.judgement.verdict],
        )

    rows = defaultdict(list)
    for case in known.values():
        for key, shown in visibility.methods(case.id, palette).items():
            if mask := stored.get((case.id, key)):
                rows[case.id].append(row(mask, case, shown))
    return rows


def _shortcut(mask: SelectedMask) -> Verdict | None:
    suggestion, overlap = mask.assessment.suggestion, mask.metrics.dice
    return None if suggestion == "pass" and (overlap or 0) < _LEAST_DICE_TO_PASS else suggestion


def _pending_decision(session: Session, mask: SelectedMask) -> Judgement | None:
    """Return the note and reasons that a lead has given to a decision that has no verdict yet."""
    past = reviews.by_mask(session, [mask.case])[mask.case, mask.method]
    decisions = [r for r in latest_reviews(past, mask.assessment.version) if r.decision]
    return decisions[-1].judgement if decisions else None


def _opinion(stored: derived.Opinion) -> Opinion:
    said = vars(stored.judgement)
    return Opinion(**said, reviewer=stored.author.name, reviewed_at=stored.reviewed_at)

"""A case as one person may see it, with its masks."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from sqlalchemy.orm import Session

from ...core.anatomy import Fit, Placement
from ...core.blinding import HasStandIns, Hidden, Public, RevealsMethods, RevealsVerdicts, redact
from ...core.contrasts import scan_names
from ...core.kinds import CORRECTION, KINDS
from ...core.review import case_state
from ...core.words import CaseState
from ...discovery.added import sources_by_slot
from ...pipeline.stage import PICTURE, PICTURE_BEFORE_REVIEW
from ...pipeline.stages import DRAW
from ...render.view import Palette
from ...store import cases, files, marks, reviews
from ...store.derived import Case
from ...store.selections import Criteria
from ..access.people import choices_of
from ..access.visibility import Visibility
from ..preparation.abnormality import why_no_map
from ..revisions import Revisable, Revisions
from .mask_row import MaskRow
from .stored_rows import unredacted_rows, visible_facts


@dataclass(frozen=True)
class CaseRevisions:
    """The revision of each of a case's records, which a change to that record must name."""

    exclusion: Public[int]
    later: Public[int]
    registration: Public[int]
    correction: Public[int]  # 0 for someone who may not see the correction yet
    final: RevealsVerdicts[int] = 0
    uploads: dict[str, int] = field(default_factory=dict)  # by method, or scan or expert


@dataclass(frozen=True, kw_only=True)
class CaseView(HasStandIns):
    """A case with its mask rows, as the pages and REST give it."""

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
        """Return the view for a blinded reader, with the state that their own verdicts give."""
        return replace(self, state=_state_of(self.masks))


def case_views(
    session: Session, visibility: Visibility, ids: Sequence[str], palette: Palette | None = None
) -> list[CaseView]:
    """Return the redacted view of each case that exists, by default in the person's palette."""
    user, final_order = visibility.user, visibility.setup.final_order()
    palette = palette or choices_of(session, user).get("look", {}).get("palette") or "paper"
    cases_by_id, revisions = cases.get_many(session, ids), Revisions(session, ids)
    unfiltered = Criteria(user.id, own_verdicts_only=bool(visibility.hidden))
    rows = unredacted_rows(
        session, visibility, unfiltered, cases_by_id, revisions, palette, with_all_reviews=True
    )
    marked_for_later = {
        mark.case
        for mark in marks.of_cases(session, ids)
        if (mark.user_id, mark.kind) == (user.id, "later")
    }
    with_draft = files.with_drafts(session, user.id, ids)

    def view_of(case: Case) -> CaseView:
        masks = rows[case.id]
        state = _state_of(masks)
        possible_finals = () if case.excluded else case.finals or ()
        final = next((method for method in final_order if method in possible_finals), None)
        sees_corrections = not visibility.hidden or any(
            KINDS[row.kind].follows_review for row in masks
        )
        exclusion_note = reviews.exclusions_of(session, case.id)[-1].note if case.excluded else ""
        return CaseView(
            case=case.id,
            subject=case.subject,
            state=state,
            excluded=case.excluded,
            exclusion_note=exclusion_note,
            prepared=not case.due,
            picture=None if case.due else _picture_key(case, with_corrections=sees_corrections),
            has_scan=case.files.scan is not None,
            scans=scan_names(case.files),
            has_expert=case.expert_digest is not None,
            placement=case.placement,
            fit=case.fit,
            no_opinion=why_no_map(case),
            final=final,
            resolved=state == "flagged" and final is not None,
            later=case.id in marked_for_later,
            draft=case.id in with_draft,
            notes=case.notes or [],
            facts=visible_facts(visibility, case),
            revisions=_revisions_of(case, revisions, user.id, with_corrections=sees_corrections),
            masks=masks,
        )

    views = [view_of(cases_by_id[case]) for case in ids if case in cases_by_id]
    return redact(views, visibility.hidden)


def picture_names(*, with_corrections: bool) -> list[str]:
    """Return the files of the draw stage that a person may see. The first that exists is used."""
    return [PICTURE] if with_corrections else [PICTURE_BEFORE_REVIEW, PICTURE]


def _picture_key(case: Case, *, with_corrections: bool) -> str | None:
    """Return the cache key of the picture that a person may see, if it has been drawn."""
    keys = case.runs[DRAW.name].files if DRAW.name in case.runs else {}
    names = picture_names(with_corrections=with_corrections)
    return next((keys[name] for name in names if name in keys), None)


def _revisions_of(
    case: Case, revisions: Revisions, user_id: int, *, with_corrections: bool
) -> CaseRevisions:
    return CaseRevisions(
        exclusion=revisions.of(Revisable.exclusion(case.id)),
        later=revisions.of(Revisable.later(case.id, user_id)),
        registration=revisions.of(Revisable.registration(case.id)),
        correction=revisions.of(Revisable.file(case.id, CORRECTION.key)) if with_corrections else 0,
        final=revisions.of(Revisable.final(case.id)),
        uploads={
            slot: revisions.of(Revisable.file(case.id, slot))
            for slot, source in sources_by_slot(case.files).items()
            if source.is_added
        },
    )


def _state_of(masks: Sequence[MaskRow]) -> CaseState:
    return case_state([row.verdict for row in masks if row.status != "missing"])

"""Unsaved corrections. Every step is stored as it is made, so the work survives anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
from sqlalchemy.orm import Session

from ...core.blinding import Public, RevealsMetrics
from ...core.errors import ConflictError, NotFoundError
from ...core.measurement import Measures
from ...imaging.mask import Mask
from ...imaging.nifti import read_nifti
from ...imaging.resample import resample_mask
from ...imaging.runs import to_runs
from ...imaging.write import nifti_gz
from ...pipeline.repair import measure
from ...store import files
from ...store.database import Database
from ...store.records import DraftStep
from ..access.user import User
from ..cases.volumes import MaskRuns, OpenCase, Volumes
from ..revisions import Revisable, Revisions, revise
from .steps import Step, Workbench, apply_step, candidates_in
from .versions import Corrections, visible_correction, who_saved


@dataclass(frozen=True, kw_only=True)
class Draft(Measures):
    """One person's unsaved correction of a case, with its measures."""

    steps: Public[int]  # none if there is no draft
    tentative: Public[bool]  # it has only been started, so it holds no work yet
    at_first: Public[Measures]
    runs: Public[list[list[int]]]
    revision: Public[int]
    stale: Public[bool]  # it was begun on other images than the case has now


@dataclass(frozen=True, kw_only=True)
class Preview:
    """What a step would take away, what it would add, and what the mask would then be."""

    volume_mm3: RevealsMetrics[float | None] = None
    share: Public[float]
    slices: Public[tuple[int, int] | None]
    runs: Public[list[list[int]]]
    added: Public[list[list[int]]]
    after: Public[Measures]


@dataclass(frozen=True)
class _StoredDraft:
    """A draft as it was read, before the work of a request."""

    open_case: OpenCase
    steps: Sequence[DraftStep]
    mask: Mask
    record: Revisable
    revision: int
    is_repeat: bool  # this request was carried out before

    @property
    def stale(self) -> bool:
        """Whether the last step was made on other images than the case has now."""
        basis = self.steps[-1].basis if self.steps else None
        return bool(basis and not basis.holds_for(self.open_case.loaded.basis()))

    def require_current(self) -> None:
        """Refuse a stale draft."""
        if self.stale:
            raise ConflictError(
                "your unsaved correction was made on other images than this case has now; "
                "start again from one of its masks, or discard it"
            )


@dataclass(frozen=True)
class Drafts:
    db: Database
    volumes: Volumes
    corrections: Corrections

    def get(self, user: User, case: str) -> Draft:
        """Return a person's draft of a case. Where there is none, it has no steps."""
        draft = self._read(user, case)
        return Draft(
            **vars(measure(draft.mask, draft.open_case.images)),
            steps=len(draft.steps),
            tentative=all(step.tentative for step in draft.steps),
            at_first=measure(
                self._mask_after(draft.open_case, draft.steps[:1]), draft.open_case.images
            ),
            runs=to_runs(draft.mask),
            revision=draft.revision,
            stale=draft.stale,
        )

    def preview(self, user: User, case: str, step: Step) -> Preview:
        """Return what a step would do. Nothing is stored."""
        draft = self._read(user, case)
        after, _ = self._apply(user, draft, step)
        removed_part = draft.mask - after
        return Preview(
            volume_mm3=removed_part.volume_mm3,
            share=removed_part.count / max(draft.mask.count, 1),
            slices=(int(removed_part.start[2]), int(removed_part.stop[2]) - 1)
            if removed_part.count
            else None,
            runs=to_runs(removed_part),
            added=to_runs(after - draft.mask),
            after=measure(after, draft.open_case.images),
        )

    def candidates(self, user: User, case: str, scan: str, grey: float, bright: bool) -> MaskRuns:
        """Return the clusters that are darker than a grey or, with `bright`, brighter."""
        user.require("reviewer")
        open_case = self.volumes.open(user, case)
        return MaskRuns(to_runs(candidates_in(open_case, scan, grey, bright=bright)))

    def take_step(self, user: User, case: str, step: Step) -> Draft:
        """Return the draft after a step that starts or changes it."""
        draft = self._read(user, case)
        if not draft.is_repeat:
            with self.db.read() as session:  # first, or a conflict would look like a bad click
                Revisions(session, [case]).require_seen(user, draft.record, step.revision)
            after, action = self._apply(user, draft, step)
            with self.db.write() as session:
                self._revise(session, user, draft, step.revision, step.action)
                correction = visible_correction(session, user, case)
                earlier_steps = files.draft(session, case, user.id)
                is_tentative = (
                    step.tentative
                    and step.starts
                    and all(earlier.tentative for earlier in earlier_steps)
                )
                if is_tentative:
                    for earlier in earlier_steps:
                        session.delete(earlier)
                session.add(
                    DraftStep(
                        case=case,
                        user_id=user.id,
                        action=action,
                        starts=step.starts,
                        tentative=is_tentative,
                        mask=_as_nifti(after),
                        replaces=correction.id if correction else None,
                        basis=draft.open_case.loaded.basis(),
                    )
                )
        return self.get(user, case)

    def undo_step(self, user: User, case: str, revision: int | None = None) -> Draft:
        """Return the draft without its last step."""
        self._drop_steps(user, case, revision, slice(-1, None), "undo")
        return self.get(user, case)

    def discard(self, user: User, case: str, revision: int | None = None) -> None:
        """Delete a person's draft of a case."""
        self._drop_steps(user, case, revision, slice(None), "discarded")

    def save(
        self,
        user: User,
        case: str,
        revision: int | None = None,
        *,
        replace_other: bool | None = None,
        empty: bool = False,
    ) -> None:
        """Make the draft the case's correction.

        If another was saved meanwhile, `replace_other` decides. Left out, the first try is refused
        with the news, and a second one replaces it.
        """
        draft = self._read(user, case)
        if draft.is_repeat:
            return
        if not draft.steps:
            raise NotFoundError(f"you have no unsaved correction of case {case}")
        draft.require_current()
        if not (draft.mask.count or empty):
            raise ConflictError(
                "the correction is empty, and would be the final mask. If the case has no lesion, "
                "confirm that with ?empty=true"
            )
        path = self.corrections.store(draft.open_case, draft.mask)
        with self.corrections.watcher.surveying, self.db.write() as session:
            steps = files.draft(session, case, user.id)
            correction = visible_correction(session, user, case)
            if replace_other or not (
                correction and correction.path and steps and correction.id != steps[0].replaces
            ):
                self._revise(session, user, draft, revision, "saved")
                basis = draft.open_case.loaded.basis()
                self.corrections.add(session, user, case, path, _origin(steps), basis)
                for step in steps:
                    session.delete(step)
                return
            news = who_saved(session, user, correction)
            if replace_other is None:
                steps[0].replaces = correction.id
        raise ConflictError(f"{news} after you began this one. Yours is kept, and can replace it")

    def _read(self, user: User, case: str) -> _StoredDraft:
        user.require("reviewer")
        open_case = self.volumes.open(user, case)
        record = Revisable.draft(case, user.id)
        with self.db.read() as session:
            steps, revisions = files.draft(session, case, user.id), Revisions(session, [case])
            is_repeat = revisions.has_taken(user, record)
        mask = self._mask_after(open_case, steps)
        return _StoredDraft(open_case, steps, mask, record, revisions.of(record), is_repeat)

    def _starting_mask(self, draft: _StoredDraft) -> Mask:
        """Return the mask with which the draft was last started."""
        return self._mask_after(draft.open_case, [step for step in draft.steps if step.starts])

    def _mask_after(self, open_case: OpenCase, steps: Sequence[DraftStep]) -> Mask:
        """Return the mask as it stands after the last of these steps."""
        with self.db.read() as session:
            content = files.draft_mask(session, steps[-1].id) if steps else None
        if content is None:
            return Mask.empty(open_case.scene.grid)
        volume = read_nifti(content)
        return resample_mask(Mask.of(volume.raw > 0, volume.grid), open_case.scene.grid)

    def _apply(self, user: User, draft: _StoredDraft, step: Step) -> tuple[Mask, str]:
        """Return the draft's mask after a step, and the step in words."""
        if not step.starts and not draft.steps and step.revision is not None:
            raise ConflictError("the correction has been saved or discarded; start it again")
        if not step.starts:
            draft.require_current()
        bench = Workbench(
            draft.open_case,
            draft.mask,
            starting_mask=partial(self._starting_mask, draft),
            mask_of_version=partial(self.corrections.mask_of, user, draft.open_case),
        )
        return apply_step(step, bench)

    def _revise(
        self,
        session: Session,
        user: User,
        draft: _StoredDraft,
        seen_revision: int | None,
        action: str,
    ) -> None:
        """Raise the draft's revision, unless it has changed since it was read.

        It may have, as the work was done outside the transaction.
        """
        if Revisions(session, [draft.record.case]).of(draft.record) != draft.revision:
            raise ConflictError(f"{draft.record.title} changed at the same moment; try again")
        revise(session, user, draft.record, seen_revision, {"its last step": action})

    def _drop_steps(
        self, user: User, case: str, seen_revision: int | None, steps: slice, action: str
    ) -> None:
        """Delete a slice of a draft's steps."""
        user.require("reviewer")
        with self.db.write() as session:
            if revise(
                session,
                user,
                Revisable.draft(case, user.id),
                seen_revision,
                {"its last step": action},
            ):
                for step in files.draft(session, case, user.id)[steps]:
                    session.delete(step)


def _as_nifti(mask: Mask) -> bytes:
    """Return a mask as gzipped NIfTI of its own box, which has at least one voxel."""
    stop = np.maximum(mask.stop, mask.start + 1)
    box = replace(mask.grid.box(mask.start, stop), oriented=True)  # or NIfTI drops its affine
    return nifti_gz(mask.window(mask.start, stop), box)


def _origin(steps: Sequence[DraftStep]) -> str:
    """Return the steps since the last start in words, with repeats counted."""
    start = max(index for index, step in enumerate(steps) if index == 0 or step.starts)
    actions = (step.action for step in steps[start:])
    repeats = [(action, len(list(run))) for action, run in groupby(actions)]
    return ", ".join(
        action if count == 1 else f"{action} ({count} times)" for action, count in repeats
    )

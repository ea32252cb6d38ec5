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
from .versions import Corrections, told_of, visible_correction


@dataclass(frozen=True, kw_only=True)
class Draft(Measures):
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
class _Stored:
    opened: OpenCase
    steps: Sequence[DraftStep]
    mask: Mask
    record: Revisable
    revision: int
    is_repeat: bool  # this request was carried out before

    @property
    def stale(self) -> bool:
        basis = self.steps[-1].basis if self.steps else None
        return bool(basis and not basis.holds_for(self.opened.loaded.basis()))

    def require_current(self) -> None:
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
        stored = self._read(user, case)
        return Draft(
            **vars(measure(stored.mask, stored.opened.images)),
            steps=len(stored.steps),
            tentative=all(step.tentative for step in stored.steps),
            at_first=measure(self._mask_of(stored.opened, stored.steps[:1]), stored.opened.images),
            runs=to_runs(stored.mask),
            revision=stored.revision,
            stale=stored.stale,
        )

    def preview(self, user: User, case: str, step: Step) -> Preview:
        stored = self._read(user, case)
        after = self._after(user, stored, step)[0]
        gone = stored.mask - after
        return Preview(
            volume_mm3=gone.volume_mm3,
            share=gone.count / max(stored.mask.count, 1),
            slices=(int(gone.start[2]), int(gone.stop[2]) - 1) if gone.count else None,
            runs=to_runs(gone),
            added=to_runs(after - stored.mask),
            after=measure(after, stored.opened.images),
        )

    def candidates(self, user: User, case: str, scan: str, grey: float, bright: bool) -> MaskRuns:
        user.require("reviewer")
        opened = self.volumes.open(user, case)
        return MaskRuns(to_runs(candidates_in(opened, scan, grey, bright=bright)))

    def take_step(self, user: User, case: str, step: Step) -> Draft:
        """Start a draft, or change it."""
        stored = self._read(user, case)
        if not stored.is_repeat:
            with self.db.read() as session:  # first, or a conflict would look like a bad click
                Revisions(session, [case]).require_seen(user, stored.record, step.revision)
            after, action = self._after(user, stored, step)
            with self.db.write() as session:
                self._revise(session, user, stored, step.revision, step.action)
                last, steps = (
                    visible_correction(session, user, case),
                    files.draft(session, case, user.id),
                )
                is_tentative = (
                    step.tentative and step.starts and all(one.tentative for one in steps)
                )
                for replaced in steps if is_tentative else ():
                    session.delete(replaced)
                session.add(
                    DraftStep(
                        case=case,
                        user_id=user.id,
                        action=action,
                        starts=step.starts,
                        tentative=is_tentative,
                        mask=_packed(after),
                        replaces=last.id if last else None,
                        basis=stored.opened.loaded.basis(),
                    )
                )
        return self.get(user, case)

    def undo_step(self, user: User, case: str, revision: int | None = None) -> Draft:
        self._drop(user, case, revision, slice(-1, None), "undo")
        return self.get(user, case)

    def discard(self, user: User, case: str, revision: int | None = None) -> None:
        self._drop(user, case, revision, slice(None), "discarded")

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
        stored = self._read(user, case)
        if stored.is_repeat:
            return
        if not stored.steps:
            raise NotFoundError(f"you have no unsaved correction of case {case}")
        stored.require_current()
        if not (stored.mask.count or empty):
            raise ConflictError(
                "the correction is empty, and would be the final mask. If the case has no lesion, "
                "confirm that with ?empty=true"
            )
        path = self.corrections.store(stored.opened, stored.mask)
        with self.corrections.watcher.looking, self.db.write() as session:
            steps, last = (
                files.draft(session, case, user.id),
                visible_correction(session, user, case),
            )
            if not (last and last.path and steps and last.id != steps[0].replaces) or replace_other:
                self._revise(session, user, stored, revision, "saved")
                basis = stored.opened.loaded.basis()
                self.corrections.add(session, user, case, path, _origin(steps), basis)
                for step in steps:
                    session.delete(step)
                return
            news = told_of(session, user, last)
            if replace_other is None:
                steps[0].replaces = last.id
        raise ConflictError(f"{news} after you began this one. Yours is kept, and can replace it")

    def _read(self, user: User, case: str) -> _Stored:
        user.require("reviewer")
        opened, record = self.volumes.open(user, case), Revisable.draft(case, user.id)
        with self.db.read() as session:
            steps, revisions = files.draft(session, case, user.id), Revisions(session, [case])
            is_repeat = revisions.has_taken(user, record)
        mask = self._mask_of(opened, steps)
        return _Stored(opened, steps, mask, record, revisions.of(record), is_repeat)

    def _as_started(self, stored: _Stored) -> Mask:
        return self._mask_of(stored.opened, [step for step in stored.steps if step.starts])

    def _mask_of(self, opened: OpenCase, steps: Sequence[DraftStep]) -> Mask:
        """Return the mask as it stands after the last of these steps."""
        with self.db.read() as session:
            content = files.draft_mask(session, steps[-1].id) if steps else None
        if content is None:
            return Mask.empty(opened.scene.grid)
        volume = read_nifti(content)
        return resample_mask(Mask.of(volume.raw > 0, volume.grid), opened.scene.grid)

    def _after(self, user: User, stored: _Stored, step: Step) -> tuple[Mask, str]:
        if not step.starts and not stored.steps and step.revision is not None:
            raise ConflictError("the correction has been saved or discarded; start it again")
        if not step.starts:
            stored.require_current()
        opened, first = stored.opened, partial(self._as_started, stored)
        version = partial(self.corrections.mask_of, user, opened)
        return apply_step(step, Workbench(opened, stored.mask, first, version))

    def _revise(
        self, session: Session, user: User, stored: _Stored, seen: int | None, what: str
    ) -> None:
        """The work was done outside the transaction, so the draft must still be as it was read."""
        if Revisions(session, [stored.record.case]).of(stored.record) != stored.revision:
            raise ConflictError(f"{stored.record.title} changed at the same moment; try again")
        revise(session, user, stored.record, seen, {"its last step": what})

    def _drop(self, user: User, case: str, seen: int | None, steps: slice, what: str) -> None:
        user.require("reviewer")
        with self.db.write() as session:
            if revise(session, user, Revisable.draft(case, user.id), seen, {"its last step": what}):
                for step in files.draft(session, case, user.id)[steps]:
                    session.delete(step)


def _packed(mask: Mask) -> bytes:
    stop = np.maximum(mask.stop, mask.start + 1)
    box = replace(mask.grid.box(mask.start, stop), oriented=True)  # or NIfTI forgets its place
    return nifti_gz(mask.window(mask.start, stop), box)


def _origin(steps: Sequence[DraftStep]) -> str:
    start = max(number for number, step in enumerate(steps) if number == 0 or step.starts)
    runs = [(action, len(list(run))) for action, run in groupby(s.action for s in steps[start:])]
    return ", ".join(action if n == 1 else f"{action} ({n} times)" for action, n in runs)

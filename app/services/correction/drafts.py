"""Correcting a mask. Every step is stored as it is made, so unsaved work survives anything."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.words import CORRECTED, EXPERT
from ...imaging import edit
from ...imaging.mask import Mask
from ...imaging.nifti import read_nifti
from ...imaging.resample import resample_mask
from ...imaging.scene import Scene
from ...imaging.spaces import align, why_not_aligned
from ...imaging.values import read_mask
from ...imaging.write import mask_file, nifti_gz
from ...store import files
from ...store.common import Record
from ..access.user import User
from ..access.visibility import Sight
from ..cases.rows import CaseView, get_case
from ..cases.selection import Text
from ..cases.volumes import case_files, drawn_key, loaded_case
from ..preparation.uploads import incoming, keep, with_its_suffix
from ..preparation.watcher import refresh
from ..study import Study

Index = Annotated[int, Field(ge=0, le=100_000)]
Runs = list[tuple[Index, Index, Index, Index]]


class Step(BaseModel):
    """Voxels are those of the case's grid, with its axes running right, forward and up."""

    model_config = ConfigDict(extra="forbid")

    action: Literal["start", "majority", "nothing", "keep", "drop", "island", "mirror", "paint"]
    mask: Text = Field(default="", description="For start: a method, or expert")
    voxel: tuple[Index, Index, Index] | None = Field(
        default=None, description="For keep, drop and island"
    )
    slices: tuple[Index, Index] | None = Field(
        default=None, description="For island: first and last"
    )
    add: Runs = Field(default=[], description="For paint: x, y, z and length along x")
    erase: Runs = []


@dataclass(frozen=True)
class Draft:
    steps: int  # none if there is no draft
    volume_mm3: float
    runs: list[list[int]]


@dataclass(frozen=True)
class Preview:
    """What a step would take away."""

    volume_mm3: float
    share: float
    slices: tuple[int, int] | None
    runs: list[list[int]]


def get_draft(study: Study, user: User, case: str) -> Draft:
    steps, mask = _current(study, user, case)
    return Draft(len(steps), mask.volume_mm3, edit.to_runs(mask))


def preview_step(study: Study, user: User, case: str, step: Step) -> Preview:
    before, after, _ = _apply(study, user, case, step)
    gone = before - after
    extent = (int(gone.start[2]), int(gone.stop[2]) - 1) if gone.count else None
    return Preview(gone.volume_mm3, gone.count / max(before.count, 1), extent, edit.to_runs(gone))


def take_step(study: Study, user: User, case: str, step: Step) -> Draft:
    _, after, action = _apply(study, user, case, step)
    stop = np.maximum(after.stop, after.start + 1)
    box = replace(after.grid.box(after.start, stop), oriented=True)  # or NIfTI forgets its place
    content = nifti_gz(after.window(after.start, stop), box)
    with study.db.write() as connection:
        last = files.last_correction(connection, case)
        step_row = {"action": action, "mask": content, "replaces": last and last.id}
        files.add_draft_step(connection, case=case, user_id=user.id, **step_row)
    return get_draft(study, user, case)


def undo_step(study: Study, user: User, case: str) -> Draft:
    _drop(study, _steps(study, user, case)[-1:])
    return get_draft(study, user, case)


def discard_draft(study: Study, user: User, case: str) -> None:
    _drop(study, _steps(study, user, case))


def save_draft(study: Study, user: User, case: str) -> CaseView:
    steps, mask = _current(study, user, case)
    if not steps:
        raise NotFoundError(f"you have no unsaved correction of case {case}")
    with study.db.write() as connection:
        last = files.last_correction(connection, case)
        overtaken = last if last and last.path and last.id != steps[0].replaces else None
        if overtaken:
            files.set_replaces(connection, steps[0].id, overtaken.id)
    if overtaken:
        raise ConflictError(
            f"{overtaken.author} saved a correction of this case after you began yours. "
            "Yours is kept; save it again to replace theirs"
        )
    start = max(n for n, step in enumerate(steps) if n == 0 or step.action.startswith("from "))
    _save(study, user, case, mask, ", ".join(dict.fromkeys(step.action for step in steps[start:])))
    _drop(study, steps)
    return get_case(study, user, case, wait=True)


def upload_correction(study: Study, user: User, case: str, upload: Path) -> None:
    """A mask that comes back from ITK-SNAP or Slicer."""
    user.require("reviewer")
    _, scene = loaded_case(study, case)
    mask = read_mask(with_its_suffix(upload), setting="the program that saved it").mask
    aligned = align(mask, scene.grid)
    if aligned is None:
        raise InputError(
            f"the mask is not on the case's grid: {why_not_aligned(mask.grid, scene.grid)}. "
            "Draw on the mask that lesionqc gives you, or on the scan"
        )
    _save(study, user, case, aligned.mask, "uploaded")


def _save(study: Study, user: User, case: str, mask: Mask, origin: str) -> None:
    loaded, _ = loaded_case(study, case)
    same = [k for k in loaded.in_space if k != CORRECTED and loaded.exact(k).digest == mask.digest]
    # A copy would become final, whatever people have said of the mask itself.
    if same and EXPERT not in same:
        label = Sight.of(study, user).methods(case)[same[0]].label
        raise InputError(f"nothing is corrected: this is {label} as it is. To use it, pass it")
    with incoming(study) as place:
        file = place.with_suffix(".nii.gz")
        file.write_bytes(mask_file(mask))
        keep(study, user, case, CORRECTED, file, origin)
    if CORRECTED not in (method.key for method in study.setup().methods):
        refresh(study)


def _steps(study: Study, user: User, case: str) -> list[Record]:
    user.require("reviewer")
    with study.db.read() as connection:
        return list(files.draft_actions(connection, case, user.id))


def _drop(study: Study, steps: list[Record]) -> None:
    with study.db.write() as connection:
        files.drop_draft_steps(connection, [step.id for step in steps])


def _current(study: Study, user: User, case: str) -> tuple[list[Record], Mask]:
    steps = _steps(study, user, case)
    _, scene = loaded_case(study, case)
    with study.db.read() as connection:
        content = files.draft_mask(connection, steps[-1].id) if steps else None
    if content is None:
        return [], Mask.empty(scene.grid)
    stored = read_nifti(content)
    return steps, resample_mask(Mask.of(stored.raw > 0, stored.grid), scene.grid)


def _apply(study: Study, user: User, case: str, step: Step) -> tuple[Mask, Mask, str]:
    """The mask before and after, and the step in words for the record."""
    _, mask = _current(study, user, case)
    _, scene = loaded_case(study, case)
    match step.action:
        case "start" | "majority" | "nothing":
            return mask, *_starting_point(study, user, case, step)
        case "mirror":
            return mask, _mirrored(mask, scene), "mirrored"
        case "paint":
            added, erased = (edit.from_runs(runs, scene.grid) for runs in (step.add, step.erase))
            return mask, (mask | added) - erased, "drawn on"
    if step.voxel is None:
        raise InputError(f"{step.action} needs a voxel")
    if step.action == "island":
        return mask, mask - edit.island_at(mask, step.voxel, step.slices), "island erased"
    cluster = edit.cluster_at(mask, step.voxel)
    if step.action == "keep":
        return mask, cluster, "one cluster kept"
    return mask, mask - cluster, "cluster dropped"


def _starting_point(study: Study, user: User, case: str, step: Step) -> tuple[Mask, str]:
    loaded, scene = loaded_case(study, case)
    if step.action == "nothing":
        return Mask.empty(scene.grid), "from nothing"
    if step.action == "majority":
        sources = case_files(study, case).masks
        voters = [loaded.exact(k) for k in loaded.in_space if k != EXPERT and sources[k].compared]
        return edit.majority(voters, scene.grid), "from the majority"
    key = drawn_key(scene, Sight.of(study, user, case), case, step.mask)
    if key not in loaded.in_space:
        raise ConflictError(
            f"{step.mask} may be in another space; a lead can confirm its space on the Study page"
        )
    return loaded.exact(key), f"from {key}"


def _mirrored(mask: Mask, scene: Scene) -> Mask:
    if scene.midline is None:
        raise ConflictError("the midline is not known: the case has no scan, or no orientation")
    twins = scene.mirror(mask.points())
    return Mask.of_points(
        twins[(twins[:, 0] >= 0) & (twins[:, 0] < scene.grid.shape[0])], scene.grid
    )

"""The steps by which a mask is corrected."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...core.errors import ConflictError, InputError
from ...core.words import EXPERT
from ...imaging import edit
from ...imaging.mask import Mask
from ...imaging.scene import Scene
from ..cases.selection import Text
from ..cases.volumes import OpenCase
from ..reviewing.verdicts import RevisionNumber

Index = Annotated[int, Field(ge=0, le=100_000)]
Runs = list[tuple[Index, Index, Index, Index]]


class Step(BaseModel):
    """Voxels are those of the case's grid, with its axes running right, forward and up."""

    model_config = ConfigDict(extra="forbid")

    action: Literal[
        "start", "version", "majority", "nothing", "keep", "drop", "island", "mirror", "paint"
    ]
    mask: Text = Field(default="", description="For start: a method, or expert")
    version: Index = Field(default=0, description="For version: one of the correction's")
    voxel: tuple[Index, Index, Index] | None = Field(
        default=None, description="For keep, drop and island"
    )
    slices: tuple[Index, Index] | None = Field(
        default=None, description="For island: first and last"
    )
    add: Runs = Field(default=[], description="For paint: x, y, z and length along x")
    erase: Runs = []
    revision: RevisionNumber = None

    @property
    def starts(self) -> bool:
        return self.action in ("start", "version", "majority", "nothing")


def apply_step(
    step: Step, mask: Mask, opened: OpenCase, version: Callable[[int], Mask]
) -> tuple[Mask, str]:
    """Return the mask after a step, and the step in words for the record."""
    grid = opened.scene.grid
    match step.action:
        case "start":
            return _copy_of(opened, step.mask)
        case "version":
            return version(step.version), f"from version {step.version}"
        case "majority":
            voters = [
                k for k in opened.loaded.in_space if k != EXPERT and opened.files.masks[k].compared
            ]
            return edit.majority(
                [opened.loaded.exact(k) for k in voters], grid
            ), "from the majority"
        case "nothing":
            return Mask.empty(grid), "from nothing"
        case "mirror":
            return _mirrored(mask, opened.scene), "mirrored"
        case "paint":
            added, erased = (edit.from_runs(runs, grid) for runs in (step.add, step.erase))
            return (mask | added) - erased, "drawn on"
    if step.voxel is None:
        raise InputError(f"{step.action} needs a voxel")
    if step.action == "island":
        return mask - edit.island_at(mask, step.voxel, step.slices), "island erased"
    cluster = edit.cluster_at(mask, step.voxel)
    if step.action == "keep":
        return cluster, "one cluster kept"
    return mask - cluster, "cluster dropped"


def _copy_of(opened: OpenCase, name: str) -> tuple[Mask, str]:
    key = opened.key_of(name)
    if key not in opened.loaded.in_space:
        raise ConflictError(
            f"{name} may be in another space; a lead can confirm its space on the Study page"
        )
    return opened.loaded.exact(key), f"from {key}"


def _mirrored(mask: Mask, scene: Scene) -> Mask:
    if scene.midline is None:
        raise ConflictError("the midline is not known: the case has no scan, or no orientation")
    twins = scene.mirror(mask.points())
    inside = (twins[:, 0] >= 0) & (twins[:, 0] < scene.grid.shape[0])
    return Mask.of_points(twins[inside], scene.grid)

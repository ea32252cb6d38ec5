"""The steps by which a mask is corrected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...core.errors import ConflictError, InputError
from ...core.repairs import REPAIRS, Repair, RepairAction
from ...imaging import drawing, picking
from ...imaging.mask import Mask
from ...imaging.runs import from_runs
from ...pipeline.repair import repaired
from ..cases.selection import Text
from ..cases.volumes import OpenCase
from ..reviewing.verdicts import RevisionNumber

Index = Annotated[int, Field(ge=0, le=100_000)]
Voxel = tuple[Index, Index, Index]
Runs = list[tuple[Index, Index, Index, Index]]
Place = Annotated[float, Field(ge=-100_000, le=100_000)]

Start = Literal["start", "version", "nothing"]
Click = Literal["keep", "drop", "island", "split", "region", "candidate"]
Drawing = Literal["paint", "brush", "eraser", "cut", "outline", "between"]

_TOLERANCE = 30  # of a region that is grown, in greys


class Step(BaseModel):
    """Voxels are those of the case's grid, with its axes running right, forward and up."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    action: Literal[Start, Click, Drawing, RepairAction]
    mask: Text = Field(default="", description="For start and threshold: a method, or expert")
    version: Index = Field(default=0, description="For version: one of the correction's")
    value: float | None = Field(
        default=None,
        description="A repair's amount; for region and candidate, a grey from 0 to 255",
    )
    voxel: Voxel | None = Field(default=None, description="For the actions that take a click")
    slices: tuple[Index, Index] | None = Field(
        default=None, description="For island, cut and outline: the first and the last"
    )
    path: list[Voxel] = Field(default=[], max_length=5000, description="For brush and eraser")
    radius_mm: Annotated[float, Field(ge=0, le=60, description="For them, and region")] = 3
    axis: Literal[0, 1, 2] = Field(
        default=2, description="For cut, outline and between; 2 is axial"
    )
    outline: list[tuple[Place, Place]] = Field(default=[], max_length=5000)
    scan: Text = Field(default="", description="For region and candidate; blank for the default")
    bright: bool = Field(default=False, description="For candidate: lesions are above the value")
    add: Runs = Field(default=[], description="For paint: x, y, z and length along x")
    erase: Runs = []
    tentative: bool = Field(default=False, description="A start that is not yet unsaved work")
    revision: RevisionNumber = None

    @property
    def starts(self) -> bool:
        kinds = (kind.starts for action, kind in REPAIRS.items() if action == self.action)
        return next(kinds, self.action in ("start", "version", "nothing"))


@dataclass(frozen=True)
class Workbench:
    """What a step can draw on."""

    opened: OpenCase
    mask: Mask  # as it stands
    first: Callable[[], Mask]  # as it was started
    version: Callable[[int], Mask]


def apply_step(step: Step, bench: Workbench) -> tuple[Mask, str]:
    """Return the mask after a step, and the step in words for the record."""
    opened, mask, grid = bench.opened, bench.mask, bench.opened.scene.grid
    match step.action:
        case "start":
            return _copy_of(opened, step.mask)
        case "version":
            return bench.version(step.version), f"from version {step.version}"
        case "nothing":
            return Mask.empty(grid), "from nothing"
        case "paint":
            return (mask | from_runs(step.add, grid)) - from_runs(step.erase, grid), "drawn on"
        case "brush" | "eraser":
            if not step.path:
                raise InputError(f"{step.action} needs a path")
            stroke = drawing.ball_stroke(step.path, step.radius_mm, grid)
            return mask | stroke if step.action == "brush" else mask - stroke, "drawn on"
        case "cut":
            return mask - _lassoed(step, opened), "cut with a lasso"
        case "outline":
            return mask | _lassoed(step, opened), "drawn on"
        case "between":
            filled = drawing.between_slices(mask - bench.first(), step.axis)
            return mask | filled, "filled between slices"
        case "keep" | "drop" | "island" | "split" | "region" | "candidate":
            return _clicked(step, mask, opened)
        case "threshold":
            opened.visibility.require("methods")  # which masks have a map would tell them apart
            key, repair = opened.key_of(step.mask), Repair(step.action, step.value)
            return repaired(mask, repair, key, opened.images), f"from {key} {repair.in_words()}"
        case _:
            repair = Repair(step.action, step.value)
            if REPAIRS[repair.action].needs_map:
                opened.visibility.require_the_map()
            return repaired(mask, repair, "", opened.images), repair.in_words()


def candidates_in(opened: OpenCase, scan: str, grey: float | None, *, bright: bool) -> Mask:
    """Return the clusters among which a person picks, as in Clusterize."""
    if grey is None or not 0 <= grey <= 255:
        raise InputError("candidates need a grey value from 0 to 255")
    return opened.images.candidates(scan, grey, bright=bright)


def _clicked(step: Step, mask: Mask, opened: OpenCase) -> tuple[Mask, str]:
    if step.voxel is None:
        raise InputError(f"{step.action} needs a voxel")
    match step.action:
        case "keep":
            return picking.cluster_at(mask, step.voxel), "one cluster kept"
        case "drop":
            return mask - picking.cluster_at(mask, step.voxel), "cluster dropped"
        case "island":
            return mask - picking.island_at(mask, step.voxel, step.slices), "island erased"
        case "split":
            return mask - picking.patch_at(mask, step.voxel), "patch split off"
        case "region":
            greys = opened.images.scan(step.scan).greys
            tolerance = _TOLERANCE if step.value is None else step.value
            region = picking.region_at(greys, mask.grid, step.voxel, tolerance, step.radius_mm)
            return mask | region, "region grown"
    candidates = candidates_in(opened, step.scan, step.value, bright=step.bright)
    return mask | picking.cluster_at(candidates, step.voxel), "clusters picked from the scan"


def _lassoed(step: Step, opened: OpenCase) -> Mask:
    if len(step.outline) < 3:
        raise InputError(f"{step.action} needs an outline of three points or more")
    grid = opened.scene.grid
    first, last = step.slices or (0, grid.shape[step.axis])
    return drawing.prism(step.outline, step.axis, first, min(last, grid.shape[step.axis]), grid)


def _copy_of(opened: OpenCase, name: str) -> tuple[Mask, str]:
    key = opened.key_of(name)
    if key not in opened.loaded.in_space:
        raise ConflictError(
            f"{name} may be in another space; a lead can confirm its space on the Study page"
        )
    return opened.loaded.exact(key), f"from {key}"

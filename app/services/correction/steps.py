"""The steps by which a mask is corrected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

from ...core.errors import ConflictError, InputError
from ...core.repairs import REPAIRS, Repair, RepairAction
from ...imaging import drawing, picking
from ...imaging.mask import Mask
from ...imaging.runs import from_runs
from ...pipeline.repair import repaired
from ..cases.selection import Text
from ..cases.volumes import OpenCase
from ..revisions import RevisionNumber

# Bounds on a request.
_MAX_INDEX = 100_000
_MAX_POINTS = 5000  # in a path or an outline
_MAX_RADIUS_MM = 60

_DEFAULT_RADIUS_MM = 3
_DEFAULT_TOLERANCE_GREYS = 30  # of 255, by which a grown region may differ from the click

Index = Annotated[int, Field(ge=0, le=_MAX_INDEX)]
Voxel = tuple[Index, Index, Index]
Runs = list[tuple[Index, Index, Index, Index]]
Coordinate = Annotated[float, Field(ge=-_MAX_INDEX, le=_MAX_INDEX)]  # in voxels

Start = Literal["start", "version", "nothing"]
Click = Literal["keep", "drop", "island", "split", "region", "candidate"]
Drawing = Literal["paint", "brush", "eraser", "cut", "outline", "between"]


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
    path: list[Voxel] = Field(
        default=[], max_length=_MAX_POINTS, description="For brush and eraser"
    )
    radius_mm: Annotated[
        float, Field(ge=0, le=_MAX_RADIUS_MM, description="For them, and region")
    ] = _DEFAULT_RADIUS_MM
    axis: Literal[0, 1, 2] = Field(
        default=2, description="For cut, outline and between; 2 is axial"
    )
    outline: list[tuple[Coordinate, Coordinate]] = Field(default=[], max_length=_MAX_POINTS)
    scan: Text = Field(default="", description="For region and candidate; blank for the default")
    bright: bool = Field(default=False, description="For candidate: lesions are above the value")
    add: Runs = Field(default=[], description="For paint: x, y, z and length along x")
    erase: Runs = []
    tentative: bool = Field(default=False, description="A start that is not yet unsaved work")
    revision: RevisionNumber = None

    @property
    def starts(self) -> bool:
        """Whether the step begins afresh, rather than changing the mask as it stands."""
        repairs = (kind.starts for action, kind in REPAIRS.items() if action == self.action)
        return next(repairs, self.action in get_args(Start))


@dataclass(frozen=True)
class Workbench:
    """What a step can draw on."""

    open_case: OpenCase
    mask: Mask  # as it stands
    starting_mask: Callable[[], Mask]
    mask_of_version: Callable[[int], Mask]  # of the case's correction


def apply_step(step: Step, bench: Workbench) -> tuple[Mask, str]:
    """Return the mask after a step, and the step in words for the record."""
    open_case, mask = bench.open_case, bench.mask
    grid = open_case.scene.grid
    match step.action:
        case "start":
            return _start_from(open_case, step.mask)
        case "version":
            return bench.mask_of_version(step.version), f"from version {step.version}"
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
            return mask - _inside_outline(step, open_case), "cut with a lasso"
        case "outline":
            return mask | _inside_outline(step, open_case), "drawn on"
        case "between":
            filling = drawing.between_slices(mask - bench.starting_mask(), step.axis)
            return mask | filling, "filled between slices"
        case "keep" | "drop" | "island" | "split" | "region" | "candidate":
            return _apply_click(step, mask, open_case)
        case "threshold":
            open_case.visibility.require("methods")  # which masks have a map would tell them apart
            key = open_case.key_of(step.mask)
            repair = Repair(step.action, step.value)
            return repaired(mask, repair, key, open_case.images), f"from {key} {repair.in_words()}"
        case _:
            repair = Repair(step.action, step.value)
            if REPAIRS[repair.action].needs_map:
                open_case.visibility.require_the_map()
            return repaired(mask, repair, "", open_case.images), repair.in_words()


def candidates_in(open_case: OpenCase, scan: str, grey: float | None, *, bright: bool) -> Mask:
    """Return the clusters among which a person picks, as in Clusterize."""
    if grey is None or not 0 <= grey <= 255:
        raise InputError("candidates need a grey value from 0 to 255")
    return open_case.images.candidates(scan, grey, bright=bright)


def _apply_click(step: Step, mask: Mask, open_case: OpenCase) -> tuple[Mask, str]:
    """Return the mask after a step that takes a click, and the step in words."""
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
            greys = open_case.images.scan(step.scan).greys
            tolerance = _DEFAULT_TOLERANCE_GREYS if step.value is None else step.value
            region = picking.region_at(greys, mask.grid, step.voxel, tolerance, step.radius_mm)
            return mask | region, "region grown"
    candidates = candidates_in(open_case, step.scan, step.value, bright=step.bright)
    return mask | picking.cluster_at(candidates, step.voxel), "clusters picked from the scan"


def _inside_outline(step: Step, open_case: OpenCase) -> Mask:
    """Return the voxels inside a step's outline, in its slices or else in all."""
    if len(step.outline) < 3:
        raise InputError(f"{step.action} needs an outline of three points or more")
    grid = open_case.scene.grid
    first, last = step.slices or (0, grid.shape[step.axis])
    return drawing.prism(step.outline, step.axis, first, min(last, grid.shape[step.axis]), grid)


def _start_from(open_case: OpenCase, name: str) -> tuple[Mask, str]:
    """Return one of the case's masks as the start of a draft, and that step in words."""
    key = open_case.key_of(name)
    if key not in open_case.loaded.in_space:
        raise ConflictError(
            f"{name} may be in another space; a lead can confirm its space on the Study page"
        )
    return open_case.loaded.exact(key), f"from {key}"

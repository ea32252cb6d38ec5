"""A case as it is in memory: its masks and its scan, on one grid."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ..core.case import Basis
from ..core.errors import InputError, MissingFileError
from ..core.kinds import KINDS, MaskKind
from ..core.words import EXPERT, Alignment, Status
from ..imaging.grid import Grid
from ..imaging.mask import Mask, version_of
from ..imaging.resample import resample_mask
from ..imaging.scene import Scene
from ..imaging.values import Reading
from ..metrics.shape import Shape


@dataclass(frozen=True)
class LoadedMask:
    """One mask's file as it was read, or why it could not be."""

    status: Status
    problem: str | None = None
    reading: Reading | None = None  # on its own grid, after any transform
    placed_mask: Mask | None = None  # on the reference's grid
    alignment: Alignment | None = None  # how it got there; None if only its header says it belongs
    kind: MaskKind = "method"

    @classmethod
    def of_error(cls, error: InputError, kind: MaskKind) -> "LoadedMask":
        """Return a mask that is missing or unreadable, with the error as its problem."""
        status: Status = "missing" if isinstance(error, MissingFileError) else "unreadable"
        return cls(status, str(error), kind=kind)

    @property
    def keeps_its_voxels(self) -> bool:
        """Whether it reached the reference's grid without being resampled."""
        return self.alignment in ("same grid", "crop")


@dataclass(frozen=True)
class LoadedCase:
    """What `load_case` makes of a case's files. The stages that run together share it."""

    scene: Scene | None  # None if no image could be read
    expert: LoadedMask | None
    masks: dict[str, LoadedMask]  # by method
    basis: Callable[[], Basis]  # what a correction that is made now would be made on
    notes: list[str]  # about the scan
    scan_problem: str | None
    scan_grid: Grid | None = None

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """The clusters and surface of each mask in the scene, by its method or `expert`."""
        return {name: Shape(mask) for name, mask in self.scene.masks.items()} if self.scene else {}

    @property  # not cached: a case that holds itself would keep its volumes in memory
    def before_review(self) -> "LoadedCase":
        """The case without the masks whose presence would reveal a verdict."""
        telltales = {name for name, mask in self.masks.items() if KINDS[mask.kind].follows_review}
        if not telltales or self.scene is None:
            return self
        masks = {name: mask for name, mask in self.masks.items() if name not in telltales}
        scene_masks = {
            name: mask for name, mask in self.scene.masks.items() if name not in telltales
        }
        return replace(self, scene=replace(self.scene, masks=scene_masks), masks=masks)

    @property
    def in_space(self) -> list[str]:
        """The names of the masks that are known to lie in the scene's space."""
        methods = [method for method, mask in self.masks.items() if mask.alignment]
        return [EXPERT, *methods] if self.expert and self.expert.reading else methods

    @property
    def is_apart_from_its_scan(self) -> bool:
        """Whether the masks lie on a template's grid, with no scan or with a native one."""
        scan_is_in_template = self.scan_grid and self.scan_grid.looks_like_template
        return bool(self.scene and self.scene.in_template and not scan_is_in_template)

    def reference_for(self, method: str) -> Reading | None:
        """Return the mask that a method is scored against, if any."""
        is_scored = KINDS[self.masks[method].kind].scored
        return self.expert.reading if self.expert and is_scored else None

    def without_ignored(self, mask: Mask) -> Mask:
        """Return a mask without the voxels that the expert's file says to ignore."""
        ignored_mask = self.expert and self.expert.reading and self.expert.reading.ignored_mask
        return mask - resample_mask(ignored_mask, mask.grid) if ignored_mask else mask

    def scored_shape(self, method: str) -> Shape:
        """Return the shape of a method's mask, without the voxels that are ignored."""
        shape = self.shapes[method]
        return shape if (mask := self.without_ignored(shape.mask)) is shape.mask else Shape(mask)

    def version(self, method: str) -> str | None:
        """Return the digest of a mask and its reference, or None if the mask was not read."""
        reading, expert = self.masks[method].reading, self.reference_for(method)
        return version_of(reading.mask, expert.mask if expert else None) if reading else None

    def exact(self, name: str) -> Mask:
        """Return a mask on the scene's grid. The scene's own copy may be thickened to show."""
        loaded_mask = self.expert if name == EXPERT else self.masks[name]
        assert self.scene is not None
        assert loaded_mask is not None
        assert loaded_mask.reading is not None
        if loaded_mask.keeps_its_voxels:
            return self.scene.masks[name]
        return resample_mask(loaded_mask.reading.mask, self.scene.grid)

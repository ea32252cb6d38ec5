"""A case's files -> its masks and scan on one grid. A bad file marks only its own mask."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import call, or_
from pathlib import Path
from typing import Any

from ..core.case import NATIVE, TEMPLATE, Basis, CaseFiles, Source
from ..core.errors import InputError, MissingFileError, UnreadableError
from ..core.hints import Hint
from ..core.kinds import KINDS, MaskKind
from ..core.words import EXPERT, Alignment, Status
from ..discovery.walk import ants_affine_of, b_values_of
from ..imaging.consensus import majority, staple
from ..imaging.grid import Grid
from ..imaging.mask import Mask, version_of
from ..imaging.plausibility import why_too_large, why_wrong_unit
from ..imaging.read import ImageLike, name_of, naming, read_volume
from ..imaging.resample import resample_mask, resample_scan, resample_to_show
from ..imaging.scene import Scene, case_grid
from ..imaging.spaces import align, why_not_aligned, with_header_of
from ..imaging.transforms import to_native
from ..imaging.values import Reading, read_mask
from ..imaging.volume import Volume
from ..imaging.window import ct_window, volume_to_show
from ..metrics.shape import Shape

Locate = Callable[[str], ImageLike]  # a source's path -> something that can be read


_NOT_REGISTERED = "is in standard space, and the scan's registration is not done, poor or rejected"
_OTHER_HEAD = (
    "this correction was made on other images than the case has now. It is kept among the "
    "case's versions"
)
_OTHER_SCAN = "this mask was detected in another scan than the case has now; detect it again"


@dataclass(frozen=True)
class LoadedMask:
    status: Status
    problem: str | None = None
    reading: Reading | None = None  # on its own grid, after any transform
    placed: Mask | None = None  # on the reference's grid
    alignment: Alignment | None = None  # how it got there; None if only its header says it belongs
    kind: MaskKind = "method"

    @property
    def on_own_voxels(self) -> bool:
        return self.alignment in ("same grid", "crop")


@dataclass(frozen=True)
class LoadedCase:
    scene: Scene | None  # None if no image could be read
    expert: LoadedMask | None
    masks: dict[str, LoadedMask]
    basis: Callable[[], Basis]  # what a correction that is made now would be made on
    notes: list[str]  # about the scan
    scan_problem: str | None
    scan_grid: Grid | None = None

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return {name: Shape(mask) for name, mask in self.scene.masks.items()} if self.scene else {}

    @property  # not cached: a case that holds itself would keep its volumes in memory
    def before_review(self) -> "LoadedCase":
        """The case without the masks whose presence would reveal a verdict."""
        later = {name for name, own in self.masks.items() if KINDS[own.kind].follows_review}
        if not later or self.scene is None:
            return self
        shown = {name: mask for name, mask in self.scene.masks.items() if name not in later}
        masks = {name: own for name, own in self.masks.items() if name not in later}
        return replace(self, scene=replace(self.scene, masks=shown), masks=masks)

    @property
    def in_space(self) -> list[str]:
        """The masks that are known to lie in the scene's space, and not just drawn there."""
        methods = [method for method, mask in self.masks.items() if mask.alignment]
        return [EXPERT, *methods] if self.expert and self.expert.reading else methods

    @property
    def is_apart_from_its_scan(self) -> bool:
        """Whether the masks lie on a template's grid, with no scan or with a native one."""
        scan_is_there = self.scan_grid and self.scan_grid.looks_like_template
        return bool(self.scene and self.scene.in_template and not scan_is_there)

    def reference_for(self, method: str) -> Reading | None:
        """Return the mask that a method is scored against, if any."""
        return (
            self.expert.reading if self.expert and KINDS[self.masks[method].kind].scored else None
        )

    def counted(self, mask: Mask) -> Mask:
        """Return a mask without the voxels that the expert's file says to ignore."""
        ignored = self.expert and self.expert.reading and self.expert.reading.ignored
        return mask - resample_mask(ignored, mask.grid) if ignored else mask

    def scored_shape(self, method: str) -> Shape:
        shape = self.shapes[method]
        return shape if (mask := self.counted(shape.mask)) is shape.mask else Shape(mask)

    def version(self, method: str) -> str | None:
        own, expert = self.masks[method].reading, self.reference_for(method)
        return version_of(own.mask, expert.mask if expert else None) if own else None

    def exact(self, name: str) -> Mask:
        """Return a mask on the scene's grid. The scene's own copy may be thickened to show."""
        own = self.expert if name == EXPERT else self.masks[name]
        assert self.scene is not None
        assert own is not None
        assert own.reading is not None
        if own.on_own_voxels:
            return self.scene.masks[name]
        return resample_mask(own.reading.mask, self.scene.grid)


@dataclass(frozen=True)
class _Reference:
    grid: Grid
    scan: Grid | None
    space: str
    is_expert: bool


def load_case(case: CaseFiles, locate: Locate, *, at_once: bool = False) -> LoadedCase:
    """Read a case. For a person who waits, `at_once` reads its files on several cores."""
    sources = [(None, case.expert), *case.masks.items()]
    jobs: list[Callable[[], Any]] = [partial(read_scan, case.scan, case.contrast, locate)]
    jobs += [partial(_read_or_refuse, source, locate, key) for key, source in sources]
    with ThreadPoolExecutor(4) if at_once else nullcontext() as threads:
        read = threads.map(call, jobs) if threads else map(call, jobs)
        (scan, scan_problem, notes), traced_reading, *readings = read
    scan_grid = scan.grid if scan else None
    expert = None
    if case.expert:
        expert = _in_place(traced_reading, case.expert, locate, scan_grid, scan_grid)
    traced = expert.reading.mask if expert and expert.reading else None
    # An empty mask may have been saved on any grid, so it defines none.
    expert_grid = traced.grid if traced and traced.count else None
    needed = {
        method: as_needed(source, own.reading.mask, expert_grid or scan_grid)
        if own.reading
        else source
        for (method, source), own in zip(case.masks.items(), readings, strict=True)
    }
    case = replace(case, masks=needed)
    masks = {
        method: _in_place(own, source, locate, scan_grid, expert_grid)
        for (method, source), own in zip(case.masks.items(), readings, strict=True)
    }
    if scan:
        expert = _checked_against(scan, expert, case.expert) if expert and case.expert else None
        masks = {key: _checked_against(scan, own, case.masks[key]) for key, own in masks.items()}
        if expert and not expert.reading:
            traced = expert_grid = None
    originals = [expert, *(own for own in masks.values() if not KINDS[own.kind].follows_review)]

    def basis() -> Basis:
        read = (own.reading.mask for own in originals if own and own.reading)
        digests = tuple(sorted({mask.digest for mask in read if mask.count}))
        return Basis(scan.digest if scan else None, case.contrast if scan else "", digests)

    for method, source in case.masks.items():
        if source.basis and not source.basis.holds_for(basis()):
            masks[method] = LoadedMask(
                "missing",
                _OTHER_SCAN if KINDS[source.kind].automatic else _OTHER_HEAD,
                kind=source.kind,
            )

    own = [loaded.reading.mask for loaded in (*masks.values(), expert) if loaded and loaded.reading]
    grids = [expert_grid, scan_grid, *(m.grid for m in sorted(own, key=lambda m: not m.count))]
    if not any(grids):
        return LoadedCase(None, expert, masks, basis, notes, scan_problem)
    space = next((s.named_space for s in (case.expert, case.scan) if s and s.named_space), NATIVE)
    reference = _Reference(next(filter(None, grids)), scan_grid, space, expert_grid is not None)
    masks = {method: _place(masks[method], case.masks[method], reference) for method in masks}

    crops = [m.reading.mask.grid for m in masks.values() if m.reading and m.alignment == "crop"]
    grid = case_grid(reference.grid, scan_grid, crops)
    shown = {EXPERT: traced} if traced else {}
    shown |= {method: loaded.placed for method, loaded in masks.items() if loaded.placed}
    if scan_grid and not (scan_grid.offset_in(grid) is not None or scan_grid.is_rescaled(grid)):
        notes.append("The scan is on another grid than the masks, and is placed by its header.")
    window = ct_window(scan, case.contrast) if scan else None
    scene = Scene(
        grid,
        resample_scan(scan, grid, (window and window.air) or 0) if scan else None,
        {name: resample_mask(mask, grid) for name, mask in shown.items()},
        in_template=reference.grid.looks_like_template,
        window=window,
        contrast=case.contrast,
    )
    return LoadedCase(scene, expert, masks, basis, notes, scan_problem, scan_grid)


def load_for_export(case: CaseFiles, method: str, locate: Locate) -> tuple[Mask | None, str | None]:
    """Return one mask, never resampled, and its digest. A crop is put back on the full grid."""
    source = case.masks[method]
    loaded = load_case(case if source.basis else replace(case, masks={method: source}), locate)
    own = loaded.masks[method]
    if own.reading is None or loaded.scene is None:
        return None, None
    mask = loaded.scene.masks[method] if own.alignment in ("crop", "empty") else own.reading.mask
    return mask, own.reading.mask.digest


def masks_in_space(case: CaseFiles, locate: Locate) -> dict[str, Mask]:
    """Return the masks that share a space. The scan is not read, unless it is what places them."""
    needs_scan = not case.expert or any(source.transform for source in case.masks.values())
    loaded = load_case(case if needs_scan else replace(case, scan=None), locate)
    return {name: loaded.exact(name) for name in loaded.in_space}


def read_scan(
    source: Source | None, contrast: str, locate: Locate
) -> tuple[Volume | None, str | None, list[str]]:
    """Return a scan as it is to be shown, or why it cannot be read; and any notes on it."""
    if source is None or source.problem:
        return None, source.problem if source else None, []
    image = locate(source.paths[0])
    try:
        scan = read_volume(image)
        with naming(image):
            if doubt := why_wrong_unit(scan.grid):
                raise UnreadableError(doubt)
            beside = Path(b_values_of(str(image))) if isinstance(image, str | Path) else None
            scan, which = volume_to_show(scan, beside, is_dwi=contrast == "dwi")
    except InputError as error:
        return None, str(error), []
    notes = [f"The scan's {hint.reason}." for hint in scan.hints]
    notes += [f"The scan {which}."] if which else []
    if scan.slope < 0:
        scan = replace(scan, raw=-1.0 * scan.raw, slope=-scan.slope)
    return scan, None, notes


def _checked_against(scan: Volume, loaded: LoadedMask, source: Source) -> LoadedMask:
    is_confirmed = source.threshold is not None or source.labels or source.basis
    if loaded.reading and not is_confirmed and (doubt := why_too_large(loaded.reading.mask, scan)):
        advice = "If it really is the lesion, set `threshold = 0.5` for it in lesionqc.toml"
        problem = f"{name_of(source.paths[0])} {doubt} {advice}"
        return LoadedMask("unreadable", problem, kind=source.kind)
    return loaded


def _read_or_refuse(source: Source | None, locate: Locate, method: str | None) -> LoadedMask | None:
    """Read a method's mask or, with no method, the expert's."""
    if source is None:
        return None
    try:
        return LoadedMask("ok", None, read_source(source, locate, method), kind=source.kind)
    except InputError as error:
        return _refused(error, source)


def as_needed(source: Source, mask: Mask, reference: Grid | None) -> Source:
    """Of a method in standard space, leave alone the masks that need or have no way back."""
    if source.space != TEMPLATE:
        return source
    is_apart = reference and mask.grid.looks_like_template and not align(mask, reference)
    return source if is_apart else replace(source, space=None, transform=None)


def _in_place(
    loaded: LoadedMask, source: Source, locate: Locate, scan: Grid | None, expert: Grid | None
) -> LoadedMask:
    """Apply the transform, or the pairing by voxels, that the settings name."""
    if not (loaded.reading and source.is_moved):
        return loaded
    if source.space == TEMPLATE and not source.transform:
        return replace(loaded, status="other_space", problem=_NOT_REGISTERED, reading=None)
    try:
        if not (scan or expert):
            raise UnreadableError("there is no scan or expert's mask to bring it onto")
        mask = moved(loaded.reading.mask, source, locate, scan, expert)
    except InputError as error:
        return _refused(error, source)
    return replace(loaded, reading=replace(loaded.reading, mask=mask, is_moved=True))


def _refused(error: InputError, source: Source) -> LoadedMask:
    status: Status = "missing" if isinstance(error, MissingFileError) else "unreadable"
    return LoadedMask(status, str(error), kind=source.kind)


def read_source(source: Source, locate: Locate, method: str | None = None) -> Reading:
    if source.problem:
        raise UnreadableError(source.problem)
    if source.consensus:
        each = [read_source(rater, locate) for rater in source.raters]
        masks = _on_one_grid(each, [rater.paths[0] for rater in source.raters])
        combined = (staple if source.consensus == "staple" else majority)(masks)
        is_lost = not combined.count and any(mask.count for mask in masks)
        hints = (Hint("expert_suspect", "the experts agree on no voxel"),) * is_lost
        ignored = [resample_mask(own.ignored, combined.grid) for own in each if own.ignored]
        rule = f"{source.consensus} of {len(masks)} experts"
        return Reading(combined, rule, hints, reduce(or_, ignored) if ignored else None)
    is_expert = method is None or source.kind == "expert"
    section = "[expert]" if is_expert else f"[methods.{method}]"
    parts = [
        read_mask(
            locate(path),
            source.threshold,
            source.labels,
            is_expert=is_expert,
            ignore_label=source.ignore_label,
            is_checked=source.basis is not None,  # when it was saved
            setting=f"{section} of lesionqc.toml",
        )
        for path in source.paths
    ]
    if len(parts) == 1:
        return parts[0]
    return replace(parts[0], mask=reduce(or_, _on_one_grid(parts, source.paths)), graded=None)


def _on_one_grid(readings: Sequence[Reading], paths: Sequence[str]) -> list[Mask]:
    """Return the masks on the grid of the first that marks anything."""
    first = next((at for at, own in enumerate(readings) if own.mask.count), 0)
    masks = []
    for path, own in zip(paths, readings, strict=True):
        if (aligned := align(own.mask, readings[first].mask.grid)) is None:
            raise UnreadableError(f"{name_of(path)} is not on the grid of {name_of(paths[first])}")
        masks.append(aligned.mask)
    return masks


def moved(mask: Mask, source: Source, locate: Locate, *grids: Grid | None) -> Mask:
    scan, expert = grids
    if source.transform:
        native = scan or expert
        assert native is not None
        path = Path(str(locate(source.transform)))
        if source.space == TEMPLATE:
            return _from_standard_space(mask, path, native)
        affine = ants_affine_of(str(path))
        template = read_volume(locate(source.reference)).grid if source.reference else None
        return to_native(
            mask, path, native, source.moving, template, Path(affine) if affine else None
        )
    reference = expert or scan
    assert reference is not None
    with naming(source.paths[0]):
        return with_header_of(mask, reference)


def _from_standard_space(mask: Mask, registration: Path, native: Grid) -> Mask:
    from ..imaging.warping import unpack_warp

    with naming("the scan's registration"):
        return unpack_warp(registration.read_bytes()).push(mask, native)


def _place(loaded: LoadedMask, source: Source, reference: _Reference) -> LoadedMask:
    if loaded.reading is None:
        return loaded
    mask = loaded.reading.mask
    try:
        aligned = align(
            mask,
            reference.grid,
            reference.scan,
            names_differ=source.named_space not in ("", reference.space),
            confirmed=bool(source.space or source.transform),
        )
        # Without an expert's mask nothing is scored on this grid, so the picture comes first.
        exact = aligned is not None and reference.is_expert
        placed = aligned.mask if aligned and exact else resample_to_show(mask, reference.grid)
    except InputError as error:
        return LoadedMask("unreadable", f"{name_of(source.paths[0])} {error}", kind=source.kind)
    if aligned:
        moved_by: Alignment = "registered" if source.space == TEMPLATE else "transformed"
        how = moved_by if source.transform else aligned.how
        return replace(loaded, placed=placed, alignment=how)

    why = why_not_aligned(mask.grid, reference.grid)
    if reference.is_expert:
        problem = (
            f"may be in another space than the expert's mask: {why}. "
            "To score it, confirm the method's space or name a transform"
        )
        return replace(loaded, status="other_space", problem=problem, placed=placed)
    hint = Hint("other_grid", f"drawn by its header, but it may be in another space: {why}")
    reading = replace(loaded.reading, hints=(*loaded.reading.hints, hint))
    return replace(loaded, reading=reading, placed=placed)

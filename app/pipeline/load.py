"""A case's files -> its masks and scan on one grid. A bad file marks only its own mask."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from operator import call
from typing import Any

from ..core.case import NATIVE, CaseFiles, Source
from ..core.errors import InputError
from ..core.words import EXPERT
from ..imaging.grid import Grid
from ..imaging.plausibility import why_too_large
from ..imaging.read import name_of
from ..imaging.resample import resample_mask, resample_scan
from ..imaging.scene import Scene, case_grid
from ..imaging.volume import Volume
from ..imaging.window import ct_window
from .align import ReferenceGrid, align_loaded
from .loaded import LoadedCase, LoadedMask
from .sources import Locate, read_scan, read_source
from .staleness import basis_of, stale_masks
from .transform import transform_loaded, without_needless_transform

_READING_THREADS = 4


def load_case(case: CaseFiles, locate: Locate, *, at_once: bool = False) -> LoadedCase:
    """Return a case's images. For a person who waits, `at_once` reads them on several cores."""
    reads: list[Callable[[], Any]] = [partial(read_scan, case.scan, case.contrast, locate)]
    reads += [
        partial(_read_mask, source, locate, method)
        for method, source in [(None, case.expert), *case.masks.items()]
    ]
    with ThreadPoolExecutor(_READING_THREADS) if at_once else nullcontext() as threads:
        images = threads.map(call, reads) if threads else map(call, reads)
        (scan, scan_problem, notes), expert, *unmoved_masks = images

    scan_grid = scan.grid if scan else None
    if case.expert:
        expert = transform_loaded(expert, case.expert, locate, scan_grid, scan_grid)
    expert_grid = _grid_of(expert)
    sources, masks = dict(case.masks), {}
    for (method, source), loaded_mask in zip(case.masks.items(), unmoved_masks, strict=True):
        if loaded_mask.reading:
            native = expert_grid or scan_grid
            sources[method] = without_needless_transform(source, loaded_mask.reading.mask, native)
        loaded_mask = transform_loaded(loaded_mask, sources[method], locate, scan_grid, expert_grid)
        masks[method] = _unless_too_large(loaded_mask, source, scan)
    if case.expert:
        expert = _unless_too_large(expert, case.expert, scan)

    basis = partial(basis_of, scan, case.contrast, [expert, *masks.values()])
    masks |= stale_masks(sources, basis)
    reference = _reference_grid(case, scan_grid, expert, masks)
    if reference is None:
        return LoadedCase(None, expert, masks, basis, notes, scan_problem)
    masks = {method: align_loaded(masks[method], sources[method], reference) for method in masks}
    scene = _scene(scan, case.contrast, expert, masks, reference.grid)
    grid = scene.grid
    if scan_grid and not (scan_grid.offset_in(grid) is not None or scan_grid.is_rescaled(grid)):
        notes.append("The scan is on another grid than the masks, and is placed by its header.")
    return LoadedCase(scene, expert, masks, basis, notes, scan_problem, scan_grid)


def _read_mask(source: Source | None, locate: Locate, method: str | None) -> LoadedMask | None:
    """Return a method's mask or, with no method, the expert's."""
    if source is None:
        return None
    try:
        return LoadedMask("ok", None, read_source(source, locate, method), kind=source.kind)
    except InputError as error:
        return LoadedMask.of_error(error, source.kind)


def _unless_too_large(loaded_mask: LoadedMask, source: Source, scan: Volume | None) -> LoadedMask:
    """Return the mask, or a refusal if it fills the scan's brain and nobody has confirmed it."""
    is_confirmed = source.threshold is not None or source.labels or source.basis
    if not (scan and loaded_mask.reading) or is_confirmed:
        return loaded_mask
    if doubt := why_too_large(loaded_mask.reading.mask, scan):
        advice = "If it really is the lesion, set `threshold = 0.5` for it in lesionqc.toml"
        problem = f"{name_of(source.paths[0])} {doubt} {advice}"
        return LoadedMask("unreadable", problem, kind=source.kind)
    return loaded_mask


def _grid_of(expert: LoadedMask | None) -> Grid | None:
    """Return the expert's grid. An empty mask may have been saved on any, so it gives None."""
    mask = expert.reading.mask if expert and expert.reading else None
    return mask.grid if mask and mask.count else None


def _reference_grid(
    case: CaseFiles, scan_grid: Grid | None, expert: LoadedMask | None, masks: dict[str, LoadedMask]
) -> ReferenceGrid | None:
    """Return the expert's grid, or else the scan's, or else that of any mask that was read."""
    readings = [mask.reading for mask in (*masks.values(), expert) if mask and mask.reading]
    readings.sort(key=lambda reading: not reading.mask.count)  # empty masks last
    expert_grid = _grid_of(expert)
    grid = expert_grid or scan_grid or next((reading.mask.grid for reading in readings), None)
    spaces = (source.named_space for source in (case.expert, case.scan) if source)
    space = next(filter(None, spaces), NATIVE)
    return ReferenceGrid(grid, scan_grid, space, expert_grid is not None) if grid else None


def _scene(
    scan: Volume | None,
    contrast: str,
    expert: LoadedMask | None,
    masks: dict[str, LoadedMask],
    reference: Grid,
) -> Scene:
    """Return the scan and the masks on the reference's grid, widened to hold every crop."""
    crops = [
        mask.reading.mask.grid
        for mask in masks.values()
        if mask.reading and mask.alignment == "crop"
    ]
    grid = case_grid(reference, scan.grid if scan else None, crops)
    shown_masks = {EXPERT: expert.reading.mask} if expert and expert.reading else {}
    shown_masks |= {method: mask.placed_mask for method, mask in masks.items() if mask.placed_mask}
    window = ct_window(scan, contrast) if scan else None
    return Scene(
        grid,
        resample_scan(scan, grid, (window and window.air) or 0) if scan else None,
        {name: resample_mask(mask, grid) for name, mask in shown_masks.items()},
        in_template=reference.looks_like_template,
        window=window,
        contrast=contrast,
    )

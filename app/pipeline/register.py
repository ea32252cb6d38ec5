"""The stages that register a case's scan, and bring its masks into standard space."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..anatomy.coarse import CoarseScan
from ..anatomy.registration import Registration, register, through_t1
from ..anatomy.template import STANDARD, share_on_the_brain
from ..core.anatomy import Fit, Location, side_of
from ..core.case import CaseFiles
from ..core.errors import InputError
from ..core.hints import Hint
from ..core.measurement import Addition
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask
from ..imaging.morphology import within_grid
from ..imaging.packing import pack_mask
from ..imaging.resample import resample_to_show
from ..imaging.volume import Volume
from ..imaging.warping import Warp, pack_warp, unpack_warp, voxels_in
from ..render.sheet import encode
from ..render.standard import draw_registration
from .images import ShownScan
from .loaded import LoadedCase
from .sources import Locate, read_scan
from .stage import CHECK, FIT, WARP, Output

_LEAST_ON_THE_BRAIN = 0.7
_NO_SIDES = "the scan's header does not say which side is left"


def register_case(case: CaseFiles, locate: Locate) -> Output:
    scan, problem, _ = read_scan(case.scan, case.contrast, locate)
    if scan is None:
        return _output(Fit("none", problem=problem or "the case has no scan"))
    t1, t1_problem, _ = read_scan(case.other_scans.get("t1"), "t1", locate)
    try:
        found = register_scan(scan, case.contrast, t1)
    except InputError as error:
        return _output(Fit("none", problem=str(error), scan=scan.digest))
    if t1_problem:
        found = replace(
            found, fit=replace(found.fit, problem=f"the T1 is needed, but {t1_problem}")
        )
    shown = ShownScan.of(scan, case.contrast)

    def greys(grid: Grid) -> Array:
        places = voxels_in(scan.grid, grid, found.warp.forward)
        values = np.asarray(scan.raw, np.float32) if scan.raw.itemsize > 8 else scan.raw
        black = shown.window.black
        return shown.window.grey(ndimage.map_coordinates(values, places, np.float32, 1, cval=black))

    files = {WARP: pack_warp(found.warp), CHECK: encode(draw_registration(greys), "jpg")}
    return _output(replace(found.fit, scan=scan.digest + (t1.digest if t1 else "")), **files)


def register_scan(scan: Volume, contrast: str, t1: Volume | None = None) -> Registration:
    """Register a scan, through the case's T1 if it has one beside."""
    coarse, is_standard = CoarseScan.of(scan, contrast), scan.grid.looks_like_template
    if t1 is not None and not is_standard:
        found = through_t1(coarse, CoarseScan.of(t1))
    else:
        found = register(coarse, contrast, on_a_standard_grid=is_standard)
    if scan.grid.oriented and (t1 is None or t1.grid.oriented):
        return found
    return replace(found, fit=replace(found.fit, problem=_NO_SIDES))


def fit_in(registered: Mapping[str, bytes]) -> Fit:
    return Fit(**json.loads(registered[FIT]))


def normalise_case(loaded: LoadedCase, registered: Mapping[str, bytes]) -> Output:
    """Give each mask that lies in the case's space a file, under its name, and its location."""
    fit, in_template = fit_in(registered), loaded.scene and loaded.scene.in_template
    if loaded.is_apart_from_its_scan or (in_template and fit.kind == "none"):
        fit = Fit("standard", scan=fit.scan)
    if fit.placement != "placed":
        hints = [Hint("registration_poor", fit.problem or "")] * (fit.placement == "poor")
        return Output(additions={key: Addition(hints=hints) for key in loaded.masks}, fit=fit)
    warp = None if fit.kind == "standard" else unpack_warp(registered[WARP])
    own = {name: loaded.exact(name) for name in loaded.in_space}
    masks = {
        n: _in_standard_space(mask, warp) for n, mask in own.items() if _on_the_brain(mask, warp)
    }
    return Output(
        files={name: pack_mask(mask) for name, mask in masks.items()},
        additions={name: Addition(location=_location(mask)) for name, mask in masks.items()},
        fit=fit,
    )


def _on_the_brain(mask: Mask, warp: Warp | None) -> bool:
    """A mask with a wrong header can share the scan's grid, and still lie beside the head."""
    places = mask.grid.to_world(mask.points()[:: mask.count // 500 + 1])
    return (
        not mask.count
        or share_on_the_brain(warp.backward(places) if warp else places) >= _LEAST_ON_THE_BRAIN
    )


def _in_standard_space(mask: Mask, warp: Warp | None) -> Mask:
    if warp is None or not mask.count:
        return within_grid(resample_to_show(mask, STANDARD))
    return warp.pull(mask, STANDARD)


def _location(mask: Mask) -> Location:
    if not mask.count:
        return Location(0)
    counts = [mask.voxels.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    first = STANDARD.to_world(mask.start)
    places = [start + np.arange(len(own)) for start, own in zip(first, counts, strict=True)]
    centre = (
        round(float(own @ at / mask.count), 1) for own, at in zip(counts, places, strict=True)
    )
    on_the_right = counts[0] @ np.heaviside(places[0], 0.5) / mask.count
    return Location(mask.volume_mm3, side_of(on_the_right), tuple(centre))


def _output(fit: Fit, **files: bytes) -> Output:
    return Output(files={FIT: json.dumps(vars(fit)).encode(), **files}, fit=fit)

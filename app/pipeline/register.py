"""The stages that register a case's scan, and bring its masks into standard space."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..anatomy.coarse import CoarseScan
from ..anatomy.registration import Registration, register, register_through_t1
from ..anatomy.template import STANDARD_GRID, share_on_the_brain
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

_MIN_SHARE_ON_THE_BRAIN = 0.7  # of a mask
_SAMPLE_VOXELS = 500
_NO_SIDES = "the scan's header does not say which side is left"


def register_case(case: CaseFiles, locate: Locate) -> Output:
    """Return the fit of the case's scan and, where there is one, its warp and a picture of it."""
    scan, problem, _ = read_scan(case.scan, case.contrast, locate)
    if scan is None:
        return _output(Fit("none", problem=problem or "the case has no scan"))
    t1, t1_problem, _ = read_scan(case.other_scans.get("t1"), "t1", locate)
    try:
        registration = register_scan(scan, case.contrast, t1)
    except InputError as error:
        return _output(Fit("none", problem=str(error), scan=scan.digest))
    fit = replace(registration.fit, scan=scan.digest + (t1.digest if t1 else ""))
    if t1_problem:
        fit = replace(fit, problem=f"the T1 is needed, but {t1_problem}")
    window = ShownScan.of(scan, case.contrast).window

    def greys_on(grid: Grid) -> Array:
        sources = voxels_in(scan.grid, grid, registration.warp.forward)
        # SciPy cannot interpolate floats of extended precision.
        raw = np.asarray(scan.raw, np.float32) if scan.raw.itemsize > 8 else scan.raw
        return window.grey(ndimage.map_coordinates(raw, sources, np.float32, 1, cval=window.black))

    picture = encode(draw_registration(greys_on), "jpg")
    return _output(fit, **{WARP: pack_warp(registration.warp), CHECK: picture})


def register_scan(scan: Volume, contrast: str, t1: Volume | None = None) -> Registration:
    """Return a scan's registration, which goes through the case's T1 if it has one beside."""
    coarse_scan, is_standard = CoarseScan.of(scan, contrast), scan.grid.looks_like_template
    if t1 is not None and not is_standard:
        coarse_t1 = CoarseScan.of(t1)
        registration = register_through_t1(coarse_scan, coarse_t1, register(coarse_t1, "t1"))
    else:
        registration = register(coarse_scan, contrast, on_a_standard_grid=is_standard)
    if scan.grid.oriented and (t1 is None or t1.grid.oriented):
        return registration
    return replace(registration, fit=replace(registration.fit, problem=_NO_SIDES))


def stored_fit(register_files: Mapping[str, bytes]) -> Fit:
    """Return the fit among the files of `register_case`."""
    return Fit(**json.loads(register_files[FIT]))


def normalise_case(loaded_case: LoadedCase, register_files: Mapping[str, bytes]) -> Output:
    """Return a file and a location in standard space for each mask in the case's space."""
    fit = stored_fit(register_files)
    in_template = loaded_case.scene and loaded_case.scene.in_template
    if loaded_case.is_apart_from_its_scan or (in_template and fit.kind == "none"):
        fit = Fit("standard", scan=fit.scan)
    if fit.placement != "placed":
        hints = [Hint("registration_poor", fit.problem or "")] if fit.placement == "poor" else []
        additions = {method: Addition(hints=hints) for method in loaded_case.masks}
        return Output(additions=additions, fit=fit)
    warp = None if fit.kind == "standard" else unpack_warp(register_files[WARP])
    native_masks = {name: loaded_case.exact(name) for name in loaded_case.in_space}
    masks = {
        name: _in_standard_space(mask, warp)
        for name, mask in native_masks.items()
        if _is_on_the_brain(mask, warp)
    }
    return Output(
        files={name: pack_mask(mask) for name, mask in masks.items()},
        additions={name: Addition(location=_location(mask)) for name, mask in masks.items()},
        fit=fit,
    )


def _is_on_the_brain(mask: Mask, warp: Warp | None) -> bool:
    """Whether most of a mask lands on the brain. One with a wrong header can lie beside it."""
    if not mask.count:
        return True
    points = mask.grid.to_world(mask.points()[:: mask.count // _SAMPLE_VOXELS + 1])
    share = share_on_the_brain(warp.backward(points) if warp else points)
    return share >= _MIN_SHARE_ON_THE_BRAIN


def _in_standard_space(mask: Mask, warp: Warp | None) -> Mask:
    if warp is None or not mask.count:
        return within_grid(resample_to_show(mask, STANDARD_GRID))
    return warp.pull(mask, STANDARD_GRID)


def _location(mask: Mask) -> Location:
    """Return the volume, side and centre of mass of a mask on the standard grid."""
    if not mask.count:
        return Location(0)
    # Along each axis: how many voxels each slice holds, and where it lies.
    counts = [mask.voxels.sum(axis=axes) for axes in ((1, 2), (0, 2), (0, 1))]
    corner_mm = STANDARD_GRID.to_world(mask.start)
    slices_mm = [corner_mm[axis] + np.arange(len(counts[axis])) for axis in range(3)]
    centre_mm = (round(float(counts[axis] @ slices_mm[axis] / mask.count), 1) for axis in range(3))
    share_on_the_right = counts[0] @ np.heaviside(slices_mm[0], 0.5) / mask.count
    return Location(mask.volume_mm3, side_of(share_on_the_right), tuple(centre_mm))


def _output(fit: Fit, **files: bytes) -> Output:
    """Return an output that holds the fit both as a record and as a file."""
    return Output(files={FIT: json.dumps(vars(fit)).encode(), **files}, fit=fit)

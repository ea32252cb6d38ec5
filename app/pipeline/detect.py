"""The stages that map what looks abnormal in a case's T1, and judge each mask against that."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..anatomy.abnormality import NORMAL, AbnormalityMap
from ..anatomy.coarse import CoarseScan
from ..anatomy.detector import detector
from ..anatomy.registration import Registration, register, tissue_of
from ..anatomy.template import COARSE, blurred, template
from ..anatomy.tissue import normal_tissue
from ..core.anatomy import why_no_opinion
from ..core.case import CaseFiles
from ..core.errors import InputError
from ..core.kinds import KINDS
from ..imaging.mask import Mask
from ..imaging.volume import Volume
from ..imaging.warping import landing_box, unpack_warp, voxels_in
from .loaded import LoadedCase
from .register import stored_fit
from .sources import Locate, read_scan
from .stage import MAP, WARP, Output

# A voxel counts as covered by the scan if nearly all of its surroundings are.
_COVERAGE_SIGMA_MM = 2
_MIN_COVERED_SHARE = 0.9
_MIN_MAPPED_CHANCE = NORMAL / 2


def map_case(case: CaseFiles, locate: Locate, register_files: Mapping[str, bytes]) -> Output:
    """Return the file of the scan's abnormality map, unless its registration rules that out."""
    fit = stored_fit(register_files)
    if why_no_opinion(fit.placement, fit):
        return Output()
    scan, problem, _ = read_scan(case.scan, case.contrast, locate)
    try:
        if scan is None:
            raise InputError(problem)
        abnormality = abnormality_of(scan, Registration(unpack_warp(register_files[WARP]), fit))
    except InputError as error:
        return Output(fit=replace(fit, problem=str(error)))
    return Output(files={MAP: abnormality.to_bytes()})


def abnormality_of(scan: Volume, registration: Registration) -> AbnormalityMap:
    """Return a T1's abnormality map in its own space, or refuse a scan that cannot be judged."""
    coarse_scan = CoarseScan.of(scan)
    # A scan in standard space may have got there by an affine alone, or to another template.
    if registration.fit.kind == "standard" and registration.fit.is_t1:
        registration = register(coarse_scan, "t1")
    warp, fit = registration.warp, registration.fit
    if problem := why_no_opinion(fit.placement, fit):
        raise InputError(problem)
    # What the scan does not cover is not missing tissue.
    coverage = blurred(coarse_scan.covers(warp.forward(template().points)), _COVERAGE_SIGMA_MM)
    is_covered = coverage > _MIN_COVERED_SHARE
    tissue = np.where(is_covered, tissue_of(coarse_scan, warp, fit.has_skull), normal_tissue())
    chances = detector().abnormality(tissue) * is_covered
    # Only the box that holds something is moved, as the warp is slow to run backwards.
    support = Mask.of(chances >= min(_MIN_MAPPED_CHANCE, chances.max()), COARSE)
    grid = coarse_scan.grid.box(*landing_box(support, coarse_scan.grid, warp.forward))
    sources = voxels_in(COARSE, grid, warp.backward)
    return AbnormalityMap.of(ndimage.map_coordinates(chances, sources, order=1), grid)


def judge_case(loaded_case: LoadedCase, map_files: Mapping[str, bytes]) -> Output:
    """Return the abnormality map's opinion of each mask that lies in the scan's space."""
    if loaded_case.is_apart_from_its_scan:
        return Output()
    abnormality = AbnormalityMap.from_bytes(map_files[MAP])
    opinions = {
        method: abnormality.opinion_of(loaded_case.exact(method))
        for method, mask in loaded_case.masks.items()
        if mask.alignment and KINDS[mask.kind].judged
    }
    return Output(additions=opinions)

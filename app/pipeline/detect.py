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
from ..imaging.warping import box_of, unpack_warp, voxels_in
from .loaded import LoadedCase
from .register import fit_in
from .sources import Locate, read_scan
from .stage import MAP, WARP, Output


def map_case(case: CaseFiles, locate: Locate, registered: Mapping[str, bytes]) -> Output:
    fit = fit_in(registered)
    if why_no_opinion(fit.placement, fit):
        return Output()
    scan, problem, _ = read_scan(case.scan, case.contrast, locate)
    try:
        if scan is None:
            raise InputError(problem)
        found = abnormality_of(scan, Registration(unpack_warp(registered[WARP]), fit))
    except InputError as error:
        return Output(fit=replace(fit, problem=str(error)))
    return Output(files={MAP: found.to_bytes()})


def abnormality_of(scan: Volume, found: Registration) -> AbnormalityMap:
    coarse = CoarseScan.of(scan)
    if (
        found.fit.kind == "standard" and found.fit.is_t1
    ):  # but perhaps only by an affine, or to another template
        found = register(coarse, "t1")
    if why := why_no_opinion(found.fit.placement, found.fit):
        raise InputError(why)
    # What the scan does not cover is not missing tissue.
    seen = blurred(coarse.holds(found.warp.forward(template().points)), 2) > 0.9
    tissue = np.where(seen, tissue_of(coarse, found.warp, found.fit.has_skull), normal_tissue())
    chances = detector().abnormality(tissue) * seen
    # Only where there is something, as the warp is slow to run backwards.
    marked = Mask.of(chances >= min(NORMAL / 2, chances.max()), COARSE)
    grid = coarse.grid.box(*box_of(marked, coarse.grid, found.warp.forward))
    places = voxels_in(COARSE, grid, found.warp.backward)
    return AbnormalityMap.of(ndimage.map_coordinates(chances, places, order=1), grid)


def judge_case(loaded: LoadedCase, mapped: Mapping[str, bytes]) -> Output:
    if loaded.is_apart_from_its_scan:
        return Output()
    found = AbnormalityMap.from_bytes(mapped[MAP])
    judged = (key for key, own in loaded.masks.items() if own.alignment and KINDS[own.kind].judged)
    return Output(additions={key: found.opinion_of(loaded.exact(key)) for key in judged})

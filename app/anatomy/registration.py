"""Registering a scan to the template, and judging how well that went."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import apply_affine

from ..core.anatomy import Fit
from ..core.errors import InputError
from ..imaging.grid import Array
from ..imaging.warping import Warp, pack_warp, unpack_warp, voxels_in
from .affine import Affine, fit_affine
from .coarse import CoarseScan
from .rigid import fit_rigid, likeness
from .template import COARSE, template
from .tissue import as_tissue, normal_tissue
from .warp import WARP_GRID, fit_shifts, likely_lesion

_LEAST_CORRELATION, _LEAST_FOR_AN_AFFINE = 0.6, 0.33
_MOST_HIDDEN, _LEAST_SEEN = 0.6, 0.7  # shares of the brain
_SCALES = (0.68, 1.2)  # of a real brain against the template's, along any axis
_ALREADY_THERE_MM = 5
_LEAST_LIKENESS = 0.3  # of two scans of one head; those of two people reach about 0.2
_MOST_APART_MM = 10  # of a scan's own affine from where its T1 puts it


@dataclass(frozen=True)
class Registration:
    warp: Warp  # from the template's millimetres to the scan's
    fit: Fit


def register(scan: CoarseScan, contrast: str, *, on_a_standard_grid: bool = False) -> Registration:
    """Give a T1 a nonlinear warp, and any other contrast an affine."""
    affine = fit_affine(scan)
    is_t1 = contrast == "t1" or (contrast in ("", "scan") and affine.looks_like_a_t1)
    fit = Fit("standard", is_t1=is_t1, has_skull=affine.has_skull)
    if on_a_standard_grid and _apart_mm(affine.matrix, np.eye(4)) < _ALREADY_THERE_MM:
        return Registration(Warp(np.eye(4)), fit)
    warp = Warp(affine.matrix)
    seen = scan.holds(apply_affine(affine.matrix, template().points)) | ~template().brain
    if not is_t1:
        score = float(np.sqrt(max(affine.explained, 0)))
        why = _doubt(affine, seen, ~seen, score, _LEAST_FOR_AN_AFFINE)
        return Registration(warp, replace(fit, kind="affine", score=round(score, 2), problem=why))

    tissue = np.where(seen, tissue_of(scan, warp, affine.has_skull), normal_tissue())
    hidden = likely_lesion(tissue) | ~seen
    # As it is stored, so that a stored registration is the very same.
    warp = unpack_warp(pack_warp(Warp(affine.matrix, fit_shifts(tissue, hidden), WARP_GRID)))
    judged = template().brain & ~hidden
    pair = tissue_of(scan, warp, affine.has_skull)[judged], normal_tissue()[judged]
    score = float(np.nan_to_num(np.corrcoef(*pair)[0, 1])) if judged.sum() > 100 else 0
    why = _doubt(affine, seen, hidden, score, _LEAST_CORRELATION)
    return Registration(warp, replace(fit, kind="nonlinear", score=round(score, 2), problem=why))


def through_t1(scan: CoarseScan, t1: CoarseScan) -> Registration:
    """Register a case's T1, and let another of its contrasts follow by a rigid move."""
    found, own = register(t1, "t1"), None
    with suppress(InputError):  # a thin slab has no affine of its own, but may follow by its header
        own = fit_affine(scan)
    to_t1 = found.warp.matrix
    roughly = own.matrix @ np.linalg.inv(to_t1) if own else np.eye(4)
    brain = apply_affine(to_t1, template().points[template().brain][::3])
    matrix = fit_rigid(t1, scan, roughly, brain) @ to_t1
    fit = replace(found.fit, kind="through t1", is_t1=False)
    deep = apply_affine(to_t1, template().points[template().depth_mm > 12][::5])
    alike = likeness(t1, scan, matrix @ np.linalg.inv(to_t1), deep)
    if _apart_mm(matrix, own.matrix if own else to_t1) > _MOST_APART_MM or alike < _LEAST_LIKENESS:
        why = "the scan does not match the case's T1; are they of the same person?"
        fit = replace(fit, score=round(alike, 2), problem=fit.problem or why)
    return Registration(replace(found.warp, matrix=matrix), fit)


def on_the_template(scan: CoarseScan, warp: Warp) -> Array:
    """Return a scan's values on the template's coarse grid."""
    return scan.at_voxels(voxels_in(scan.grid, COARSE, warp.forward))


def tissue_of(scan: CoarseScan, warp: Warp, has_skull: bool) -> Array:
    return as_tissue(on_the_template(scan, warp), has_skull=has_skull)


def _apart_mm(first: Array, second: Array) -> float:
    """Return how far two affines put the template's brain apart, on average."""
    points = template().points[template().brain][::50]
    return float(np.linalg.norm(apply_affine(first - second, points), axis=1).mean())


def _doubt(affine: Affine, seen: Array, hidden: Array, score: float, least: float) -> str | None:
    brain, scales = template().brain, np.linalg.svd(affine.matrix[:3, :3], compute_uv=False)
    if (share := seen[brain].mean()) < _LEAST_SEEN:
        return f"the scan covers only {share:.0%} of the brain"
    if not _SCALES[0] < scales.min() <= scales.max() < _SCALES[1]:
        return "the template had to be stretched more than any real brain needs"
    if (share := hidden[brain].mean()) > _MOST_HIDDEN:
        return f"{share:.0%} of the brain looks unlike the template"
    if affine.explained < _LEAST_FOR_AN_AFFINE**2:
        return "the scan's tissues do not lie where the template has them"
    if score < least:
        return f"the scan fits the template with a correlation of only {score:.2f}"
    return None

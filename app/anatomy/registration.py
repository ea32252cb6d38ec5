"""Registering a scan to the template, and judging how well that went."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from nibabel.affines import apply_affine

from ..core.anatomy import Fit
from ..core.errors import InputError
from ..imaging.grid import Array
from ..imaging.warping import Warp, pack_warp, unpack_warp, voxels_in
from .affine import AffineFit, fit_affine
from .coarse import CoarseScan
from .rigid import bandpass_correlation, fit_rigid
from .template import COARSE, template
from .tissue import as_tissue, normal_tissue
from .warp import WARP_GRID, fit_shifts, likely_lesion

# When a registration is poor. docs/cohort.md lists these.
_MIN_WARP_CORRELATION = 0.6
_MIN_AFFINE_CORRELATION = 0.33
_MIN_COVERED_SHARE = 0.7  # of the brain
_MAX_HIDDEN_SHARE = 0.6
_SCALE_RANGE = (0.68, 1.2)  # of a real brain against the template's, along any axis
_MIN_SAME_HEAD_CORRELATION = 0.3  # the scans of two people reach about 0.2
_MAX_GAP_FROM_T1_MM = 10  # between a scan's own affine and where its T1 puts it

_ALREADY_STANDARD_MM = 5  # an affine that moves the brain less than this is not applied
_MIN_CORRELATED_VOXELS = 100
_DEEP_MM = 12  # below the brain's surface, where two scans are compared
# Only every so many of the template's voxels are used.
_RIGID_STRIDE = 3
_DEEP_STRIDE = 5
_GAP_STRIDE = 50


@dataclass(frozen=True)
class Registration:
    warp: Warp  # from the template's millimetres to the scan's
    fit: Fit


def register(scan: CoarseScan, contrast: str, *, on_a_standard_grid: bool = False) -> Registration:
    """Return a scan's registration: a nonlinear warp for a T1, and an affine for any other."""
    affine_fit, mni = fit_affine(scan), template()
    affine, has_skull = affine_fit.affine, affine_fit.has_skull
    is_t1 = contrast == "t1" or (contrast in ("", "scan") and affine_fit.looks_like_a_t1)
    fit = Fit("standard", is_t1=is_t1, has_skull=has_skull)
    if on_a_standard_grid and _mean_gap_mm(affine, np.eye(4)) < _ALREADY_STANDARD_MM:
        return Registration(Warp(np.eye(4)), fit)
    warp = Warp(affine)
    is_covered = scan.covers(apply_affine(affine, mni.points)) | ~mni.brain
    if not is_t1:
        score = float(np.sqrt(max(affine_fit.explained_share, 0)))
        problem = why_poor(affine_fit, is_covered, ~is_covered, score, _MIN_AFFINE_CORRELATION)
        fit = replace(fit, kind="affine", score=round(score, 2), problem=problem)
        return Registration(warp, fit)

    tissue = np.where(is_covered, tissue_of(scan, warp, has_skull), normal_tissue())
    is_hidden = likely_lesion(tissue) | ~is_covered
    # Rounded as it is stored, so that a stored registration is the very same.
    warp = unpack_warp(pack_warp(Warp(affine, fit_shifts(tissue, is_hidden), WARP_GRID)))
    score = _template_correlation(tissue_of(scan, warp, has_skull), mni.brain & ~is_hidden)
    problem = why_poor(affine_fit, is_covered, is_hidden, score, _MIN_WARP_CORRELATION)
    fit = replace(fit, kind="nonlinear", score=round(score, 2), problem=problem)
    return Registration(warp, fit)


def register_through_t1(scan: CoarseScan, t1: CoarseScan, of_t1: Registration) -> Registration:
    """Return the registration of a scan that follows its case's T1 by a rigid move."""
    mni, to_t1 = template(), of_t1.warp.affine
    # A thin slab has no affine of its own, but may follow by its header.
    direct_affine, rough_move = to_t1, np.eye(4)
    with suppress(InputError):
        direct_affine = fit_affine(scan).affine
        rough_move = direct_affine @ np.linalg.inv(to_t1)
    brain_points = apply_affine(to_t1, mni.points[mni.brain][::_RIGID_STRIDE])
    affine = fit_rigid(t1, scan, rough_move, brain_points) @ to_t1
    deep_points = apply_affine(to_t1, mni.points[mni.depth_mm > _DEEP_MM][::_DEEP_STRIDE])
    correlation = bandpass_correlation(t1, scan, affine @ np.linalg.inv(to_t1), deep_points)
    fit = replace(of_t1.fit, kind="through t1", is_t1=False)
    is_far_off = _mean_gap_mm(affine, direct_affine) > _MAX_GAP_FROM_T1_MM
    if is_far_off or correlation < _MIN_SAME_HEAD_CORRELATION:
        problem = "the scan does not match the case's T1; are they of the same person?"
        fit = replace(fit, score=round(correlation, 2), problem=fit.problem or problem)
    return Registration(replace(of_t1.warp, affine=affine), fit)


def tissue_of(scan: CoarseScan, warp: Warp, has_skull: bool) -> Array:
    """Return a T1 on the template's coarse grid, on the scale of `as_tissue`."""
    t1 = scan.sample_voxels(voxels_in(scan.grid, COARSE, warp.forward))
    return as_tissue(t1, has_skull=has_skull)


def why_poor(
    affine_fit: AffineFit, is_covered: Array, is_hidden: Array, score: float, least_score: float
) -> str | None:
    """Return why a registration is poor, or None. The two arrays lie on the coarse grid."""
    brain, scales = template().brain, np.linalg.svd(affine_fit.affine[:3, :3], compute_uv=False)
    if (share := is_covered[brain].mean()) < _MIN_COVERED_SHARE:
        return f"the scan covers only {share:.0%} of the brain"
    if not _SCALE_RANGE[0] < scales.min() <= scales.max() < _SCALE_RANGE[1]:
        return "the template had to be stretched more than any real brain needs"
    if (share := is_hidden[brain].mean()) > _MAX_HIDDEN_SHARE:
        return f"{share:.0%} of the brain looks unlike the template"
    if affine_fit.explained_share < _MIN_AFFINE_CORRELATION**2:
        return "the scan's tissues do not lie where the template has them"
    if score < least_score:
        return f"the scan fits the template with a correlation of only {score:.2f}"
    return None


def _template_correlation(tissue: Array, is_counted: Array) -> float:
    """Return the correlation with normal tissue over some voxels, or 0 where there is none."""
    levels = tissue[is_counted]
    if len(levels) <= _MIN_CORRELATED_VOXELS or not np.ptp(levels):
        return 0
    return float(np.corrcoef(levels, normal_tissue()[is_counted])[0, 1])


def _mean_gap_mm(first_affine: Array, second_affine: Array) -> float:
    """Return how far two affines put the template's brain apart, on average."""
    points = template().points[template().brain][::_GAP_STRIDE]
    return float(np.linalg.norm(apply_affine(first_affine - second_affine, points), axis=1).mean())

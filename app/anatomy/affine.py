"""The affine from the template to a scan of any contrast, with or without its skull.

The scan is explained as a mix of the template's tissues, each with a brightness of its own. The
best affine leaves the least unexplained. Only the brain and a thin rim around it are sampled, and
the search starts from the size that this head's brain must have, so the skull is never fitted.

A *pose* is an affine's 12 parameters: a shift in mm, a rotation vector, the logarithms of three
scales, and three shears.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ..core.errors import InputError
from ..imaging.grid import Array
from .coarse import CoarseScan
from .skull import HeadSize
from .template import BRAIN_CENTRE_MM, BRAIN_RADIUS_MM, COARSE_MM, blurred, template

_TEMPLATE_WIDTH_MM = 144
_TEMPLATE_LENGTH_MM = 180
_CENTRE_BELOW_TOP_MM = 72
_SCALP_MM = 13  # with the skull, on each side
_ADULT_HEAD_MM = (90, 260)  # the range of its width and of its length
_RIM_MM = 5
_MIN_COVERED_SHARE = 0.3  # of the brain
_LITTLE_EXPLAINED_SHARE = 0.15
# On a T1, against white matter.
_MAX_FLUID_SHARE = 0.75
_MAX_GREY_SHARE = 0.9

# The first poses are every combination of these.
_SHIFTS_MM = (-10, 0, 10)  # forwards, and upwards
_NODS_RADIANS = np.linspace(-0.6, 0.6, 7)
_TURNS_RADIANS = (-0.3, 0, 0.3)  # about each of the other two axes
_NOD_GROUPS = (np.s_[:3], np.s_[2:5], np.s_[4:])  # the best of each group is refined

# The fit goes from rough to fine. At each level: the blur, and how far apart the samples are.
_ROUGH_BLUR_MM = 4
_SEARCH_SPACING_MM = 14
_ROUGH_SPACING_MM = 8
_FINE_SCAN_BLUR_MM = 1.5
_FINE_TEMPLATE_BLUR_MM = 2
_FINE_SPACING_MM = 4
_TRIAL_ROUNDS = 8
_ROUGH_ROUNDS = 12
_FINE_ROUNDS = 8

_POSE_UNITS = np.repeat([5, 0.08, 0.06, 0.06], 3)  # in which the optimiser steps
_DIFFERENCE_UNITS = 0.1  # for the Jacobian
_COST_TOLERANCE = 2e-4  # a smaller relative gain ends a fit
_OUTLIER_SDS = 0.6  # a larger residual counts less and less
_PRIOR_WEIGHT = 0.02
# How far real brains are from the start. The two shears that tell left from right are kept tight:
# they are small in any real brain, and single gyri could otherwise decide them.
_PRIOR_SPREADS = np.array([*[np.inf] * 6, 0.1, 0.1, 0.1, 0.007, 0.007, 0.05])
_MIN_VARIANCE = 1e-12  # for a pose that sees only background


@dataclass(frozen=True)
class AffineFit:
    """An affine to a scan, and what fitting it showed of that scan."""

    affine: Array  # from the template's millimetres to the scan's
    has_skull: bool
    explained_share: float  # by the tissues, of the brain's variance that no bias field explains
    brightness: Array  # of fluid, grey matter and white matter

    @property
    def looks_like_a_t1(self) -> bool:
        fluid, grey, white = self.brightness
        return bool(fluid < _MAX_FLUID_SHARE * white and grey < _MAX_GREY_SHARE * white)


@dataclass(frozen=True, eq=False)
class _Samples:
    """Points of the template's brain and its rim, and what can explain a scan's values there."""

    points: Array  # in mm, shape (n, 3)
    design: Array  # shape (n, 10): background, fluid, grey, white, and a smooth bias field's terms
    depth_mm: Array


def fit_affine(scan: CoarseScan) -> AffineFit:
    """Return the 12-parameter affine from the template's millimetres to the scan's.

    If the tissues explain little, the cause may be a bias that no smooth field describes. Then the
    scan is flattened and fitted again, and the better fit wins.
    """
    fit = _fit(scan)
    if fit.explained_share < _LITTLE_EXPLAINED_SHARE:
        flat_fit = _fit(scan.flattened())
        if flat_fit.explained_share > fit.explained_share:
            return flat_fit
    return fit


def _fit(scan: CoarseScan) -> AffineFit:
    head = HeadSize.of(scan)
    start = _first_pose(head)
    # The root halves any bias field, and keeps the edges.
    rough_scan = CoarseScan(np.sqrt(scan.values), scan.grid).blurred(_ROUGH_BLUR_MM)
    rough_samples = _samples(_ROUGH_BLUR_MM, _ROUGH_SPACING_MM)
    trials = [
        _refine(rough_scan, rough_samples, pose, start, _TRIAL_ROUNDS)
        for pose in _best_poses(rough_scan, start)
    ]
    pose, _ = min(trials, key=lambda trial: trial[1])
    pose, _ = _refine(rough_scan, rough_samples, pose, start, _ROUGH_ROUNDS)
    fine_scan = scan.blurred(_FINE_SCAN_BLUR_MM)
    fine_samples = _samples(_FINE_TEMPLATE_BLUR_MM, _FINE_SPACING_MM)
    pose, _ = _refine(fine_scan, fine_samples, pose, start, _FINE_ROUNDS)
    affine = _affine_of(pose)
    return AffineFit(affine, head.has_skull, *_tissue_fit(fine_scan, fine_samples, affine))


def _first_pose(head: HeadSize) -> Array:
    """Return the pose that puts the brain under the top of the head, however much neck there is."""
    width, length = head.width_mm, head.length_mm
    if min(width, length) < _ADULT_HEAD_MM[0] or max(width, length) > _ADULT_HEAD_MM[1]:
        raise InputError(f"the head is {width:.0f} by {length:.0f} mm, and so not an adult's")
    scalp = _SCALP_MM if head.has_skull else 0
    scale = np.sqrt(
        (width - 2 * scalp) * (length - 2 * scalp) / (_TEMPLATE_WIDTH_MM * _TEMPLATE_LENGTH_MM)
    )
    centre = (*head.middle_mm, head.top_mm - scalp - scale * _CENTRE_BELOW_TOP_MM)
    return np.array([*centre, 0, 0, 0, *[np.log(scale)] * 3, 0, 0, 0])


def _best_poses(scan: CoarseScan, start: Array) -> list[Array]:
    """Return the few poses that fit best, of many in which the head nods, tilts and turns."""
    samples = _samples(_ROUGH_BLUR_MM, _SEARCH_SPACING_MM)
    changes = list(product(_SHIFTS_MM, _SHIFTS_MM, _NODS_RADIANS, _TURNS_RADIANS, _TURNS_RADIANS))
    poses = np.tile(start, (len(changes), 1))
    poses[:, 1:6] += changes
    basis = np.linalg.qr(samples.design[:, :4])[0]
    points = np.stack([apply_affine(_affine_of(pose), samples.points) for pose in poses])
    values = scan.sample(points)
    residuals = values - values @ basis @ basis.T
    costs = np.var(residuals, axis=1) / (np.var(values, axis=1) + _MIN_VARIANCE)
    by_nod = costs.reshape(len(_SHIFTS_MM) ** 2, len(_NODS_RADIANS), -1)
    winners = [np.flatnonzero(costs == by_nod[:, group].min())[0] for group in _NOD_GROUPS]
    return list(poses[np.unique(winners)])


def _refine(
    scan: CoarseScan, samples: _Samples, pose: Array, start: Array, rounds: int
) -> tuple[Array, float]:
    """Return a better pose, and its cost for each sample. A prior draws it towards `start`.

    A robust loss keeps a lesion from pulling. What lies outside of the scan does not count.
    """
    is_covered = scan.covers(apply_affine(_affine_of(pose), samples.points))
    if is_covered.mean() < _MIN_COVERED_SHARE:
        raise InputError("the scan covers too little of the brain")
    points, basis = samples.points[is_covered], np.linalg.qr(samples.design[is_covered])[0]
    prior_weights = _PRIOR_WEIGHT * np.sqrt(len(points)) / _PRIOR_SPREADS

    def misfit(steps: Array) -> Array:
        trial_pose = pose + steps * _POSE_UNITS
        values = scan.sample(apply_affine(_affine_of(trial_pose), points))
        residuals = (values - basis @ (basis.T @ values)) / (values.std() or 1)
        robust_residuals = residuals / (1 + np.square(residuals / _OUTLIER_SDS)) ** 0.25
        return np.concatenate([robust_residuals, prior_weights * (trial_pose - start)])

    def jacobian(steps: Array) -> Array:
        baseline = misfit(steps)
        nudges = _DIFFERENCE_UNITS * np.eye(len(pose))
        return np.transpose(
            [(misfit(steps + nudge) - baseline) / _DIFFERENCE_UNITS for nudge in nudges]
        )

    solution = least_squares(
        misfit, np.zeros(len(pose)), jacobian, method="lm", max_nfev=rounds, ftol=_COST_TOLERANCE
    )
    return pose + solution.x * _POSE_UNITS, solution.cost / len(points)


def _tissue_fit(scan: CoarseScan, samples: _Samples, affine: Array) -> tuple[float, Array]:
    """Return the `explained_share` and the `brightness` of an `AffineFit`."""
    scan_points = apply_affine(affine, samples.points)
    inside = scan.covers(scan_points) & (samples.depth_mm > _RIM_MM)
    values, design = scan.sample(scan_points[inside]), samples.design[inside, 1:]
    x, y, z = (samples.points[inside] / BRAIN_RADIUS_MM).T
    bias_terms = np.column_stack([np.ones_like(x), x, y, z, x * x, y * y, z * z, y * z])
    variance_after_bias, variance_after_tissues = (
        np.var(values - terms @ np.linalg.lstsq(terms, values)[0])
        for terms in (bias_terms, np.hstack([bias_terms, design[:, :3]]))
    )
    share = 1 - variance_after_tissues / variance_after_bias if variance_after_bias else 0
    return float(share), np.linalg.lstsq(design, values)[0][:3]


def _affine_of(pose: Array) -> Array:
    """Return a pose as an affine, shape (4, 4), that turns and scales about the brain's centre."""
    stretch = np.diag(np.exp(pose[6:9]))
    stretch[np.triu_indices(3, 1)] = pose[9:]
    linear = Rotation.from_rotvec(pose[3:6]).as_matrix() @ stretch
    return np.asarray(from_matvec(linear, pose[:3] - linear @ BRAIN_CENTRE_MM))


@cache
def _samples(blur_mm: float, spacing_mm: int) -> _Samples:
    mni, step = template(), spacing_mm // COARSE_MM
    is_sampled = np.zeros(mni.t1.shape, bool)
    is_sampled[::step, ::step, ::step] = True
    is_sampled &= mni.depth_mm > -_RIM_MM
    fluid_share = np.maximum(mni.brain_share - mni.grey - mni.white, 0)
    background, fluid, grey, white = (
        blurred(share, blur_mm)[is_sampled]
        for share in (1 - mni.brain_share, fluid_share, mni.grey, mni.white)
    )
    points = mni.points[is_sampled]
    x, y, z = ((points - BRAIN_CENTRE_MM) / BRAIN_RADIUS_MM).T
    bias_terms = (grey + white) * np.array([x, y, z, y * y - x * x, z * z - x * x, y * z])
    design = np.transpose([background, fluid, grey, white, *bias_terms])
    return _Samples(points, design, mni.depth_mm[is_sampled])

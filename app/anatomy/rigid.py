"""The rigid move between two scans of one head, by mutual information."""

import numpy as np
import SimpleITK
from nibabel.affines import apply_affine, from_matvec
from scipy.linalg import polar

from ..core.errors import InputError
from ..imaging.grid import Array
from ..imaging.itk import as_affine, as_itk_image, as_itk_points
from .coarse import CoarseScan

_SAME_SESSION_MM = 12  # headers that put two heads nearer than this are trusted
_FINE_BLUR_MM = 1.5
_COARSE_BLUR_MM = 5  # fine detail is what lies between the two blurs
_BIN_EDGES_PERCENT = np.arange(5, 100, 5)

_HISTOGRAM_BINS = 32
_SAMPLED_SHARE = 0.5
_SEED = 2019
_FIRST_STEP_MM = 1.5
_LAST_STEP_MM = 0.05
_STEP_RELAXATION = 0.6
_MAX_ITERATIONS = 60
_MM_PER_RADIAN = 60  # at the cortex


def fit_rigid(
    fixed: CoarseScan, moving: CoarseScan, rough_affine: Array, brain_points: Array
) -> Array:
    """Return the rigid affine, shape (4, 4), from the fixed scan's millimetres to the moving one's.

    The search starts from the headers, unless `rough_affine` shows them to be far off.
    `brain_points`, shape (n, 3), lie within the fixed scan's brain.
    """
    centre, start = brain_points.mean(axis=0), np.eye(4)
    rough_shifts = apply_affine(rough_affine, brain_points) - brain_points
    if np.linalg.norm(rough_shifts, axis=1).mean() > _SAME_SESSION_MM:
        rotation = polar(rough_affine[:3, :3])[0]
        start = from_matvec(rotation, apply_affine(rough_affine, centre) - rotation @ centre)
    brain = np.zeros(fixed.grid.shape, np.uint8)
    voxels = np.rint(apply_affine(fixed.grid.inverse, brain_points)).astype(int)
    brain[tuple(np.clip(voxels, 0, np.array(brain.shape) - 1).T)] = 1

    transform = SimpleITK.Euler3DTransform()
    transform.SetCenter(as_itk_points(centre).tolist())
    optimiser = SimpleITK.ImageRegistrationMethod()
    optimiser.SetNumberOfThreads(1)
    optimiser.SetNumberOfWorkUnits(1)
    optimiser.SetMetricAsMattesMutualInformation(_HISTOGRAM_BINS)
    optimiser.SetMetricFixedMask(as_itk_image(brain, fixed.grid.affine))
    optimiser.SetMetricSamplingStrategy(optimiser.REGULAR)
    optimiser.SetMetricSamplingPercentage(_SAMPLED_SHARE, _SEED)
    optimiser.SetOptimizerAsRegularStepGradientDescent(
        _FIRST_STEP_MM, _LAST_STEP_MM, _MAX_ITERATIONS, _STEP_RELAXATION
    )
    optimiser.SetOptimizerScales([_MM_PER_RADIAN**2] * 3 + [1] * 3)
    optimiser.SetInterpolator(SimpleITK.sitkLinear)
    optimiser.SetInitialTransform(transform)
    moving_affine = np.linalg.inv(start) @ moving.grid.affine
    fixed_image = as_itk_image(fixed.blurred(_FINE_BLUR_MM).values, fixed.grid.affine)
    moving_image = as_itk_image(moving.blurred(_FINE_BLUR_MM).values, moving_affine)
    try:
        optimiser.Execute(fixed_image, moving_image)
    except RuntimeError:
        raise InputError("the scan is blank, or does not overlap the case's T1") from None
    return np.asarray(start @ as_affine(transform))


def bandpass_correlation(
    fixed: CoarseScan, moving: CoarseScan, affine: Array, brain_points: Array
) -> float:
    """Return how well one scan's fine detail predicts the other's, from 0 to 1.

    This is the correlation ratio, which holds between any two contrasts. `affine` takes the fixed
    scan's `brain_points` to the moving scan.
    """
    moving_points = apply_affine(affine, brain_points)
    is_covered = moving.covers(moving_points)
    fixed_detail = _fine_detail(fixed, brain_points[is_covered])
    moving_detail = _fine_detail(moving, moving_points[is_covered])
    if not (is_covered.any() and moving_detail.var()):
        return 0
    bins = np.searchsorted(np.percentile(fixed_detail, _BIN_EDGES_PERCENT), fixed_detail)
    means = np.bincount(bins, moving_detail) / np.maximum(np.bincount(bins), 1)
    return float(np.sqrt(means[bins].var() / moving_detail.var()))


def _fine_detail(scan: CoarseScan, points: Array) -> Array:
    """Return the difference of two blurs at n points, shape (n,)."""
    fine, coarse = (scan.blurred(mm).sample(points) for mm in (_FINE_BLUR_MM, _COARSE_BLUR_MM))
    return np.asarray(fine - coarse)

"""The rigid move between two scans of one head, by mutual information."""

import numpy as np
import SimpleITK
from nibabel.affines import apply_affine, from_matvec
from scipy.linalg import polar

from ..core.errors import InputError
from ..imaging.grid import Array
from ..imaging.itk import as_itk_image, as_itk_points, matrix_of
from .coarse import CoarseScan

_SAME_SESSION_MM = 12
_SEED = 2019


def fit_rigid(fixed: CoarseScan, moving: CoarseScan, roughly: Array, brain: Array) -> Array:
    """Return the matrix from the fixed scan's millimetres to the moving one's.

    The search starts from the headers, unless the affine `roughly` shows them to be far off.
    `brain` holds places within the fixed scan's brain.
    """
    centre, start = brain.mean(axis=0), np.eye(4)
    if np.linalg.norm(apply_affine(roughly, brain) - brain, axis=1).mean() > _SAME_SESSION_MM:
        turn = polar(roughly[:3, :3])[0]
        start = from_matvec(turn, apply_affine(roughly, centre) - turn @ centre)
    inside = np.zeros(fixed.grid.shape, np.uint8)
    voxels = np.rint(apply_affine(fixed.grid.inverse, brain)).astype(int)
    inside[tuple(np.clip(voxels, 0, np.array(inside.shape) - 1).T)] = 1

    found = SimpleITK.Euler3DTransform()
    found.SetCenter(as_itk_points(centre).tolist())
    method = SimpleITK.ImageRegistrationMethod()
    method.SetNumberOfThreads(1)
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(as_itk_image(inside, fixed.grid.affine))
    method.SetMetricSamplingStrategy(method.REGULAR)
    method.SetMetricSamplingPercentage(0.5, _SEED)
    method.SetOptimizerAsRegularStepGradientDescent(1.5, 0.05, 60, 0.6)
    method.SetOptimizerScales([3600] * 3 + [1] * 3)  # a radian moves the cortex by 60 mm
    method.SetInterpolator(SimpleITK.sitkLinear)
    method.SetInitialTransform(found)
    try:
        method.Execute(
            as_itk_image(fixed.blurred(1.5).values, fixed.grid.affine),
            as_itk_image(moving.blurred(1.5).values, np.linalg.inv(start) @ moving.grid.affine),
        )
    except RuntimeError:
        raise InputError("the scan is blank, or does not overlap the case's T1") from None
    return np.asarray(start @ matrix_of(found))


def likeness(fixed: CoarseScan, moving: CoarseScan, matrix: Array, brain: Array) -> float:
    """Return how well one scan's brightness tells the other's fine detail, from 0 to 1."""
    places = apply_affine(matrix, brain)
    seen = moving.holds(places)
    first, second = (
        scan.blurred(1.5).at(own[seen]) - scan.blurred(5).at(own[seen])
        for scan, own in ((fixed, brain), (moving, places))
    )
    if not (seen.any() and second.var()):
        return 0
    bins = np.searchsorted(np.percentile(first, np.arange(5, 100, 5)), first)
    means = np.bincount(bins, second) / np.maximum(np.bincount(bins), 1)
    return float(np.sqrt(means[bins].var() / second.var()))

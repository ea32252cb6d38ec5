"""The nonlinear part of a registration: SimpleITK's demons, with the lesion hidden from them.

A warp that sees a lesion shrinks it, because that makes the scan more like the template. So
whatever looks like a lesion is first filled from the other hemisphere (Nachev et al., 2008) or,
where that is damaged too, from the template.

All images here lie on the template's coarse grid, and `tissue` is a T1 as `as_tissue` gives it.
"""

import numpy as np
import SimpleITK
from scipy import ndimage

from ..imaging.grid import Array, Grid
from .template import COARSE, blurred, template
from .tissue import normal_tissue

WARP_GRID = Grid((41, 50, 41), COARSE.affine @ np.diag([2, 2, 2, 1]), form_code=COARSE.form_code)

_ITERATIONS = 40
# A looser warp fits sulci better, but carries a ventricle's pull into the lesion.
_SMOOTHNESS_MM = 10
_MIN_DIFFERENCE = 0.02  # between the two images, for a voxel to pull
_IMAGE_BLUR_MM = 2
_SEAM_BLUR_MM = 1.5  # at the edge of what is filled
_INTO_VENTRICLES_VOXELS = 8

# A lesion has a deficit of tissue, which its twin lacks. It is what is likely, around what is sure.
_DEFICIT_SIGMA_MM = 4
_MIN_WEIGHT = 0.05  # draws a mean to 0 where next to nothing counts
_SURE_DEFICIT = 0.25
_SURE_ASYMMETRY = 0.2
_SURE_ON_BOTH_SIDES = 0.5  # such a deficit or excess needs no asymmetry
_LIKELY_DEFICIT = 0.14
_LIKELY_ASYMMETRY = 0.12
_MIN_LESION_VOXELS = 250  # 2 mL; a smaller one cannot pull a warp that is this smooth
_LESION_MARGIN_VOXELS = 2

_BRIGHTEST_FLUID = 0.22
_MIN_VENTRICLE_DEPTH_MM = 14
_VENTRICLE_REACH_VOXELS = 5


def fit_shifts(tissue: Array, is_hidden: Array) -> Array:
    """Return how far from each voxel of WARP_GRID its match lies, in mm, along a fourth axis."""
    normal = normal_tissue()
    # A ventricle that has widened into a lesion is part of the damage.
    is_hidden = ndimage.binary_dilation(
        is_hidden, iterations=_INTO_VENTRICLES_VOXELS, mask=enlarged_ventricles(tissue)
    )
    twin = np.where(is_hidden, normal, tissue)[::-1]
    filled_tissue = tissue + blurred(is_hidden, _SEAM_BLUR_MM) * (twin - tissue)
    demons = SimpleITK.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfThreads(1)  # so that the result does not depend on the number of cores
    demons.SetNumberOfIterations(_ITERATIONS)
    demons.SetStandardDeviations(_SMOOTHNESS_MM / WARP_GRID.spacing[0])
    demons.SetMaximumRMSError(0)
    demons.SetIntensityDifferenceThreshold(_MIN_DIFFERENCE)
    fixed, moving = (
        SimpleITK.GetImageFromArray(blurred(image, _IMAGE_BLUR_MM)[::2, ::2, ::2].T)
        for image in (normal, filled_tissue)
    )
    voxel_shifts = SimpleITK.GetArrayFromImage(demons.Execute(fixed, moving)).transpose(2, 1, 0, 3)
    return np.asarray(voxel_shifts * WARP_GRID.spacing, np.float32)


def likely_lesion(tissue: Array) -> Array:
    """Return, generously, where much tissue is missing or changed, outside of the ventricles."""
    is_judged = template().brain & ~enlarged_ventricles(tissue)
    weights = is_judged.astype(np.float32)
    local_sum = blurred((normal_tissue() - tissue) * weights, _DEFICIT_SIGMA_MM)
    deficit = local_sum / (blurred(weights, _DEFICIT_SIGMA_MM) + _MIN_WEIGHT)
    asymmetry = deficit - deficit[::-1]
    is_sure = (deficit > _SURE_DEFICIT) & (asymmetry > _SURE_ASYMMETRY)
    is_sure = (is_sure | (np.abs(deficit) > _SURE_ON_BOTH_SIDES)) & is_judged
    is_likely = (deficit > _LIKELY_DEFICIT) & (asymmetry > _LIKELY_ASYMMETRY) & is_judged
    labels, count = ndimage.label(is_sure | is_likely)
    is_large = np.bincount(labels[is_sure], minlength=count + 1) >= _MIN_LESION_VOXELS
    lesions = is_large[labels] & (labels > 0)
    return np.asarray(ndimage.binary_dilation(lesions, iterations=_LESION_MARGIN_VOXELS))


def enlarged_ventricles(tissue: Array, reach_voxels: int = _VENTRICLE_REACH_VOXELS) -> Array:
    """Return the fluid that joins the template's ventricles within so many voxels, and its edge."""
    mni = template()
    fluid = (tissue < _BRIGHTEST_FLUID) & (mni.depth_mm > _MIN_VENTRICLE_DEPTH_MM)
    core = ndimage.binary_dilation(mni.ventricles & fluid, iterations=reach_voxels, mask=fluid)
    return np.asarray(ndimage.binary_dilation(core))

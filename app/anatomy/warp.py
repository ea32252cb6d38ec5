"""The nonlinear part of a registration: SimpleITK's demons, with the lesion hidden from them.

A warp that sees a lesion shrinks it, because that makes the scan more like the template. So
whatever looks like a lesion is first filled from the other hemisphere (Nachev et al., 2008) or,
where that is damaged too, from the template.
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
_LEAST_LESION_VOXELS = 250  # 2 mL; a smaller one cannot pull a warp that is this smooth


def fit_shifts(tissue: Array, hidden: Array) -> Array:
    """Return how far from each place of the template its match lies, in millimetres."""
    normal = normal_tissue()
    # A ventricle that has widened into a lesion is part of the damage.
    hidden = ndimage.binary_dilation(hidden, iterations=8, mask=enlarged_ventricles(tissue))
    filled = tissue + blurred(hidden, 1.5) * (np.where(hidden, normal, tissue)[::-1] - tissue)
    demons = SimpleITK.FastSymmetricForcesDemonsRegistrationFilter()
    demons.SetNumberOfThreads(1)  # so that the result does not depend on the number of cores
    demons.SetNumberOfIterations(_ITERATIONS)
    demons.SetStandardDeviations(_SMOOTHNESS_MM / WARP_GRID.spacing[0])
    demons.SetMaximumRMSError(0)
    demons.SetIntensityDifferenceThreshold(0.02)
    images = (
        SimpleITK.GetImageFromArray(blurred(one, 2)[::2, ::2, ::2].T) for one in (normal, filled)
    )
    in_voxels = SimpleITK.GetArrayFromImage(demons.Execute(*images)).transpose(2, 1, 0, 3)
    return np.asarray(in_voxels * WARP_GRID.spacing, np.float32)


def likely_lesion(tissue: Array) -> Array:
    """Return, generously, where much tissue is missing or changed, outside of the ventricles."""
    own, normal = template(), normal_tissue()
    judged = (own.brain & ~enlarged_ventricles(tissue)).astype(np.float32)
    lacking = blurred((normal - tissue) * judged, 4) / (blurred(judged, 4) + 0.05)
    lopsided = lacking - lacking[::-1]
    sure = (((lacking > 0.25) & (lopsided > 0.2)) | (np.abs(lacking) > 0.5)) & (judged > 0)
    labels, _ = ndimage.label(sure | ((lacking > 0.14) & (lopsided > 0.12) & (judged > 0)))
    kept = np.bincount(labels[sure], minlength=labels.max() + 1) >= _LEAST_LESION_VOXELS
    return np.asarray(ndimage.binary_dilation(kept[labels] & (labels > 0), iterations=2))


def enlarged_ventricles(tissue: Array, reach: int = 5) -> Array:
    """Return the fluid that joins the template's ventricles within so many voxels, and its edge."""
    own = template()
    fluid = (tissue < 0.22) & (own.depth_mm > 14)
    core = ndimage.binary_dilation(own.ventricles & fluid, iterations=reach, mask=fluid)
    return np.asarray(ndimage.binary_dilation(core))

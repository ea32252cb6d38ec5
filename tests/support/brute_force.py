"""The metrics straight from their definitions, sharing no code with lesionqc."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage
from scipy.spatial.distance import cdist


def metrics(expert, mask, affine):
    expert, mask = expert > 0, mask > 0
    shared = (expert & mask).sum()
    surfaces = [
        apply_affine(affine, np.argwhere(voxels & ~ndimage.binary_erosion(voxels)))
        for voxels in (mask, expert)
    ]
    between = cdist(*surfaces)
    outward, inward = between.min(axis=1), between.min(axis=0)
    (own, lesions), (theirs, expert_lesions) = (
        ndimage.label(voxels, np.ones((3, 3, 3))) for voxels in (mask, expert)
    )
    found, true = (len(np.unique(labels[expert & mask])) for labels in (theirs, own))
    voxel = abs(np.linalg.det(affine))
    pairs = sorted(
        (-((own == a) & (theirs == b)).sum() / ((own == a) | (theirs == b)).sum(), a, b)
        for a, b in set(zip(own[expert & mask], theirs[expert & mask], strict=True))
    )
    matched = {}
    for loss, a, b in pairs:
        if -loss >= 0.25 and a not in matched and b not in matched.values():
            matched[a] = b
    return {
        "lesion_f1_matched": 2 * len(matched) / (lesions + expert_lesions),
        "surface_dice": np.mean(np.append(outward, inward) <= 1),
        "volume_error_mm3": (mask.sum() - expert.sum()) * voxel,
        "lesion_count_error": lesions - expert_lesions,
        "dice": 2 * shared / (expert.sum() + mask.sum()),
        "precision": shared / mask.sum(),
        "recall": shared / expert.sum(),
        "hd_mm": max(outward.max(), inward.max()),
        "hd95_mm": max(np.percentile(outward, 95), np.percentile(inward, 95)),
        "assd_mm": (outward.mean() + inward.mean()) / 2,
        "dmin_mm": 0 if shared else outward.min(),
        "lesion_f1": 2 * found / (found + expert_lesions + lesions - true),
        "lesions": lesions,
        "expert_lesions": expert_lesions,
        "volume_mm3": mask.sum() * voxel,
        "expert_volume_mm3": expert.sum() * voxel,
    }

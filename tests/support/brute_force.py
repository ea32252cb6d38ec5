"""The metrics straight from their definitions, sharing no code with lesionqc."""

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage
from scipy.spatial.distance import cdist

MIN_IOU = 0.25
TOLERANCE_MM = 1


def metrics(expert, mask, affine):
    """Return each metric by its column's name, for two arrays that both mark something."""
    expert, mask = expert > 0, mask > 0
    overlap = expert & mask
    distances_mm = cdist(surface_points(mask, affine), surface_points(expert, affine))
    outward, inward = distances_mm.min(axis=1), distances_mm.min(axis=0)
    labels, lesions = ndimage.label(mask, np.ones((3, 3, 3)))
    expert_labels, expert_lesions = ndimage.label(expert, np.ones((3, 3, 3)))
    hit_lesions = len(np.unique(expert_labels[overlap]))
    false_lesions = lesions - len(np.unique(labels[overlap]))
    voxel_mm3 = abs(np.linalg.det(affine))
    return {
        "lesion_f1_matched": 2 * match_count(labels, expert_labels) / (lesions + expert_lesions),
        "surface_dice": np.mean(np.append(outward, inward) <= TOLERANCE_MM),
        "volume_error_mm3": (mask.sum() - expert.sum()) * voxel_mm3,
        "lesion_count_error": lesions - expert_lesions,
        "dice": 2 * overlap.sum() / (expert.sum() + mask.sum()),
        "precision": overlap.sum() / mask.sum(),
        "recall": overlap.sum() / expert.sum(),
        "hd_mm": max(outward.max(), inward.max()),
        "hd95_mm": max(np.percentile(outward, 95), np.percentile(inward, 95)),
        "assd_mm": (outward.mean() + inward.mean()) / 2,
        "dmin_mm": 0 if overlap.any() else outward.min(),
        "lesion_f1": 2 * hit_lesions / (hit_lesions + expert_lesions + false_lesions),
        "lesions": lesions,
        "expert_lesions": expert_lesions,
        "volume_mm3": mask.sum() * voxel_mm3,
        "expert_volume_mm3": expert.sum() * voxel_mm3,
    }


def surface_points(voxels, affine):
    """Return the points in mm, shape (n, 3), of the voxels with a face neighbour outside."""
    return apply_affine(affine, np.argwhere(voxels & ~ndimage.binary_erosion(voxels)))


def match_count(labels, expert_labels):
    """Return how many lesions pair up one to one, the best pairs first."""

    def iou(pair):
        lesion, expert_lesion = labels == pair[0], expert_labels == pair[1]
        return (lesion & expert_lesion).sum() / (lesion | expert_lesion).sum()

    overlap = (labels > 0) & (expert_labels > 0)
    pairs = sorted(set(zip(labels[overlap], expert_labels[overlap], strict=True)))
    partners = {}
    for label, expert_label in sorted(pairs, key=iou, reverse=True):
        is_free = label not in partners and expert_label not in partners.values()
        if is_free and iou((label, expert_label)) >= MIN_IOU:
            partners[label] = expert_label
    return len(partners)

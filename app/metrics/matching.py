"""Pairing a mask's lesions with the expert's, one to one, as ISLES'26 and panoptica do."""

import numpy as np

from ..imaging.grid import Array
from .shape import Overlaps, Shape

_MIN_IOU = 0.25  # as in ISLES'26


def matches(shape: Shape, expert: Shape, is_kept: Array | None = None) -> Overlaps:
    """Return the pairs, best first. `is_kept` says which of the mask's lesions count."""
    lesions, expert_lesions, shared_voxels = overlaps = shape.overlaps(expert)
    iou = shared_voxels / (shape.sizes[lesions] + expert.sizes[expert_lesions] - shared_voxels)
    candidates = np.flatnonzero((iou >= _MIN_IOU) & (True if is_kept is None else is_kept[lesions]))
    pairs, paired_lesions, paired_expert_lesions = [], set(), set()
    for pair in candidates[np.argsort(-iou[candidates], kind="stable")].tolist():
        lesion, expert_lesion = lesions[pair], expert_lesions[pair]
        if lesion not in paired_lesions and expert_lesion not in paired_expert_lesions:
            pairs.append(pair)
            paired_lesions.add(lesion)
            paired_expert_lesions.add(expert_lesion)
    return Overlaps(*(column[pairs] for column in overlaps))

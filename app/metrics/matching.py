"""Pairing a mask's lesions with the expert's, one to one, as ISLES'26 and panoptica do."""

import numpy as np

from ..imaging.grid import Array
from .shape import Overlaps, Shape

LEAST_IOU = 0.25


def matches(shape: Shape, expert: Shape, kept: Array | None = None) -> Overlaps:
    """Return the pairs, best first. `kept` says which of the mask's lesions count."""
    ours, theirs, voxels = overlaps = shape.overlaps(expert)
    iou = voxels / (shape.sizes[ours] + expert.sizes[theirs] - voxels)
    fitting = np.flatnonzero((iou >= LEAST_IOU) & (True if kept is None else kept[ours]))
    pairs, our_used, their_used = [], set(), set()
    for at in fitting[np.argsort(-iou[fitting], kind="stable")].tolist():
        if ours[at] not in our_used and theirs[at] not in their_used:
            pairs.append(at)
            our_used.add(ours[at])
            their_used.add(theirs[at])
    return Overlaps(*(column[pairs] for column in overlaps))

"""Carrying out the repairs that act on a whole mask."""

import numpy as np

from ..core.errors import InputError
from ..core.kinds import KINDS
from ..core.measurement import Measures
from ..core.repairs import Repair
from ..core.units import MM3_PER_ML
from ..core.words import EXPERT
from ..imaging import morphology
from ..imaging.grid import Array
from ..imaging.mask import Mask, slices
from ..imaging.scene import Scene
from ..metrics.shape import dice
from .images import CaseImages


def repaired(mask: Mask, repair: Repair, method: str, images: CaseImages) -> Mask:
    """Return a mask on the scene's grid after one repair. `method` names a probability map."""
    amount, scene = repair.amount, images.scene
    match repair.action:
        case "threshold":
            return images.above(method, amount)
        case "union" | "intersection" | "majority":
            masks = _compared_masks(images)
            votes = {"union": 1, "intersection": len(masks), "majority": len(masks) // 2 + 1}
            return morphology.marked_by_at_least(masks, votes[repair.action], scene.grid)
        case "detect":
            return images.abnormality().lesions(scene.grid, amount)
        case "add_missed":
            return mask | images.abnormality().missed_with_edges(mask)
        case "trim":
            return mask - images.abnormality().normal_part(mask)
        case _ if not mask.count:
            return mask
        case "grow" | "shrink" if amount < scene.grid.spacing.min() - morphology.RADIUS_SLACK:
            raise InputError(f"{amount:g} mm is less than one voxel, so nothing would change")
        case "drop_small":
            return morphology.drop_small(mask, MM3_PER_ML * amount)
        case "keep_largest":
            return morphology.keep_largest(mask)
        case "keep_left" | "keep_right":
            is_right = _is_right_of_midline(mask, scene)
            is_kept = is_right if repair.action == "keep_right" else ~is_right
            return Mask.of(mask.voxels & is_kept, mask.grid, mask.start)
        case "clip":
            return mask & images.brain()
        case "fill_holes":
            return morphology.fill_holes(mask)
        case "smooth":
            return morphology.smooth(mask, amount)
        case "grow":
            return morphology.grow(mask, amount)
        case "shrink":
            return morphology.shrink(mask, amount)
        case "mirror":
            _require_midline(scene)
            return morphology.within_grid(Mask.of_indices(scene.mirror(mask.points()), scene.grid))


def measure(mask: Mask, images: CaseImages) -> Measures:
    """Return a mask's volume and, where the case has an expert's mask, its Dice."""
    expert, volume_mm3 = images.scene.masks.get(EXPERT), mask.volume_mm3
    mask = images.loaded.without_ignored(mask)
    overlap = dice((mask & expert).count, mask.count, expert.count) if expert else None
    return Measures(volume_mm3=volume_mm3, dice=overlap)


def _compared_masks(images: CaseImages) -> list[Mask]:
    """Return the masks of the compared methods, without any that a review led to."""
    sources = {name: images.files.masks[name] for name in images.loaded.in_space if name != EXPERT}
    return [
        images.loaded.exact(method)
        for method, source in sources.items()
        if source.compared and not KINDS[source.kind].follows_review
    ]


def _is_right_of_midline(mask: Mask, scene: Scene) -> Array:
    """Whether each voxel of a mask's box lies to the right of the midline."""
    a, b, c = _require_midline(scene)
    x, y, z = np.ogrid[slices(mask.start, mask.stop)]
    return np.asarray(x > a * y + b * z + c)


def _require_midline(scene: Scene) -> Array:
    """Return the scene's midline, or refuse a case that has none."""
    if scene.midline is None:
        raise InputError("the midline is not known: the case has no scan, or no orientation")
    return scene.midline

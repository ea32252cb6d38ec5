"""Carrying out the repairs that act on a whole mask."""

import numpy as np

from ..core.errors import InputError
from ..core.kinds import KINDS
from ..core.measurement import Measures
from ..core.repairs import Repair
from ..core.words import EXPERT
from ..imaging import morphology
from ..imaging.grid import Array
from ..imaging.mask import Mask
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
            masks = _of_the_methods(images)
            least = {"union": 1, "intersection": len(masks), "majority": len(masks) // 2 + 1}
            return morphology.held_by(masks, least[repair.action], scene.grid)
        case "detect":
            return images.abnormality().lesions(scene.grid, amount)
        case "add_missed":
            return mask | images.abnormality().to_add(mask)
        case "trim":
            return mask - images.abnormality().normal_part(mask)
        case _ if not mask.count:
            return mask
        case "grow" | "shrink" if amount < scene.grid.spacing.min() - 1e-6:
            raise InputError(f"{amount:g} mm is less than one voxel, so nothing would change")
        case "drop_small":
            return morphology.drop_small(mask, 1000 * amount)
        case "keep_largest":
            return morphology.keep_largest(mask)
        case "keep_left" | "keep_right":
            right = _right_of_midline(mask, scene)
            kept = right if repair.action == "keep_right" else ~right
            return Mask.of(mask.voxels & kept, mask.grid, mask.start)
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
            _midline_of(scene)
            return morphology.within_grid(Mask.of_points(scene.mirror(mask.points()), scene.grid))


def measure(mask: Mask, images: CaseImages) -> Measures:
    expert, scored = images.scene.masks.get(EXPERT), images.loaded.without_ignored(mask)
    overlap = dice((scored & expert).count, scored.count, expert.count) if expert else None
    return Measures(volume_mm3=mask.volume_mm3, dice=overlap)


def _of_the_methods(images: CaseImages) -> list[Mask]:
    sources = images.files.masks
    keys = [key for key in images.loaded.in_space if key != EXPERT and sources[key].compared]
    return [images.loaded.exact(key) for key in keys if not KINDS[sources[key].kind].follows_review]


def _right_of_midline(mask: Mask, scene: Scene) -> Array:
    a, b, c = _midline_of(scene)
    x, y, z = np.ogrid[tuple(map(slice, mask.start, mask.stop))]
    return np.asarray(x > a * y + b * z + c)


def _midline_of(scene: Scene) -> Array:
    if scene.midline is None:
        raise InputError("the midline is not known: the case has no scan, or no orientation")
    return scene.midline

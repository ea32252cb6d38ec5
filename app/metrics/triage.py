"""Hints that need the whole case: its scan, its midline and the other methods' masks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..core.anatomy import side_of
from ..core.hints import Hint
from ..core.units import MM3_PER_ML
from ..core.words import EXPERT
from ..imaging.grid import Array
from ..imaging.scene import Scene
from .shape import Shape, dice

# A mask is mirrored if flipping it gives this Dice, and so much more than it has.
_MIRROR_DICE = 0.3
_MIRROR_DICE_GAIN = 0.2
_MIRROR_DICE_FACTOR = 2  # against an expert's mask
_MIRROR_CONTRAST_SHARE = 0.2  # between the greys of a mask and of its twin
_MIRROR_MIN_MM3 = 2000  # below this, normal anatomy is as lopsided as a lesion
_MIN_OUTSIDE_MM3 = 50
_DISAGREE_DICE = 0.25
_AGREE_DICE = 0.6


@dataclass(frozen=True)
class Triage:
    """A case's masks, judged against each other and against its scan."""

    scene: Scene
    shapes: Mapping[str, Shape]  # the masks that are known to be in the scene's space
    compared_methods: frozenset[str]
    hemisphere: str | None = None  # from the table of facts
    lesions_are_dark: bool | None = None  # on this kind of scan, if known
    is_diffusion: bool = False

    @cached_property
    def agreement(self) -> dict[str, dict[str, float]]:
        """The Dice between each two compared methods."""
        methods = [method for method in self.shapes if method in self.compared_methods]
        table: dict[str, dict[str, float]] = {method: {} for method in methods}
        for method, peer in combinations(methods, 2):
            overlap = self.shapes[method].dice_with(self.shapes[peer])
            table[method][peer] = table[peer][method] = overlap
        return table

    def side(self, name: str) -> str | None:
        """Return `left`, `right` or `both` for a mask, or None if that cannot be told."""
        shape = self.shapes.get(name)
        if shape is None or not shape.mask.count or self.scene.midline is None:
            return None
        return side_of((self.scene.right_of_midline(shape.sample) > 0).mean())

    def is_supported(self, method: str) -> Array:
        """Whether another method marks each of a mask's lesions too, or a DWI shows it bright."""
        shape, scene = self.shapes[method], self.scene
        is_supported = np.zeros(len(shape.sizes), bool)
        for peer in self._dice_with_peers(method):
            is_supported |= shape.shared_with(self.shapes[peer]) > 0
        if self.is_diffusion and scene.scan is not None and len(shape.sizes) > 1:
            twins = scene.mirror(shape.sample) if scene.midline is not None else shape.centres
            normal_grey = np.median(self._greys_at(twins))
            least_grey = (1 + _MIRROR_CONTRAST_SHARE) * normal_grey
            is_supported |= self._greys_at(shape.centres) > least_grey
        return is_supported

    def hints(self, method: str) -> list[Hint]:
        shape = self.shapes[method]
        if not shape.mask.count:
            return []
        point_mm = shape.main_point_mm()
        reasons = {
            "mirrored": self._why_mirrored(method),
            "wrong_side": self._why_wrong_side(method),
            "methods_disagree": self._why_alone(method),
            "expert_suspect": self._why_expert_is_suspect(method),
        }
        hints = [Hint(code, reason, point_mm) for code, reason in reasons.items() if reason]
        return [*hints, *self._hints_outside_head(shape)]

    def _why_mirrored(self, method: str) -> str | None:
        if self.scene.midline is None:
            return None
        if self._has_expert:
            overlap, flipped_dice = self._expert_dice[method], self._flipped_dice(method, EXPERT)
            least = max(_MIRROR_DICE, overlap + _MIRROR_DICE_GAIN, _MIRROR_DICE_FACTOR * overlap)
            if flipped_dice >= least:
                return f"flipped left to right, its Dice would be about {flipped_dice:.2f}"
            return None
        overlaps = self._dice_with_peers(method)
        if len(overlaps) >= 2 and all(
            self._flipped_dice(method, peer) >= max(_MIRROR_DICE, overlap + _MIRROR_DICE_GAIN)
            for peer, overlap in overlaps.items()
        ):
            return "flipped left to right, it would match the other methods"
        if self._twin_looks_lesioned(self.shapes[method]):
            return "the scan looks more like a lesion at its mirror image"
        return None

    def _twin_looks_lesioned(self, shape: Shape) -> bool:
        if self.scene.scan is None or self.lesions_are_dark is None:
            return False
        grey = float(self._greys_at(shape.sample).mean())
        twin_grey = float(self._greys_at(self.scene.mirror(shape.sample)).mean())
        excess = grey - twin_grey if self.lesions_are_dark else twin_grey - grey
        is_large = shape.mask.volume_mm3 >= _MIRROR_MIN_MM3
        return is_large and excess > _MIRROR_CONTRAST_SHARE * max(grey, twin_grey)

    def _why_wrong_side(self, method: str) -> str | None:
        side = self.side(method)
        opposite = {"left": "right", "right": "left"}.get(side or "")
        if opposite is None:
            return None
        if self._has_expert:
            witness = "the expert's is" if self.side(EXPERT) == opposite else None
        elif self.hemisphere:
            witness = "the table of facts puts the lesion" if self.hemisphere == opposite else None
        else:
            sides = [self.side(peer) for peer in self._dice_with_peers(method)]
            witness = "the other methods are" if sides.count(opposite) == len(sides) > 1 else None
        return witness and f"on the {side}; {witness} on the {opposite}"

    def _why_alone(self, method: str) -> str | None:
        overlaps = self._dice_with_peers(method)
        if self._has_expert and self._expert_dice[method] >= _DISAGREE_DICE:
            return None  # then it is the others that are wrong
        if overlaps and (best_dice := max(overlaps.values())) < _DISAGREE_DICE:
            return f"no other method agrees (Dice {best_dice:.2f} at best)"
        return None

    def _why_expert_is_suspect(self, method: str) -> str | None:
        allies = sum(overlap >= _AGREE_DICE for overlap in self._dice_with_peers(method).values())
        if not allies or EXPERT not in self.shapes:
            return None
        if max(self._expert_dice[name] for name in self.agreement) >= _DISAGREE_DICE:
            return None
        return f"{allies + 1} methods agree with each other, and none with the expert's mask"

    def _hints_outside_head(self, shape: Shape) -> Iterator[Hint]:
        if self.scene.head is None:
            return
        # The sample weighs large parts; the centres catch small clusters that it steps over.
        sample_is_outside = self.scene.head.is_outside(shape.sample)
        centre_is_outside = self.scene.head.is_outside(shape.centres)
        count = max(
            sample_is_outside.mean() * shape.mask.count, shape.sizes[centre_is_outside].sum()
        )
        if (volume_mm3 := count * shape.mask.grid.voxel_mm3) >= _MIN_OUTSIDE_MM3:
            voxels = [shape.centres[centre_is_outside], shape.sample[sample_is_outside]]
            reason = f"about {volume_mm3 / MM3_PER_ML:.2g} mL lie outside the head"
            yield Hint("outside_head", reason, shape.point_mm(np.concatenate(voxels)[0]))

    @property
    def _has_expert(self) -> bool:
        return EXPERT in self.shapes and self.shapes[EXPERT].mask.count > 0

    @cached_property
    def _expert_dice(self) -> dict[str, float]:
        """Each method's Dice with the expert's mask."""
        return {
            name: shape.dice_with(self.shapes[EXPERT])
            for name, shape in self.shapes.items()
            if name != EXPERT
        }

    def _dice_with_peers(self, method: str) -> dict[str, float]:
        """Return a method's Dice with each other compared method that marks anything."""
        overlaps = self.agreement.get(method, {})
        return {peer: overlap for peer, overlap in overlaps.items() if self.shapes[peer].mask.count}

    def _flipped_dice(self, method: str, peer: str) -> float:
        """Return an estimate of the Dice between one mask's mirror image and another mask."""
        shape, peer_mask = self.shapes[method], self.shapes[peer].mask
        shared_voxels = peer_mask.holds(self.scene.mirror(shape.sample)).mean() * shape.mask.count
        return dice(float(shared_voxels), shape.mask.count, peer_mask.count)

    def _greys_at(self, voxels: Array) -> Array:
        """Return the scan's greys at n voxels, shape (n,). Past its edges, the nearest counts."""
        assert self.scene.scan is not None
        voxels = np.clip(voxels, 0, np.array(self.scene.grid.shape) - 1)
        return self.scene.grey(self.scene.scan[tuple(voxels.T)]).astype(float)

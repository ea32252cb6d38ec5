"""Hints that need the whole case: its scan, its midline and the other methods' masks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ..core.anatomy import side_of
from ..core.hints import Hint
from ..core.words import EXPERT
from ..imaging.grid import Array
from ..imaging.scene import Scene
from .shape import Shape, dice

_MIRROR_DICE, _MIRROR_GAIN = 0.3, 0.2
_MIRROR_CONTRAST = 0.2  # between a mask's place and its twin, as a share of the brighter
_MIRROR_LEAST_MM3 = 2000  # below this, normal anatomy is as lopsided as a lesion
_OUTSIDE_MM3 = 50
_DISAGREE_DICE, _AGREE_DICE = 0.25, 0.6


@dataclass(frozen=True)
class Triage:
    scene: Scene
    shapes: Mapping[str, Shape]  # the masks that are known to be in the scene's space
    compared: frozenset[str]
    hemisphere: str | None = None  # from the table of facts
    lesions_are_dark: bool | None = None  # on this kind of scan, if known
    is_diffusion: bool = False

    @cached_property
    def agreement(self) -> dict[str, dict[str, float]]:
        """Dice between each two compared methods."""
        methods = [method for method in self.shapes if method in self.compared]
        table: dict[str, dict[str, float]] = {method: {} for method in methods}
        for a, b in combinations(methods, 2):
            table[a][b] = table[b][a] = self.shapes[a].dice_with(self.shapes[b])
        return table

    def side(self, name: str) -> str | None:
        shape = self.shapes.get(name)
        if shape is None or not shape.mask.count or self.scene.midline is None:
            return None
        return side_of((self.scene.right_of_midline(shape.sample) > 0).mean())

    def supported(self, method: str) -> Array:
        """Return which of a mask's lesions another method marks too, or a DWI shows as bright."""
        shape, scene = self.shapes[method], self.scene
        found = np.zeros(len(shape.sizes), bool)
        for other in self._others(method):
            found |= shape.shared_with(self.shapes[other]) > 0
        if self.is_diffusion and scene.scan is not None and len(found) > 1:
            last = np.array(scene.grid.shape) - 1
            here, twin = (
                scene.grey(scene.scan[tuple(np.clip(points, 0, last).T)]).astype(float)
                for points in (
                    shape.centres,
                    scene.mirror(shape.sample) if scene.midline is not None else shape.centres,
                )
            )
            found |= here > (1 + _MIRROR_CONTRAST) * np.median(twin)
        return found

    def hints(self, method: str) -> list[Hint]:
        shape = self.shapes[method]
        if not shape.mask.count:
            return []
        centre = shape.world(shape.centres[shape.sizes.argmax()])
        reasons = {
            "mirrored": self._mirrored(method),
            "wrong_side": self._wrong_side(method),
            "methods_disagree": self._disagrees(method),
            "expert_suspect": self._doubts_expert(method),
        }
        found = [Hint(code, reason, centre) for code, reason in reasons.items() if reason]
        return [*found, *self._outside_head(shape)]

    def _mirrored(self, method: str) -> str | None:
        if self.scene.midline is None:
            return None
        if self._has_expert:
            flipped, overlap = self._flipped_dice(method, EXPERT), self._expert_dice[method]
            if flipped >= max(_MIRROR_DICE, overlap + _MIRROR_GAIN, 2 * overlap):
                return f"flipped left to right, its Dice would be about {flipped:.2f}"
            return None
        others = self._others(method)
        if len(others) >= 2 and all(
            self._flipped_dice(method, other) >= max(_MIRROR_DICE, overlap + _MIRROR_GAIN)
            for other, overlap in others.items()
        ):
            return "flipped left to right, it would match the other methods"
        if self._twin_looks_lesioned(self.shapes[method]):
            return "the scan looks more like a lesion at its mirror image"
        return None

    def _twin_looks_lesioned(self, shape: Shape) -> bool:
        scene = self.scene
        if scene.scan is None or self.lesions_are_dark is None:
            return False
        last = np.array(scene.grid.shape) - 1
        here, twin = (
            float(scene.grey(scene.scan[tuple(np.clip(points, 0, last).T)]).mean())
            for points in (shape.sample, scene.mirror(shape.sample))
        )
        excess = here - twin if self.lesions_are_dark else twin - here
        large = shape.mask.volume_mm3 >= _MIRROR_LEAST_MM3
        return large and excess > _MIRROR_CONTRAST * max(here, twin)

    def _wrong_side(self, method: str) -> str | None:
        side = self.side(method)
        opposite = {"left": "right", "right": "left"}.get(side or "")
        if opposite is None:
            return None
        if self._has_expert:
            witness = "the expert's is" if self.side(EXPERT) == opposite else None
        elif self.hemisphere:
            witness = "the table of facts puts the lesion" if self.hemisphere == opposite else None
        else:
            sides = [self.side(other) for other in self._others(method)]
            witness = "the other methods are" if sides.count(opposite) == len(sides) > 1 else None
        return witness and f"on the {side}; {witness} on the {opposite}"

    def _disagrees(self, method: str) -> str | None:
        others = self._others(method)
        if self._has_expert and self._expert_dice[method] >= _DISAGREE_DICE:
            return None  # then it is the others that are wrong
        if others and (best := max(others.values())) < _DISAGREE_DICE:
            return f"no other method agrees (Dice {best:.2f} at best)"
        return None

    def _doubts_expert(self, method: str) -> str | None:
        allies = [
            other for other, overlap in self._others(method).items() if overlap >= _AGREE_DICE
        ]
        if not allies or EXPERT not in self.shapes:
            return None
        if max(self._expert_dice[name] for name in self.agreement) >= _DISAGREE_DICE:
            return None
        return f"{len(allies) + 1} methods agree with each other, and none with the expert's mask"

    def _outside_head(self, shape: Shape) -> Iterator[Hint]:
        if self.scene.head is None:
            return
        # The sample weighs large parts; the centres catch small clusters that it steps over.
        spilled = self.scene.head.outside(shape.sample)
        adrift = self.scene.head.outside(shape.centres)
        voxels = max(spilled.mean() * shape.mask.count, shape.sizes[adrift].sum())
        if (volume := voxels * shape.mask.grid.voxel_mm3) >= _OUTSIDE_MM3:
            points = np.concatenate([shape.centres[adrift], shape.sample[spilled]])
            reason = f"about {volume / 1000:.2g} mL lie outside the head"
            yield Hint("outside_head", reason, shape.world(points[0]))

    @property
    def _has_expert(self) -> bool:
        return EXPERT in self.shapes and self.shapes[EXPERT].mask.count > 0

    def _others(self, method: str) -> dict[str, float]:
        """Dice against each other compared method that found anything."""
        against = self.agreement.get(method, {})
        return {
            other: overlap for other, overlap in against.items() if self.shapes[other].mask.count
        }

    @cached_property
    def _expert_dice(self) -> dict[str, float]:
        return {
            name: own.dice_with(self.shapes[EXPERT])
            for name, own in self.shapes.items()
            if name != EXPERT
        }

    def _flipped_dice(self, a: str, b: str) -> float:
        shape, other = self.shapes[a], self.shapes[b].mask
        shared = other.holds(self.scene.mirror(shape.sample)).mean() * shape.mask.count
        return dice(float(shared), shape.mask.count, other.count)

"""The stages that look closer at each scored mask: lesion by lesion, and threshold by threshold."""

import json
from collections.abc import Iterator

import numpy as np

from ..core.case import CaseFiles
from ..core.errors import InputError
from ..core.words import EXPERT
from ..imaging.scene import Scene
from ..metrics.graded import sweep
from ..metrics.matching import matches
from ..metrics.shape import Shape, dice
from .loaded import LoadedCase
from .score import probabilities_of
from .sources import Locate
from .stage import Output


def list_lesions(loaded: LoadedCase) -> Output:
    """Give each scored mask a file with its rows, in the order of LESION_COLUMNS."""
    files = {}
    for method in _scored(loaded):
        assert loaded.scene is not None
        rows = _lesion_rows(loaded.scored_shape(method), loaded.shapes[EXPERT], loaded.scene)
        files[method] = json.dumps(list(rows)).encode()
    return Output(files=files)


def sweep_case(case: CaseFiles, loaded: LoadedCase, locate: Locate) -> Output:
    files = {}
    for method in _scored(loaded):
        try:
            graded = probabilities_of(case, loaded, method, locate)
        except InputError:
            graded = None  # the score stage has said why
        # A mask without a map stays as it is. Leaving it out would hide a model's empty results.
        mask, expert = graded or loaded.scored_shape(method).mask, loaded.shapes[EXPERT]
        files[method] = sweep(mask, expert).astype("<f8").tobytes()
    return Output(files=files)


def _scored(loaded: LoadedCase) -> list[str]:
    usable = (key for key, own in loaded.masks.items() if own.status == "ok" and own.alignment)
    return [method for method in usable if loaded.reference_for(method)]


def _lesion_rows(shape: Shape, expert: Shape, scene: Scene) -> Iterator[list[object]]:
    """Yield each of the expert's lesions, and then each of the mask's that has no match."""
    ours, theirs, voxels = matches(shape, expert)
    partners = dict(
        zip(theirs.tolist(), zip(ours.tolist(), voxels.tolist(), strict=True), strict=True)
    )
    for source, own, other in ((EXPERT, expert, shape), ("method", shape, expert)):
        covered, mm3 = own.shared_with(other) / own.sizes, scene.grid.voxel_mm3
        for rank, number in enumerate(np.argsort(-own.sizes, kind="stable").tolist(), 1):
            if own is shape and number in ours:
                continue
            centre, size, side, match = (
                own.centres[number],
                int(own.sizes[number]),
                None,
                [None] * 2,
            )
            if scene.midline is not None:
                side = "right" if scene.right_of_midline(centre[None])[0] > 0 else "left"
            if is_matched := own is expert and number in partners:
                partner, shared = partners[number]
                match = [dice(shared, size, shape.sizes[partner]), shape.sizes[partner] * mm3]  # type: ignore[list-item]
            place = [*own.world(centre), side]
            yield [source, rank, size * mm3, *place, int(is_matched), *match, covered[number]]

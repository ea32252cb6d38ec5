"""The stages that go into each scored mask: lesion by lesion, and threshold by threshold."""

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

_NO_MATCH = (0, None, None)


def list_lesions(loaded_case: LoadedCase) -> Output:
    """Return a JSON file for each scored mask, with rows in the order of LESION_COLUMNS."""
    files = {}
    for method in _scored_methods(loaded_case):
        assert loaded_case.scene is not None
        shape, expert = loaded_case.scored_shape(method), loaded_case.shapes[EXPERT]
        files[method] = json.dumps(list(_lesion_rows(shape, expert, loaded_case.scene))).encode()
    return Output(files=files)


def sweep_case(case: CaseFiles, loaded_case: LoadedCase, locate: Locate) -> Output:
    """Return a file for each scored mask, with the array of `sweep` as 64-bit floats."""
    files = {}
    for method in _scored_methods(loaded_case):
        try:
            probabilities = probabilities_of(case, loaded_case, method, locate)
        except InputError:
            probabilities = None  # the score stage has said why
        # A mask without a map stays as it is. Leaving it out would hide a model's empty results.
        prediction = probabilities or loaded_case.scored_shape(method).mask
        files[method] = sweep(prediction, loaded_case.shapes[EXPERT]).astype("<f8").tobytes()
    return Output(files=files)


def _scored_methods(loaded_case: LoadedCase) -> list[str]:
    return [
        method
        for method, mask in loaded_case.masks.items()
        if mask.status == "ok" and mask.alignment and loaded_case.reference_for(method)
    ]


def _lesion_rows(shape: Shape, expert: Shape, scene: Scene) -> Iterator[list[object]]:
    """Yield a row for each of the expert's lesions, and then for each unmatched one of the mask."""
    pairs = matches(shape, expert)
    match_cells = {
        expert_lesion: (
            1,
            dice(shared_voxels, expert.sizes[expert_lesion], shape.sizes[lesion]),
            shape.sizes[lesion] * scene.grid.voxel_mm3,
        )
        for lesion, expert_lesion, shared_voxels in zip(*pairs, strict=True)
    }
    covered_shares = expert.shared_with(shape) / expert.sizes
    for rank, lesion in _by_size(expert):
        match = match_cells.get(lesion, _NO_MATCH)
        yield [EXPERT, rank, *_lesion_cells(expert, lesion, scene), *match, covered_shares[lesion]]
    covered_shares = shape.shared_with(expert) / shape.sizes
    for rank, lesion in _by_size(shape):
        if lesion not in pairs.lesions:
            cells = _lesion_cells(shape, lesion, scene)
            yield ["method", rank, *cells, *_NO_MATCH, covered_shares[lesion]]


def _by_size(shape: Shape) -> Iterator[tuple[int, int]]:
    """Return each lesion's rank from 1 and its number, the largest first."""
    return enumerate(np.argsort(-shape.sizes, kind="stable").tolist(), 1)


def _lesion_cells(shape: Shape, lesion: int, scene: Scene) -> list[object]:
    """Return a lesion's volume in mm³, the x, y and z of its centre in mm, and its side."""
    centre, side = shape.centres[lesion], None
    if scene.midline is not None:
        side = "right" if scene.right_of_midline(centre[None])[0] > 0 else "left"
    return [int(shape.sizes[lesion]) * scene.grid.voxel_mm3, *shape.point_mm(centre), side]

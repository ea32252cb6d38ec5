"""The two engines of the surface distances, and which of them runs."""

import importlib
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionqc.core.case import CaseFiles, Source
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.mask import Mask
from lesionqc.metrics import distance
from lesionqc.metrics.distance import MANY_MASKS, squared_by_kernel, squared_by_tree
from lesionqc.metrics.shape import Shape
from lesionqc.pipeline.load import load_case
from lesionqc.pipeline.score import score_case
from tests.metrics.test_metrics import blobs
from tests.support.images import cube, image, oblique


@given(st.integers(0, 2**32))
def test_the_tree_and_the_kernel_give_the_same_distances(seed):
    random = np.random.default_rng(seed)
    grid = Grid((14, 16, 12), oblique(random.uniform(0.4, 5, 3)))
    surfaces = [Shape(Mask.of(blobs(random, grid.shape), grid)).surface for _ in range(2)]
    assert squared_by_kernel(*surfaces, grid) == pytest.approx(squared_by_tree(*surfaces, grid))


@pytest.mark.parametrize(
    ("lesion_mm", "masks_to_score", "is_loaded", "uses_kernel"),
    [
        (60, MANY_MASKS, False, True),
        (60, 1, False, False),
        (4, MANY_MASKS, False, False),
        (60, 1, True, True),
    ],
)
def test_the_kernel_runs_only_where_it_repays_its_loading(
    monkeypatch, lesion_mm, masks_to_score, is_loaded, uses_kernel
):
    importlib.import_module(distance.KERNEL_MODULE)
    if not is_loaded:
        monkeypatch.delitem(sys.modules, distance.KERNEL_MODULE)
    kernel_calls = []

    def recorded_kernel(*arguments):
        kernel_calls.append(arguments)
        return squared_by_tree(*arguments)

    monkeypatch.setattr(distance, "squared_by_kernel", recorded_kernel)
    case = CaseFiles("a", expert=Source(("expert",)), masks={"m": Source(("m",))})
    loaded = load_case(case, lambda _: image(cube(size=lesion_mm, shape=(100, 100, 100))))
    score_case(case, loaded, str, masks_to_score=masks_to_score)
    assert bool(kernel_calls) == uses_kernel

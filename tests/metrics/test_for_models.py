"""The metrics that model developers report, against other libraries and brute force."""

import numpy as np
import pytest
import SimpleITK
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from sklearn.metrics import auc, precision_recall_curve

from lesionqc import LesionQCError, compare
from lesionqc.core.tuning import MIN_ML, THRESHOLDS, TUNED
from lesionqc.imaging.consensus import majority, staple
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.mask import Mask
from lesionqc.imaging.morphology import drop_small
from lesionqc.imaging.probability import ProbabilityMap
from lesionqc.metrics.graded import pr_auc, sweep
from lesionqc.metrics.score import score
from lesionqc.metrics.shape import Shape
from lesionqc.stats.tuning import tune
from tests.metrics.test_metrics import blobs
from tests.support.images import CUBE, EMPTY, cube, image

GRID = Grid((14, 16, 12), np.diag([2.0, 2, 3, 1]))
SEEDS = st.integers(0, 2**32)


def noisy_map(random, expert):
    """A noisy map with many ties and zeros, which misses parts of the lesion."""
    noise = ndimage.gaussian_filter(random.normal(size=expert.shape), 1)
    return np.float32(np.clip(0.4 * expert + 3 * noise, 0, 1).round(random.integers(1, 5)))


def as_map(values):
    return ProbabilityMap.of(np.zeros(3, int), values, GRID)


@given(SEEDS)
def test_pr_auc_equals_scikit_learns(seed):
    random = np.random.default_rng(seed)
    values = noisy_map(random, expert := blobs(random, GRID.shape)) * random.choice([0, 1, 1, 1, 1])
    precision, recall, _ = precision_recall_curve(expert.ravel(), values.ravel())
    assert pr_auc(as_map(values), Mask.of(expert, GRID)) == pytest.approx(auc(recall, precision))


@settings(max_examples=5)
@given(SEEDS)
def test_a_sweep_equals_scoring_each_setting_by_itself(seed):
    random = np.random.default_rng(seed)
    expert = Shape(Mask.of(blobs(random, GRID.shape), GRID))
    values = noisy_map(random, expert.mask.dense())
    for threshold, row in zip(THRESHOLDS, sweep(as_map(values), expert), strict=True):
        for least_ml, cell in zip(MIN_ML, row, strict=True):
            mask = drop_small(Mask.of(values > threshold, GRID), 1000 * least_ml)
            metrics = score(Shape(mask), expert).metrics
            assert cell == pytest.approx([abs(getattr(metrics, name)) for name in TUNED])


def test_cross_validation_finds_no_gain_in_noise_and_a_real_one_in_full():
    noise = np.random.default_rng(0).normal(0.6, 0.1, (20, len(THRESHOLDS), len(MIN_ML), 4))
    two_sessions, subjects = np.repeat(noise, 2, axis=0), np.repeat([f"s{n}" for n in range(20)], 2)
    tuning = tune(two_sessions, list(subjects), "dice")
    assert tuning.best > 0.64 > tuning.cross_validated
    assert tuning.gain_interval[0] < 0 < tuning.gain_interval[1]
    two_sessions[:, 3, 2] += 0.3
    tuning = tune(two_sessions, list(subjects), "dice")
    assert (tuning.threshold, tuning.least_ml, tuning.cross_validated) == (0.2, 0.03, tuning.best)
    assert tuning.helps
    assert not tune(two_sessions[:1], ["alone"], "dice").helps


@pytest.mark.parametrize("raters", [2, 3, 5])
def test_staple_equals_simpleitks(raters):
    random = np.random.default_rng(raters)
    soft = ndimage.gaussian_filter(random.normal(size=GRID.shape), 2)
    tracings = [
        np.uint8(soft + random.normal(0, 0.01 * n, GRID.shape) > 0.04) for n in range(1, raters + 1)
    ]
    itk_chances = SimpleITK.STAPLE(
        [SimpleITK.GetImageFromArray(voxels) for voxels in tracings], 1.0
    )
    masks = [Mask.of(voxels, GRID) for voxels in tracings]
    assert np.array_equal(staple(masks).dense(), SimpleITK.GetArrayFromImage(itk_chances) > 0.5)
    assert np.array_equal(majority(masks).dense(), 2 * sum(tracings) > raters)


def test_empty_masks_and_the_tolerance():
    names = ("lesion_f1_matched", "surface_dice", "volume_error_mm3", "lesion_count_error")
    for expert, expected in ((CUBE, [0, 0, -64, -1]), (EMPTY, [1, 1, 0, 0])):
        assert [compare(image(expert), image(EMPTY))[name] for name in names] == expected
    shifted_pair = image(CUBE), image(cube((2, 0, 0)))
    assert (
        compare(*shifted_pair)["surface_dice"]
        < compare(*shifted_pair, tolerance_mm=2)["surface_dice"]
        == 1
    )


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.float32])
def test_the_scale_of_a_map_is_plain_or_it_is_refused(kind):
    def fifth_of(top):
        return as_map(np.array([[[top / 5, top]]], kind)).values.ravel()

    assert [*fifth_of(100), *fifth_of(255)] == pytest.approx([0.2, 1] * 2)
    with pytest.raises(LesionQCError, match="out of 100 or out of 255"):
        fifth_of(90)

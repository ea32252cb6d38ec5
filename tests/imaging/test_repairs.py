"""Each repair against SciPy, or against plain geometry."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from lesionqc import LesionQCError
from lesionqc.imaging import drawing, morphology, picking
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.mask import Mask
from lesionqc.imaging.runs import from_runs, to_runs

SHAPE = (18, 15, 12)
seeds = st.integers(0, 2**32).map(np.random.default_rng)


def grid_of(spacing=(1, 1, 1), shape=SHAPE):
    return Grid(shape, np.diag([*spacing, 1.0]))


def blobs(random):
    spacing = random.choice([0.5, 1, 1.3, 3], 3)
    voxels = ndimage.gaussian_filter(random.normal(size=SHAPE), 1.2) > random.uniform(0, 0.15)
    voxels[9, 7, 6] = True
    return Mask.of(voxels, grid_of(spacing)), voxels, spacing


@settings(max_examples=40)
@given(seeds)
def test_growing_shrinking_smoothing_and_filling(random):
    (mask, voxels, spacing), radius = blobs(random), random.choice([0.5, 1, 2, 3.5])
    outside = ndimage.distance_transform_edt(~voxels, spacing)
    inside = ndimage.distance_transform_edt(np.pad(voxels, 1), spacing)[1:-1, 1:-1, 1:-1]
    assert (morphology.grow(mask, radius).dense() == (outside <= radius + 1e-9)).all()
    assert (morphology.shrink(mask, radius).dense() == (inside > radius + 1e-9)).all()
    shares = ndimage.gaussian_filter(1.0 * voxels, radius / spacing, mode="constant", truncate=3)
    is_clear = np.abs(shares - 0.5) > 1e-5
    assert (morphology.smooth(mask, radius).dense() == (shares > 0.5))[is_clear].all()
    assert (morphology.fill_holes(mask).dense() == ndimage.binary_fill_holes(voxels)).all()


@settings(max_examples=40)
@given(seeds)
def test_clusters_and_runs(random):
    (mask, voxels, spacing), least_mm3 = blobs(random), random.uniform(0, 30)
    labels, _ = ndimage.label(voxels, np.ones((3, 3, 3)))
    sizes = np.bincount(labels[voxels])
    kept_voxels = voxels & (sizes[labels] * spacing.prod() >= least_mm3)
    assert (morphology.drop_small(mask, least_mm3).dense() == kept_voxels).all()
    assert morphology.keep_largest(mask).count == sizes.max()
    assert (from_runs(to_runs(mask), mask.grid).dense() == voxels).all()


def test_a_ball_is_round_in_millimetres_and_leaves_no_gap_between_points():
    grid = grid_of((0.5, 1, 3))
    offsets = (np.moveaxis(np.indices(SHAPE), 0, -1) - (9, 7, 6)) * (0.5, 1, 3)
    expected = np.linalg.norm(offsets, axis=3) <= 3
    assert (drawing.ball_stroke([(9, 7, 6)], 3, grid).dense() == expected).all()
    assert drawing.ball_stroke([(0, 0, 0), (17, 3, 0)], 0, grid).count == 18


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_lasso_takes_the_centres_within_it_on_the_slices_named(axis):
    mask = drawing.prism([(1.5, 2.5), (5.5, 2.5), (5.5, 4.5), (1.5, 4.5)], axis, 3, 6, grid_of())
    assert mask.start.tolist() == np.insert([2, 3], axis, 3).tolist()
    assert mask.count == 4 * 2 * 4
    assert not drawing.prism([(-9, -9), (-5, -9), (-5, -5)], axis, 0, 3, grid_of()).count


def test_between_two_discs_lies_a_cone_even_if_they_do_not_overlap():
    x, y, z = np.indices((50, 30, 12))
    cone = (np.hypot(x - 10 - 2.5 * z, y - 15) <= 4 + z / 2) & (z <= 10)
    outlines = Mask.of(cone & np.isin(z, (0, 10)), grid_of(shape=cone.shape))
    filled_voxels = drawing.between_slices(outlines, 2).dense()
    assert 2 * (filled_voxels & cone).sum() / (filled_voxels.sum() + cone.sum()) > 0.93
    with pytest.raises(LesionQCError, match="two or more slices"):
        drawing.between_slices(Mask.of(cone, outlines.grid), 2)


def test_two_lesions_are_filled_apart_whatever_else_was_drawn():
    x, y, z = np.indices((90, 30, 12))
    tubes = ((np.hypot(x - 10, y - 15) <= 4) | (np.hypot(x - 50, y - 15) <= 7)) & (z <= 10)
    dab = (x == 85) & (y == 3) & (z == 5)
    outlines = Mask.of((tubes & np.isin(z, (0, 10))) | dab, grid_of(shape=dab.shape))
    assert (drawing.between_slices(outlines, 2).dense() == tubes | dab).all()


@pytest.mark.parametrize("bulb", [6, 2.5])
def test_a_patch_splits_off_at_its_neck_with_or_without_a_bulb(bulb):
    x, y, z = np.indices((70, 40, 40)) - np.reshape([20, 20, 20], (3, 1, 1, 1))
    lesion, off_axis = x**2 + y**2 + z**2 <= 15**2, np.hypot(y, z)
    patch = (np.hypot(x - 35, off_axis) <= bulb) | ((off_axis <= 2.5) & (x > 0) & (x < 35))
    mask = Mask.of(lesion | patch, grid_of(shape=x.shape))
    picked_voxels = picking.patch_at(mask, (55, 20, 20)).dense()
    assert (picked_voxels[lesion].any(), picked_voxels[x > 30].sum()) == (
        False,
        patch[x > 30].sum(),
    )
    with pytest.raises(LesionQCError, match="no neck"):
        picking.patch_at(Mask.of(lesion, mask.grid), (20, 20, 20))

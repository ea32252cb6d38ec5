"""Registration of real strokes, against ANTs and against itself under known changes."""

from functools import cache

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec

from lesionqc.anatomy.template import STANDARD, standard_image, template
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.values import read_mask
from lesionqc.imaging.warping import pack_warp
from lesionqc.pipeline.register import register_scan
from tests.support.heads import LEFT, NATIVE, ball, dice, in_native_space, stroke
from tests.support.images import image, oblique


@cache
def registered(path):
    return register_scan(read_volume(path), "t1")


def brain_points():
    return template().points[template().brain][::99]


@pytest.mark.parametrize("case", ["M2044", "M2046"])
def test_a_lesion_lands_where_ants_puts_it(shared, case):
    found = registered(shared / f"data/arc/{case}/t1.nii.gz")
    ours = found.warp.pull(read_mask(shared / f"data/arc/{case}/expert.nii.gz").mask, STANDARD)
    theirs = read_mask(shared / f"data/arc_more/{case}/expert_in_MNI_by_ANTs.nii.gz").mask
    assert found.fit.placement == "placed"
    assert round(dice(ours.dense(), theirs.dense()), 2) >= 0.88
    assert ours.count == pytest.approx(theirs.count, rel=0.1)


@pytest.mark.parametrize("change", ["turned", "cropped", "mirrored", "thick"])
def test_a_scan_with_its_skull_registers_the_same_after_a_change(shared, change):
    path = shared / "data/arc/M2051/t1.nii.gz"
    first, scan = registered(path), nib.as_closest_canonical(nib.load(path))
    values, world, voxels = scan.get_fdata(dtype="f4"), np.eye(4), np.eye(4)
    before = points = brain_points()
    if change == "turned":
        world = oblique(angles=(20, 0, 0))
    elif change == "mirrored":
        world, before = np.diag([-1.0, 1, 1, 1]), points * (-1, 1, 1)
    elif change == "cropped":
        lowest = (
            int(apply_affine(np.linalg.inv(scan.affine), first.warp.forward(points))[:, 2].min())
            + 15
        )
        values, voxels = values[:, :, lowest:], from_matvec(np.eye(3), (0, 0, lowest))
    else:
        values = values[:, :, : values.shape[2] // 5 * 5].reshape(*values.shape[:2], -1, 5).mean(3)
        voxels = from_matvec(np.diag([1, 1, 5]), (0, 0, 2))
    second = register_scan(read_volume(image(values, world @ scan.affine @ voxels)), "t1")
    apart = apply_affine(world, first.warp.forward(before)) - second.warp.forward(points)
    assert (first.fit.has_skull, first.fit.problem, second.fit.problem) == (True, None, None)
    assert np.linalg.norm(apart, axis=1).mean() < 2


def test_another_contrast_follows_its_t1_or_gets_an_affine_that_says_so():
    t1 = read_volume(stroke(ball(LEFT, 15))["t1"])
    moved = oblique(angles=(4, 2, -3), origin=(3, -4, 2))
    t2 = np.where(standard_image() > 0, 255 - 0.8 * standard_image(), 0)
    other = read_volume(image(in_native_space(t2, 1), moved @ NATIVE))
    own, points = register_scan(t1, "t1"), brain_points()
    assert pack_warp(own.warp) == pack_warp(register_scan(t1, "t1").warp)
    for beside, kind, most_mm in ((t1, "through t1", 1), (None, "affine", 4)):
        found = register_scan(other, "t2", beside)
        apart = found.warp.forward(points) - apply_affine(moved, own.warp.forward(points))
        assert (found.fit.kind, found.fit.problem) == (kind, None)
        assert np.linalg.norm(apart, axis=1).mean() < most_mm


@pytest.mark.parametrize("angles", [(0, 0, 0), (0, 180, 0), (0, 0, 180), (0, 0, 90)])
def test_a_diffusion_scan_whose_header_is_wrong_is_called_poor(shared, angles):
    scan = nib.load(shared / "data/acute_dwi/Subject02/Subject02_DWI.nii.gz")
    turned = image(scan.get_fdata(), oblique(angles=angles) @ scan.affine)
    fit = register_scan(read_volume(turned), "dwi").fit
    assert (fit.kind, fit.placement) == ("affine", "poor" if any(angles) else "placed")


def test_a_scan_does_not_follow_another_persons_t1(shared):
    flair = read_volume(next(shared.glob("data/isles22/rawdata/*/*/*flair.nii.gz")))
    found = register_scan(flair, "flair", read_volume(shared / "data/lesions/ch2.nii.gz"))
    assert "same person" in found.fit.problem


def test_a_step_in_the_bias_does_not_pull_the_template_off_the_brain(shared):
    path = shared / "data/arc/M2040/t1.nii.gz"
    found, scan = registered(path), read_volume(path)
    places = found.warp.forward(template().points[template().depth_mm > 4][::20])
    voxels = np.rint(apply_affine(scan.grid.inverse, places)).astype(int)
    assert found.fit.placement == "placed"
    assert (scan.raw[tuple(voxels.T)] > 0).mean() > 0.99

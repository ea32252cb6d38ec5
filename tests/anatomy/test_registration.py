"""Registration of real strokes, against ANTs and against itself under known changes."""

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec

from lesionqc.anatomy.registration import register
from lesionqc.anatomy.template import STANDARD_GRID, template
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.values import read_mask
from lesionqc.imaging.warping import pack_warp
from lesionqc.pipeline.register import register_scan
from tests.anatomy.scans import registration_of, shares_real_scans, simulated_t2
from tests.support.heads import LEFT, NATIVE, ball, dice, stroke
from tests.support.images import image, oblique

pytestmark = pytest.mark.slow


def brain_points():
    return template().points[template().brain][::99]


def mean_distance_mm(first_points, second_points):
    return np.linalg.norm(first_points - second_points, axis=1).mean()


@shares_real_scans
@pytest.mark.parametrize("case", ["M2044", "M2046"])
def test_a_lesion_lands_where_ants_puts_it(shared, case):
    registration = registration_of(shared / f"data/arc/{case}/t1.nii.gz")
    native_mask = read_mask(shared / f"data/arc/{case}/expert.nii.gz").mask
    mask = registration.warp.pull(native_mask, STANDARD_GRID)
    ants_mask = read_mask(shared / f"data/arc_more/{case}/expert_in_MNI_by_ANTs.nii.gz").mask
    assert registration.fit.placement == "placed"
    assert round(dice(mask.dense(), ants_mask.dense()), 2) >= 0.88
    assert mask.count == pytest.approx(ants_mask.count, rel=0.1)


@shares_real_scans
@pytest.mark.parametrize("changes", ["turned and cropped", "mirrored and thick"])
def test_a_scan_with_its_skull_registers_the_same_after_changes(shared, changes):
    path = shared / "data/arc/M2051/t1.nii.gz"
    first, scan = registration_of(path), read_volume(path)
    values = scan.scaled(scan.raw)
    first_points = points = brain_points()
    if changes == "turned and cropped":
        world_change = oblique(angles=(20, 0, 0))
        lowest = int(apply_affine(scan.grid.inverse, first.warp.forward(points))[:, 2].min()) + 15
        values, voxel_change = values[:, :, lowest:], from_matvec(np.eye(3), (0, 0, lowest))
    else:
        world_change, first_points = np.diag([-1.0, 1, 1, 1]), points * (-1, 1, 1)
        values = values[:, :, : values.shape[2] // 5 * 5].reshape(*values.shape[:2], -1, 5).mean(3)
        voxel_change = from_matvec(np.diag([1, 1, 5]), (0, 0, 2))
    affine = world_change @ scan.grid.affine @ voxel_change
    second = register_scan(read_volume(image(values, affine)), "t1")
    expected_points = apply_affine(world_change, first.warp.forward(first_points))
    assert (first.fit.has_skull, first.fit.problem, second.fit.problem) == (True, None, None)
    assert mean_distance_mm(second.warp.forward(points), expected_points) < 2


def test_another_contrast_follows_its_t1_or_gets_an_affine_that_says_so(monkeypatch):
    registrations = []

    def recorded_register(*arguments, **options):
        registrations.append(register(*arguments, **options))
        return registrations[-1]

    monkeypatch.setattr("lesionqc.pipeline.register.register", recorded_register)
    t1 = read_volume(stroke(ball(LEFT, 15))["t1"])
    move = oblique(angles=(4, 2, -3), origin=(3, -4, 2))
    t2, points = read_volume(image(simulated_t2(), move @ NATIVE)), brain_points()
    expected_points = apply_affine(move, register_scan(t1, "t1").warp.forward(points))
    for t1_beside, kind, most_mm in ((t1, "through t1", 1), (None, "affine", 4)):
        registration = register_scan(t2, "t2", t1_beside)
        assert (registration.fit.kind, registration.fit.problem) == (kind, None)
        assert mean_distance_mm(registration.warp.forward(points), expected_points) < most_mm
    # The T1 was registered by itself, and again for the T2: both times to the very same warp.
    assert pack_warp(registrations[0].warp) == pack_warp(registrations[1].warp)


@pytest.mark.parametrize("angles", [(0, 0, 0), (0, 180, 0), (0, 0, 180), (0, 0, 90)])
def test_a_diffusion_scan_whose_header_is_wrong_is_called_poor(shared, angles):
    scan = nib.load(shared / "data/acute_dwi/Subject02/Subject02_DWI.nii.gz")
    turned_scan = image(scan.get_fdata(), oblique(angles=angles) @ scan.affine)
    fit = register_scan(read_volume(turned_scan), "dwi").fit
    assert (fit.kind, fit.placement) == ("affine", "poor" if any(angles) else "placed")


def test_a_scan_does_not_follow_another_persons_t1(shared):
    flair = read_volume(next(shared.glob("data/isles22/rawdata/*/*/*flair.nii.gz")))
    registration = register_scan(flair, "flair", read_volume(shared / "data/lesions/ch2.nii.gz"))
    assert "same person" in registration.fit.problem


@shares_real_scans
def test_a_step_in_the_bias_does_not_pull_the_template_off_the_brain(shared):
    path = shared / "data/arc/M2040/t1.nii.gz"
    registration, scan = registration_of(path), read_volume(path)
    points = registration.warp.forward(template().points[template().depth_mm > 4][::20])
    voxels = np.rint(apply_affine(scan.grid.inverse, points)).astype(int)
    assert registration.fit.placement == "placed"
    assert (scan.raw[tuple(voxels.T)] > 0).mean() > 0.99

"""Which grids are scored against each other, and how masks come back to native space."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK
from nibabel.affines import apply_affine

from lesionqc import LesionQCError, compare
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.transforms import to_native
from lesionqc.imaging.values import read_mask
from lesionqc.imaging.warping import Warp
from tests.support.images import CUBE, HALF, SHAPE, cube, image, oblique, reoriented, save


def test_a_flipped_file_is_the_same_lesion():
    assert compare(image(CUBE), reoriented(image(CUBE), "LAS"))["dice"] == 1


def test_the_sform_wins_over_a_qform_that_differs_and_the_row_says_so(tmp_path):
    mask = image(CUBE)
    mask.set_qform(nib.affines.from_matvec(np.eye(3), (10, 0, 0)), "scanner", update_affine=False)
    row = compare(image(CUBE), save(tmp_path / "m.nii", mask))
    assert (row["dice"], row["hints"]) == (1, ["qform_differs"])


def test_drift_in_a_header_resamples_nothing():
    drifted_affine = oblique()
    drifted_affine[:3] += 1e-6
    row = compare(image(CUBE, oblique()), image(CUBE, drifted_affine))
    assert (row["dice"], row["alignment"]) == (1, "same grid")


def test_header_units_are_honoured(tmp_path):
    in_metres = image(CUBE, np.diag([0.001] * 3 + [1]))
    in_metres.header.set_xyzt_units("meter")
    assert compare(image(CUBE), save(tmp_path / "m.nii", in_metres))["dice"] == 1


def test_no_voxel_is_lost_to_a_smaller_field_of_view():
    row = compare(image(CUBE).slicer[2:6, 2:6, 2:6], image(HALF))
    assert (row["dice"], row["volume_mm3"], row["alignment"]) == (0.5, 64, "crop")


def test_another_voxel_size_is_resampled_and_the_row_says_so():
    coarse = image(CUBE[::2, ::2, ::2], nib.affines.from_matvec(2 * np.eye(3), [0.5] * 3))
    row = compare(image(CUBE), coarse)
    assert (row["dice"], row["alignment"]) == (1, "resampled")


def test_any_other_grid_is_not_scored_until_someone_vouches_for_it():
    shifted_mask = image(CUBE, nib.affines.from_matvec(np.eye(3), (0.3, 0, 0)))
    row = compare(image(CUBE), shifted_mask)
    assert (row["status"], row["dice"]) == ("other_space", None)
    assert compare(image(CUBE), shifted_mask, same_space=True)["dice"] == 1


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("Prediction3_native", "ok"),
        ("Prediction3_probability_native", "ok"),
        ("Prediction3_template", "other_space"),
        ("Lesion_in_MNI", "other_space"),
    ],
)
def test_lindas_template_files_are_never_scored_against_a_native_mask(shared, name, status):
    data = shared / "data"
    row = compare(data / "arc/M2044/expert.nii.gz", data / f"linda_output/{name}.nii.gz")
    assert row["status"] == status


@pytest.fixture
def registration(tmp_path):
    """A template mask, a native scan, a transform, and what SimpleITK makes of them."""
    lump = cube((3, 5, 4), 7) | cube((9, 5, 4), 3)
    template = save(tmp_path / "template.nii", lump, np.diag([2.0, 2, 2, 1]))
    native = reoriented(
        image(np.ones((36, 40, 30), np.uint8), oblique((1, 1, 1.4), origin=(1, 0, 2))), "LAS"
    )
    scan = save(tmp_path / "scan.nii", native)
    to_template = SimpleITK.Euler3DTransform((-18, -18, 18), 0.11, -0.07, 0.13, (1.3, -2.2, 0.6))
    affine = SimpleITK.AffineTransform(
        to_template.GetMatrix(), to_template.GetTranslation(), to_template.GetCenter()
    )
    images = map(SimpleITK.ReadImage, (template, scan))
    itk_mask = SimpleITK.Resample(*images, affine, SimpleITK.sitkNearestNeighbor)
    expected = SimpleITK.GetArrayFromImage(itk_mask).T > 0
    flip = np.array([-1, -1, 1])
    corners = np.vstack([np.zeros(3), np.eye(3)])
    moved_corners = np.array([affine.TransformPoint(point * flip) for point in corners]) * flip
    world = nib.affines.from_matvec((moved_corners[1:] - moved_corners[0]).T, moved_corners[0])

    def differences(path, moving, crop=np.s_[:], reference=None):
        grid, mask = read_volume(scan).grid, read_mask(nib.load(template).slicer[crop]).mask
        reference = reference and read_volume(reference).grid
        voxels = grid.to_stored(to_native(mask, path, grid, moving, reference).dense())
        assert expected.sum() > 1500
        return (voxels != expected).sum() / expected.sum()

    return affine, world, nib.load(scan), nib.load(template), differences


@pytest.mark.parametrize("suffix", [".txt", ".mat"])
@pytest.mark.parametrize("moving", ["mask", "scan"])
def test_an_ants_affine_gives_what_simpleitk_gives(registration, tmp_path, suffix, moving):
    affine, *_, differences = registration
    path = tmp_path / f"0GenericAffine{suffix}"
    SimpleITK.WriteTransform(affine if moving == "mask" else affine.GetInverse(), str(path))
    assert differences(path, moving) < 0.005


def test_an_fsl_matrix_gives_what_simpleitk_gives(registration, tmp_path):
    _, world, scan, template, differences = registration

    def to_fsl(nifti):
        """FSL counts in scaled voxels, with x reversed in files whose determinant is positive."""
        scaling = np.diag([*nifti.header.get_zooms(), 1])
        if np.linalg.det(nifti.affine) > 0:
            scaling[0] = -scaling[0, 0], 0, 0, (nifti.shape[0] - 1) * scaling[0, 0]
        return scaling @ np.linalg.inv(nifti.affine)

    matrix, file = to_fsl(template) @ world @ np.linalg.inv(to_fsl(scan)), tmp_path / "scan2mni.mat"
    for write_number in (repr, float.hex):
        file.write_text("\n".join(" ".join(map(write_number, row)) for row in matrix.tolist()))
        assert differences(file, "scan") < 0.005
    crop = np.s_[5:14, 7:14, 6:13]
    with pytest.raises(LesionQCError, match="`reference`"):
        differences(file, "scan", crop)
    assert differences(file, "scan", crop, template) < 0.005


def test_a_rigid_itk_transform_is_not_read_as_a_matrix(registration, tmp_path):
    affine, *_, differences = registration
    rigid = SimpleITK.Euler3DTransform(affine.GetCenter(), 0, 0, 0, affine.GetTranslation())
    rigid.SetMatrix(affine.GetMatrix())
    SimpleITK.WriteTransform(rigid, str(tmp_path / "rigid.mat"))
    assert differences(tmp_path / "rigid.mat", "mask") < 0.005


def test_an_spm_deformation_field_gives_what_simpleitk_gives(registration, tmp_path):
    _, world, scan, _, differences = registration
    positions = apply_affine(world @ scan.affine, np.moveaxis(np.indices(scan.shape), 0, -1))
    field = save(tmp_path / "iy_scan.nii", positions[:, :, :, None].astype(np.float32), scan.affine)
    assert differences(field, None) < 0.005


def test_a_transform_whose_meaning_is_in_doubt_is_refused(tmp_path):
    mask = read_mask(image(CUBE)).mask
    np.savetxt(tmp_path / "a.mat", np.eye(4))
    with pytest.raises(LesionQCError, match="which way it runs"):
        to_native(mask, tmp_path / "a.mat", mask.grid, None)
    warp = save(tmp_path / "1Warp.nii", np.zeros((*SHAPE, 1, 3), np.float32))
    with pytest.raises(LesionQCError, match="which way it runs"):
        to_native(mask, warp, mask.grid, None)


@pytest.mark.parametrize("stretch", [0.3, 1.5, 3.5])
def test_a_strong_warp_can_be_run_backwards(stretch):
    grid = Grid((41, 41, 41), nib.affines.from_matvec(np.eye(3), (-20, -20, -20)))
    points = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
    warp = Warp(np.eye(4), (stretch - 1) * 4 * np.tanh(points / 4), grid)
    middle_points = points[14:27, 14:27, 14:27]
    assert np.abs(warp.backward(warp.forward(middle_points)) - middle_points).max() < 0.25

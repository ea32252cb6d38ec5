"""The metrics against brute force and a real table, and the versions of masks."""

import csv

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lesionqc import compare
from tests.support import brute_force
from tests.support.images import CUBE, ELSEWHERE, EMPTY, HALF, cube, image, oblique, reoriented

AXIS_ORDERS = ["RAS", "LAS", "LPI", "ASL", "SRP", "PIR"]


def blobs(random, shape):
    field = ndimage.gaussian_filter(random.normal(size=shape), random.uniform(0.3, 2))
    return (field >= np.quantile(field, random.uniform(0.6, 0.999))).astype(np.uint8)


@given(st.integers(0, 2**32), st.sampled_from(AXIS_ORDERS), st.booleans())
def test_every_metric_equals_brute_force_on_any_grid(seed, order, sheared):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(2, 19, 3))
    affine = oblique(random.uniform(0.4, 5, 3), random.uniform(-25, 25, 3))
    affine[0, 2] += 0.3 * sheared * affine[2, 2]
    expert, mask = blobs(random, shape), blobs(random, shape)
    row = compare(image(expert, affine), reoriented(image(mask, affine), order))
    expected = brute_force.metrics(expert, mask, affine)
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_real_masks_match_the_expected_table(shared):
    with (shared / "data/arc_expected.csv").open() as file:
        table = list(csv.DictReader(file))
    assert len(table) == 5
    for expected in table:
        case = shared / "data/arc" / expected.pop("case")
        row = compare(case / "expert.nii.gz", case / f"{expected.pop('method')}.nii.gz")
        for name, value in expected.items():
            assert row[name] == pytest.approx(float(value), rel=1e-5), (case.name, name)


def test_thick_slices_count_in_millimetres():
    thick = np.diag([1, 1, 5, 1])
    row = compare(image(CUBE, thick), image(HALF, thick))
    assert (row["dice"], row["hd_mm"], row["assd_mm"]) == (0.5, 10, pytest.approx(4))


def test_every_distance_between_two_voxels_is_their_distance():
    row = compare(image(cube((3, 3, 3), 1)), image(cube((6, 7, 3), 1)))
    assert [row[name] for name in ("hd_mm", "hd95_mm", "assd_mm", "dmin_mm")] == [5] * 4


def test_an_empty_mask_has_dice_zero_and_no_distances():
    row = compare(image(CUBE), image(EMPTY))
    assert (row["dice"], row["recall"], row["lesion_f1"]) == (0, 0, 0)
    assert (row["precision"], row["hd_mm"], row["dmin_mm"]) == (None, None, None)


def test_two_empty_masks_agree():
    assert compare(image(EMPTY), image(EMPTY))["dice"] == 1


@pytest.mark.parametrize(
    ("mask", "suggestion", "hints"),
    [
        (HALF, "pass", []),
        (EMPTY, "empty", []),
        (ELSEWHERE, "misclassified", []),
        (cube((3, 3, 3)), "pass", ["low_overlap"]),
    ],
)
def test_suggestions(mask, suggestion, hints):
    row = compare(image(CUBE), image(mask))
    assert (row["suggestion"], row["hints"]) == (suggestion, hints)


def test_the_version_is_pinned_because_reviews_are_stored_against_it():
    assert compare(image(CUBE), image(HALF))["version"] == "c0fbff71872e858a"


@pytest.mark.parametrize("order", AXIS_ORDERS)
def test_saving_a_mask_again_keeps_its_version(order, tmp_path):
    expert = image(CUBE, oblique())
    saved_mask = reoriented(
        image(HALF * np.float32(255), oblique() + np.triu(np.full((4, 4), 1e-7), 1)), order
    )
    nib.save(saved_mask, tmp_path / "again.nii")
    assert (
        compare(expert, tmp_path / "again.nii")["version"]
        == compare(expert, image(HALF, oblique()))["version"]
    )


def test_one_voxel_of_either_mask_changes_the_version():
    speck = cube((9, 9, 9), 1)
    pairs = [(CUBE, HALF), (CUBE, HALF | speck), (CUBE | speck, HALF), (CUBE, cube((0, 0, 3)))]
    assert len({compare(image(expert), image(mask))["version"] for expert, mask in pairs}) == 4

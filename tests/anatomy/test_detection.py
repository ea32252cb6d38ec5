"""The detector and its second opinion, on the real strokes and on simulated ones."""

import hashlib

import nibabel as nib
import numpy as np
import pytest

import lesionqc
from lesionqc.anatomy.detector import WEIGHTS_FILE
from lesionqc.imaging.resample import resample_mask
from lesionqc.imaging.values import read_mask
from lesionqc.pipeline.stages import ABNORMALITY
from tests.anatomy.scans import abnormality_and_grid_of, shares_real_scans, simulated_t2
from tests.support.heads import LEFT, NATIVE, ball, dice, in_native_space, stroke
from tests.support.images import image, reoriented, save


def real_case(shared, case, *names):
    """Return a case's abnormality map, and some of its masks on the scan's grid."""
    abnormality, grid = abnormality_and_grid_of(shared / f"data/arc/{case}/t1.nii.gz")
    masks = (read_mask(shared / f"data/arc/{case}/{name}.nii.gz").mask for name in names)
    return abnormality, *(resample_mask(mask, grid) for mask in masks)


def hints(abnormality, mask):
    return [hint.code for hint in abnormality.opinion_of(mask).hints]


@pytest.mark.slow
@shares_real_scans
def test_it_finds_the_real_strokes_and_leaves_the_experts_masks_in_peace(shared):
    scores = []
    for case in ("M2044", "M2046", "M2051"):
        abnormality, expert = real_case(shared, case, "expert")
        scores.append(dice(abnormality.lesions(expert.grid).dense(), expert.dense()))
        assert hints(abnormality, expert) == [], case
    assert np.mean(scores[:2]) >= 0.75
    assert scores[2] > 0.5


@pytest.mark.slow
@shares_real_scans
def test_it_notices_where_linda_failed_and_trimming_helps(shared):
    abnormality, linda = real_case(shared, "M2040", "LINDA")
    assert "missed_lesion" in hints(abnormality, linda)
    assert "missed_lesion" not in hints(abnormality, linda | abnormality.missed_with_edges(linda))
    for case, least_dice in (("M2044", 0.77), ("M2046", 0.79)):
        abnormality, linda, expert = real_case(shared, case, "LINDA", "expert")
        assert ("covers_normal_tissue" in hints(abnormality, linda)) == (case == "M2044")
        assert dice((linda - abnormality.normal_part(linda)).dense(), expert.dense()) >= least_dice


@pytest.mark.slow
def test_a_healthy_scan_has_next_to_no_lesion(shared):
    abnormality, grid = abnormality_and_grid_of(next(shared.glob("data/healthy/*T1w*.gz")))
    assert abnormality.lesions(grid).volume_mm3 < 2000


@pytest.mark.slow
def test_lesions_on_both_sides_come_back_on_the_scans_own_grid(tmp_path):
    lesions = ball(LEFT, 16) | ball((35, 25, 20), 14)
    scan = save(tmp_path / "t1.nii.gz", reoriented(stroke(lesions)["t1"], "PIL"))
    mask = lesionqc.detect(scan, out=tmp_path / "found.nii.gz")
    assert np.allclose(mask.affine, nib.load(scan).affine)
    assert dice(reoriented(mask, "RAS").get_fdata(), in_native_space(lesions)) > 0.8
    with pytest.raises(lesionqc.LesionQCError, match="exists"):
        lesionqc.detect(scan, out=scan)


@pytest.mark.slow
def test_another_contrast_is_refused():
    with pytest.raises(lesionqc.LesionQCError, match="not look like a T1"):
        lesionqc.detect(image(simulated_t2(), NATIVE))


def test_new_weights_come_with_a_new_version_of_the_stage():
    digest = hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest()[:12]
    assert (ABNORMALITY.version, digest) == (1, "a1576c7c2f5b")

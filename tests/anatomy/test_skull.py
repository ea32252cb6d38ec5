"""Whether a scan has its skull, and which scans show their brain by a blank background."""

import numpy as np
import pytest

from lesionqc.anatomy.coarse import CoarseScan
from lesionqc.anatomy.skull import HeadSize, stripped_brain
from lesionqc.imaging.read import read_volume
from tests.support.images import SCAN, image


@pytest.mark.parametrize(
    ("path", "has_skull", "is_stripped"),
    [
        ("large_stroke/M2135/t1.nii.gz", False, True),
        ("arc/M2051/t1.nii.gz", True, False),  # its background is blank
        ("acute_dwi/Subject02/Subject02_b0.nii.gz", False, False),  # its scalp is dark
    ],
)
def test_real_scans(shared, path, has_skull, is_stripped):
    scan = read_volume(shared / "data" / path)
    assert HeadSize.of(CoarseScan.of(scan)).has_skull == has_skull
    assert (stripped_brain(scan) is not None) == is_stripped


@pytest.mark.parametrize("blank_border", [0, 2])
def test_a_noisy_background_is_never_taken_for_brain(blank_border):
    clean = np.pad(SCAN, 5)
    noisy = np.pad(clean + np.random.default_rng(0).random(clean.shape), blank_border)
    assert stripped_brain(read_volume(image(clean))).count == 18**3
    assert stripped_brain(read_volume(image(noisy))) is None

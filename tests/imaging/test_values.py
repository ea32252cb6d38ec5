"""From an image's values to a mask."""

import numpy as np
import pytest

from lesionqc import LesionQCError, compare
from tests.support.images import CUBE, ELSEWHERE, HALF, image

RIM = HALF & ~CUBE


@pytest.mark.parametrize(
    ("values", "volume", "rule", "hints"),
    [
        (CUBE * 255, 64, "above 0", []),
        (np.where(CUBE, 1, np.nan), 64, "above 0", []),
        (CUBE * 0.9999999998, 64, "above 0", []),
        (CUBE[..., None], 64, "above 0", []),
        (CUBE * 0.9 + RIM * 0.3, 64, "above 0.5", []),
        (CUBE * 0.4 + RIM * 0.1, 0, "above 0.5", ["below_threshold"]),
        (CUBE + RIM * 5, 96, "above 0", ["labels_merged"]),
        (CUBE * 250 + RIM * 60, 64, "above 127", []),
    ],
)
def test_the_first_rule_that_fits_decides(values, volume, rule, hints):
    row = compare(image(CUBE), image(values))
    assert (row["volume_mm3"], row["value_rule"], row["hints"]) == (volume, rule, hints)


@pytest.mark.parametrize(
    ("values", "millimetres", "cause"),
    [
        (CUBE * 40.5 + ELSEWHERE * 900.0, 1, "any of them could be lesion; set `threshold`"),
        (1 + CUBE * 4, 6, "looks like a scan or a tissue map"),
        (np.stack([CUBE, CUBE], -1), 1, "holds 2 volumes"),
    ],
)
def test_what_would_be_a_guess_is_asked(values, millimetres, cause):
    affine = np.diag([millimetres] * 3 + [1])
    with pytest.raises(LesionQCError, match=cause):
        compare(image(CUBE, affine), image(values, affine))


def test_an_experts_probabilities_under_a_half_are_not_taken_for_empty():
    with pytest.raises(LesionQCError, match=r"none above 0\.5"):
        compare(image(CUBE * 0.4 + RIM * 0.1), image(CUBE))


def test_a_threshold_overrides_the_rules():
    assert compare(image(CUBE), image(CUBE * 0.9 + RIM * 0.3), threshold=0.25)["volume_mm3"] == 96

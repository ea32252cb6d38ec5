"""Each hint on a head whose midline is far from x = 0, with and without an expert's mask."""

import numpy as np
import pytest

from lesionqc.core.case import CaseFiles, Source
from lesionqc.metrics.study_hints import MaskSummary, study_hints
from lesionqc.pipeline.load import load_case
from lesionqc.pipeline.score import score_case
from tests.support.images import image, oblique

AFFINE = oblique((2, 2, 2), origin=(35, -60, 12))
X, Y, Z = np.indices((100, 100, 80))


def ball(x, y, z, radius):
    return ((X - x) ** 2 + (Y - y) ** 2 + (Z - z) ** 2 <= radius**2).astype(np.uint8)


HEAD = ((X - 42) / 34) ** 2 + ((Y - 50) / 42) ** 2 + ((Z - 40) / 30) ** 2 <= 1
LESION, TWIN, FRONTAL = ball(26, 40, 42, 8), ball(58, 40, 42, 8), ball(30, 76, 40, 4)
SCAN = (HEAD * 150 - LESION * 100).astype(np.uint8)


def hints(expert=None, hemisphere=None, **masks):
    images = {"scan": SCAN, "expert": expert, **masks}
    sources = {name: Source((name,)) for name, values in images.items() if values is not None}
    case = CaseFiles(
        "a", "a", sources.pop("scan"), sources.pop("expert", None), sources, "t1", hemisphere
    )
    case_result = score_case(case, load_case(case, lambda name: image(images[name], AFFINE)), str)
    return {hint.code: hint for hint in case_result.masks["m"].hints}


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"expert": LESION, "m": ball(27, 41, 42, 7)}, set()),
        ({"m": LESION, "other": LESION}, set()),
        ({"expert": LESION, "m": TWIN}, {"mirrored", "wrong_side"}),
        ({"m": TWIN}, {"mirrored"}),
        ({"m": FRONTAL, "hemisphere": "right"}, {"wrong_side"}),
        ({"m": TWIN, "b": LESION, "c": LESION}, {"mirrored", "wrong_side", "methods_disagree"}),
        ({"expert": LESION, "m": LESION | FRONTAL}, {"distant_cluster"}),
        ({"m": LESION | FRONTAL}, {"distant_cluster"}),
        ({"m": LESION | ball(93, 6, 6, 3)}, {"outside_head", "distant_cluster"}),
        ({"expert": FRONTAL, "m": LESION, "other": LESION}, {"expert_suspect"}),
        ({"expert": LESION, "m": LESION, "other": FRONTAL}, set()),
    ],
)
def test_hints_of_one_case(case, expected):
    assert set(hints(**case)) == expected


def test_a_hint_points_at_the_place():
    point = hints(m=LESION | FRONTAL)["distant_cluster"].point_mm
    assert point == pytest.approx((AFFINE @ (30, 76, 40, 1))[:3], abs=2.1)


def test_duplicates_and_outliers_come_from_the_whole_study():
    volumes = [*np.linspace(5e3, 4e4, 20), 5.0, 9e3]
    masks = [
        MaskSummary(str(n), "m", str(n), str(n), volume, None, None)
        for n, volume in enumerate(volumes)
    ]
    masks[21] = masks[21]._replace(digest="3")
    codes = {
        case: [hint.code for hint in mask_hints]
        for (case, _), mask_hints in study_hints(masks).items()
    }
    assert codes == {"3": ["duplicate"], "21": ["duplicate"], "20": ["volume_outlier"]}

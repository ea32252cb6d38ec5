"""Each hint's hits and false alarms, on faults planted in real lesions.

No threshold was chosen on these lesions.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nibabel.affines import apply_affine, from_matvec, voxel_sizes
from nibabel.eulerangles import euler2mat
from scipy import ndimage

from benchmarks import studies
from benchmarks.size import Size
from benchmarks.tables import print_table
from lesionqc.core.case import CaseFiles, Source
from lesionqc.imaging.grid import Array
from lesionqc.metrics.study_hints import MaskSummary, study_hints
from lesionqc.pipeline.load import load_case
from lesionqc.pipeline.score import score_case

_METHOD = "m"  # whose mask is judged
_METHODS = (_METHOD, "wide", "shifted")
_MASKS_BY_SETTING = {
    "With an expert's mask": ("expert", *_METHODS),
    "Three methods, no expert": _METHODS,
    "One method alone": (_METHOD,),
}
_HINTS_OF_A_CASE = (
    "mirrored",
    "wrong_side",
    "distant_cluster",
    "outside_head",
    "methods_disagree",
    "expert_suspect",
)
_HINTS_OF_A_STUDY = ("volume_outlier", "duplicate")
_NO_FAULT = "none"

# A scanner's frame: tilted, with the midline far from x = 0.
_TO_NATIVE = from_matvec(euler2mat(0.1, 0.05, -0.12), (31, -18, 40))

# Where faults are planted, in the template's mm. Their x is turned to the side without the lesion.
_HEMISPHERE_BOX_MM = (25, -70, 5), (45, 30, 40)
_OUTSIDE_X_MM, _OUTSIDE_Y_MM, _OUTSIDE_Z_RANGE_MM = 78, (-108, 78), (70, 95)
_WRONG_LESION_RADIUS_MM, _CLUSTER_RADII_MM = 10, (3, 6)
_OUTLIER_SHRINKAGE = 20  # the planted mask has a twentieth of the lesion's volume
_UNIT_BALL_VOLUME = 4.19
_VOXEL_SAMPLING = 20  # one in this many tells where the lesion lies


class _Outcome(NamedTuple):
    hints: set[str]  # that the case alone raises
    measured: MaskSummary  # what the study's hints are made from


def run(work: Path, size: Size) -> None:
    outcomes: dict[str, dict[str, list[_Outcome]]] = defaultdict(lambda: defaultdict(list))
    scan, affine = studies.read_brain(size.voxel_step)
    files = size.first_cases(studies.lesion_files() + studies.lesion_files("acute"))
    for number, file in enumerate(files):
        lesion, random = _lesion_on_grid(file, scan.shape, affine), np.random.default_rng(number)
        images = {"scan": studies.darkened(scan, lesion), "expert": lesion}
        images |= {method: studies.traced(lesion, method, random) for method in _METHODS}
        for fault, faulty_masks in _faults(lesion, images[_METHOD], affine, random).items():
            for setting, masks in _MASKS_BY_SETTING.items():
                case = {name: faulty_masks.get(name, images[name]) for name in ("scan", *masks)}
                outcomes[setting][fault].append(_score(str(number), case, affine))

    columns = [list(_cells(outcomes[setting])) for setting in _MASKS_BY_SETTING]
    hints = [f"`{hint}`" for hint in (*_HINTS_OF_A_CASE, *_HINTS_OF_A_STUDY)]
    print_table(
        f"Hits; and false alarms on {len(files)} fair masks",
        ("Hint", *_MASKS_BY_SETTING),
        zip(hints, *columns, strict=True),
    )


def _cells(outcomes_by_fault: dict[str, list[_Outcome]]) -> Iterator[str]:
    """Yield each hint's hits and false alarms in one setting."""
    fair_outcomes = outcomes_by_fault[_NO_FAULT]
    for hint in _HINTS_OF_A_CASE:
        hits = sum(hint in outcome.hints for outcome in outcomes_by_fault[hint])
        alarms = sum(hint in outcome.hints for outcome in fair_outcomes)
        yield f"{hits} of {len(fair_outcomes)}; {alarms}"

    fair_rows = [outcome.measured for outcome in fair_outcomes]
    faulty_rows = {
        "volume_outlier": [outcome.measured for outcome in outcomes_by_fault["volume_outlier"]],
        "duplicate": [
            row._replace(digest=twin.digest, volume_mm3=twin.volume_mm3)
            for row, twin in zip(fair_rows, [fair_rows[-1], *fair_rows[:-1]], strict=True)
        ],
    }
    for hint in _HINTS_OF_A_STUDY:
        # One fault at a time, in an otherwise fair study.
        hits = sum(
            row.case in _hinted_cases(hint, [*fair_rows[:index], row, *fair_rows[index + 1 :]])
            for index, row in enumerate(faulty_rows[hint])
        )
        yield f"{hits} of {len(fair_rows)}; {len(_hinted_cases(hint, fair_rows))}"


def _hinted_cases(code: str, rows: list[MaskSummary]) -> list[str]:
    """Return the case of each hint of one kind that a study's rows raise."""
    hints_by_mask = study_hints(rows).items()
    return [case for (case, _), hints in hints_by_mask for hint in hints if hint.code == code]


def _lesion_on_grid(file: Path, shape: tuple[int, ...], affine: Array) -> Array:
    """Return a real lesion as booleans on another grid."""
    values, lesion_affine = studies.read_image(file)
    to_lesion = np.linalg.inv(lesion_affine) @ affine
    lesion = (values > 0).view(np.uint8)
    return np.asarray(ndimage.affine_transform(lesion, to_lesion, output_shape=shape, order=0) > 0)


def _faults(
    lesion: Array, mask: Array, affine: Array, random: np.random.Generator
) -> dict[str, dict[str, Array]]:
    """Return the masks that each fault replaces, under the hint that should find it."""
    lesion_voxels = np.argwhere(lesion)[::_VOXEL_SAMPLING]
    far_side = -np.sign(apply_affine(affine, lesion_voxels)[:, 0].mean())

    def ball(point_mm: Array, radius_mm: float) -> Array:
        centre = apply_affine(np.linalg.inv(affine), point_mm)
        return studies.ball(lesion.shape, centre, radius_mm / voxel_sizes(affine)[0])

    opposite_mm = random.uniform(*_HEMISPHERE_BOX_MM) * np.array([far_side, 1, 1])
    y, z = random.choice(_OUTSIDE_Y_MM), random.uniform(*_OUTSIDE_Z_RANGE_MM)
    outside_mm = np.array([far_side * _OUTSIDE_X_MM, y, z])
    speck_radius = (lesion.sum() / _OUTLIER_SHRINKAGE / _UNIT_BALL_VOLUME) ** (1 / 3) + 0.1
    speck = studies.ball(lesion.shape, lesion_voxels[len(lesion_voxels) // 2], speck_radius)
    wrong_lesion = ball(opposite_mm, _WRONG_LESION_RADIUS_MM)
    return {
        _NO_FAULT: {},
        "mirrored": {_METHOD: mask[::-1]},
        "wrong_side": {_METHOD: wrong_lesion},
        "distant_cluster": {_METHOD: mask | ball(opposite_mm, random.uniform(*_CLUSTER_RADII_MM))},
        "outside_head": {_METHOD: mask | ball(outside_mm, random.uniform(*_CLUSTER_RADII_MM))},
        "methods_disagree": {_METHOD: wrong_lesion},
        "expert_suspect": {"expert": lesion[::-1]},
        "volume_outlier": {_METHOD: speck},
    }


def _score(case_id: str, arrays: dict[str, Array], affine: Array) -> _Outcome:
    """Return what lesionqc makes of the judged mask, among a case's scan and masks."""
    images = {name: studies.as_image(array, _TO_NATIVE @ affine) for name, array in arrays.items()}
    sources = {name: Source((name,)) for name in images}
    case = CaseFiles("case", "", sources.pop("scan"), sources.pop("expert", None), sources, "t1")
    scores = score_case(case, load_case(case, images.__getitem__), str)
    mask = scores.masks[_METHOD]
    measured = MaskSummary(
        case=case_id,
        method=_METHOD,
        subject=case_id,
        digest=mask.digest,
        volume_mm3=mask.metrics.volume_mm3,
        expert_digest=scores.expert_digest,
        expert_volume_mm3=mask.metrics.expert_volume_mm3,
    )
    return _Outcome({hint.code for hint in mask.hints}, measured)

"""Each hint's hits and false alarms, on faults planted in real lesions.

No threshold was chosen on these lesions.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

from benchmarks import cohort
from benchmarks.timing import show
from lesionqc.core.case import CaseFiles, Source
from lesionqc.core.measurement import CaseResult
from lesionqc.metrics.cohort import Measured, cohort_hints
from lesionqc.pipeline.load import load_case
from lesionqc.pipeline.score import score_case

# A scanner's frame: tilted, with the midline far from x = 0.
_NATIVE = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.1, 0.05, -0.12), (31, -18, 40))
_CODES = (
    *("mirrored", "wrong_side", "distant_cluster", "outside_head"),
    *("methods_disagree", "expert_suspect", "volume_outlier", "duplicate"),
)
_SETTINGS = ("With an expert's mask", "Three methods, no expert", "One method alone")


def run(work: Path) -> None:
    hits, alarms, planted = Counter(), Counter(), Counter()
    measured: dict[tuple[str, str], list[Measured]] = {}
    for number, (scan, lesion, affine) in enumerate(_lesions()):
        random = np.random.default_rng(number)
        fair = {name: cohort.traced(lesion, name, random) for name in ("m", "wide", "shifted")}
        for fault, changes in {"none": {}, **_faults(lesion, fair["m"], affine, random)}.items():
            for setting in _SETTINGS:
                masks = {"expert": lesion} | fair | changes
                kept = {_SETTINGS[0]: masks, _SETTINGS[1]: fair, _SETTINGS[2]: ("m",)}[setting]
                result = _measure(scan, {name: masks[name] for name in kept}, affine)
                own = result.masks["m"]
                codes = {hint.code for hint in own.hints}
                planted[fault, setting] += 1
                hits[fault, setting] += fault in codes
                alarms.update((code, setting) for code in codes if fault == "none")
                metrics = vars(own.metrics)
                row = Measured(
                    str(number),
                    "m",
                    str(number),
                    own.digest,
                    metrics["volume_mm3"],
                    result.expert_digest,
                    metrics["expert_volume_mm3"],
                )
                measured.setdefault((fault, setting), []).append(row)

    for setting in _SETTINGS:
        clean = measured["none", setting]
        alarms.update((hint.code, setting) for own in cohort_hints(clean).values() for hint in own)
        copies = [
            row._replace(digest=clean[at - 1].digest, volume_mm3=clean[at - 1].volume_mm3)
            for at, row in enumerate(clean)
        ]
        for code, faulty in (
            ("volume_outlier", measured["volume_outlier", setting]),
            ("duplicate", copies),
        ):
            planted[code, setting] = len(faulty)
            for at, row in enumerate(faulty):  # one fault at a time, in an otherwise clean cohort
                found = cohort_hints([*clean[:at], row, *clean[at + 1 :]]).get((row.case, "m"), [])
                hits[code, setting] += any(hint.code == code for hint in found)

    rows = [
        (
            f"`{code}`",
            *(f"{hits[code, s]} of {planted[code, s]}; {alarms[code, s]}" for s in _SETTINGS),
        )
        for code in _CODES
    ]
    show(
        f"Hits; and false alarms on {planted['none', _SETTINGS[0]]} fair masks",
        ("Hint", *_SETTINGS),
        rows,
    )


def _lesions() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    brain = cohort.template()
    scan = np.asanyarray(brain.dataobj)
    for file in cohort.lesion_files() + cohort.lesion_files("acute"):
        pull = np.linalg.inv(nib.load(file).affine) @ brain.affine
        lesion = ndimage.affine_transform(
            cohort.voxels(file).view(np.uint8), pull, output_shape=scan.shape, order=0
        )
        yield cohort.darkened(scan, lesion > 0), lesion > 0, brain.affine


def _faults(
    lesion: np.ndarray, mask: np.ndarray, affine: np.ndarray, random: np.random.Generator
) -> dict[str, dict[str, np.ndarray]]:
    points = np.argwhere(lesion)[::20]
    far_side = -np.sign(nib.affines.apply_affine(affine, points)[:, 0].mean())

    def at(mm: np.ndarray, radius: float) -> np.ndarray:
        return cohort.ball(
            lesion.shape, nib.affines.apply_affine(np.linalg.inv(affine), mm), radius
        )

    opposite = random.uniform((25, -70, 5), (45, 30, 40)) * (far_side, 1, 1)
    corner = np.array([far_side * 78, random.choice([-108, 78]), random.uniform(70, 95)])
    speck = cohort.ball(
        lesion.shape, points[len(points) // 2], (lesion.sum() / 20 / 4.19) ** (1 / 3) + 0.1
    )
    return {
        "mirrored": {"m": mask[::-1]},
        "wrong_side": {"m": at(opposite, 10)},
        "distant_cluster": {"m": mask | at(opposite, random.uniform(3, 6))},
        "outside_head": {"m": mask | at(corner, random.uniform(3, 6))},
        "methods_disagree": {"m": at(opposite, 10)},
        "expert_suspect": {"expert": lesion[::-1]},
        "volume_outlier": {"m": speck},  # a twentieth of the lesion
    }


def _measure(scan: np.ndarray, masks: dict[str, np.ndarray], affine: np.ndarray) -> CaseResult:
    images = {
        name: cohort.as_image(values, _NATIVE @ affine)
        for name, values in {"scan": scan, **masks}.items()
    }
    sources = {name: Source((name,)) for name in images}
    case = CaseFiles("case", "", sources.pop("scan"), sources.pop("expert", None), sources, "t1")
    return score_case(case, load_case(case, images.__getitem__), str)

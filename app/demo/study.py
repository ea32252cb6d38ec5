"""The files of a simulated study. No patient is in it, and no real tool made its masks."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..imaging.mask import Mask
from ..imaging.write import mask_file, nifti_gz
from .brain import Brain

CASE_COUNT = 30

_NOTICE_FILE = "SIMULATED.txt"
_NOTICE = (
    "A simulated study. No patient is in it, and no real tool made its masks.\n"
    "The brain is the ICBM 2009a template (Fonov et al., 2011).\n"
)
_THREADS = 4

# A positive bias makes a mask too large: see `Brain.tracing_of`.
_METHOD_BIASES = {"sim_generous": 0.2, "sim_careful": -0.14, "sim_network": 0.0}
_BIAS_SD = 0.08  # from case to case
_SECOND_EXPERT_BIAS = 0.05
_METHOD_WITH_PROBABILITIES = "sim_network"
_CASES_WITH_EXTRAS = 6  # the first cases also have a FLAIR and a second expert
_AGE_RANGE_YEARS = (45, 85)

# Territory, centre in MNI millimetres on the right, and the range of radii in millimetres.
_LESION_KINDS = [
    ("cortical", (46, -12, 22), (16, 30)),
    ("subcortical", (25, -4, 8), (4, 10)),
    ("cortical", (38, 22, 24), (10, 22)),
    ("subcortical", (24, -18, 28), (3, 8)),
    ("cerebellar", (27, -64, -38), (7, 15)),
    ("cortical", (22, -78, 6), (9, 18)),
    ("brainstem", (6, -27, -32), (2.5, 5)),
]
_CENTRE_JITTER_MM = 2

# By the case's index and the method.
_FAULTS = {
    (0, "sim_generous"): "strays",
    (1, "sim_careful"): "empty",
    (2, "sim_network"): "mirrored",
    (3, "sim_generous"): "elsewhere",
    (6, "sim_careful"): "empty",
    (6, "sim_generous"): "elsewhere",
    (7, "sim_generous"): "ventricle",
    (10, "sim_network"): "empty",
    (12, "sim_generous"): "strays",
    **{(13, method): "elsewhere" for method in _METHOD_BIASES},
    (15, "sim_generous"): "ventricle",
    (17, "sim_careful"): "elsewhere",
    (18, "sim_network"): "strays",
    (20, "sim_network"): "empty",
    (21, "sim_network"): "mirrored",
    (24, "sim_careful"): "empty",
    (26, "sim_generous"): "strays",
    (27, "sim_generous"): "elsewhere",
}
_FALSE_BLOB_BOX_MM = (15, -60, 42), (35, 20, 56)  # its corners, in the right hemisphere
_MISPLACED_RADIUS_RANGE_MM = (5, 10)
_STRAY_RADII_MM = (5, 3, 2)
_VENTRICLE_REACH_MM = 42  # from the mask's centre


def make_demo(folder: Path, cases: int = CASE_COUNT) -> bool:
    """Write the study into a folder, and return whether it is new.

    A demo that is already there is left as it is, with its reviews.
    """
    notice_file, facts_file = folder / _NOTICE_FILE, folder / "participants.tsv"
    if folder.exists() and any(folder.iterdir()) and not notice_file.exists():
        raise InputError(f"{folder} holds other files; name a new folder for the demo")
    if facts_file.exists():  # it is written last
        return False
    folder.mkdir(parents=True, exist_ok=True)
    notice_file.write_text(_NOTICE)
    brain = Brain.load()
    with ThreadPoolExecutor(_THREADS) as pool:
        rows = list(pool.map(lambda index: _write_case(brain, folder, index), range(cases)))
    with facts_file.open("w", newline="") as file:
        csv.writer(file, "excel-tab").writerows(
            [("participant_id", "site", "territory", "age"), *rows]
        )
    return True


def _write_case(brain: Brain, study: Path, index: int) -> tuple[object, ...]:
    """Write a case's scans and masks, and return its facts: ID, site, territory and age."""
    random = np.random.default_rng(index)
    territory, usual_centre_mm, radius_range_mm = _LESION_KINDS[index % len(_LESION_KINDS)]
    is_left = index % 5 in (0, 2, 3)  # three cases in five
    centre_mm = usual_centre_mm + random.uniform(-_CENTRE_JITTER_MM, _CENTRE_JITTER_MM, 3)
    if is_left:
        centre_mm[0] *= -1
    lesion = brain.blob(centre_mm, random.uniform(*radius_range_mm), random)

    folder = study / f"simulated-{index + 1:02}"
    folder.mkdir(exist_ok=True)
    (folder / "t1.nii.gz").write_bytes(nifti_gz(brain.t1_with(lesion), brain.grid))
    (folder / "expert.nii.gz").write_bytes(mask_file(lesion))
    for method, bias in _METHOD_BIASES.items():
        mask = brain.tracing_of(lesion, bias + random.normal(0, _BIAS_SD), random)
        mask = _with_fault(brain, mask, _FAULTS.get((index, method)), random)
        (folder / f"{method}.nii.gz").write_bytes(mask_file(mask))
        if method == _METHOD_WITH_PROBABILITIES:
            probabilities = nifti_gz(brain.probability_map(mask), brain.grid)
            (folder / f"{method}_probabilities.nii.gz").write_bytes(probabilities)
    if index < _CASES_WITH_EXTRAS:
        (folder / "flair.nii.gz").write_bytes(nifti_gz(brain.flair_with(lesion), brain.grid))
        second_tracing = brain.tracing_of(lesion, _SECOND_EXPERT_BIAS, random)
        (folder / "expert2.nii.gz").write_bytes(mask_file(second_tracing))
    site = f"simulated site {'ABC'[index % 3]}"
    return folder.name, site, territory, random.integers(*_AGE_RANGE_YEARS)


def _with_fault(brain: Brain, mask: Mask, fault: str | None, random: np.random.Generator) -> Mask:
    """Return a mask as it is after one of the faults that tools make, or after none."""

    def false_blob(radius_mm: float) -> Mask:
        centre_mm = random.uniform(*_FALSE_BLOB_BOX_MM) * (random.choice([-1, 1]), 1, 1)
        return brain.blob(centre_mm, radius_mm, random)

    match fault:
        case "empty":
            return Mask.empty(brain.grid)
        case "mirrored":
            return brain.mirrored(mask)
        case "elsewhere":
            return false_blob(random.uniform(*_MISPLACED_RADIUS_RANGE_MM))
        case "strays":
            for radius_mm in _STRAY_RADII_MM:
                mask = mask | false_blob(radius_mm)
        case "ventricle":
            centre_mm = brain.grid.to_world(mask.points().mean(axis=0))
            surroundings = brain.blob(centre_mm, _VENTRICLE_REACH_MM, random)
            distant_fluid = brain.ventricles - surroundings
            return mask | (brain.ventricles - distant_fluid)
    return mask

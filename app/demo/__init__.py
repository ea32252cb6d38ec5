"""A simulated study. No patient is in it, and no real tool made its masks."""

import csv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..anatomy.atlas import Atlas, Part
from ..anatomy.template import STANDARD, standard_image
from ..core.errors import InputError
from ..imaging.mask import Mask
from ..imaging.write import mask_file, nifti_gz
from ..services.cohort.atlas_files import ReadAtlas
from .anatomy import Brain

CASES = 30

_NOTICE = "SIMULATED.txt"
_METHODS = {"sim_generous": 0.2, "sim_careful": -0.14, "sim_network": 0.0}  # by their bias
_GRADED, _WITH_MORE = "sim_network", 6  # the first cases also have a FLAIR and a second expert
# Territory, centre in MNI millimetres on the right, and the range of radii.
_SITES = [
    ("cortical", (46, -12, 22), (16, 30)),
    ("subcortical", (25, -4, 8), (4, 10)),
    ("cortical", (38, 22, 24), (10, 22)),
    ("subcortical", (24, -18, 28), (3, 8)),
    ("cerebellar", (27, -64, -38), (7, 15)),
    ("cortical", (22, -78, 6), (9, 18)),
    ("brainstem", (6, -27, -32), (2.5, 5)),
]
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
    **{(13, method): "elsewhere" for method in _METHODS},
    (15, "sim_generous"): "ventricle",
    (17, "sim_careful"): "elsewhere",
    (18, "sim_network"): "strays",
    (20, "sim_network"): "empty",
    (21, "sim_network"): "mirrored",
    (24, "sim_careful"): "empty",
    (26, "sim_generous"): "strays",
    (27, "sim_generous"): "elsewhere",
}


def make_demo(folder: Path, cases: int = CASES) -> bool:
    """Return whether it is new. A demo that is already there is left as it is, with its reviews."""
    notice, facts = folder / _NOTICE, folder / "participants.tsv"
    if folder.exists() and any(folder.iterdir()) and not notice.exists():
        raise InputError(f"{folder} holds other files; name a new folder for the demo")
    if facts.exists():
        return False
    folder.mkdir(parents=True, exist_ok=True)
    notice.write_text(f"{__doc__}\nThe brain is the ICBM 2009a template (Fonov et al., 2011).\n")
    brain = Brain.load()
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda number: _make_case(brain, folder, number), range(cases)))
    with facts.open("w", newline="") as file:
        csv.writer(file, "excel-tab").writerows(
            [("participant_id", "site", "territory", "age"), *rows]
        )
    return True


def demo_atlas() -> ReadAtlas:
    """Return a simulated atlas, which cuts the brain into blocks."""
    names = [
        f"{side} {part}"
        for part in ("back", "middle", "front", "lower")
        for side in ("left", "right")
    ]
    voxels = np.flatnonzero(standard_image())
    x, y, z = STANDARD.to_world(np.transpose(np.unravel_index(voxels, STANDARD.shape))).T
    labels = 1 + (x > 0) + 2 * np.where((z < -22) & (y < -15), 3, np.digitize(y, (-50, 5)))
    atlas = Atlas.of([Part(voxels, labels, np.ones(len(voxels)))], dict(enumerate(names, 1)))
    return ReadAtlas(
        "simulated blocks", atlas, "A simulated atlas that cuts the brain into 8 blocks"
    )


def _make_case(brain: Brain, folder: Path, number: int) -> tuple[object, ...]:
    random = np.random.default_rng(number)
    territory, centre, radii = _SITES[number % len(_SITES)]
    side = np.array([-1 if number % 5 in (0, 2, 3) else 1, 1, 1])
    lesion = brain.blob(side * (centre + random.uniform(-2, 2, 3)), random.uniform(*radii), random)
    case = folder / f"simulated-{number + 1:02}"
    case.mkdir(exist_ok=True)
    (case / "t1.nii.gz").write_bytes(nifti_gz(brain.scan_with(lesion), brain.grid))
    (case / "expert.nii.gz").write_bytes(mask_file(lesion))
    for method, bias in _METHODS.items():
        mask = brain.traced(lesion, bias + random.normal(0, 0.08), random)
        faulty = _with_fault(brain, mask, _FAULTS.get((number, method)), random)
        (case / f"{method}.nii.gz").write_bytes(mask_file(faulty))
        if method == _GRADED:
            graded = nifti_gz(brain.probabilities(faulty), brain.grid)
            (case / f"{method}_probabilities.nii.gz").write_bytes(graded)
    if number < _WITH_MORE:
        (case / "flair.nii.gz").write_bytes(nifti_gz(brain.flair_with(lesion), brain.grid))
        (case / "expert2.nii.gz").write_bytes(mask_file(brain.traced(lesion, 0.05, random)))
    return case.name, f"simulated site {'ABC'[number % 3]}", territory, random.integers(45, 85)


def _with_fault(brain: Brain, mask: Mask, fault: str | None, random: np.random.Generator) -> Mask:
    def somewhere(radius_mm: float) -> Mask:
        place = random.uniform((15, -60, 42), (35, 20, 56)) * (random.choice([-1, 1]), 1, 1)
        return brain.blob(place, radius_mm, random)

    match fault:
        case "empty":
            return Mask.empty(brain.grid)
        case "mirrored":
            return brain.mirrored(mask)
        case "elsewhere":
            return somewhere(random.uniform(5, 10))
        case "strays":
            return mask | somewhere(5) | somewhere(3) | somewhere(2)
        case "ventricle":
            near = brain.blob(brain.grid.to_world(mask.points().mean(axis=0)), 42, random)
            fluid = brain.ventricles
            return mask | (fluid - (fluid - near))
    return mask

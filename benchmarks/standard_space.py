"""Registration beside ANTs SyN on real strokes, and its error on known simulated warps."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks import cohort
from benchmarks.timing import peak_mb, show
from lesionqc.anatomy.template import STANDARD, standard_image, template
from lesionqc.core.case import Roots
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.mask import Mask
from lesionqc.imaging.morphology import within_grid
from lesionqc.imaging.packing import unpack_mask
from lesionqc.imaging.resample import resample_mask
from lesionqc.imaging.values import read_mask
from lesionqc.imaging.volume import Volume
from lesionqc.imaging.warping import Warp, voxels_in
from lesionqc.pipeline.register import register_scan
from lesionqc.pipeline.stage import Task, run_task
from lesionqc.pipeline.stages import NORMALISE, TO_STANDARD_SPACE
from lesionqc.services.preparation.scanning import scan

SIZES_ML = {
    "Under 1 mL": (0, 1),
    "1 to 10": (1, 10),
    "10 to 100": (10, 100),
    "Over 100": (100, 2000),
}

# antspyx pins an old SciPy, so it lives in an environment of its own.
_ANTS_PYTHON = os.environ.get("LESIONQC_ANTS_PYTHON")
_SYN = """
import sys, time, ants
started = time.process_time()
fixed, moving, lesion = map(ants.image_read, sys.argv[1:])
found = ants.registration(fixed, moving, "SyN", moving_mask=1 - (lesion > 0), random_seed=1)
ants.apply_transforms(fixed, lesion, found["fwdtransforms"], "nearestNeighbor")
print(time.process_time() - started)
"""


def dice(first: Mask, second: Mask) -> float:
    return 2 * (first & second).count / ((first.count + second.count) or 1)


def run(work: Path) -> None:
    template()
    fixed = cohort.save(work / "template.nii.gz", standard_image(), STANDARD.affine)
    show(
        "Real strokes, from files to masks in standard space",
        ("Case", "Dice with ANTs' mask", "Volume against ANTs'", "Ours, s", "ANTs SyN, s", "Ratio"),
        (_real(case, fixed) for case in ("M2044", "M2046")),
    )
    show("Memory", ("Largest process, MB",), [(peak_mb(cohort.DATA / "arc", "--anatomy"),)])
    files = [*cohort.lesion_files()[::4], *cohort.lesion_files("acute")]
    trials = np.array([_simulated(file, seed) for seed, file in enumerate(files)])
    rows = []
    for name, (least, most) in SIZES_ML.items():
        own = trials[(trials[:, 0] >= least) & (trials[:, 0] < most)]
        good = own[own[:, 1] == 0, 2:]
        rows.append((name, len(own), len(own) - len(good), *np.median(good, 0), good[:, 0].max()))
    headings = ("Lesion", "Cases", "Called poor", "Error, mm", "Dice", "Volume ratio", "Worst, mm")
    show("Simulated warps of real lesions: medians", headings, rows)


def _real(case: str, fixed: Path) -> tuple:
    study = cohort.DATA / "arc"
    files, started = scan(study).cases[case], time.process_time()
    outputs = run_task(Task(files, Roots(study, study), TO_STANDARD_SPACE))
    seconds = time.process_time() - started
    ours = unpack_mask(outputs[NORMALISE.name].files["expert"], STANDARD)
    theirs = read_mask(cohort.DATA / f"arc_more/{case}/expert_in_MNI_by_ANTs.nii.gz").mask
    syn = float("nan")
    if _ANTS_PYTHON:
        images = fixed, study / case / "t1.nii.gz", study / case / "expert.nii.gz"
        syn = float(subprocess.check_output([_ANTS_PYTHON, "-c", _SYN, *images]))
    else:
        print("Set LESIONQC_ANTS_PYTHON to a Python that has antspyx.", file=sys.stderr)
    overlap = f"{dice(ours, resample_mask(theirs, STANDARD)):.3f}"
    return case, overlap, ours.count / theirs.count, seconds, syn, syn / seconds


def _simulated(file: Path, seed: int) -> tuple[float, ...]:
    """Darken a lesion in the template, bend and turn it, and see where the lesion comes back."""
    random = np.random.default_rng(seed)
    lesion = within_grid(resample_mask(read_mask(file).mask, STANDARD))
    shifts = ndimage.gaussian_filter(random.standard_normal((25, 29, 25, 3)), (3, 3, 3, 0))
    turn = Rotation.from_euler("xyz", random.uniform(-12, 12, 3), degrees=True).as_matrix()
    lattice = Grid(shifts.shape[:3], from_matvec(8 * np.eye(3), (-96, -112, -96)))
    matrix = from_matvec(turn * random.uniform(1.03, 1.17, 3), (0, -18, 8))
    to_standard = Warp(matrix, 2 * shifts / shifts.std(), lattice)
    native = Grid((176, 208, 176), from_matvec(np.eye(3), (-87.3, -103.3, -87.3)))
    t1 = np.where(lesion.dense(), standard_image() // 3, standard_image())
    values = ndimage.map_coordinates(t1, voxels_in(STANDARD, native, to_standard.forward), order=1)
    noisy = values * random.normal(1, 0.04, values.shape).astype(np.float32)
    found, traced = register_scan(Volume(noisy, native), "t1"), to_standard.pull(lesion, native)
    back, truth = found.warp.pull(traced, STANDARD), STANDARD.to_world(lesion.points()[::7])
    error = np.linalg.norm(to_standard.forward(found.warp.forward(truth)) - truth, axis=1).mean()
    measures = error, dice(back, lesion), back.count / lesion.count
    return lesion.volume_mm3 / 1000, bool(found.fit.problem), *measures

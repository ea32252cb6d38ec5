"""Registration beside ANTs SyN on real strokes, and its error on known simulated warps."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nibabel.affines import from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks import studies
from benchmarks.accuracy import VOLUME_CLASSES, dice, volume_class
from benchmarks.processes import SCRIPTS, evaluate_peak_mb, output_of, python_with
from benchmarks.size import Size
from benchmarks.tables import Row, print_table
from lesionqc.anatomy.template import STANDARD_GRID, standard_image, template
from lesionqc.core.case import Roots
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.morphology import within_grid
from lesionqc.imaging.packing import unpack_mask
from lesionqc.imaging.resample import resample_mask
from lesionqc.imaging.values import read_mask
from lesionqc.imaging.volume import Volume
from lesionqc.imaging.warping import Warp, voxels_in
from lesionqc.pipeline.register import register_scan
from lesionqc.pipeline.stage import run_stages
from lesionqc.pipeline.stages import NORMALISE, TO_STANDARD_SPACE
from lesionqc.services.preparation.scanning import scan

_REAL_STUDY = studies.DATA / "arc"
_CASES_WITH_ANTS_MASKS = ("M2044", "M2046")

# A simulated head is the template: bent by smooth shifts on a lattice, turned, scaled and moved.
_LATTICE = Grid((25, 29, 25), from_matvec(8 * np.eye(3), (-96, -112, -96)))
_SHIFT_SPREAD_MM, _SHIFT_BLUR_VOXELS = 2, 3
_MAX_TURN_DEGREES = 12
_SCALES = (1.03, 1.17)
_OFFSET_MM = (0, -18, 8)
_FIELD_OF_VIEW_MM, _FIRST_VOXEL_MM = (176, 208, 176), (-87.3, -103.3, -87.3)
_LESION_DARKENING = 3  # the T1 is divided by this
_NOISE_SHARE = 0.04
_VOXEL_SAMPLING = 7  # the error is taken at one in this many of the lesion's voxels


class _Trial(NamedTuple):
    volume_class: str
    is_called_poor: bool
    error_mm: float
    dice: float
    volume_ratio: float


def run(work: Path, size: Size) -> None:
    template()  # loading it is not timed
    ants_python = python_with("antspyx", "LESIONQC_ANTS_PYTHON")  # it pins an old SciPy
    print_table(
        "Real strokes, from files to masks in standard space",
        ("Case", "Dice with ANTs' mask", "Volume against ANTs'", "Ours, s", "ANTs SyN, s", "Ratio"),
        (_real_row(case, ants_python, work) for case in size.to_register(_CASES_WITH_ANTS_MASKS)),
    )

    # From the end, where the case without a scan is the cheapest to analyse.
    cases = size.to_register(studies.cases_of(_REAL_STUDY)[::-1])
    peak_mb = evaluate_peak_mb(studies.link_cases(cases, work / "arc"), "--anatomy")
    print_table("Memory", ("Largest process, MB",), [(peak_mb,)])

    files = size.to_register([*studies.lesion_files()[::4], *studies.lesion_files("acute")])
    native = _native_grid(size.voxel_step)
    trials = [_simulated_trial(file, native, seed) for seed, file in enumerate(files)]
    print_table(
        "Simulated warps of real lesions: medians",
        ("Lesion", "Cases", "Called poor", "Error, mm", "Dice", "Volume ratio", "Worst, mm"),
        (_volume_class_row(name, trials) for name in VOLUME_CLASSES),
    )


def _real_row(case: str, ants_python: str | None, work: Path) -> Row:
    files = scan(_REAL_STUDY).cases[case]
    started = time.process_time()
    outputs = run_stages(TO_STANDARD_SPACE, files, Roots(_REAL_STUDY, _REAL_STUDY))
    our_seconds = time.process_time() - started
    our_mask = unpack_mask(outputs[NORMALISE.name].files["expert"], STANDARD_GRID)
    ants_mask = read_mask(studies.DATA / f"arc_more/{case}/expert_in_MNI_by_ANTs.nii.gz").mask
    overlap = f"{dice(our_mask, resample_mask(ants_mask, STANDARD_GRID)):.3f}"

    ants_seconds = ratio = None
    if ants_python:
        fixed = studies.save(work / "template.nii.gz", standard_image(), STANDARD_GRID.affine)
        images = fixed, _REAL_STUDY / case / "t1.nii.gz", _REAL_STUDY / case / "expert.nii.gz"
        ants_seconds = float(output_of(SCRIPTS / "ants_syn.py", *images, python=ants_python))
        ratio = ants_seconds / our_seconds
    return case, overlap, our_mask.count / ants_mask.count, our_seconds, ants_seconds, ratio


def _volume_class_row(name: str, all_trials: list[_Trial]) -> Row:
    trials = [trial for trial in all_trials if trial.volume_class == name]
    good_trials = [trial for trial in trials if not trial.is_called_poor]
    counts = len(trials), len(trials) - len(good_trials)
    if not good_trials:
        return name, *counts, None, None, None, None
    figures = np.array([(trial.error_mm, trial.dice, trial.volume_ratio) for trial in good_trials])
    return name, *counts, *np.median(figures, axis=0), figures[:, 0].max()


def _native_grid(voxel_mm: int) -> Grid:
    """Return the grid of a simulated head's scan."""
    x, y, z = (length_mm // voxel_mm for length_mm in _FIELD_OF_VIEW_MM)
    return Grid((x, y, z), from_matvec(voxel_mm * np.eye(3), _FIRST_VOXEL_MM))


def _simulated_trial(file: Path, native: Grid, seed: int) -> _Trial:
    """Return how well a lesion comes back from a head that is bent and turned in a known way."""
    random = np.random.default_rng(seed)
    lesion = within_grid(resample_mask(read_mask(file).mask, STANDARD_GRID))
    to_standard = _random_warp(random)
    t1 = np.where(lesion.dense(), standard_image() // _LESION_DARKENING, standard_image())
    head = ndimage.map_coordinates(
        t1, voxels_in(STANDARD_GRID, native, to_standard.forward), order=1
    )
    noisy_head = head * random.normal(1, _NOISE_SHARE, head.shape).astype(np.float32)

    registration = register_scan(Volume(noisy_head, native), "t1")
    recovered_lesion = registration.warp.pull(to_standard.pull(lesion, native), STANDARD_GRID)
    points = STANDARD_GRID.to_world(lesion.points()[::_VOXEL_SAMPLING])
    recovered_points = to_standard.forward(registration.warp.forward(points))
    return _Trial(
        volume_class(lesion),
        is_called_poor=bool(registration.fit.problem),
        error_mm=np.linalg.norm(recovered_points - points, axis=1).mean(),
        dice=dice(recovered_lesion, lesion),
        volume_ratio=recovered_lesion.count / lesion.count,
    )


def _random_warp(random: np.random.Generator) -> Warp:
    """Return a warp from a simulated head's millimetres to the template's."""
    white_noise = random.standard_normal((*_LATTICE.shape, 3))
    shifts = ndimage.gaussian_filter(white_noise, _SHIFT_BLUR_VOXELS, axes=(0, 1, 2))
    angles = random.uniform(-_MAX_TURN_DEGREES, _MAX_TURN_DEGREES, 3)
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    matrix = from_matvec(turn * random.uniform(*_SCALES, 3), _OFFSET_MM)
    return Warp(matrix, _SHIFT_SPREAD_MM * shifts / shifts.std(), _LATTICE)

"""Studies made of real lesions on a template brain, with simulated methods' masks."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import nibabel as nib
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from benchmarks.size import Size
from lesionqc.imaging.grid import Array
from lesionqc.services.preparation.scanning import scan as survey_folder

DATA = Path(os.environ.get("LESIONQC_TEST_DATA", Path(__file__).parents[2] / "shared")) / "data"
METHODS = ("wide", "narrow", "shifted")

# A simulated method blurs the lesion, and cuts it at a level that wanders about its own.
_MARGIN_VOXELS = 8
_BLUR_VOXELS = 2
_LEVELS = {"wide": 0.25, "narrow": 0.65}  # shares of the blurred lesion's peak
_UNBIASED_LEVEL, _MIN_LEVEL = 0.5, 0.05
_LEVEL_SPREAD, _LEVEL_BLUR_VOXELS = 0.15, 3
_SHIFT_VOXELS = (2, -3, 1)

_FALSE_CLUSTERS = 3
_FALSE_CLUSTER_RADII_VOXELS = (2, 6)
_BRAIN_BOX = (0.25, 0.2, 0.25), (0.75, 0.8, 0.7)  # its corners, as shares of the image's shape

_MAP_FLOOR = 0.02  # the most that a probability map holds far from the lesion
MAP_PEAK = 0.97  # so that it stays below 1 with the floor added
MAP_THRESHOLD = 0.5  # as lesionqc's own


def lesion_files(kind: str = "chronic") -> list[Path]:
    """Return the real masks of one kind: `chronic` on the brain's grid, or `acute` on another."""
    folder = DATA / "lesions" / kind
    return sorted(file for file in folder.iterdir() if file.name.endswith(".nii.gz"))


def read_image(path: Path, step: int = 1) -> tuple[Array, Array]:
    """Return every `step`-th voxel of an image along each axis, and their affine."""
    image = nib.Nifti1Image.from_filename(path)
    values = np.asanyarray(image.dataobj)[::step, ::step, ::step]
    return values, image.affine @ np.diag([step, step, step, 1])


def read_brain(step: int = 1) -> tuple[Array, Array]:
    """Return the T1 of the template brain, in voxels of `step` mm, and its affine."""
    return read_image(DATA / "lesions/ch2.nii.gz", step)


def voxels(path: Path, step: int = 1) -> Array:
    """Return every `step`-th voxel of a mask, as booleans."""
    return read_image(path, step)[0] > 0


def read_acute_lesion(path: Path, step: int = 1) -> tuple[Array, Array]:
    """Return every `step`-th voxel of a mask, and their affine. The smallest lesion survives."""
    values, affine = read_image(path)
    lesion = values > 0
    x, y, z = first_voxel = np.argwhere(lesion)[0] % step
    to_fine_voxels = nib.affines.from_matvec(step * np.eye(3), first_voxel)
    return lesion[x::step, y::step, z::step], affine @ to_fine_voxels


def brain_on_grid(shape: tuple[int, ...], affine: Array) -> Array:
    """Return the T1 of the template brain, resampled onto another grid."""
    scan, brain_affine = read_brain()
    to_brain = np.linalg.inv(brain_affine) @ affine
    return np.asarray(ndimage.affine_transform(scan, to_brain, output_shape=shape, order=1))


def as_image(values: Array, affine: Array) -> nib.Nifti1Image:
    return nib.Nifti1Image(values.view(np.uint8) if values.dtype == bool else values, affine)


def save(path: Path, values: Array, affine: Array) -> Path:
    """Write an image, with any folders that it needs, and return its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(as_image(values, affine), path)
    return path


def ball(shape: tuple[int, ...], centre: ArrayLike, radius: float) -> Array:
    """Return a boolean image of a ball, whose centre and radius are in voxels."""
    mask, centre = np.zeros(shape, bool, order="F"), np.asarray(centre)
    box = tuple(
        slice(max(int(middle - radius), 0), min(int(middle + radius) + 1, length))
        for middle, length in zip(centre, shape, strict=True)
    )
    squares = ((axis - middle) ** 2 for axis, middle in zip(np.ogrid[box], centre, strict=True))
    mask[box] = sum(squares) <= radius**2
    return mask


def traced(lesion: Array, method: str, random: np.random.Generator) -> Array:
    """Return the boolean mask that a fair method draws of a lesion: rough, and with some bias."""
    (box,) = ndimage.find_objects(lesion.view(np.uint8))
    box = tuple(
        slice(max(side.start - _MARGIN_VOXELS, 0), side.stop + _MARGIN_VOXELS) for side in box
    )
    soft = ndimage.gaussian_filter(lesion[box].astype(np.float32), _BLUR_VOXELS)
    white_noise = random.standard_normal(soft.shape, np.float32)
    noise = ndimage.gaussian_filter(white_noise, _LEVEL_BLUR_VOXELS)
    level = _LEVELS.get(method, _UNBIASED_LEVEL) + _LEVEL_SPREAD * noise / noise.std()
    mask = np.zeros(lesion.shape, bool, order="F")
    mask[box] = soft > np.maximum(level, _MIN_LEVEL) * soft.max()
    return np.roll(mask, _SHIFT_VOXELS, (0, 1, 2)) if method == "shifted" else mask


def with_false_clusters(mask: Array, random: np.random.Generator) -> Array:
    """Return a mask with a few balls added, anywhere in the brain."""
    for _ in range(_FALSE_CLUSTERS):
        centre = np.array(mask.shape) * random.uniform(*_BRAIN_BOX)
        mask = mask | ball(mask.shape, centre, random.uniform(*_FALSE_CLUSTER_RADII_VOXELS))
    return mask


def map_floor(scan: Array, random: np.random.Generator) -> Array:
    """Return the faint noise, float32, that a probability map has all over the head."""
    return np.asarray(random.random(scan.shape, np.float32) * _MAP_FLOOR * (scan > 0))


def darkened(scan: Array, lesion: Array) -> Array:
    """Return a T1 in which the lesion has two fifths of its brightness, as a chronic one does."""
    return np.where(lesion, scan // 5 * 2, scan)


def write_case(
    case: Path, scan: Array, lesion: Array, affine: Array, methods: Sequence[str] = METHODS
) -> Path:
    """Write a case in the plain layout, and return its folder. Each method has false clusters."""
    random = np.random.default_rng(list(case.name.encode()))
    save(case / "t1.nii.gz", darkened(scan, lesion), affine)
    save(case / "expert.nii.gz", lesion, affine)
    for method in methods:
        mask = with_false_clusters(traced(lesion, method, random), random)
        save(case / f"{method}.nii.gz", mask, affine)
    return case


def scaled_affine(affine: Array, scale: float) -> Array:
    """Return the affine of the same voxels in a head that is `scale` times as wide."""
    return np.diag([scale, scale, scale, 1]) @ affine


def write_study(
    study: Path, files: Sequence[Path], size: Size, methods: Sequence[str] = METHODS
) -> Path:
    """Write a case for each chronic lesion, and return the study."""
    scan, affine = read_brain(size.voxel_step)
    affine = scaled_affine(affine, size.head_scale)
    for file in files:
        case = study / file.name.removesuffix(".nii.gz")
        write_case(case, scan, voxels(file, size.voxel_step), affine, methods)
    return study


def cases_of(study: Path) -> list[Path]:
    """Return the folders of a study's cases."""
    return sorted(path for path in study.iterdir() if not path.name.startswith("."))


def numbered_case(number: int) -> str:
    """Return the ID of a case of `repeat_study`."""
    return f"case{number:05}"


def link_cases(cases: Sequence[Path], study: Path) -> Path:
    """Make a study of links to the files of some cases, and return it."""
    for case in cases:
        _link_files(case, study / case.name)
    return study


def real_study(cases: Sequence[str], study: Path, step: int) -> Path:
    """Make a study of real cases, with every `step`-th voxel, and return it."""
    folders = [DATA / "arc" / case for case in cases]
    if step == 1:  # the very files, compressed as they came
        return link_cases(folders, study)
    for folder in folders:
        for file in folder.iterdir():
            save(study / folder.name / file.name, *read_image(file, step))
    return study


def repeat_study(source: Path, study: Path, count: int) -> Path:
    """Make a study of `count` cases that link to those of a small one in turn, and return it."""
    cases = cases_of(source)
    for number in range(count):
        _link_files(cases[number % len(cases)], study / numbered_case(number))
    return study


def check_reading(study: Path) -> Path:
    """Return the study, if lesionqc takes each file for what its name says.

    It leaves out a series that it has a question about, and would then seem faster than it is.
    """
    cases = cases_of(study)
    names = Counter(file.name.removesuffix(".nii.gz") for case in cases for file in case.iterdir())
    expected_counts = [len(cases), *names.values()]
    counts = survey_folder(study).counts
    if sorted(counts.values()) != sorted(expected_counts):
        raise ValueError(f"{study} holds {dict(names)}, but lesionqc reads it as {counts}")
    return study


def _link_files(source: Path, case: Path) -> None:
    case.mkdir(parents=True)
    for file in source.iterdir():
        (case / file.name).symlink_to(file.resolve())

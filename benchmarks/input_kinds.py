"""Small studies whose files are of other kinds than binary masks on a 1 mm template."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from benchmarks import studies
from benchmarks.size import Size
from lesionqc.core.units import MM3_PER_ML

_REAL_CASES = ("M2044", "M2046")  # those with a scan, an expert's mask and LINDA's

_EDGE_BLUR_MM = 1.5
_RAGGED_LEVELS = (0.2, 0.8)
_SPECKS, _SPECK_RADII_VOXELS = 40, (0.5, 2)
_SPECK_LATTICE_VOXELS = 4
_MIN_BRAIN_GREY = 60  # in the template's T1

_SLICE_VOXELS = 5
_MAX_ACUTE_ML = 500  # widened, a larger lesion would fill the brain, and lesionqc would question it


class InputKind(NamedTuple):
    title: str
    study: Path
    threshold: float | None = None  # which a peer must be told, for probability maps


def write_input_kinds(work: Path, size: Size) -> Iterator[InputKind]:
    """Yield a study of each kind."""
    real = studies.real_study(_REAL_CASES, work / "arc", size.voxel_step)
    yield InputKind("Real scans with LINDA's masks", real)

    ragged, graded = work / "ragged", work / "graded"
    _write_float_masks(ragged, graded, size)
    yield InputKind(f"Ragged float32 masks with {_SPECKS} specks", ragged)
    yield InputKind("Probability maps, above 0 in the whole brain", graded, studies.MAP_THRESHOLD)

    _write_thick_slices(work / "acute", size)
    yield InputKind("Acute lesions in 5 mm slices", work / "acute")


def _write_float_masks(ragged: Path, graded: Path, size: Size) -> None:
    """Write the same tracings to two studies: as ragged masks, and as probability maps."""
    scan, affine = studies.read_brain(size.voxel_step)
    lattice = scan[::_SPECK_LATTICE_VOXELS, ::_SPECK_LATTICE_VOXELS, ::_SPECK_LATTICE_VOXELS]
    brain_voxels = _SPECK_LATTICE_VOXELS * np.argwhere(lattice > _MIN_BRAIN_GREY)
    random = np.random.default_rng(0)
    for number, file in enumerate(size.first_cases(studies.lesion_files()[3::12])):
        lesion = studies.voxels(file, size.voxel_step)
        ragged_case = studies.write_case(ragged / str(number), scan, lesion, affine, ())
        graded_case = studies.write_case(graded / str(number), scan, lesion, affine, ())
        for method in studies.METHODS:
            mask = studies.traced(lesion, method, random)
            soft = ndimage.gaussian_filter(mask.astype(np.float32), _EDGE_BLUR_MM / size.voxel_step)
            rough = soft > random.uniform(*_RAGGED_LEVELS, soft.shape)
            for centre in random.permutation(brain_voxels)[:_SPECKS]:
                rough |= studies.ball(scan.shape, centre, random.uniform(*_SPECK_RADII_VOXELS))
            studies.save(ragged_case / f"{method}.nii.gz", rough.astype(np.float32), affine)
            chances = studies.MAP_PEAK * soft + studies.map_floor(scan, random)
            studies.save(graded_case / f"{method}.nii.gz", chances, affine)


def _write_thick_slices(study: Path, size: Size) -> None:
    for number, file in enumerate(size.first_cases(studies.lesion_files("acute"))):
        lesion, affine = studies.read_acute_lesion(file, size.voxel_step)
        if lesion.sum() * abs(np.linalg.det(affine)) > _MAX_ACUTE_ML * MM3_PER_ML:
            continue
        lesion = ndimage.maximum_filter1d(lesion, _SLICE_VOXELS)[:, :, ::_SLICE_VOXELS]
        affine = affine @ np.diag([1, 1, _SLICE_VOXELS, 1])
        scan = studies.brain_on_grid(lesion.shape, affine).astype(np.int16)
        studies.write_case(study / str(number), scan, lesion, affine)

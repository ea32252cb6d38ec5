"""Single cases at the extremes: of volume, of clusters, of voxels and of methods."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from benchmarks import studies
from benchmarks.size import Size
from lesionqc.imaging.grid import Array

HUGE_LESION = "A lesion of 860 mL"

_TYPICAL_LESION_INDEX = 55
_SPOTS_MARGIN_MM, _SPOTS_STOP_MM = 30, (150, 190, 150)  # from the image's first voxel
_SPOTS_APART_VOXELS = 3  # so that no two touch
_SPOT_CHANCE = 0.125
_MAP_BLUR_VOXELS = 2
_CUBE_MM = 256


class UnusualCase(NamedTuple):
    title: str
    folder: Path
    threshold: float | None = None  # which a peer must be told, for a probability map


def write_unusual_cases(work: Path, size: Size) -> Iterator[UnusualCase]:
    """Yield the cases, each in a study of its own."""
    step = size.voxel_step
    scan, affine = studies.read_brain(step)
    lesion = studies.voxels(studies.lesion_files()[_TYPICAL_LESION_INDEX], step)

    def write(
        name: str,
        methods: Sequence[str] = studies.METHODS,
        scan: Array = scan,
        lesion: Array = lesion,
        affine: Array = affine,
    ) -> Path:
        affine = studies.scaled_affine(affine, size.head_scale)
        return studies.write_case(work / name / name, scan, lesion, affine, methods)

    def write_acute(name: str, file: Path) -> Path:
        lesion, affine = studies.read_acute_lesion(file, step)
        scan = studies.brain_on_grid(lesion.shape, affine)
        return write(name, scan=scan, lesion=lesion, affine=affine)

    def write_with_mask(name: str, mask: Array) -> Path:
        case = write(name, methods=())
        studies.save(case / "m.nii.gz", mask, studies.scaled_affine(affine, size.head_scale))
        return case

    yield UnusualCase("A typical one, at 1 mm", write("typical"))

    acute_files = sorted(studies.lesion_files("acute"), key=lambda file: studies.voxels(file).sum())
    yield UnusualCase("A lesion of 4 voxels", write_acute("tiny", acute_files[0]))
    huge = write_acute("huge", acute_files[-1])
    (huge / "wide.nii.gz").unlink()  # it is so large that lesionqc takes it for a brain mask
    yield UnusualCase(HUGE_LESION, huge)

    speckled = write_with_mask("speckled", lesion | _spots(lesion, step))
    yield UnusualCase("10,000 clusters", speckled)

    chances = ndimage.gaussian_filter(lesion * np.float32(studies.MAP_PEAK), _MAP_BLUR_VOXELS)
    chances += studies.map_floor(scan, np.random.default_rng(0))
    yield UnusualCase("A probability map", write_with_mask("soft", chances), studies.MAP_THRESHOLD)

    fine_affine = affine @ np.diag([0.5, 0.5, 0.5, 1])
    fine = write("fine", scan=_doubled(scan), lesion=_doubled(lesion), affine=fine_affine)
    yield UnusualCase("0.5 mm", fine)

    # Letters: numbered names would be read as the IDs of cases.
    yield UnusualCase("Ten methods", write("ten", tuple("abcdefghij")))

    padding = [(0, _CUBE_MM // step - length) for length in scan.shape]
    cubed_scan, cubed_lesion = np.pad(scan.astype(np.float32), padding), np.pad(lesion, padding)
    yield UnusualCase("256³, five masks", write("cubed", tuple("abcde"), cubed_scan, cubed_lesion))


def _spots(lesion: Array, step: int) -> Array:
    """Return single voxels all over the brain, on the lesion's grid of `step` mm."""
    spots = np.zeros_like(lesion)
    lattice = tuple(
        slice(_SPOTS_MARGIN_MM // step, stop_mm // step, _SPOTS_APART_VOXELS)
        for stop_mm in _SPOTS_STOP_MM
    )
    spots[lattice] = np.random.default_rng(0).random(spots[lattice].shape) < _SPOT_CHANCE
    return spots


def _doubled(values: Array) -> Array:
    """Return an image with each voxel split in two along each axis."""
    return values.repeat(2, 0).repeat(2, 1).repeat(2, 2)

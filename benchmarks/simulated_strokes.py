"""Simulated chronic strokes: real lesion shapes, with cavities, scars and wide ventricles.

They are put into intact hemispheres on the template's coarse grid. No expert's mask of a scan is
read here, and the scans that have one give only the brains that are held out.
"""

from functools import cache

import numpy as np
from scipy import ndimage
from scipy.special import expit

from benchmarks import cohort
from lesionqc.anatomy.coarse import CoarseScan
from lesionqc.anatomy.features import judged
from lesionqc.anatomy.registration import register, tissue_of
from lesionqc.anatomy.template import COARSE, blurred, template
from lesionqc.anatomy.tissue import GREY_MATTER, as_tissue, normal_tissue
from lesionqc.anatomy.warp import enlarged_ventricles
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.resample import resample_to_show
from lesionqc.imaging.values import read_mask

Random = np.random.Generator

_HEALTHY = ("healthy/UTS01_T1w.nii.gz", "lesions/ch2.nii.gz")
_LEFT_STROKES = {False: ("M2042", "M2084"), True: ("M2044", "M2046", "M2051")}


@cache
def brains(held_out: bool) -> list[np.ndarray]:
    """Return whole healthy brains, and right hemispheres that are mirrored into whole ones."""

    def tissue(name: str) -> np.ndarray:
        scan = CoarseScan.of(read_volume(cohort.DATA / name))
        found = register(scan, "t1")
        return tissue_of(scan, found.warp, found.fit.has_skull)

    strokes = [tissue(f"arc/{case}/t1.nii.gz") for case in _LEFT_STROKES[held_out]]
    mirrored = [_joined(own[::-1], own) for own in strokes]
    return mirrored if held_out else [*mirrored, *mirrored, *map(tissue, _HEALTHY), normal_tissue()]


@cache
def shapes(held_out: bool) -> list[np.ndarray]:
    files = [*cohort.lesion_files(), *cohort.lesion_files("acute")]
    own = [file for number, file in enumerate(files) if (number % 4 == 0) == held_out]
    return [resample_to_show(read_mask(file).mask, COARSE).dense() for file in own]


def simulate(seed: int, *, held_out: bool, healthy: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return a brain as the detector would get it, and its lesion."""
    random = np.random.default_rng([seed, held_out])
    tissue = _aged(_brain(random, held_out), random)
    lesion = np.zeros(tissue.shape, bool) if healthy else _shape(random, held_out)
    if lesion.any():
        tissue, lesion = _damaged(tissue, lesion, random)
    return _scanned(tissue, random), lesion


def noise(random: Random, sigma_mm: float) -> np.ndarray:
    """Smooth, with a standard deviation of 1."""
    step = max(int(sigma_mm / 3), 1)
    field = random.standard_normal(np.array(COARSE.shape) // step + 1, np.float32)
    field = ndimage.gaussian_filter(field, sigma_mm / 2 / step, mode="wrap")
    if step > 1:
        field = ndimage.zoom(field, np.divide(COARSE.shape, field.shape), order=1)
    return field[tuple(map(slice, COARSE.shape))] / field.std()


def _joined(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.where(template().points[..., 0] < 0, left, right)


def _brain(random: Random, held_out: bool) -> np.ndarray:
    """Real hemispheres differ, so a brain is bent, and half of them are made of two people's."""
    first, second = (brains(held_out)[at] for at in random.integers(len(brains(held_out)), size=2))
    whole = _joined(first, second[::-1]) if random.random() < 0.4 else first
    mm = random.uniform(0.7, 2)
    wide_mm = random.uniform(0, 2)  # as a registration errs
    shifts = [mm * noise(random, 9) + wide_mm * noise(random, 18) for _ in range(3)]
    places = np.indices(COARSE.shape) + np.array(shifts) / 2
    bent = ndimage.map_coordinates(whole, np.rint(places), order=0, mode="nearest")
    soft = ndimage.map_coordinates(whole, places, order=1, mode="nearest")
    return (soft + random.random() * (bent - soft))[:: random.choice([-1, 1])]


def _aged(tissue: np.ndarray, random: Random) -> np.ndarray:
    """Add wide sulci, large ventricles, and the faint changes of small-vessel disease."""
    patchy = np.clip(random.uniform(-0.3, 0.5) + 0.2 * noise(random, 15), 0, 1)
    thinned = ndimage.grey_erosion(tissue, footprint=ndimage.generate_binary_structure(3, 1))
    tissue = tissue + patchy * (tissue < 0.75) * (thinned - tissue)
    if random.random() < 0.6:  # a wide fissure or cistern, or a skull strip that cut too deep
        from_fluid = ndimage.distance_transform_edt(blurred(tissue, 1.5) > 0.33, 2)
        by_mm = np.clip(random.uniform(1.5, 3) * (noise(random, 12) - 0.3), 0, 5)
        pushed = ndimage.grey_erosion(tissue, 3)
        tissue = tissue + blurred((from_fluid < by_mm + 2) * np.minimum(by_mm / 2, 1), 1.2) * (
            pushed - tissue
        )
    # Bias that is left over, and the cerebellum's other contrast, darken some places.
    tissue = tissue * (1 - random.uniform(0, 0.12) * np.clip(noise(random, 15), 0, 2))
    distance = _from_ventricles_mm(tissue)
    if random.random() < 0.4:
        faint = blurred(distance < random.uniform(4, 12) + 3 * noise(random, 5), 2)
        tissue = tissue - random.uniform(0.05, 0.25) * faint * (tissue > 0.75)
    if random.random() < 0.4:
        tissue = _widened(tissue, distance, random.uniform(1, 6) + noise(random, 10))
    return tissue


def _from_ventricles_mm(tissue: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~(enlarged_ventricles(tissue) & (tissue < 0.25)), 2)


def _widened(tissue: np.ndarray, distance: np.ndarray, by_mm: np.ndarray) -> np.ndarray:
    fluid = blurred(distance < by_mm * (np.abs(template().points[..., 0]) > 3), 1)
    return tissue * (1 - fluid) + 0.02 * fluid


def _shape(random: Random, held_out: bool) -> np.ndarray:
    """A real shape on either side, a small part of one anywhere, or two of them."""

    def one() -> np.ndarray:
        shape = shapes(held_out)[random.integers(len(shapes(held_out)))]
        if random.random() < 0.45 and shape.any():
            among = shape if random.random() < 0.5 else template().depth_mm > 6
            centre = random.choice(template().points[among])
            apart = np.linalg.norm(template().points - centre, axis=-1)
            shape = apart < np.exp(random.uniform(1.4, 3)) * (1 + 0.25 * noise(random, 5))
        return shape[:: random.choice([-1, 1])]

    return (one() | one() if random.random() < 0.25 else one()) & judged()


def _damaged(tissue: np.ndarray, lesion: np.ndarray, random: Random) -> tuple[np.ndarray, ...]:
    own, near = template(), blurred(lesion, 10)
    lesion = lesion & (blurred(tissue, 3) > 0.08)
    depth = ndimage.distance_transform_edt(lesion | (own.depth_mm < 0), 2) * lesion
    thickness = min(random.uniform(2, 12), depth.max() * random.uniform(0.3, 1.2))
    cavity = expit((depth - thickness * (1 + 0.5 * noise(random, 6))) / random.uniform(1, 3))
    scar = np.clip(random.uniform(0.28, 0.58) + 0.08 * noise(random, 4), 0.1, 0.7)
    scar = np.minimum(scar, tissue * random.uniform(0.7, 1) + 0.05)
    fluid = np.maximum(random.uniform(-0.03, 0.16) + 0.04 * noise(random, 3), 0)
    damaged = scar + cavity * (fluid - scar)
    # Tracers include ribbons of cortex that have survived.
    spared = blurred((noise(random, 4) > random.uniform(0.8, 2.5)) & (depth < 9), 1.2)
    damaged += spared * (np.minimum(tissue, random.uniform(0.55, 0.8)) - damaged)
    halo = (
        random.uniform(0, 0.45) * blurred(lesion, random.uniform(2, 6))
        + random.uniform(0, 0.2) * near
    )
    if random.random() < 0.35:  # an old infarct can be a clean cavity, or one even scar
        damaged, halo = np.minimum(tissue, max(random.uniform(-0.25, 0.45), 0)), 0
    tissue = tissue * (1 - halo * np.clip(tissue, 0, 1))
    # The ventricle widens towards the lesion, and often opens into its cavity.
    distance = _from_ventricles_mm(tissue)
    by_mm = np.minimum(random.uniform(0, 30) * np.sqrt(near), 9) + 0.01
    tissue += blurred(lesion, random.uniform(0.5, 1.8)) * (damaged - tissue)
    return _widened(tissue, distance, by_mm), lesion & (distance >= by_mm)


def _scanned(tissue: np.ndarray, random: Random) -> np.ndarray:
    """Give it some scanner's contrast, blur, bias field and noise, and take those out again."""
    greys = random.uniform(0.1, 0.3), random.uniform(0.55, 0.78), 1, 1.3
    values = np.interp(tissue, (0, GREY_MATTER, 1, 1.15), greys).astype(np.float32)
    values *= (template().depth_mm > -3) | (tissue > 0.02)
    if random.random() < 0.2:
        values = ndimage.uniform_filter1d(values, 3, random.integers(3))
    values *= np.exp(random.uniform(0, 0.12) * noise(random, 36))
    values += random.uniform(0, 0.02) * random.standard_normal(values.shape, np.float32)
    return as_tissue(np.maximum(values, 0), has_skull=bool(random.integers(2)))

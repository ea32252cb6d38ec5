"""Simulated chronic strokes: real lesion shapes, with cavities, scars and wide ventricles.

They are put into intact hemispheres on the template's coarse grid. No expert's mask of a scan is
read here, and the scans that have one give only the brains that are held out.

Every array is on that grid. In `tissue`, fluid is 0 and white matter is 1. The ranges that single
draws come from stand where they are drawn. Changing a draw changes the next fit.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage
from scipy.special import expit

from benchmarks import studies
from benchmarks.size import Size
from lesionqc.anatomy.coarse import CoarseScan
from lesionqc.anatomy.features import judged
from lesionqc.anatomy.registration import register, tissue_of
from lesionqc.anatomy.template import COARSE, blurred, template
from lesionqc.anatomy.tissue import GREY_MATTER, as_tissue, normal_tissue
from lesionqc.anatomy.warp import enlarged_ventricles
from lesionqc.imaging.grid import Array
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.resample import resample_to_show
from lesionqc.imaging.values import read_mask

Random = np.random.Generator

_HEALTHY_SCANS = ("healthy/UTS01_T1w.nii.gz", "lesions/ch2.nii.gz")
_LEFT_STROKES_TO_FIT, _LEFT_STROKES_HELD_OUT = ("M2042", "M2084"), ("M2044", "M2046", "M2051")
_HELD_OUT_EVERY = 4  # one lesion shape in this many

_VOXEL_MM = 2  # of the coarse grid
_MIN_WHITE_MATTER, _MAX_FLUID = 0.75, 0.25  # as tissue
_VENTRICLE_TISSUE = 0.02
_MIDLINE_MM = 3  # within which a ventricle does not widen
_MAX_WIDENING_MM = 9

# The share of the simulated brains that have each trait.
_TWO_PEOPLE_CHANCE = 0.4
_WIDE_FISSURE_CHANCE = 0.6
_SMALL_VESSEL_DISEASE_CHANCE = 0.4
_LARGE_VENTRICLES_CHANCE = 0.4
_TWO_LESIONS_CHANCE = 0.25
_BLOB_CHANCE, _BLOB_IN_THE_SHAPE_CHANCE = 0.45, 0.5
_EVEN_LESION_CHANCE = 0.35
_THICK_SLICES_CHANCE = 0.2


@dataclass(frozen=True)
class Material:
    """What strokes are simulated from: one set to fit the detector, and another to judge it."""

    held_out: bool
    brains: list[Array]  # intact ones, as tissue
    shapes: list[Array]  # of real lesions, boolean

    @classmethod
    def read(cls, size: Size, *, held_out: bool) -> Self:
        return cls(held_out, _intact_brains(size, held_out), _lesion_shapes(size, held_out))


def simulate(material: Material, seed: int, *, healthy: bool = False) -> tuple[Array, Array]:
    """Return a brain as the detector would get it, and its lesion."""
    random = np.random.default_rng([seed, material.held_out])
    tissue = _aged(_random_brain(material.brains, random), random)
    lesion = np.zeros(tissue.shape, bool) if healthy else _random_lesion(material.shapes, random)
    if lesion.any():
        tissue, lesion = _damaged(tissue, lesion, random)
    return _scanned(tissue, random), lesion


def smooth_noise(random: Random, sigma_mm: float) -> Array:
    """Return smooth noise with a standard deviation of 1."""
    step = max(int(sigma_mm / 3), 1)  # wide noise is made on a coarser grid, for speed
    field = random.standard_normal(np.array(COARSE.shape) // step + 1, np.float32)
    field = ndimage.gaussian_filter(field, sigma_mm / _VOXEL_MM / step, mode="wrap")
    if step > 1:
        field = ndimage.zoom(field, np.divide(COARSE.shape, field.shape), order=1)
    return np.asarray(field[tuple(map(slice, COARSE.shape))] / field.std())


def _intact_brains(size: Size, held_out: bool) -> list[Array]:
    """Return whole healthy brains, and right hemispheres that are mirrored into whole ones."""
    cases = size.to_register(_LEFT_STROKES_HELD_OUT if held_out else _LEFT_STROKES_TO_FIT)
    strokes = [_registered_tissue(f"arc/{case}/t1.nii.gz") for case in cases]
    mirrored_brains = [_joined(tissue[::-1], tissue) for tissue in strokes]
    if held_out:
        return mirrored_brains
    healthy_brains = map(_registered_tissue, size.to_register(_HEALTHY_SCANS))
    return [*mirrored_brains, *mirrored_brains, *healthy_brains, normal_tissue()]


def _registered_tissue(path_in_data: str) -> Array:
    """Return a real T1 as tissue, in standard space."""
    scan = CoarseScan.of(read_volume(studies.DATA / path_in_data))
    registration = register(scan, "t1")
    return tissue_of(scan, registration.warp, registration.fit.has_skull)


def _lesion_shapes(size: Size, held_out: bool) -> list[Array]:
    all_files = enumerate([*studies.lesion_files(), *studies.lesion_files("acute")])
    files = [file for index, file in all_files if (index % _HELD_OUT_EVERY == 0) == held_out]
    masks = (read_mask(file).mask for file in size.first_cases(files))
    return [resample_to_show(mask, COARSE).dense() for mask in masks]


def _joined(left: Array, right: Array) -> Array:
    """Return the left hemisphere of one brain with the right one of another."""
    return np.where(template().points[..., 0] < 0, left, right)


def _random_brain(brains: list[Array], random: Random) -> Array:
    """Return one of the brains, or halves of two, and bend it, as real hemispheres differ."""
    first, second = (brains[index] for index in random.integers(len(brains), size=2))
    brain = _joined(first, second[::-1]) if random.random() < _TWO_PEOPLE_CHANCE else first
    local_mm = random.uniform(0.7, 2)
    wide_mm = random.uniform(0, 2)  # as a registration errs
    shifts_mm = [
        local_mm * smooth_noise(random, 9) + wide_mm * smooth_noise(random, 18) for _ in range(3)
    ]
    voxels = np.indices(COARSE.shape) + np.array(shifts_mm) / _VOXEL_MM
    sharp = ndimage.map_coordinates(brain, np.rint(voxels), order=0, mode="nearest")
    soft = ndimage.map_coordinates(brain, voxels, order=1, mode="nearest")
    return _on_either_side(soft + random.random() * (sharp - soft), random)


def _on_either_side(values: Array, random: Random) -> Array:
    """Return an image, or as often its mirror image."""
    return values[:: random.choice([-1, 1])]


def _aged(tissue: Array, random: Random) -> Array:
    """Return the brain with wide sulci, large ventricles and faint small-vessel disease."""
    atrophy = np.clip(random.uniform(-0.3, 0.5) + 0.2 * smooth_noise(random, 15), 0, 1)
    thinned = ndimage.grey_erosion(tissue, footprint=ndimage.generate_binary_structure(3, 1))
    tissue = tissue + atrophy * (tissue < _MIN_WHITE_MATTER) * (thinned - tissue)
    if random.random() < _WIDE_FISSURE_CHANCE:  # or cistern, or a skull strip that cut too deep
        from_fluid_mm = ndimage.distance_transform_edt(blurred(tissue, 1.5) > 0.33, _VOXEL_MM)
        widening_mm = np.clip(random.uniform(1.5, 3) * (smooth_noise(random, 12) - 0.3), 0, 5)
        is_near_fluid = from_fluid_mm < widening_mm + _VOXEL_MM
        erosion = blurred(is_near_fluid * np.minimum(widening_mm / _VOXEL_MM, 1), 1.2)
        tissue = tissue + erosion * (ndimage.grey_erosion(tissue, 3) - tissue)
    # Bias that is left over, and the cerebellum's other contrast, darken some regions.
    tissue = tissue * (1 - random.uniform(0, 0.12) * np.clip(smooth_noise(random, 15), 0, 2))
    distance_mm = _from_ventricles_mm(tissue)
    if random.random() < _SMALL_VESSEL_DISEASE_CHANCE:
        disease = blurred(distance_mm < random.uniform(4, 12) + 3 * smooth_noise(random, 5), 2)
        tissue = tissue - random.uniform(0.05, 0.25) * disease * (tissue > _MIN_WHITE_MATTER)
    if random.random() < _LARGE_VENTRICLES_CHANCE:
        widening_mm = random.uniform(1, 6) + smooth_noise(random, 10)
        tissue = _with_wider_ventricles(tissue, distance_mm, widening_mm)
    return tissue


def _from_ventricles_mm(tissue: Array) -> Array:
    """Return each voxel's distance from the ventricles."""
    ventricles = enlarged_ventricles(tissue) & (tissue < _MAX_FLUID)
    return np.asarray(ndimage.distance_transform_edt(~ventricles, _VOXEL_MM))


def _with_wider_ventricles(tissue: Array, distance_mm: Array, widening_mm: Array) -> Array:
    """Return the brain with fluid wherever `distance_mm` is below `widening_mm`."""
    is_lateral = np.abs(template().points[..., 0]) > _MIDLINE_MM
    fluid = blurred(distance_mm < widening_mm * is_lateral, 1)
    return np.asarray(tissue * (1 - fluid) + _VENTRICLE_TISSUE * fluid)


def _random_lesion(shapes: list[Array], random: Random) -> Array:
    """Return one or two random shapes, within the voxels that the detector judges."""
    has_two = random.random() < _TWO_LESIONS_CHANCE
    lesion = _random_shape(shapes, random)
    if has_two:
        lesion = lesion | _random_shape(shapes, random)
    return np.asarray(lesion & judged())


def _random_shape(shapes: list[Array], random: Random) -> Array:
    """Return a real shape on either side, or a rough ball: within that shape, or anywhere."""
    shape = shapes[random.integers(len(shapes))]
    if random.random() < _BLOB_CHANCE and shape.any():
        region = shape if random.random() < _BLOB_IN_THE_SHAPE_CHANCE else template().depth_mm > 6
        centre = random.choice(template().points[region])
        radius_mm = np.exp(random.uniform(1.4, 3)) * (1 + 0.25 * smooth_noise(random, 5))
        shape = np.linalg.norm(template().points - centre, axis=-1) < radius_mm
    return _on_either_side(shape, random)


def _damaged(tissue: Array, lesion: Array, random: Random) -> tuple[Array, Array]:
    """Return the brain with a cavity and a scar in it, and the lesion as a tracer would draw it."""
    nearness = blurred(lesion, 10)
    lesion = lesion & (blurred(tissue, 3) > 0.08)
    outside = template().depth_mm < 0
    depth_mm = ndimage.distance_transform_edt(lesion | outside, _VOXEL_MM) * lesion
    scar_mm = min(random.uniform(2, 12), depth_mm.max() * random.uniform(0.3, 1.2))
    past_scar_mm = depth_mm - scar_mm * (1 + 0.5 * smooth_noise(random, 6))
    cavity = expit(past_scar_mm / random.uniform(1, 3))
    scar = np.clip(random.uniform(0.28, 0.58) + 0.08 * smooth_noise(random, 4), 0.1, 0.7)
    scar = np.minimum(scar, tissue * random.uniform(0.7, 1) + 0.05)
    fluid = np.maximum(random.uniform(-0.03, 0.16) + 0.04 * smooth_noise(random, 3), 0)
    infarct = scar + cavity * (fluid - scar)
    # Tracers include ribbons of cortex that have survived.
    ribbons = blurred((smooth_noise(random, 4) > random.uniform(0.8, 2.5)) & (depth_mm < 9), 1.2)
    infarct += ribbons * (np.minimum(tissue, random.uniform(0.55, 0.8)) - infarct)
    halo = random.uniform(0, 0.45) * blurred(lesion, random.uniform(2, 6))
    halo = halo + random.uniform(0, 0.2) * nearness
    if random.random() < _EVEN_LESION_CHANCE:  # an old infarct can be a clean cavity, or one scar
        infarct = np.minimum(tissue, max(random.uniform(-0.25, 0.45), 0))
        halo = np.zeros_like(tissue)
    tissue = tissue * (1 - halo * np.clip(tissue, 0, 1))
    # The ventricle widens towards the lesion, and often opens into its cavity.
    distance_mm = _from_ventricles_mm(tissue)
    widening_mm = np.minimum(random.uniform(0, 30) * np.sqrt(nearness), _MAX_WIDENING_MM) + 0.01
    tissue += blurred(lesion, random.uniform(0.5, 1.8)) * (infarct - tissue)
    tissue = _with_wider_ventricles(tissue, distance_mm, widening_mm)
    return tissue, lesion & (distance_mm >= widening_mm)


def _scanned(tissue: Array, random: Random) -> Array:
    """Return the tissue that is read back from a scan with some contrast, blur, bias and noise."""
    greys = random.uniform(0.1, 0.3), random.uniform(0.55, 0.78), 1, 1.3
    scan = np.interp(tissue, (0, GREY_MATTER, 1, 1.15), greys).astype(np.float32)
    scan *= (template().depth_mm > -3) | (tissue > 0.02)
    if random.random() < _THICK_SLICES_CHANCE:
        scan = ndimage.uniform_filter1d(scan, 3, random.integers(3))
    scan *= np.exp(random.uniform(0, 0.12) * smooth_noise(random, 36))
    scan += random.uniform(0, 0.02) * random.standard_normal(scan.shape, np.float32)
    return as_tissue(np.maximum(scan, 0), has_skull=bool(random.integers(2)))

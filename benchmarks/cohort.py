"""Studies made of real lesions on a template brain, with simulated methods' masks."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

DATA = Path(os.environ.get("LESIONQC_TEST_DATA", Path(__file__).parents[2] / "shared")) / "data"
METHODS = ("wide", "narrow", "shifted")


def template() -> nib.Nifti1Image:
    return nib.load(DATA / "lesions/ch2.nii.gz")


def lesion_files(kind: str = "chronic") -> list[Path]:
    return sorted((DATA / "lesions" / kind).glob("*.nii.gz"))


def voxels(path: Path) -> np.ndarray:
    return np.asanyarray(nib.load(path).dataobj) > 0


def as_image(values: np.ndarray, affine: np.ndarray) -> nib.Nifti1Image:
    return nib.Nifti1Image(values.view(np.uint8) if values.dtype == bool else values, affine)


def save(path: Path, values: np.ndarray, affine: np.ndarray) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(as_image(values, affine), path)
    return path


def ball(shape: tuple[int, ...], centre: np.ndarray, radius: float) -> np.ndarray:
    out = np.zeros(shape, bool, order="F")
    box = tuple(
        slice(max(int(at - radius), 0), min(int(at + radius) + 1, n))
        for at, n in zip(centre, shape, strict=True)
    )
    out[box] = (
        sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], centre, strict=True)) <= radius**2
    )
    return out


def traced(lesion: np.ndarray, method: str, random: np.random.Generator) -> np.ndarray:
    """The lesion as a fair method finds it: a rough edge, and some bias."""
    (box,) = ndimage.find_objects(lesion.view(np.uint8))
    box = tuple(slice(max(side.start - 8, 0), side.stop + 8) for side in box)
    soft = ndimage.gaussian_filter(lesion[box].astype(np.float32), 2)
    noise = ndimage.gaussian_filter(random.standard_normal(soft.shape, np.float32), 3)
    level = {"wide": 0.25, "narrow": 0.65}.get(method, 0.5) + 0.15 * noise / noise.std()
    mask = np.zeros(lesion.shape, bool, order="F")
    mask[box] = soft > np.maximum(level, 0.05) * soft.max()
    return np.roll(mask, (2, -3, 1), (0, 1, 2)) if method == "shifted" else mask


def with_false_clusters(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Three, anywhere in the brain."""
    for _ in range(3):
        centre = np.array(mask.shape) * random.uniform((0.25, 0.2, 0.25), (0.75, 0.8, 0.7))
        mask = mask | ball(mask.shape, centre, random.uniform(2, 6))
    return mask


def darkened(scan: np.ndarray, lesion: np.ndarray) -> np.ndarray:
    """As a chronic lesion looks on T1."""
    return np.where(lesion, scan // 5 * 2, scan)


def write_case(
    case: Path,
    scan: np.ndarray,
    lesion: np.ndarray,
    affine: np.ndarray,
    methods: tuple[str, ...] = METHODS,
) -> Path:
    """In the plain layout, each method with distant false clusters."""
    random = np.random.default_rng(list(case.name.encode()))
    save(case / "t1.nii.gz", darkened(scan, lesion), affine)
    save(case / "expert.nii.gz", lesion, affine)
    for method in methods:
        save(
            case / f"{method}.nii.gz",
            with_false_clusters(traced(lesion, method, random), random),
            affine,
        )
    return case


def build(
    folder: Path, files: list[Path], methods: tuple[str, ...] = METHODS, step: int = 1
) -> Path:
    """At 1 mm, or with every `step`-th voxel."""
    brain, every = template(), (slice(None, None, step),) * 3
    scan, affine = np.asanyarray(brain.dataobj)[every], brain.affine @ np.diag([step] * 3 + [1])
    for file in files:
        write_case(
            folder / file.name.removesuffix(".nii.gz"), scan, voxels(file)[every], affine, methods
        )
    return folder


def repeat(source: Path, folder: Path, count: int) -> Path:
    """A large study whose files are links to those of a small one."""
    cases = sorted(path for path in source.iterdir() if not path.name.startswith("."))
    for number in range(count):
        (target := folder / f"case{number:05}").mkdir(parents=True)
        for file in cases[number % len(cases)].iterdir():
            (target / file.name).symlink_to(file)
    return folder


def other_cohorts(work: Path) -> Iterator[tuple[str, Path]]:
    """Yield studies of other kinds of input."""
    for case in ("M2044", "M2046"):
        shutil.copytree(DATA / "arc" / case, work / "arc" / case, copy_function=os.symlink)
    yield "Real scans with LINDA's masks", work / "arc"

    brain, random = template(), np.random.default_rng(0)
    scan, affine = np.asanyarray(brain.dataobj), brain.affine
    for number, file in enumerate(lesion_files()[3::12]):
        lesion = voxels(file)
        ragged, graded = (
            write_case(work / kind / str(number), scan, lesion, affine, ())
            for kind in ("ragged", "graded")
        )
        for method in METHODS:
            mask = traced(lesion, method, random)
            soft = ndimage.gaussian_filter(mask.astype(np.float32), 1.5)
            rough = soft > random.uniform(0.2, 0.8, soft.shape)
            for centre in random.permutation(np.argwhere(scan[::4, ::4, ::4] > 60))[:40]:
                rough |= ball(scan.shape, 4 * centre, random.uniform(0.5, 2))
            save(ragged / f"{method}.nii.gz", rough.astype(np.float32), affine)
            floor = random.random(scan.shape, np.float32) * 0.02 * (scan > 0)
            save(graded / f"{method}.nii.gz", 0.97 * soft + floor, affine)
    yield "Ragged float32 masks with 40 specks", work / "ragged"
    yield "Probability maps, above 0 in the whole brain", work / "graded"

    for number, file in enumerate(lesion_files("acute")):
        own = nib.load(file)
        if voxels(file).sum() * abs(np.linalg.det(own.affine)) > 500_000:
            continue  # widened, it would fill the brain, and lesionqc would question it
        thick = own.affine @ np.diag([1, 1, 5, 1])
        lesion = ndimage.maximum_filter1d(voxels(file), 5)[:, :, ::5]
        under = ndimage.affine_transform(
            scan, np.linalg.inv(affine) @ thick, output_shape=lesion.shape, order=1
        )
        write_case(work / "acute" / str(number), under.astype(np.int16), lesion, thick)
    yield "Acute lesions in 5 mm slices", work / "acute"

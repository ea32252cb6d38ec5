"""Reading an atlas: a label image, a 4D image with a volume per region, or a folder of regions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...anatomy.atlas import Atlas, Part, in_standard_space
from ...core.errors import InputError, TooLargeError
from ...core.limits import MAX_REGIONS
from ...core.text import counted, natural_key
from ...discovery.walk import companions, stem_of
from ...imaging.grid import Array
from ...imaging.read import naming, read_volume
from ...imaging.volume import Volume
from ...tables.labels import names_of, table_beside

_LEAST_ALIKE = 0.6  # of neighbouring voxels; in a map of probabilities, most of them differ


@dataclass(frozen=True)
class ReadAtlas:
    name: str
    atlas: Atlas
    in_words: str  # how it was read


def read_atlas(path: Path, table: Path | None = None) -> ReadAtlas:
    name = stem_of(path.name) or path.resolve().name
    if path.is_dir():
        if table:
            raise InputError("the regions in a folder are named by their files, and need no table")
        parts, names = _of_folder(path)
        source = "named by their files"
    else:
        image = read_volume(path)
        with naming(path):
            parts = list(_of_image(image))
        labels = sorted({label for part in parts for label in np.unique(part.labels).tolist()})
        _check_count(len(labels), path)
        are_volumes = image.volumes > 1
        labels = list(range(1, image.volumes + 1)) if are_volumes else labels
        table = table or table_beside(path, labels, are_volumes=are_volumes)
        names = names_of(labels, table, are_volumes=are_volumes) if table else {}
        names = names or ({labels[0]: name} if len(labels) == 1 else {})
        source = "with no table of names"
        if table and labels:
            source = f"named by {table.name}, in which {labels[0]} is “{names[labels[0]]}”"
    with naming(path):
        atlas = Atlas.of(_scaled(parts), names)
    most, top = _range_of(parts)
    graded = f" weighted by probability (values up to {most:.3g} of {top})," if most else ""
    regions = counted(len(atlas.labels), "region")
    return ReadAtlas(name, atlas, f"{name} has {regions},{graded} {source}")


def _of_folder(folder: Path) -> tuple[list[Part], dict[int, str]]:
    listed = [file.name for file in folder.iterdir() if stem_of(file.name) and file.name[0] != "."]
    halves = {other for name in listed for other in companions(name)}
    files = [folder / name for name in sorted(set(listed) - halves, key=natural_key)]
    if not files:
        raise InputError(f"{folder.name} holds no image")
    _check_count(len(files), folder)
    parts = []
    for label, file in enumerate(files, 1):
        image = read_volume(file)
        with naming(file):
            if image.volumes > 1 or _holds_labels(_values(image, 0)):
                raise InputError("holds several regions, so name that file itself as the atlas")
            parts.append(_region(image, 0, label))
    return parts, {label: stem_of(file.name) or "" for label, file in enumerate(files, 1)}


def _of_image(image: Volume) -> Iterator[Part]:
    if image.volumes == 1 and _holds_labels(values := _values(image, 0)):
        voxels, labels = in_standard_space(image, values, is_one_region=False)
        yield Part(voxels, labels.astype(np.int32), np.ones(len(voxels), np.float32))
    else:
        yield from (_region(image, volume, volume + 1) for volume in range(image.volumes))


def _region(image: Volume, volume: int, label: int) -> Part:
    voxels, weights = in_standard_space(image, _values(image, volume), is_one_region=True)
    if weights.max(initial=0) > 1.001 and (
        np.ptp(weights) and (weights.max() > 255 or len(voxels) > 10**6)
    ):
        raise InputError("holds neither whole labels nor probabilities")
    return Part(voxels, np.full(len(voxels), label, np.int32), weights.astype(np.float32))


def _values(image: Volume, volume: int) -> Array:
    raw = image.raw if image.series is None else image.grid.from_stored(image.series[..., volume])
    values = np.nan_to_num(image.scaled(raw), posinf=0, neginf=0)
    # Labels that were saved with a scale factor come back as 2.0001.
    is_whole = values.dtype.kind == "f" and np.abs(values - (whole := values.round())).max() < 0.02
    return np.asarray(whole if is_whole and whole.any() else values)


def _holds_labels(values: Array) -> bool:
    inside = values[values > 0]
    if not inside.size or not np.ptp(inside) or (inside % 1).any():
        return False
    both = (values[1:] > 0) & (values[:-1] > 0)
    return not both.any() or (values[1:] == values[:-1])[both].mean() > _LEAST_ALIKE


def _is_graded(part: Part) -> bool:
    return bool(len(part.weights) and np.ptp(part.weights))


def _range_of(parts: list[Part]) -> tuple[float, int]:
    """Return the highest probability, and whether they run to 1, to 100 or to 255."""
    most = max((float(part.weights.max()) for part in parts if _is_graded(part)), default=0)
    return most, 1 if most <= 1.001 else 100 if most <= 100.1 else 255


def _scaled(parts: list[Part]) -> Iterator[Part]:
    """A region with one value throughout is binary."""
    top = _range_of(parts)[1]
    for own in parts:
        weights = np.minimum(own.weights / top, 1) if _is_graded(own) else np.ones_like(own.weights)
        yield Part(own.voxels, own.labels, weights)


def _check_count(regions: int, path: Path) -> None:
    if regions > MAX_REGIONS:
        raise TooLargeError(f"{path.name} has {regions:,} regions; the limit is {MAX_REGIONS:,}")

"""Reading an atlas: a label image, a 4D image with a volume per region, or a folder of regions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...anatomy.atlas import Atlas, Part, in_standard_space
from ...core.errors import InputError, TooLargeError
from ...core.limits import MAX_REGIONS
from ...core.text import counted, natural_key
from ...discovery.listing import companions, stem_of
from ...imaging.grid import Array
from ...imaging.read import naming, read_volume
from ...imaging.volume import Volume
from ...tables.labels import names_of, table_beside

# In a label image, most neighbouring voxels are equal. In a map of probabilities, most differ.
_MIN_SHARE_OF_EQUAL_NEIGHBOURS = 0.6
_LABEL_ROUNDING_ERROR = 0.02  # labels that were saved with a scale factor come back as 2.0001
_MAX_PROBABILITY = 1.001  # 1, with room for rounding
_MAX_PER_CENT = 100.1
_MAX_GRADED_REGION_VOXELS = 10**6  # a litre; a larger image with values above 1 is no region


@dataclass(frozen=True)
class ReadAtlas:
    """An atlas with its name, and a sentence on how its files were understood."""

    name: str
    atlas: Atlas
    in_words: str


def read_atlas(path: Path, table: Path | None = None) -> ReadAtlas:
    """Return the atlas in an image or a folder. The default `table` lies beside the image."""
    name = stem_of(path.name) or path.resolve().name
    if path.is_dir():
        if table:
            raise InputError("the regions in a folder are named by their files, and need no table")
        parts, names = _parts_of_folder(path)
        origin_of_names = "named by their files"
    else:
        image = read_volume(path)
        with naming(path):
            parts = list(_parts_of_image(image))
        labels = sorted({label for part in parts for label in np.unique(part.labels).tolist()})
        _check_region_count(len(labels), path)
        are_volumes = image.volumes > 1
        labels = list(range(1, image.volumes + 1)) if are_volumes else labels
        table = table or table_beside(path, labels, are_volumes=are_volumes)
        names = names_of(labels, table, are_volumes=are_volumes) if table else {}
        names = names or ({labels[0]: name} if len(labels) == 1 else {})
        origin_of_names = "with no table of names"
        if table and labels:
            origin_of_names = f"named by {table.name}, in which {labels[0]} is “{names[labels[0]]}”"
    with naming(path):
        atlas = Atlas.of(_scaled(parts), names)
    highest, full_scale = _weight_range(parts)
    weighting = ""
    if highest:
        weighting = f" weighted by probability (values up to {highest:.3g} of {full_scale}),"
    regions = counted(len(atlas.labels), "region")
    return ReadAtlas(name, atlas, f"{name} has {regions},{weighting} {origin_of_names}")


def _parts_of_folder(folder: Path) -> tuple[list[Part], dict[int, str]]:
    """Return a part for each image in a folder, and the regions' names by label."""
    names = [file.name for file in folder.iterdir() if stem_of(file.name) and file.name[0] != "."]
    companion_names = {companion for name in names for companion in companions(name)}
    paths = [folder / name for name in sorted(set(names) - companion_names, key=natural_key)]
    if not paths:
        raise InputError(f"{folder.name} holds no image")
    _check_region_count(len(paths), folder)
    parts = []
    for label, path in enumerate(paths, 1):
        image = read_volume(path)
        with naming(path):
            if image.volumes > 1 or _holds_labels(_voxel_values(image, 0)):
                raise InputError("holds several regions, so name that file itself as the atlas")
            parts.append(_region(image, 0, label))
    return parts, {label: stem_of(path.name) or "" for label, path in enumerate(paths, 1)}


def _parts_of_image(image: Volume) -> Iterator[Part]:
    """Yield one part for a label image, or else one for each volume."""
    if image.volumes == 1 and _holds_labels(values := _voxel_values(image, 0)):
        voxels, labels = in_standard_space(image, values, is_one_region=False)
        yield Part(voxels, labels.astype(np.int32), np.ones(len(voxels), np.float32))
    else:
        yield from (_region(image, index, index + 1) for index in range(image.volumes))


def _region(image: Volume, index: int, label: int) -> Part:
    """Return one volume of an image as a region, with its values as unscaled weights."""
    voxels, weights = in_standard_space(image, _voxel_values(image, index), is_one_region=True)
    if (
        weights.max(initial=0) > _MAX_PROBABILITY
        and np.ptp(weights)
        and (weights.max() > 255 or len(voxels) > _MAX_GRADED_REGION_VOXELS)
    ):
        raise InputError("holds neither whole labels nor probabilities")
    return Part(voxels, np.full(len(voxels), label, np.int32), weights.astype(np.float32))


def _voxel_values(image: Volume, index: int) -> Array:
    """Return one volume's finite values, shape (x, y, z), rounded if all are nearly whole."""
    raw = image.raw if image.series is None else image.grid.from_stored(image.series[..., index])
    values = np.nan_to_num(image.scaled(raw), posinf=0, neginf=0)
    if values.dtype.kind == "f":
        rounded = values.round()
        if np.abs(values - rounded).max() < _LABEL_ROUNDING_ERROR and rounded.any():
            return np.asarray(rounded)
    return np.asarray(values)


def _holds_labels(values: Array) -> bool:
    """Whether a volume has several labelled regions, rather than one binary or graded region."""
    positive = values[values > 0]
    if not positive.size or not np.ptp(positive) or (positive % 1).any():
        return False
    both_positive = (values[1:] > 0) & (values[:-1] > 0)
    if not both_positive.any():
        return True
    return bool((values[1:] == values[:-1])[both_positive].mean() > _MIN_SHARE_OF_EQUAL_NEIGHBOURS)


def _is_graded(part: Part) -> bool:
    """Whether a part's weights differ. A region with one value throughout is binary."""
    return bool(len(part.weights) and np.ptp(part.weights))


def _weight_range(parts: list[Part]) -> tuple[float, int]:
    """Return the highest graded weight, or 0, and the full scale: 1, 100 or 255."""
    highest = max((float(part.weights.max()) for part in parts if _is_graded(part)), default=0)
    return highest, 1 if highest <= _MAX_PROBABILITY else 100 if highest <= _MAX_PER_CENT else 255


def _scaled(parts: list[Part]) -> Iterator[Part]:
    """Yield the parts with weights from 0 to 1."""
    _, full_scale = _weight_range(parts)
    for part in parts:
        if _is_graded(part):
            weights = np.minimum(part.weights / full_scale, 1)
        else:
            weights = np.ones_like(part.weights)
        yield Part(part.voxels, part.labels, weights)


def _check_region_count(regions: int, path: Path) -> None:
    if regions > MAX_REGIONS:
        raise TooLargeError(f"{path.name} has {regions:,} regions; the limit is {MAX_REGIONS:,}")

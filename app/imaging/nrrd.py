"""NRRD, with 3D Slicer's segmentations."""

import gzip
import io
import math
import re
from collections.abc import Sequence
from typing import Any

import nrrd
import numpy as np
from nibabel.volumeutils import shape_zoom_affine

from ..core.errors import UnreadableError
from ..core.hints import Hint
from ..core.limits import MAX_IMAGE_BYTES
from .grid import Array
from .volume import Volume, checked_size

_TO_RAS = {
    "right-anterior-superior": (1, 1, 1),
    "left-anterior-superior": (-1, 1, 1),
    "left-posterior-superior": (-1, -1, 1),
    "ras": (1, 1, 1),
    "las": (-1, 1, 1),
    "lps": (-1, -1, 1),
}
_WIDEST_VALUE = 8  # bytes
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001, "microns": 0.001}


def read_nrrd(content: bytes, segments: Sequence[int | str] = ()) -> Volume:
    """`segments` picks a Slicer file's segments by name or label value, and zeroes the rest."""
    stream = io.BytesIO(content)
    header: dict[str, Any] = nrrd.read_header(stream)
    data = _read_values(header, stream.read())
    directions = np.asarray(header.get("space directions", np.eye(data.ndim)), dtype=float)
    spatial = ~np.isnan(directions).any(axis=1)
    if spatial.sum() != 3:
        raise UnreadableError(f"has {spatial.sum()} spatial axes, not 3")
    layers = np.moveaxis(data, np.flatnonzero(spatial), (0, 1, 2))
    hints: tuple[Hint, ...] = ()
    if named := any(key.startswith("Segment") for key in header):
        layers = layers.reshape(*layers.shape[:3], -1)
        if not segments and (filled := int(layers.any(axis=(0, 1, 2)).sum())) > 1:
            hints = (Hint("labels_merged", f"{filled} layers of segments all count as lesion"),)
        layers = _merge_segments(header, layers, segments)

    affine = np.eye(4)
    affine[:3, :3] = directions[spatial].T
    if "space directions" not in header:
        affine[:3, :3] *= header.get("spacings", 1)
    affine[:3, 3] = header.get("space origin", 0)
    signs = _TO_RAS.get(str(header.get("space")).lower())
    mm = _MM_PER_UNIT.get(header.get("space units", ["mm"])[0], 1.0)
    affine[:3] *= mm * np.array(signs or (1, 1, 1))[:, None]
    if signs is None:  # then it is placed as an Analyze or NIfTI file with no orientation is
        affine = shape_zoom_affine(layers.shape[:3], np.linalg.norm(affine[:3, :3], axis=0))
    return Volume.of_file(layers, affine, signs is not None, has_segments=named, hints=hints)


def _read_values(header: dict[str, Any], body: bytes) -> Array:
    if "data file" in header or "datafile" in header:
        raise UnreadableError("keeps its voxels in another file; save it as one .nrrd")
    if header["encoding"] not in ("raw", "gzip", "gz"):
        raise UnreadableError(f"has the encoding {header['encoding']!r}; save it as raw or gzip")
    shape = tuple(header["sizes"].tolist())
    checked_size(shape, 1)
    if header["encoding"] != "raw":  # pynrrd would inflate without a bound
        with gzip.open(io.BytesIO(body)) as stream:
            body = stream.read(min(math.prod(shape) * _WIDEST_VALUE, MAX_IMAGE_BYTES) + 2**20)
    try:
        return np.asarray(nrrd.read_data(header | {"encoding": "raw"}, io.BytesIO(body)))
    except (nrrd.NRRDError, ValueError) as error:
        raise UnreadableError(f"is cut short or damaged: {error}") from None


def _merge_segments(header: dict[str, Any], layers: Array, wanted: Sequence[int | str]) -> Array:
    if layers[..., 0].size == 1:  # how Slicer saves a segmentation with nothing in it
        return np.zeros((1, 1, 1), np.uint8)
    if not wanted:
        return np.asarray(layers.max(axis=3))
    merged = np.zeros(layers.shape[:3], layers.dtype)
    names = []
    for key, name in header.items():
        if match := re.fullmatch(r"Segment(\d+)_Name", key):
            names.append(name)
            # Before Slicer 4.11, each segment had a layer to itself and the value 1.
            layer = int(header.get(f"Segment{match[1]}_Layer") or match[1])
            value = int(header.get(f"Segment{match[1]}_LabelValue", 1))
            if name in wanted or value in wanted:
                merged[layers[..., layer] == value] = value
    for name in (name for name in wanted if isinstance(name, str) and name not in names):
        raise UnreadableError(f"has no segment named {name}; it has {', '.join(names)}")
    return merged

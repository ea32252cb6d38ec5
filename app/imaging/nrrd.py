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
from .inflate import MAX_PADDING_BYTES
from .volume import Volume, checked_size

_SIGNS_TO_RAS = {
    "right-anterior-superior": (1, 1, 1),
    "left-anterior-superior": (-1, 1, 1),
    "left-posterior-superior": (-1, -1, 1),
    "ras": (1, 1, 1),
    "las": (-1, 1, 1),
    "lps": (-1, -1, 1),
}
_WIDEST_VALUE_BYTES = 8
_MM_PER_UNIT = {"m": 1000.0, "cm": 10.0, "um": 0.001, "microns": 0.001}


def read_nrrd(content: bytes, segments: Sequence[int | str] = ()) -> Volume:
    """Return the volume in an NRRD file.

    `segments` picks a Slicer file's segments by name or label value, and zeroes the rest.
    """
    stream = io.BytesIO(content)
    header: dict[str, Any] = nrrd.read_header(stream)
    values = _read_values(header, stream.read())
    directions = np.asarray(header.get("space directions", np.eye(values.ndim)), dtype=float)
    is_spatial = ~np.isnan(directions).any(axis=1)
    if is_spatial.sum() != 3:
        raise UnreadableError(f"has {is_spatial.sum()} spatial axes, not 3")
    values = np.moveaxis(values, np.flatnonzero(is_spatial), (0, 1, 2))
    hints: tuple[Hint, ...] = ()
    if has_segments := any(key.startswith("Segment") for key in header):
        layers = values.reshape(*values.shape[:3], -1)
        if not segments and (layer_count := int(layers.any(axis=(0, 1, 2)).sum())) > 1:
            reason = f"{layer_count} layers of segments all count as lesion"
            hints = (Hint("labels_merged", reason),)
        values = _merge_segments(header, layers, segments)

    affine = np.eye(4)
    affine[:3, :3] = directions[is_spatial].T
    if "space directions" not in header:
        affine[:3, :3] *= header.get("spacings", 1)
    affine[:3, 3] = header.get("space origin", 0)
    signs = _SIGNS_TO_RAS.get(str(header.get("space")).lower())
    mm_per_unit = _MM_PER_UNIT.get(header.get("space units", ["mm"])[0], 1.0)
    affine[:3] *= mm_per_unit * np.array(signs or (1, 1, 1))[:, None]
    if signs is None:  # then it is placed as an Analyze or NIfTI file with no orientation is
        affine = shape_zoom_affine(values.shape[:3], np.linalg.norm(affine[:3, :3], axis=0))
    return Volume.of_file(values, affine, signs is not None, has_segments=has_segments, hints=hints)


def _read_values(header: dict[str, Any], body: bytes) -> Array:
    """Return the array that follows a header, in the file's axis order."""
    if "data file" in header or "datafile" in header:
        raise UnreadableError("keeps its voxels in another file; save it as one .nrrd")
    if header["encoding"] not in ("raw", "gzip", "gz"):
        raise UnreadableError(f"has the encoding {header['encoding']!r}; save it as raw or gzip")
    shape = tuple(header["sizes"].tolist())
    checked_size(shape, 1)
    if header["encoding"] != "raw":  # pynrrd would inflate without a bound
        most_bytes = min(math.prod(shape) * _WIDEST_VALUE_BYTES, MAX_IMAGE_BYTES)
        with gzip.open(io.BytesIO(body)) as stream:
            body = stream.read(most_bytes + MAX_PADDING_BYTES)
    try:
        return np.asarray(nrrd.read_data(header | {"encoding": "raw"}, io.BytesIO(body)))
    except (nrrd.NRRDError, ValueError) as error:
        raise UnreadableError(f"is cut short or damaged: {error}") from None


def _merge_segments(header: dict[str, Any], layers: Array, segments: Sequence[int | str]) -> Array:
    """Return the labels of some segments, or else of all, from layers of shape (x, y, z, n)."""
    if layers[..., 0].size == 1:  # how Slicer saves a segmentation with nothing in it
        return np.zeros((1, 1, 1), np.uint8)
    if not segments:
        return np.asarray(layers.max(axis=3))
    labels = np.zeros(layers.shape[:3], layers.dtype)
    names = []
    for key, name in header.items():
        if match := re.fullmatch(r"Segment(\d+)_Name", key):
            names.append(name)
            # Before Slicer 4.11, each segment had a layer to itself and the value 1.
            layer = int(header.get(f"Segment{match[1]}_Layer") or match[1])
            label = int(header.get(f"Segment{match[1]}_LabelValue", 1))
            if name in segments or label in segments:
                labels[layers[..., layer] == label] = label
    for segment in segments:
        if isinstance(segment, str) and segment not in names:
            raise UnreadableError(f"has no segment named {segment}; it has {', '.join(names)}")
    return labels

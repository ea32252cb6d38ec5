"""MetaImage (.mha, or .mhd with its data beside it), as ITK reads it."""

import re
from pathlib import Path

import numpy as np
import SimpleITK

from ..core.errors import UnreadableError
from .itk import RAS_TO_LPS
from .volume import Volume, checked_size

_MAX_HEADER_BYTES = 2**16


def read_metaimage(path: Path) -> Volume:
    _check_data_file(path)
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        components = reader.GetNumberOfComponents()
        pixel = SimpleITK.Image([1, 1], reader.GetPixelID(), components)
        checked_size((*reader.GetSize(), components), pixel.GetSizeOfPixelComponent())
        image = reader.Execute()
    except RuntimeError:
        raise UnreadableError("is cut short, or is not a MetaImage") from None

    dimensions = image.GetDimension()
    spatial = slice(min(dimensions, 3))
    directions = np.reshape(image.GetDirection(), (dimensions, dimensions)) * image.GetSpacing()
    affine = np.eye(4)
    affine[spatial, spatial] = directions[spatial, spatial]
    affine[spatial, 3] = image.GetOrigin()[spatial]
    values = SimpleITK.GetArrayFromImage(image).T  # this puts any components first
    if image.GetNumberOfComponentsPerPixel() > 1:
        values = np.moveaxis(values, 0, -1)
    return Volume.of_file(values, RAS_TO_LPS @ affine)


def _check_data_file(path: Path) -> None:
    """Refuse a header whose voxels are in a file of another name, whose changes go unnoticed."""
    with path.open("rb") as file:
        header = file.read(_MAX_HEADER_BYTES)
    data_files = re.findall(rb"(?m)^\s*ElementDataFile\s*[=:]\s*(.*?)\s*$", header)
    allowed_names = {"local", *(f"{path.stem}.{suffix}".lower() for suffix in ("raw", "zraw"))}
    if not data_files:
        raise UnreadableError("is not a MetaImage")
    if data_files[0].decode(errors="replace").lower() not in allowed_names:
        raise UnreadableError(
            f"keeps its voxels in another file than {path.stem}.raw; save it as .mha"
        )

"""MetaImage (.mha, or .mhd with its data beside it), as ITK reads it."""

import re
from pathlib import Path

import numpy as np
import SimpleITK

from ..core.errors import UnreadableError
from .itk import FLIP
from .volume import Volume, checked_size


def read_metaimage(path: Path) -> Volume:
    _require_own_data(path)
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        one = SimpleITK.Image([1, 1], reader.GetPixelID(), reader.GetNumberOfComponents())
        checked_size(
            (*reader.GetSize(), reader.GetNumberOfComponents()), one.GetSizeOfPixelComponent()
        )
        image = reader.Execute()
    except RuntimeError:
        raise UnreadableError("is cut short, or is not a MetaImage") from None

    dimensions = image.GetDimension()
    used = min(dimensions, 3)
    directions = np.reshape(image.GetDirection(), (dimensions, dimensions)) * image.GetSpacing()
    affine = np.eye(4)
    affine[:used, :used], affine[:used, 3] = directions[:used, :used], image.GetOrigin()[:used]
    values = SimpleITK.GetArrayFromImage(image).T  # any components come first now
    if image.GetNumberOfComponentsPerPixel() > 1:
        values = np.moveaxis(values, 0, -1)
    return Volume.of_file(values, FLIP @ affine)


def _require_own_data(path: Path) -> None:
    """A header can name any file as its data. Only one whose changes are noticed is read."""
    with path.open("rb") as file:
        named = re.findall(rb"(?m)^\s*ElementDataFile\s*[=:]\s*(.*?)\s*$", file.read(2**16))
    allowed = {"local", *(f"{path.stem}.{suffix}".lower() for suffix in ("raw", "zraw"))}
    if not named:
        raise UnreadableError("is not a MetaImage")
    if named[0].decode(errors="replace").lower() not in allowed:
        raise UnreadableError(
            f"keeps its voxels in another file than {path.stem}.raw; save it as .mha"
        )

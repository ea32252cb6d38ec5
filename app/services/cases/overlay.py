"""The screenshot of images that belong to no study."""

import os
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...imaging.read import ImageLike
from .standalone_case import Masks, load_as_case

if TYPE_CHECKING:
    from PIL.Image import Image


def overlay(
    scan: ImageLike | None = None,
    expert: ImageLike | None = None,
    masks: Masks | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    **view: Any,
) -> "Image":
    """Return the screenshot as a Pillow image. `masks` is one image, several, or a dict by label.

    `view` takes `style`, `sides`, `palette`, `arrangement`, `opacity` and `contrast`.
    """
    from ...render.layers import Layers
    from ...render.sheet import draw_sheet
    from ...render.view import EXPERT_STYLE, MaskStyle, View, colour_at

    case_files, loaded = load_as_case(scan, expert, () if masks is None else masks)
    for mask in loaded.masks.values():
        if mask.reading is None:
            raise InputError(mask.problem)
    if loaded.scene is None or (scan is not None and loaded.scene.scan is None):
        raise InputError(loaded.scan_problem or "there is no image to draw")
    display = View(**view)
    styles = [EXPERT_STYLE] if case_files.expert else []
    styles += [
        MaskStyle(name, name, colour_at(index, display.palette), str(index + 1))
        for index, name in enumerate(case_files.masks)
    ]
    picture = draw_sheet({"": Layers.of_case(loaded.scene, loaded.shapes)}, styles, display)
    if out is not None:
        picture.save(out)
    return picture

"""The stage that cuts a case's picture into layers."""

from ..render.layers import Layers
from .loaded import LoadedCase
from .stage import PICTURE, PICTURE_BEFORE_REVIEW


def draw_case(loaded_case: LoadedCase) -> dict[str, bytes]:
    """Return the layers. Which slices they show would reveal a correction, hence two pictures."""
    by_picture = {PICTURE: loaded_case}
    if (unreviewed_case := loaded_case.before_review) is not loaded_case:
        by_picture[PICTURE_BEFORE_REVIEW] = unreviewed_case
    return {
        picture: Layers.of_case(case.scene, case.shapes).to_bytes()
        for picture, case in by_picture.items()
        if case.scene
    }

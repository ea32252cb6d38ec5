"""The stage that cuts a case's picture into layers."""

from ..render.layers import Layers
from .loaded import LoadedCase
from .stage import PICTURE, PICTURE_BEFORE_REVIEW


def draw_case(loaded: LoadedCase) -> dict[str, bytes]:
    """Return the layers. Which slices they show would reveal a correction, hence two pictures."""
    versions = {PICTURE: loaded}
    if (before := loaded.before_review) is not loaded:
        versions[PICTURE_BEFORE_REVIEW] = before
    return {
        name: Layers.of_case(own.scene, own.shapes).to_bytes()
        for name, own in versions.items()
        if own.scene
    }

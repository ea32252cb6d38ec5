"""A person's options for a picture, and the colours that follow from them."""

from dataclasses import dataclass
from typing import Literal

from ..core.words import EXPERT

Style = Literal["outline", "fill", "agreement"]
Sides = Literal["neurological", "radiological"]
Palette = Literal["paper", "colour-blind"]
Arrangement = Literal["together", "side-by-side"]

EXPERT_COLOUR = "#ffffff"
_METHOD_COLOURS: dict[Palette, list[str]] = {
    "paper": ["#ff4d4d", "#ffe14d", "#3ddc68", "#ff7ce5", "#ffa03d", "#8c9bff", "#b8f0d8"],
    # Okabe and Ito's set, without its black.
    "colour-blind": ["#e69f00", "#56b4e9", "#cc79a7", "#f0e442", "#009e73", "#d55e00", "#0072b2"],
}
AGREEMENT_COLOURS: dict[Palette, dict[str, str]] = {
    "paper": {"hit": "#3ddc68", "missed": "#4d9bff", "false": "#ff4d4d"},
    "colour-blind": {"hit": "#f0e442", "missed": "#56b4e9", "false": "#d55e00"},
}


def colour_at(index: int, palette: Palette = "paper") -> str:
    """Return the colour of the method at an index, as #rrggbb. The palette repeats."""
    colours = _METHOD_COLOURS[palette]
    return colours[index % len(colours)]


@dataclass(frozen=True)
class MaskStyle:
    """How one mask is drawn and named in a picture."""

    name: str  # of its layer
    label: str
    colour: str
    tag: str = ""  # written beside the mask, so that colour is never the only cue


EXPERT_STYLE = MaskStyle(EXPERT, "Expert", EXPERT_COLOUR)


@dataclass(frozen=True)
class View:
    """How a picture is painted from its layers. Changing it reads no volume."""

    style: Style = "outline"
    sides: Sides = "neurological"
    palette: Palette = "paper"
    arrangement: Arrangement = "together"
    opacity: float = 0.5  # of a fill, from 0 to 1
    contrast: float = 1.0  # a factor on the scan's greys

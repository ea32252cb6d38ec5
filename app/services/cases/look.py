"""How a request asks to see a case."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Annotated

from pydantic import BaseModel, Field

from ...core.case import CaseFiles
from ...core.contrasts import scan_names
from ...core.words import EXPERT
from ...render.view import Arrangement, MaskStyle, Palette, Sides, Style, View
from ..access.visibility import Visibility
from .selection import Text


class Look(BaseModel):
    style: Style = View.style
    sides: Sides = View.sides
    palette: Palette = View.palette
    arrangement: Arrangement = View.arrangement
    opacity: Annotated[float, Field(ge=0, le=1)] = View.opacity
    contrast: Annotated[float, Field(ge=0.5, le=3)] = View.contrast
    scan: Text = Field(default="", description="One of the case's `scans`; else its first")
    beside: Text = Field(default="", description="Another of them, to show side by side")
    method: Text = Field(default="", description="Show this method alone, with the expert's mask")
    hide: list[Text] = Field(default=[], description="A method, or expert; repeat it for several")

    @property
    def view(self) -> View:
        return View(**{field.name: getattr(self, field.name) for field in fields(View)})

    def scans_of(self, case: CaseFiles) -> list[str]:
        """Return the one or two scans to show. A choice that the case lacks falls away."""
        names = scan_names(case) or [""]
        first = self.scan if self.scan in names else names[0]
        return [first, *([self.beside] if self.beside in names and self.beside != first else [])]

    def styles(self, visibility: Visibility, case: str, layers: Iterable[str]) -> list[MaskStyle]:
        """Return a style for each of the layers that is to be drawn."""
        if self.method:
            visibility.key_of(case, self.method)
        return [
            style
            for name, style in visibility.styles(case, layers, self.palette).items()
            if name not in self.hide and (self.method in ("", name) or name == EXPERT)
        ]

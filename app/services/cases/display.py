"""A person's options for the picture of a case."""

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


class Display(BaseModel):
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
        """The options that the renderer takes."""
        return View(**{field.name: getattr(self, field.name) for field in fields(View)})

    def scans_of(self, case_files: CaseFiles) -> list[str]:
        """Return the names of the one or two scans to show, ignoring any that the case lacks."""
        names = scan_names(case_files) or [""]
        first = self.scan if self.scan in names else names[0]
        has_second = self.beside in names and self.beside != first
        return [first, self.beside] if has_second else [first]

    def styles(self, visibility: Visibility, case: str, layers: Iterable[str]) -> list[MaskStyle]:
        """Return a style for each of the layers that is to be drawn."""
        if self.method:
            visibility.key_of(case, self.method)  # refuses a method that is unknown or hidden
        return [
            style
            for name, style in visibility.styles(case, layers, self.palette).items()
            if name not in self.hide and (self.method in ("", name) or name == EXPERT)
        ]

"""A case's screenshot, painted from its cached layers the way one person wants to see it."""

from dataclasses import fields
from typing import Annotated

from pydantic import BaseModel, Field

from ...core.errors import NotFoundError, UnavailableError
from ...core.words import EXPERT
from ...render.arrange import HEIGHT, WIDTH, arrange, voxel_at
from ...render.layers import Layers
from ...render.sheet import Encoding, draw_sheet, encode
from ...render.view import Arrangement, Ink, Palette, Sides, Style, View
from ...store import cases
from ..access.user import User
from ..access.visibility import Sight
from ..preparation.jobs import wait_until_prepared
from ..study import Study
from .rows import no_such_case
from .selection import Text


class Look(BaseModel):
    style: Style = "outline"
    sides: Sides = "neurological"
    palette: Palette = "paper"
    arrangement: Arrangement = "together"
    opacity: Annotated[float, Field(ge=0, le=1)] = 0.5
    contrast: Annotated[float, Field(ge=0.5, le=3)] = 1.0
    method: Text = Field(default="", description="Show this method alone, with the expert's mask")
    hide: list[Text] = Field(default=[], description="A method, or expert; repeat it for several")

    @property
    def view(self) -> View:
        return View(**{field.name: getattr(self, field.name) for field in fields(View)})

    def inks(self, sight: Sight, case: str, layers: Layers) -> list[Ink]:
        if self.method:
            sight.key_of(case, self.method)
        return [
            ink
            for name, ink in sight.inks(case, layers.masks, self.palette).items()
            if name not in self.hide and (self.method in ("", name) or name == EXPERT)
        ]


def screenshot(study: Study, user: User, case: str, look: Look, encoding: Encoding) -> bytes:
    layers = _layers(study, case)
    inks = look.inks(Sight.of(study, user, case), case, layers)
    return encode(draw_sheet(layers, inks, look.view, case), encoding)


def voxel_under(
    study: Study, user: User, case: str, look: Look, x: float, y: float
) -> list[int] | None:
    """`x` and `y` run from 0 to 1 across and down the screenshot."""
    layers = _layers(study, case)
    methods = [
        ink for ink in look.inks(Sight.of(study, user, case), case, layers) if ink.name != EXPERT
    ]
    for place in arrange(layers.frame, methods, look.view):
        if (voxel := voxel_at(layers.frame, place, x * WIDTH, y * HEIGHT, look.view)) is not None:
            return [int(index) for index in voxel]
    return None


def _layers(study: Study, case: str) -> Layers:
    for _ in range(3):
        with study.db.read() as connection:
            row = cases.get(connection, case)
        if row is None:
            raise no_such_case(case)
        if not row.due:
            if row.picture is None:
                raise NotFoundError(f"case {case} has no picture: none of its files can be read")
            if stored := study.pictures.get(row.picture):
                return Layers.from_bytes(stored)
            with study.db.write() as connection:  # it left the cache
                cases.hurry(connection, [case], due=True)
        wait_until_prepared(study, [case])
    raise UnavailableError(f"the picture of case {case} keeps changing; try again")

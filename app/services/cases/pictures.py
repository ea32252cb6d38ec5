"""A case's screenshot, painted from its cached layers the way one person wants to see it."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.case import CaseFiles, Roots
from ...core.contrasts import scan_names
from ...core.errors import InputError
from ...core.words import EXPERT
from ...pipeline.images import shown_scan
from ...pipeline.stages import DRAW
from ...render.arrange import HEIGHT, WIDTH, arrange, voxel_at
from ...render.layers import Layers
from ...render.sheet import Encoding, draw_sheet, encode
from ...render.view import MaskStyle
from ...store import cases
from ...store.database import Database
from ..access.user import User
from ..access.visibility import Visibility
from ..preparation.stage_files import StageFiles
from .look import Look
from .rows import picture_names


@dataclass(frozen=True)
class Pictures:
    db: Database
    roots: Roots
    files: StageFiles

    def screenshot(self, user: User, case: str, look: Look, encoding: Encoding) -> bytes:
        layers, styles, files = self._layers(user, case, look)
        stored = next(iter(scan_names(files)), "")
        scans = dict(
            (name, layers) if name == stored else self._on_another_scan(layers, files, name)
            for name in look.scans_of(files)
        )
        return encode(draw_sheet(scans, styles, look.view, case), encoding)

    def voxel_under(
        self, user: User, case: str, look: Look, x: float, y: float
    ) -> list[int] | None:
        """Return the voxel at a point. `x` and `y` run from 0 to 1 across and down the picture."""
        layers, styles, files = self._layers(user, case, look)
        frame, methods = layers.frame, [style for style in styles if style.name != EXPERT]
        for place in arrange(frame, methods, look.view, look.scans_of(files)):
            if (voxel := voxel_at(frame, place, x * WIDTH, y * HEIGHT, look.view)) is not None:
                return [int(index) for index in voxel]
        return None

    def _on_another_scan(self, layers: Layers, files: CaseFiles, name: str) -> tuple[str, Layers]:
        """Return a heading and the layers. A broken scan must not cost the reviewer the picture."""
        try:
            return name, layers.with_scan(shown_scan(files, name, self.roots.locate).greys)
        except InputError:
            return f"{name} cannot be read", replace(layers, scan=np.zeros_like(layers.scan))

    def _layers(
        self, user: User, case: str, look: Look
    ) -> tuple[Layers, list[MaskStyle], CaseFiles]:
        """Return the layers that a person may see, their masks' styles, and the case's files."""
        with self.db.read() as session:
            files, visibility = cases.get(session, case).files, Visibility.of(session, user, case)
        names = picture_names(with_corrections=visibility.sees_corrections)
        layers = Layers.from_bytes(self.files.wait_for(case, DRAW, *names))
        return layers, look.styles(visibility, case, layers.masks), files

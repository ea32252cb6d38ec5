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
from .case_view import picture_names
from .display import Display


@dataclass(frozen=True)
class Pictures:
    db: Database
    roots: Roots
    stage_files: StageFiles

    def screenshot(self, user: User, case: str, display: Display, encoding: Encoding) -> bytes:
        """Return the image file of a case's screenshot."""
        layers, styles, case_files = self._visible_layers(user, case, display)
        cached_scan = next(iter(scan_names(case_files)), "")
        layers_by_heading = dict(
            (scan, layers) if scan == cached_scan else self._on_scan(layers, case_files, scan)
            for scan in display.scans_of(case_files)
        )
        return encode(draw_sheet(layers_by_heading, styles, display.view, case), encoding)

    def voxel_under(
        self, user: User, case: str, display: Display, x: float, y: float
    ) -> list[int] | None:
        """Return the voxel under a click. `x` and `y` run from 0 to 1 across and down the sheet."""
        layers, styles, case_files = self._visible_layers(user, case, display)
        method_styles = [style for style in styles if style.name != EXPERT]
        for panel in arrange(
            layers.frame, method_styles, display.view, display.scans_of(case_files)
        ):
            voxel = voxel_at(layers.frame, panel, x * WIDTH, y * HEIGHT, display.view)
            if voxel is not None:
                return [int(index) for index in voxel]
        return None

    def _on_scan(self, layers: Layers, case_files: CaseFiles, scan: str) -> tuple[str, Layers]:
        """Return a heading, and the layers over another of the case's scans.

        A scan that cannot be read is drawn black, so that the reviewer still sees the masks.
        """
        try:
            return scan, layers.with_scan(shown_scan(case_files, scan, self.roots.locate).greys)
        except InputError:
            return f"{scan} cannot be read", replace(layers, scan=np.zeros_like(layers.scan))

    def _visible_layers(
        self, user: User, case: str, display: Display
    ) -> tuple[Layers, list[MaskStyle], CaseFiles]:
        """Return the layers that a person may see, their masks' styles, and the case's files."""
        with self.db.read() as session:
            case_files = cases.get(session, case).files
            visibility = Visibility.of(session, user, case)
        names = picture_names(with_corrections=visibility.sees_corrections)
        layers = Layers.from_bytes(self.stage_files.wait_for(case, DRAW, *names))
        return layers, display.styles(visibility, case, layers.masks), case_files

"""The final masks in standard space as a BIDS derivative, with their transforms and overlap."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...anatomy.template import STANDARD_GRID
from ...core.anatomy import FIT_WORDS, SPACE_NAME, Fit
from ...core.errors import ConflictError
from ...core.units import MM3_PER_ML
from ...imaging.itk import write_as_ants
from ...imaging.warping import unpack_warp
from ...imaging.write import mask_file, nifti_gz
from ...pipeline.stage import WARP
from ...store import cases
from ...tables.write import as_csv
from ..access.user import User
from ..cases.mask_row import MaskRow
from ..correction.derivative import DerivativeFiles
from ..correction.final_export import FinalExport, FinalFile
from .overlap import OverlapMap
from .overview import CohortOverview
from .standard_masks import StandardMasks

OVERLAP_FILE = f"lesion_overlap_space-{SPACE_NAME}.nii.gz"
_LEFT_OUT_FILE = "cases_not_in_standard_space.csv"


@dataclass(frozen=True)
class StandardExport:
    final_export: FinalExport
    overview: CohortOverview
    masks: StandardMasks

    def files(self, user: User) -> DerivativeFiles:
        """Yield the derivative's files, once every final mask has had its registration."""
        with_finals = self.overview.members(user).with_finals
        self.final_export.watcher.recheck([member.case for member in with_finals])
        members = {
            member.case: member for member in self.overview.once_registered(user).with_finals
        }
        overlap = OverlapMap()

        def in_standard_space(row: MaskRow, stem: str) -> FinalFile | None:
            with self.final_export.db.read() as session:
                stored_mask = cases.masks_of(session, [row.case])[row.case][row.method]
            member = members.get(row.case)
            if member is None or (member.method, member.location) != (
                row.method,
                stored_mask.location,
            ):
                raise ConflictError(f"the final mask of case {row.case} just changed; export again")
            if not (member.location and member.fit):
                return None
            mask = self.masks.read(row.case, member.location)
            transforms = self._transforms(row.case, member.fit, stem)
            overlap.add(mask)
            sidecar = {
                "Registration": FIT_WORDS[member.fit.kind],
                "RegistrationFit": member.fit.score,
                "Interpolation": "nearest neighbour",
                "NativeVolumeMillilitres": (member.volume_mm3 or 0) / MM3_PER_ML,
                # In the order that antsApplyTransforms takes them.
                "Transforms": sorted(name for name in transforms if "Inverse" not in name)[::-1],
            }
            return FinalFile(mask_file(mask), SPACE_NAME, sidecar, transforms)

        not_bids = OVERLAP_FILE, _LEFT_OUT_FILE, "xfm/"
        yield from self.final_export.files(user, in_standard_space, not_bids)
        dtype = np.int16 if len(members) <= np.iinfo(np.int16).max else np.int32
        yield OVERLAP_FILE, nifti_gz(overlap.counts, STANDARD_GRID, dtype)
        left_out = (
            {"case": case, "why": member.registration, "detail": member.fit and member.fit.problem}
            for case, member in members.items()
            if not member.location
        )
        yield _LEFT_OUT_FILE, b"".join(as_csv(("case", "why", "detail"), left_out))

    def _transforms(self, case: str, fit: Fit, stem: str) -> dict[str, bytes]:
        """Return a case's transforms as ANTs files, by their paths in the derivative."""
        if fit.kind == "standard":
            return {}
        warp = unpack_warp(self.masks.registration_file(case, WARP))
        with TemporaryDirectory() as folder:
            paths = write_as_ants(warp, Path(folder, f"{Path(stem).name}_to-{SPACE_NAME}_"))
            return {f"xfm/{path.name}": path.read_bytes() for path in paths}

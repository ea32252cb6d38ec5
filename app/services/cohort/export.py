"""The final masks in standard space as a BIDS derivative, with their transforms and overlap."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...anatomy.template import STANDARD
from ...core.anatomy import FIT_WORDS, SPACE_NAME, Fit
from ...core.errors import ConflictError
from ...imaging.itk import write_as_ants
from ...imaging.mask import slices
from ...imaging.warping import unpack_warp
from ...imaging.write import mask_file, nifti_gz
from ...pipeline.stage import WARP
from ...store import cases
from ...tables.write import as_csv
from ..access.user import User
from ..cases.mask_row import MaskRow
from ..correction.derivative import Files
from ..correction.finals import FinalFile, Finals
from .overview import CohortOverview
from .standard_masks import StandardMasks

OVERLAP_FILE = f"lesion_overlap_space-{SPACE_NAME}.nii.gz"
LEFT_OUT = "cases_not_in_standard_space.csv"


@dataclass(frozen=True)
class StandardExport:
    finals: Finals
    overview: CohortOverview
    masks: StandardMasks

    def files(self, user: User) -> Files:
        self.finals.watcher.recheck([own.case for own in self.overview.members(user).with_finals])
        members = {own.case: own for own in self.overview.once_registered(user).with_finals}
        overlap = np.zeros(STANDARD.shape, np.int32, order="F")

        def in_standard_space(row: MaskRow, stem: str) -> FinalFile | None:
            with self.finals.db.read() as session:
                stored = cases.masks_of(session, [row.case])[row.case][row.method]
            member = members.get(row.case)
            if member is None or (member.method, member.location) != (row.method, stored.location):
                raise ConflictError(f"the final mask of case {row.case} just changed; export again")
            if not (member.location and member.fit):
                return None
            mask, transforms = (
                self.masks.read(row.case, member.location),
                self._transforms(row.case, member.fit, stem),
            )
            overlap[slices(mask.start, mask.stop)] += mask.voxels
            sidecar = {
                "Registration": FIT_WORDS[member.fit.kind],
                "RegistrationFit": member.fit.score,
                "Interpolation": "nearest neighbour",
                "NativeVolumeMillilitres": (member.volume_mm3 or 0) / 1000,
                # In the order that antsApplyTransforms takes them.
                "Transforms": sorted(name for name in transforms if "Inverse" not in name)[::-1],
            }
            return FinalFile(mask_file(mask), SPACE_NAME, sidecar, transforms)

        yield from self.finals.files(user, in_standard_space, (OVERLAP_FILE, LEFT_OUT, "xfm/"))
        yield (
            OVERLAP_FILE,
            nifti_gz(overlap, STANDARD, np.int16 if len(members) < 2**15 else np.int32),
        )
        left_out = (
            {"case": own.case, "why": own.registration, "detail": own.fit and own.fit.problem}
            for own in members.values()
            if not own.location
        )
        yield LEFT_OUT, b"".join(as_csv(("case", "why", "detail"), left_out))

    def _transforms(self, case: str, fit: Fit, stem: str) -> dict[str, bytes]:
        if fit.kind == "standard":
            return {}
        warp = unpack_warp(self.masks.registration_file(case, WARP))
        with TemporaryDirectory() as folder:
            written = write_as_ants(warp, Path(folder, f"{Path(stem).name}_to-{SPACE_NAME}_"))
            return {f"xfm/{file.name}": file.read_bytes() for file in written}

"""A case's masks for use outside of it: in a file of their own, or in a map of many cases."""

from dataclasses import replace

from ..core.case import CaseFiles
from ..imaging.mask import Mask
from .load import load_case
from .sources import Locate


def load_for_export(case: CaseFiles, method: str, locate: Locate) -> tuple[Mask | None, str | None]:
    """Return one mask, never resampled, and its digest. A crop is put back on the full grid."""
    source = case.masks[method]
    loaded_case = load_case(case if source.basis else replace(case, masks={method: source}), locate)
    reading = loaded_case.masks[method].reading
    alignment = loaded_case.masks[method].alignment
    if reading is None or loaded_case.scene is None:
        return None, None
    mask = loaded_case.scene.masks[method] if alignment in ("crop", "empty") else reading.mask
    return mask, reading.mask.digest


def masks_in_space(case: CaseFiles, locate: Locate) -> dict[str, Mask]:
    """Return the masks that share a space. The scan is not read, unless it is what places them."""
    needs_scan = not case.expert or any(source.transform for source in case.masks.values())
    loaded_case = load_case(case if needs_scan else replace(case, scan=None), locate)
    return {name: loaded_case.exact(name) for name in loaded_case.in_space}

"""From a scan's values to greys, and what is particular to CT and to diffusion scans."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.contrasts import CT, CT_WINDOWS
from ..core.errors import UnreadableError
from .grid import Array
from .volume import Volume

_WHITE = 240  # leaves a little room above
_AIR_HU, _LEAST_TISSUE_HU, _UNSIGNED_HU = -1000, -300, 1024
_LEAST_HIGH_B = 200


@dataclass(frozen=True)
class Window:
    """In the file's raw values, before any scaling."""

    black: float
    white: float
    air: float | None = None  # where it is known, as on a CT with its skull

    def grey(self, values: Array) -> Array:
        grey = np.subtract(values, self.black, dtype=np.float32)
        grey *= _WHITE / (self.white - self.black)
        return np.asarray(np.fmin(np.fmax(grey, 0, out=grey), 255, out=grey).astype(np.uint8))


def ct_window(scan: Volume, name: str) -> Window | None:
    """Return one of the CT windows, or None if the values are not Hounsfield units."""
    is_named = name in CT_WINDOWS
    if not (is_named or scan.intercept or scan.raw.dtype.kind in "if"):
        return None
    steps = tuple(slice(None, None, max(length // 16, 1)) for length in scan.raw.shape)
    values = scan.scaled(scan.raw[steps]).astype(np.float32)
    for offset in (0, _UNSIGNED_HU)[: 1 + is_named]:
        soft = (values > offset + 10) & (values < offset + 70)
        has_air = (values < offset + _AIR_HU + 200).mean() > 0.05
        solid = values > offset + (_LEAST_TISSUE_HU if has_air else 0)
        if soft.sum() > 0.25 * solid.sum() and (has_air or is_named):
            limits = (*CT_WINDOWS.get(name, CT_WINDOWS[CT]), _LEAST_TISSUE_HU if has_air else 0)
            return Window(*((hu + offset - scan.intercept) / scan.slope for hu in limits))
    return None


def volume_to_show(
    scan: Volume, b_values: Path | None, *, is_dwi: bool
) -> tuple[Volume, str | None]:
    """Return a series' first volume or, of a diffusion scan, its high-b mean; and say which."""
    if scan.volumes == 1 or scan.series is None:
        return scan, None
    if b_values and b_values.is_file():
        listed = np.array(b_values.read_text("utf-8-sig").replace(",", " ").split(), float)
        if len(listed) != scan.volumes:
            raise UnreadableError(f"has {scan.volumes} volumes, but its .bval lists {len(listed)}")
        high, which = listed >= max(0.9 * listed.max(), _LEAST_HIGH_B), f"b = {listed.max():g}"
    else:  # diffusion weighting darkens the whole head
        brightness = np.nanmean(scan.series[::4, ::4], axis=(0, 1, 2))
        high, which = is_dwi & (brightness < 0.7 * brightness.max()), "a high b"
    if not high.any():
        return scan, f"holds {scan.volumes} volumes; the first is shown"
    total = np.zeros(scan.series.shape[:3], np.float32, order="F")
    for number in np.flatnonzero(high):
        total += scan.series[..., number]
    mean = replace(scan, raw=scan.grid.from_stored(total / np.float32(high.sum())), series=None)
    return mean, f"holds {scan.volumes} volumes; the mean of the {high.sum()} with {which} is shown"

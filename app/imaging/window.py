"""From a scan's values to greys, and the fixed windows of a CT."""

from dataclasses import dataclass

import numpy as np

from ..core.contrasts import CT, CT_WINDOWS
from .grid import Array
from .volume import Volume

_WHITE_GREY = 240  # leaves a little room above

_SAMPLES = 16  # along each axis, to tell whether a scan is a CT
_HIGHEST_AIR_HU = -800  # air itself is -1000
_MIN_TISSUE_HU = -300
_SOFT_TISSUE_HU = (10, 70)
_UNSIGNED_OFFSET_HU = 1024  # which is added where a file cannot hold negative values
_MIN_AIR_SHARE = 0.05  # of the image
_MIN_SOFT_SHARE = 0.25  # of all that is not air


@dataclass(frozen=True)
class Window:
    """The range of a scan that is shown, in the file's raw values, before any scaling."""

    black: float
    white: float
    air: float | None = None  # the level below which all is air, where it is known, as on a CT

    def grey(self, values: Array) -> Array:
        """Return raw values as 8-bit greys. NaN is black."""
        greys = np.subtract(values, self.black, dtype=np.float32)
        greys *= _WHITE_GREY / (self.white - self.black)
        return np.asarray(np.fmin(np.fmax(greys, 0, out=greys), 255, out=greys).astype(np.uint8))


def ct_window(scan: Volume, name: str) -> Window | None:
    """Return one of the CT windows, or None if the values are not Hounsfield units.

    Unless `name` is that of a CT window, a scan counts as a CT only if it shows air.
    """
    is_named = name in CT_WINDOWS
    if not (is_named or scan.intercept or scan.raw.dtype.kind in "if"):
        return None
    steps = tuple(slice(None, None, max(length // _SAMPLES, 1)) for length in scan.raw.shape)
    sample = scan.scaled(scan.raw[steps]).astype(np.float32)
    for offset in (0, _UNSIGNED_OFFSET_HU) if is_named else (0,):
        is_soft = (sample > offset + _SOFT_TISSUE_HU[0]) & (sample < offset + _SOFT_TISSUE_HU[1])
        has_air = (sample < offset + _HIGHEST_AIR_HU).mean() > _MIN_AIR_SHARE
        background_hu = _MIN_TISSUE_HU if has_air else 0
        is_solid = sample > offset + background_hu
        if is_soft.sum() > _MIN_SOFT_SHARE * is_solid.sum() and (has_air or is_named):
            levels_hu = (*CT_WINDOWS.get(name, CT_WINDOWS[CT]), background_hu)
            return Window(*((hu + offset - scan.intercept) / scan.slope for hu in levels_hu))
    return None

"""The one volume that stands for a scan of several, such as a diffusion scan."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import UnreadableError
from .volume import Volume

_MIN_HIGH_B = 200  # s/mm²
_SHELL_SHARE = 0.9  # of the highest b-value, for a volume to be of the same shell
_MAX_BRIGHTNESS_SHARE = 0.7  # of the brightest volume, for one with a high b-value
_SAMPLE_STEP_VOXELS = 4


def volume_to_show(
    scan: Volume, bval_path: Path | None, *, is_dwi: bool
) -> tuple[Volume, str | None]:
    """Return a scan's first volume or, of a diffusion scan, its high-b mean; and a note on it."""
    if scan.volumes == 1 or scan.series is None:
        return scan, None
    if bval_path and bval_path.is_file():
        b_values = np.array(bval_path.read_text("utf-8-sig").replace(",", " ").split(), float)
        if len(b_values) != scan.volumes:
            raise UnreadableError(
                f"has {scan.volumes} volumes, but its .bval lists {len(b_values)}"
            )
        is_high = b_values >= max(_SHELL_SHARE * b_values.max(), _MIN_HIGH_B)
        shell = f"b = {b_values.max():g}"
    else:  # diffusion weighting darkens the whole head
        sample = scan.series[::_SAMPLE_STEP_VOXELS, ::_SAMPLE_STEP_VOXELS]
        brightness = np.nanmean(sample, axis=(0, 1, 2))
        is_high = is_dwi & (brightness < _MAX_BRIGHTNESS_SHARE * brightness.max())
        shell = "a high b"
    if not is_high.any():
        return scan, f"holds {scan.volumes} volumes; the first is shown"
    total, count = np.zeros(scan.series.shape[:3], np.float32, order="F"), is_high.sum()
    for index in np.flatnonzero(is_high):
        total += scan.series[..., index]
    mean = replace(scan, raw=scan.grid.from_stored(total / np.float32(count)), series=None)
    return mean, f"holds {scan.volumes} volumes; the mean of the {count} with {shell} is shown"

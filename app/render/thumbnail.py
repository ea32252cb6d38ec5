"""One small slice of any image, by which a person can tell what kind of image it is."""

import numpy as np
from PIL import Image

from ..imaging.grid import Array
from ..imaging.resample import resample_scan
from ..imaging.volume import Volume
from .arrange import fitted_size_px

_THUMBNAIL_PX = 192  # its longer side
_WHITE_PERCENTILE = 99.5  # so that a few bright voxels do not darken a scan
_TINT_RGB = np.array([255, 77, 77])
_TINT_OPACITY = 0.7


def draw_thumbnail(volume: Volume, scan: Volume | None = None) -> Image.Image:
    """Return the axial slice in which the image holds most: in red over the scan, or alone."""
    slice_sums = np.abs(np.nan_to_num(volume.scaled(volume.raw[::2, ::2]))).sum(axis=(0, 1))
    z = int(slice_sums.argmax()) if slice_sums.any() else len(slice_sums) // 2
    values = volume.scaled(volume.raw[:, :, z : z + 1])
    if scan:
        tint = _normalised(values, 100)
        plane = volume.grid.box(np.array([0, 0, z]), np.array([*values.shape[:2], z + 1]))
        greys = 255 * _normalised(resample_scan(scan, plane), _WHITE_PERCENTILE)
        rgb = greys * (1 - _TINT_OPACITY * tint) + _TINT_OPACITY * tint * _TINT_RGB
    else:
        rgb = _normalised(values, _WHITE_PERCENTILE) * np.full(3, 255)
    picture = Image.fromarray(np.ascontiguousarray(rgb.swapaxes(0, 1)[::-1], np.uint8))
    size_px = fitted_size_px(volume.grid.spacing[:2] * values.shape[:2], _THUMBNAIL_PX)
    return picture.resize(size_px, Image.Resampling.BILINEAR)


def _normalised(values: Array, top_percentile: float) -> Array:
    """Return the values scaled from 0 at their least to 1 at a percentile, and clipped there."""
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = values.min(), np.percentile(values, top_percentile)
    return np.asarray(np.clip((values - low) / ((high - low) or 1), 0, 1))

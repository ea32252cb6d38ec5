"""One small slice of any image, by which a person can tell what kind of image it is."""

import numpy as np
from PIL import Image

from ..imaging.grid import Array
from ..imaging.resample import resample_scan
from ..imaging.volume import Volume

_PIXELS = 192
_TINT = np.array([255, 77, 77])


def draw_thumbnail(volume: Volume, scan: Volume | None = None) -> Image.Image:
    """Draw the axial slice in which the image holds most: in red over the scan, or alone."""
    weight = np.abs(np.nan_to_num(volume.scaled(volume.raw[::2, ::2]))).sum(axis=(0, 1))
    level = int(weight.argmax()) if weight.any() else len(weight) // 2
    own = _from_0_to_1(volume.scaled(volume.raw[:, :, level]), 100 if scan else 99.5)[..., None]
    colours = own * np.full(3, 255)
    if scan:
        plane = volume.grid.box(np.array([0, 0, level]), np.array([*own.shape[:2], level + 1]))
        under = 255 * _from_0_to_1(resample_scan(scan, plane), 99.5)
        colours = under * (1 - 0.7 * own) + 0.7 * own * _TINT
    size_mm = volume.grid.spacing[:2] * own.shape[:2]
    width, height = np.maximum(size_mm * _PIXELS / size_mm.max(), 1).astype(int).tolist()
    picture = Image.fromarray(np.ascontiguousarray(colours.swapaxes(0, 1)[::-1], np.uint8))
    return picture.resize((width, height), Image.Resampling.BILINEAR)


def _from_0_to_1(values: Array, percentile: float) -> Array:
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    low, high = values.min(), np.percentile(values, percentile)
    return np.asarray(np.clip((values - low) / ((high - low) or 1), 0, 1))

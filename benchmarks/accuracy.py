"""The overlap of two masks, and the classes of volume that it is reported by."""

import math

from lesionqc.core.units import MM3_PER_ML
from lesionqc.imaging.mask import Mask

# Each class, with the volume in mL that its lesions stay below.
VOLUME_CLASSES = {"Under 1 mL": 1, "1 to 10": 10, "10 to 100": 100, "Over 100": math.inf}


def volume_ml(mask: Mask) -> float:
    return mask.volume_mm3 / MM3_PER_ML


def volume_class(lesion: Mask) -> str:
    """Return the name of the class that a lesion's volume falls in."""
    return next(name for name, limit_ml in VOLUME_CLASSES.items() if volume_ml(lesion) < limit_ml)


def dice(first: Mask, second: Mask) -> float:
    """Return the Dice coefficient, which is 0 for two empty masks."""
    return 2 * (first & second).count / ((first.count + second.count) or 1)

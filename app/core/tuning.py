"""The settings at which a probability map is tried, and the metrics by which one is chosen."""

from typing import Literal, get_args

TunedMetric = Literal["dice", "lesion_f1_matched", "lesion_f1", "volume_error_mm3"]

TUNED: tuple[TunedMetric, ...] = get_args(TunedMetric)
THRESHOLDS = tuple(step / 20 for step in range(1, 20))
MIN_ML = (0, 0.01, 0.03, 0.1, 0.3, 1, 3)  # smaller clusters are dropped
USUAL = THRESHOLDS.index(0.5), 0

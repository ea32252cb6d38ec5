"""Numbers as people read them, in pages, the report and the terminal."""

from typing import Any

from .measurement import METRICS
from .units import MM3_PER_ML
from .words import POLICIES

_MIN_PLAIN_P = 0.001  # a smaller one is printed with an exponent
_SHARES = ("pass_rate", "rate", "first", "agreement", "share_of_region", "share_of_lesion")
_OF_THE_METRIC = (
    *("mean", "sd", "median", "q1", "q3", "min", "max", "lower", "upper", "difference"),
    *POLICIES,
)


def label_of(metric: str) -> str:
    """Return a metric's label, with volumes in mL. Files hold them in mm³, as their names say."""
    return METRICS[metric].label.replace("mm³", "mL")


def in_shown_unit(value: Any, column: str, metric: str | None) -> Any:
    """Return a cell of a table of results in mL if it is a volume, and otherwise as it is."""
    is_volume = bool(metric and metric.endswith("_mm3") and column in _OF_THE_METRIC)
    return value / MM3_PER_ML if is_volume and value is not None else value


def figure(value: Any, column: str = "") -> str:
    """Return a cell of a table of results as a journal would print it."""
    if value is None:
        return ""
    if isinstance(value, str):
        return label_of(value) if column == "metric" and value in METRICS else value
    if isinstance(value, int):
        return f"{value:,}"
    if column in _SHARES:
        return f"{value:.0%}"
    if column in ("p", "p_uncorrected"):
        return (
            f"{value:.3f}" if value >= _MIN_PLAIN_P else f"{value:.1e}" if value > 0 else "<1e-300"
        )
    digits = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3
    return f"{value:,.{digits}f}".replace("-", "−")

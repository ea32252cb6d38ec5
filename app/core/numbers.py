"""Numbers as people read them, in pages, the report and the terminal."""

from typing import Any

from .measurement import METRICS

_SHARES = ("pass_rate", "rate", "first", "agreement")


def figure(value: Any, column: str = "") -> str:
    """Format a cell of a table of results, as a journal would print it."""
    if value is None:
        return ""
    if isinstance(value, str):
        return METRICS[value].label if column == "metric" and value in METRICS else value
    if isinstance(value, int):
        return f"{value:,}"
    if column in _SHARES:
        return f"{value:.0%}"
    if column in ("p", "p_uncorrected"):
        return f"{value:.3f}" if value >= 0.001 else f"{value:.1e}" if value > 0 else "<1e-300"
    digits = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3
    return f"{value:,.{digits}f}".replace("-", "−")

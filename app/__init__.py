"""Review automated stroke-lesion masks, and compare the methods behind them."""

from typing import TYPE_CHECKING, Any

from .core.errors import LesionQCError

if TYPE_CHECKING:
    from .services.cases.standalone import compare, detect, overlay

__version__ = "0.2.0"
__all__ = ["LesionQCError", "compare", "detect", "overlay"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which read no image start quickly.
    if name in ("compare", "detect", "overlay"):
        from .services.cases import standalone

        return getattr(standalone, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""Review automated stroke-lesion masks, and compare the methods behind them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import LesionQCError

if TYPE_CHECKING:
    from .services.cases.compare import compare
    from .services.cases.detect import detect
    from .services.cases.overlay import overlay

__version__ = "0.2.0"
__all__ = ["LesionQCError", "compare", "detect", "overlay"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which read no image start quickly.
    if name in ("compare", "detect", "overlay"):
        return getattr(import_module(f".services.cases.{name}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

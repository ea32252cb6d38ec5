"""The Python API for files or nibabel images that belong to no study."""

from .compare import compare, compare_many
from .detect import detect
from .overlay import overlay

__all__ = ["compare", "compare_many", "detect", "overlay"]

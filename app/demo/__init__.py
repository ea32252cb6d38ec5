"""A simulated study, for trying lesionqc without any patient's data."""

from .atlas import demo_atlas
from .study import CASES, make_demo

__all__ = ["CASES", "demo_atlas", "make_demo"]

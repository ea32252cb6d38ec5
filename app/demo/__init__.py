"""A simulated study, for trying lesionqc without any patient's data."""

from .atlas import demo_atlas
from .study import CASE_COUNT, make_demo

__all__ = ["CASE_COUNT", "demo_atlas", "make_demo"]

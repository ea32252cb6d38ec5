"""Python runs this first in every process that a test starts: its folder is on PYTHONPATH."""

import runpy
import warnings
from pathlib import Path

warnings.simplefilter("default")
# By its path, as the package `tests` may be out of reach.
runpy.run_path(str(Path(__file__).parents[1] / "warning_log.py"))["watch"]()

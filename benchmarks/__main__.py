"""python -m benchmarks [PART...] measures what the manual reports."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

_PARTS = (
    "peers",
    "breadth",
    "growth",
    "results",
    "hints",
    "durability",
    "standard_space",
    "detection",
)
_THREADS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


def main() -> None:
    os.environ.update(dict.fromkeys(_THREADS, "1"), MPLBACKEND="Agg")  # before any library loads
    parts = sys.argv[1:] or ["peers"]
    if set(parts) - set(_PARTS):
        sys.exit(f"The parts are: {', '.join(_PARTS)}")
    for part in parts:
        with tempfile.TemporaryDirectory() as work:
            import_module(f"benchmarks.{part}").run(Path(work))


if __name__ == "__main__":
    main()

"""The parts of the benchmark. Each module here is one, and has `run(work, size)`."""

import pkgutil
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.size import Size

PARTS = tuple(module.name for module in pkgutil.iter_modules(__path__))


def run_part(part: str, size: Size) -> None:
    """Print a part's tables, and remove the files that it wrote."""
    with TemporaryDirectory() as work:
        import_module(f"{__name__}.{part}").run(Path(work), size)

"""Files that come with a dependency, found without the time that importing it would take."""

from importlib.util import find_spec
from pathlib import Path


def bundled(package: str, path: str) -> Path:
    """Return the path of a file inside an installed package."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(package)
    return Path(spec.origin).parent / path

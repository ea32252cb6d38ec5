"""Files that come with a dependency, found without the time that importing it would take."""

from importlib.util import find_spec
from pathlib import Path


def bundled(package: str, path: str) -> Path:
    found = find_spec(package)
    if found is None or found.origin is None:
        raise ModuleNotFoundError(package)
    return Path(found.origin).parent / path

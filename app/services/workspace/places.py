"""Folders outside the study that hold its scans, tracings or predictions."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import InputError

Places = Mapping[str, Sequence[Path] | None]  # by kind: scans, tracings or predictions
_PLACES_FILE = "places.json"


def find_places(state: Path, named: Places | None = None) -> dict[str, Path]:
    """Return the folders by `kind/name`. Those that are named replace the remembered ones."""
    file = state / _PLACES_FILE
    stored: dict[str, str] = json.loads(file.read_bytes()) if file.exists() else {}
    places = {name: Path(folder) for name, folder in stored.items()}
    for kind, folders in (named or {}).items():
        if folders:
            own = {folder: name for name, folder in places.items() if name.startswith(f"{kind}/")}
            places = {name: folder for name, folder in places.items() if folder not in own}
            places |= _with_names(kind, [_checked(folder, kind) for folder in folders], own)
    if len(set(places.values())) < len(places):
        raise InputError("--scans, --tracings and --predictions each need a folder of their own")
    return places


def remember_places(state: Path, places: Mapping[str, Path]) -> None:
    (state / _PLACES_FILE).write_text(json.dumps({name: str(at) for name, at in places.items()}))


def _checked(folder: Path, kind: str) -> Path:
    if not folder.is_dir():
        raise InputError(f"--{kind} needs a folder, and {folder} is not one")
    return folder.resolve()


def _with_names(kind: str, folders: list[Path], known: dict[Path, str]) -> dict[str, Path]:
    """A folder keeps its name. A new one gets the shortest end of its path that no other has."""
    places = {known[folder]: folder for folder in folders if folder in known}
    new = [folder for folder in dict.fromkeys(folders) if folder not in known]
    for folder in new:
        for length in range(1, len(folder.parts) + 1):
            end = folder.parts[-length:]
            name = f"{kind}/{'_'.join(end).replace('/', '')}"
            if name not in places and sum(other.parts[-length:] == end for other in new) == 1:
                break
        places[name] = folder
    return places

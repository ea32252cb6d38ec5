"""Folders outside the study that hold its scans, tracings or predictions."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import InputError

Places = Mapping[str, Sequence[Path] | None]  # by kind: scans, tracings or predictions
PLACES_FILE = "places.json"


def find_places(state: Path, named: Places | None = None) -> dict[str, Path]:
    """Return the folders by `kind/name`. Those that are named replace the remembered ones."""
    places, ever = (_read(state)[which] for which in ("now", "ever"))
    for kind, folders in (named or {}).items():
        if folders:
            known = {name: at for name, at in ever.items() if name.startswith(f"{kind}/")}
            places = {name: at for name, at in places.items() if name not in known}
            places |= _with_names(kind, [_checked(folder, kind) for folder in folders], known)
    if len(set(places.values())) < len(places):
        raise InputError("--scans, --tracings and --predictions each need a folder of their own")
    return places


def remember_places(state: Path, places: Mapping[str, Path]) -> None:
    stored = {"now": places, "ever": _read(state)["ever"] | dict(places)}
    (state / PLACES_FILE).write_text(json.dumps(stored, default=str))


def _read(state: Path) -> dict[str, dict[str, Path]]:
    file = state / PLACES_FILE
    stored = json.loads(file.read_bytes()) if file.exists() else {"now": {}, "ever": {}}
    return {which: {name: Path(at) for name, at in own.items()} for which, own in stored.items()}


def _checked(folder: Path, kind: str) -> Path:
    if not folder.is_dir():
        raise InputError(f"--{kind} needs a folder, and {folder} is not one")
    return folder.resolve()


def _with_names(kind: str, folders: list[Path], known: dict[str, Path]) -> dict[str, Path]:
    """Name each folder as before, or else by the shortest end of its path that no other has.

    Reviews belong to that name, so it passes to another folder only if the first is gone.
    """
    places = {name: at for name, at in known.items() if at in folders}
    taken = {name for name, at in known.items() if at.is_dir()}
    new = [folder for folder in dict.fromkeys(folders) if folder not in places.values()]
    for folder in new:
        for length in range(1, len(folder.parts) + 1):
            end = folder.parts[-length:]
            name = f"{kind}/{'_'.join(end).replace('/', '')}"
            if name not in taken and sum(other.parts[-length:] == end for other in new) == 1:
                break
        places[name] = folder
    return places

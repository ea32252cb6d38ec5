"""Places: folders outside the study that hold its scans, tracings or predictions."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...core.errors import InputError

Places = Mapping[str, Sequence[Path] | None]  # by kind: scans, tracings or predictions
PLACES_FILE = "places.json"


def find_places(state: Path, named_places: Places | None = None) -> dict[str, Path]:
    """Return the folders by `kind/name`. Named ones replace the remembered ones of their kind."""
    places, past_places = _read_places(state)
    for kind, folders in (named_places or {}).items():
        if folders:
            past_of_kind = {
                name: folder for name, folder in past_places.items() if name.startswith(f"{kind}/")
            }
            places = {name: folder for name, folder in places.items() if name not in past_of_kind}
            checked_folders = [_checked_folder(folder, kind) for folder in folders]
            places |= _by_name(kind, checked_folders, past_of_kind)
    if len(set(places.values())) < len(places):
        raise InputError("--scans, --tracings and --predictions each need a folder of their own")
    return places


def remember_places(state: Path, places: Mapping[str, Path]) -> None:
    """Store the places in use, and add them to those that the study has ever used."""
    _, past_places = _read_places(state)
    record = {"now": places, "ever": past_places | dict(places)}
    (state / PLACES_FILE).write_text(json.dumps(record, default=str))


def _read_places(state: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """Return the places in use, and all that the study has ever used, each by name."""
    file = state / PLACES_FILE
    if not file.exists():
        return {}, {}
    record = json.loads(file.read_bytes())
    places = {name: Path(folder) for name, folder in record["now"].items()}
    past_places = {name: Path(folder) for name, folder in record["ever"].items()}
    return places, past_places


def _checked_folder(folder: Path, kind: str) -> Path:
    """Return the absolute path of a folder, or raise InputError if it is not one."""
    if not folder.is_dir():
        raise InputError(f"--{kind} needs a folder, and {folder} is not one")
    return folder.resolve()


def _by_name(kind: str, folders: list[Path], past_places: dict[str, Path]) -> dict[str, Path]:
    """Return each folder by its earlier name, or else by the shortest unique end of its path.

    Reviews belong to that name, so it passes to another folder only if the first is gone.
    """
    places = {name: folder for name, folder in past_places.items() if folder in folders}
    taken_names = {name for name, folder in past_places.items() if folder.is_dir()}
    new_folders = [folder for folder in dict.fromkeys(folders) if folder not in places.values()]
    for folder in new_folders:
        for length in range(1, len(folder.parts) + 1):
            end = folder.parts[-length:]
            name = f"{kind}/{'_'.join(end).replace('/', '')}"
            is_unique = sum(path.parts[-length:] == end for path in new_folders) == 1
            if is_unique and name not in taken_names:
                break
        places[name] = folder
    return places

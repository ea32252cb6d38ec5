"""The state folder: where it is, and what lies where in it."""

from pathlib import Path

from ...core.case import Roots
from ...core.errors import InputError
from ...discovery.settings import SETTINGS_FILE, read_settings
from ...discovery.walk import DATABASE_FILE as DATABASE_FILE
from .places import Places, find_places

STATE_FOLDER = ".lesionqc"
DATABASE_POINTER = "database-is-elsewhere.txt"
FILES_FOLDER = "files"  # uploads and corrections

STUDY_POINTER = "study-is-at.txt"
_SETTINGS_POINTER = "settings-are-elsewhere.txt"


def locate(folder: Path, state: Path | None, places: Places | None = None) -> Roots:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    state = (state or folder / STATE_FOLDER).resolve()
    return Roots(folder.resolve(), state, find_places(state, places))


def private_folder(folder: Path) -> Path:
    folder.mkdir(0o700, exist_ok=True)
    return folder


def make_state_folder(roots: Roots) -> None:
    """Make it, private to its owner. A folder that is already there is the lab's, and stays so."""
    if roots.study.is_relative_to(roots.state):
        raise InputError(f"--state needs a folder of its own, not {roots.state}")
    try:
        if not roots.state.exists():
            roots.state.mkdir(0o700, parents=True, exist_ok=True)
            (roots.state / ".gitignore").write_text("*\n")  # studies are often DataLad clones
        private_folder(roots.state / "cache")
    except OSError as error:
        raise InputError(
            f"{roots.state} cannot hold the study's state: {error.strerror}. "
            "Name another folder with --state"
        ) from None


def remember_settings(roots: Roots, settings: Path) -> None:
    """Remember valid settings: forgetting them would change the masks behind the results."""
    if not settings.is_file():
        raise InputError(f"{settings} does not exist")
    read_settings(settings)
    (roots.state / _SETTINGS_POINTER).write_text(str(settings.resolve()), "utf-8")


def find_settings(roots: Roots) -> Path | None:
    pointer = roots.state / _SETTINGS_POINTER
    named = [Path(pointer.read_text("utf-8"))] if pointer.exists() else []
    places = (*named, roots.state / SETTINGS_FILE, roots.study / SETTINGS_FILE)
    found = next((path for path in places if path.exists()), None)
    if named and not found:
        raise InputError(f"the study's settings, {named[0]}, are gone; name them with --settings")
    return found


def new_backup_path(state: Path, time: str, what: str) -> Path:
    private_folder(state / "backups")
    stamp = time[:19].replace(":", "")
    names = (state / "backups" / f"{stamp}{f'.{n}' if n else ''}-{what}" for n in range(1000))
    return next(name for name in names if not name.exists())

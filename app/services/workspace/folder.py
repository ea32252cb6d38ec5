"""The state folder: where it is, and what lies where in it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.case import Roots
from ...core.errors import InputError
from ...discovery.settings import SETTINGS_FILE, read_settings
from .places import Places, find_places

STATE_FOLDER = ".lesionqc"
FILES_FOLDER = "files"  # uploads and corrections

# A pointer is a text file that says where something is.
DATABASE_POINTER = "database-is-elsewhere.txt"
STUDY_POINTER = "study-is-at.txt"
_SETTINGS_POINTER = "settings-are-elsewhere.txt"

PRIVATE_FILE_MODE = 0o600
PRIVATE_FOLDER_MODE = 0o700

_TO_THE_SECOND = slice(19)  # of an ISO timestamp
_MAX_BACKUPS_A_SECOND = 1000


def locate(folder: Path, state: Path | None, places: Places | None = None) -> Roots:
    """Return the absolute paths of a study, its state folder and its places. Nothing is made."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    state = (state or folder / STATE_FOLDER).resolve()
    return Roots(folder.resolve(), state, find_places(state, places))


def private_folder(folder: Path) -> Path:
    """Return `folder`, which is made for its owner alone if it does not exist."""
    folder.mkdir(PRIVATE_FOLDER_MODE, exist_ok=True)
    return folder


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a temporary folder in `parent`, so that its files can be renamed into the state."""
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def make_state_folder(roots: Roots) -> None:
    """Make the state folder, private to its owner. One that exists keeps its permissions."""
    if roots.study.is_relative_to(roots.state):
        raise InputError(f"--state needs a folder of its own, not {roots.state}")
    try:
        if not roots.state.exists():
            roots.state.mkdir(PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)
            (roots.state / ".gitignore").write_text("*\n")  # studies are often DataLad clones
        private_folder(roots.state / "cache")
    except OSError as error:
        raise InputError(
            f"{roots.state} cannot hold the study's state: {error.strerror}. "
            "Name another folder with --state"
        ) from None


def remember_settings(roots: Roots, settings: Path) -> None:
    """Check a settings file, and remember its path for later commands.

    Forgetting the settings would change the masks behind the results.
    """
    if not settings.is_file():
        raise InputError(f"{settings} does not exist")
    read_settings(settings)
    (roots.state / _SETTINGS_POINTER).write_text(str(settings.resolve()), "utf-8")


def find_settings(roots: Roots) -> Path | None:
    """Return the settings file: the remembered one, the state folder's, the study's, or None."""
    pointer = roots.state / _SETTINGS_POINTER
    remembered_path = Path(pointer.read_text("utf-8")) if pointer.exists() else None
    for path in (remembered_path, roots.state / SETTINGS_FILE, roots.study / SETTINGS_FILE):
        if path and path.exists():
            return path
    if remembered_path:
        raise InputError(
            f"the study's settings, {remembered_path}, are gone; name them with --settings"
        )
    return None


def new_backup_path(state: Path, time: str, name: str) -> Path:
    """Return an unused path in the backups folder, such as 2025-01-31T120000-backup.zip."""
    folder = private_folder(state / "backups")
    stamp = time[_TO_THE_SECOND].replace(":", "")
    counters = (f".{number}" if number else "" for number in range(_MAX_BACKUPS_A_SECOND))
    paths = (folder / f"{stamp}{counter}-{name}" for counter in counters)
    return next(path for path in paths if not path.exists())

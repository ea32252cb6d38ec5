"""The state folder: where it is, and what lies where in it."""

from pathlib import Path

from ...core.errors import InputError
from ...discovery.settings import SETTINGS_FILE
from ...pipeline.task import Roots

STATE_FOLDER = ".lesionqc"
DATABASE_FILE = "lesionqc.sqlite"
DATABASE_POINTER = "database-is-elsewhere.txt"
FILES_FOLDER = "files"  # uploads and corrections

_SETTINGS_POINTER = "settings-are-elsewhere.txt"


def locate(folder: Path, state: Path | None) -> Roots:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    return Roots(folder.resolve(), (state or folder / STATE_FOLDER).resolve())


def make_private(roots: Roots) -> None:
    if roots.study.is_relative_to(roots.state):
        raise InputError(f"--state needs a folder of its own, not {roots.state}")
    try:
        roots.state.mkdir(0o700, parents=True, exist_ok=True)
        if roots.state.stat().st_mode & 0o077:
            roots.state.chmod(0o700)
        if not (roots.state / ".gitignore").exists():  # studies are often DataLad clones
            (roots.state / ".gitignore").write_text("*\n")
    except OSError as error:
        raise InputError(
            f"{roots.state} cannot hold the study's state: {error.strerror}. "
            "Name another folder with --state"
        ) from None


def remember_settings(roots: Roots, settings: Path) -> None:
    """Forgetting them on the next start would change the masks behind the results."""
    if not settings.is_file():
        raise InputError(f"{settings} does not exist")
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
    (state / "backups").mkdir(exist_ok=True)
    stamp = time[:19].replace(":", "")
    names = (state / "backups" / f"{stamp}{f'.{n}' if n else ''}-{what}" for n in range(1000))
    return next(name for name in names if not name.exists())

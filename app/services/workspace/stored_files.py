"""Uploads and corrections on disk. Each is named by the digest of its bytes, and never changes."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.case import STATE_PREFIX
from .folder import FILES_FOLDER, private_folder

_SUFFIXES = {b"NRRD": ".nrrd", b"\x1f\x8b": ".nii.gz", b"ObjectType": ".mha", b"NDims": ".mha"}


@contextmanager
def incoming(state: Path) -> Iterator[Path]:
    """Give a place for a file while it arrives, on the same disk as where it is kept."""
    with tempfile.TemporaryDirectory(dir=private_folder(state / "cache")) as folder:
        yield Path(folder) / "upload"


def with_its_suffix(upload: Path) -> Path:
    """Rename an upload by its format. It has no name to go by, so its first bytes tell."""
    with upload.open("rb") as file:
        start = file.read(16)
    suffix = next((own for mark, own in _SUFFIXES.items() if start.startswith(mark)), ".nii")
    return upload.rename(upload.with_name(upload.name + suffix))


def keep(state: Path, file: Path) -> str:
    """Move a file into the state folder, and return its path once it is on the disk."""
    with file.open("r+b") as content:  # Windows flushes only what is open for writing
        os.fsync(content.fileno())
    target = private_folder(state / FILES_FOLDER) / f"{_digest(file)}{''.join(file.suffixes)}"
    if not is_whole(target):
        file.replace(target)
        _flush_folder(target.parent)
    return f"{STATE_PREFIX}{FILES_FOLDER}/{target.name}"


def keep_content(state: Path, content: bytes, suffix: str = ".nii.gz") -> str:
    with incoming(state) as place:
        place.with_suffix(suffix).write_bytes(content)
        return keep(state, place.with_suffix(suffix))


def name_of(path: str) -> str:
    """Return a stored path relative to the state folder."""
    return path.removeprefix(STATE_PREFIX)


def is_whole(file: Path) -> bool:
    return file.is_file() and _digest(file) == file.name.partition(".")[0]


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:32]


def _flush_folder(folder: Path) -> None:
    if os.name == "posix":  # where a new name is durable only once its folder is
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

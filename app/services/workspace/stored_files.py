"""Uploads and corrections on disk. Each is named by the digest of its bytes, and never changes."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.case import STATE_PREFIX
from .folder import FILES_FOLDER, private_folder, scratch_folder

_SUFFIX_BY_MAGIC = {
    b"NRRD": ".nrrd",
    b"\x1f\x8b": ".nii.gz",
    b"ObjectType": ".mha",
    b"NDims": ".mha",
}
_MAGIC_BYTES = 16  # enough for the longest of those
_DIGEST_CHARS = 32  # stored files are named by it, so it must not change


@contextmanager
def incoming(state: Path) -> Iterator[Path]:
    """Yield a temporary path for a file that is arriving, on the same disk as the stored files."""
    with scratch_folder(private_folder(state / "cache")) as folder:
        yield folder / "upload"


def with_its_suffix(upload: Path) -> Path:
    """Return an upload's path, after adding the suffix of the format that its first bytes show."""
    with upload.open("rb") as file:
        start = file.read(_MAGIC_BYTES)
    suffixes = (suffix for magic, suffix in _SUFFIX_BY_MAGIC.items() if start.startswith(magic))
    return upload.rename(upload.with_name(upload.name + next(suffixes, ".nii")))


def keep(state: Path, file: Path) -> str:
    """Return a file's stored path, after moving it into the state folder and flushing it."""
    with file.open("r+b") as content:  # Windows flushes only what is open for writing
        os.fsync(content.fileno())
    target = private_folder(state / FILES_FOLDER) / f"{_digest(file)}{''.join(file.suffixes)}"
    if not is_whole(target):
        file.replace(target)
        _flush_folder(target.parent)
    return f"{STATE_PREFIX}{FILES_FOLDER}/{target.name}"


def keep_content(state: Path, content: bytes, suffix: str = ".nii.gz") -> str:
    """Return the stored path of a file with this content, once it is on the disk."""
    with incoming(state) as path:
        file = path.with_suffix(suffix)
        file.write_bytes(content)
        return keep(state, file)


def relative_to_state(stored_path: str) -> str:
    """Return a stored path relative to the state folder."""
    return stored_path.removeprefix(STATE_PREFIX)


def is_whole(file: Path) -> bool:
    """Whether a stored file exists, and has the digest that its name says."""
    return file.is_file() and _digest(file) == file.name.partition(".")[0]


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:_DIGEST_CHARS]


def _flush_folder(folder: Path) -> None:
    if os.name == "posix":  # where a new name is durable only once its folder is
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

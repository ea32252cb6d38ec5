"""What stages make, on disk and named by its content. Any file that is lost is made again."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ...core.case import STATE_PREFIX
from ...core.limits import MAX_PICTURE_CACHE_BYTES

ANATOMY_FOLDER = "cache/anatomy"


class FileCache:
    """With no capacity, it keeps all that is in use. That is for what takes long to make."""

    def __init__(self, folder: Path, capacity: int | None = MAX_PICTURE_CACHE_BYTES) -> None:
        self._folder, self._capacity = folder, capacity
        self._unchecked = capacity or 0  # bytes written since the folder was last measured

    def put(self, content: bytes) -> str:
        key = _key(content)
        if self._capacity is None and self.get(key) is not None:
            return key  # its time stays, as a stamp may hold it
        self._path(key).parent.mkdir(parents=True, exist_ok=True)
        self._path(key).write_bytes(content)
        self._unchecked += len(content)
        if self._capacity and self._unchecked > self._capacity // 10:
            self._trim(self._capacity)
        return key

    def get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            content = self._path(key).read_bytes()
            if _key(content) == key:  # a crash may have cut it short
                if self._capacity:
                    os.utime(self._path(key))
                return content
        return None

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def drop(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / _place(key)

    def _trim(self, capacity: int) -> None:
        """Leave the most recently used, and room for what comes before the next look."""
        self._unchecked, room = 0, capacity * 9 // 10
        files = [(path, path.stat()) for path in self._folder.glob("*/*")]
        for path, status in sorted(files, key=lambda file: -file[1].st_mtime_ns):
            room -= status.st_size
            if room < 0:
                path.unlink(missing_ok=True)


def anatomy_path(key: str) -> str:
    """Return the path by which a worker finds a file of a slow stage."""
    return f"{STATE_PREFIX}{ANATOMY_FOLDER}/{_place(key)}"


def _place(key: str) -> str:
    return f"{key[:2]}/{key}"


def _key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

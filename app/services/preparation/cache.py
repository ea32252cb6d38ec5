"""What stages make, on disk and named by its content. Any file that is lost is made again."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ...core.limits import MAX_PICTURE_CACHE_BYTES


class FileCache:
    def __init__(self, folder: Path, capacity: int = MAX_PICTURE_CACHE_BYTES) -> None:
        self._folder, self._capacity = folder, capacity
        self._unchecked = capacity  # bytes written since the folder was last measured

    def put(self, content: bytes) -> str:
        key = _key(content)
        self._path(key).parent.mkdir(parents=True, exist_ok=True)
        self._path(key).write_bytes(content)
        self._unchecked += len(content)
        if self._unchecked > self._capacity // 10:
            self._trim()
        return key

    def get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            content = self._path(key).read_bytes()
            if _key(content) == key:  # a crash may have cut it short
                os.utime(self._path(key))
                return content
        return None

    def drop(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key

    def _trim(self) -> None:
        """Leave the most recently used, and room for what comes before the next look."""
        self._unchecked, room = 0, self._capacity * 9 // 10
        files = [(path, path.stat()) for path in self._folder.glob("*/*")]
        for path, status in sorted(files, key=lambda file: -file[1].st_mtime_ns):
            room -= status.st_size
            if room < 0:
                path.unlink(missing_ok=True)


def _key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

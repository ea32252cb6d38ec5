"""A folder of files that are named by their content. Any that is lost can be made again."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from time import time

_DIGEST_CHARS, _CASE_DIGEST_CHARS = 24, 12
_NEW_FOR_SECONDS = 600
_SHARE_FREED = 0.1  # of the capacity, so that the folder is measured only now and then


class FileCache:
    """With a capacity in bytes, it forgets the files that were used longest ago."""

    def __init__(self, folder: Path, capacity: int | None = None) -> None:
        self._folder, self._capacity = folder, capacity
        self._unmeasured_bytes = capacity or 0  # written since the folder was last measured

    def put(self, case: str, content: bytes) -> str:
        """Return the key of a new file. No two cases share one, so each can drop its old files."""
        key = f"{_digest(content)}-{_digest(case.encode())[:_CASE_DIGEST_CHARS]}"
        if self.get(key) is not None:
            return key  # keep the mtime: stage keys include a warp's
        self._path(key).parent.mkdir(parents=True, exist_ok=True)
        self._path(key).write_bytes(content)
        self._unmeasured_bytes += len(content)
        if self._capacity and self._unmeasured_bytes > self._capacity * _SHARE_FREED:
            self._trim(self._capacity * (1 - _SHARE_FREED))
        return key

    def get(self, key: str) -> bytes | None:
        """Return a file's content, or None if it is gone or a crash has cut it short."""
        with suppress(FileNotFoundError):
            content = self._path(key).read_bytes()
            if key.startswith(_digest(content)):
                if self._capacity:
                    os.utime(self._path(key))
                return content
        return None

    def has(self, key: str) -> bool:
        return self._path(key).exists()

    def drop(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def drop_all_but(self, keys: Collection[str]) -> None:
        """Remove every other file, except a new one, whose key may not be stored yet."""
        for path in self._folder.glob("*/*"):
            with suppress(FileNotFoundError):
                if path.name not in keys and time() - path.stat().st_mtime > _NEW_FOR_SECONDS:
                    path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / relative_path(key)

    def _trim(self, room_bytes: float) -> None:
        """Remove all but the most recently used files that fit into the room."""
        self._unmeasured_bytes = 0
        files = [(path, path.stat()) for path in self._folder.glob("*/*")]
        for path, status in sorted(files, key=lambda file: -file[1].st_mtime_ns):
            room_bytes -= status.st_size
            if room_bytes < 0:
                path.unlink(missing_ok=True)


def relative_path(key: str) -> str:
    """Return where a file lies in its cache's folder."""
    return f"{key[:2]}/{key}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_CHARS]

"""Writing a BIDS derivative's files to a folder, or to a zip."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from ...core.errors import InputError
from ...tables.write import in_pieces

DerivativeFiles = Iterator[tuple[str, bytes]]  # each file's path in the derivative, and content
_ZIP_LEVEL = 1  # the fastest: the images are compressed already


def require_new(folder: Path) -> None:
    """Refuse a path that exists, unless it is an empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; name a new one")


def write_folder(derivative: DerivativeFiles, folder: Path) -> int:
    """Return the number of masks, after writing the files to a new folder.

    A failure leaves nothing that could pass for the whole.
    """
    require_new(folder)
    mask_count = 0
    try:
        for name, content in derivative:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            mask_count += name.endswith("_mask.nii.gz")
    except BaseException:
        for path in folder.glob("*"):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        raise
    return mask_count


def zipped(derivative: DerivativeFiles, scratch: Path) -> Iterator[bytes]:
    """Return the pieces of a zip of the files, built in the folder `scratch`.

    It is whole before its first byte is sent, so that a failure is an error.
    """
    with ExitStack() as unless_whole:
        zip_file = unless_whole.enter_context(tempfile.TemporaryFile(dir=scratch))
        with zipfile.ZipFile(zip_file, "w") as archive:
            for name, content in derivative:
                archive.writestr(f"lesionqc/{name}", content, zipfile.ZIP_DEFLATED, _ZIP_LEVEL)
        unless_whole.pop_all()

    def send() -> Iterator[bytes]:
        with zip_file:
            yield from in_pieces(zip_file)

    return send()


def json_file(content: object) -> bytes:
    """Return indented JSON in UTF-8, with a final newline."""
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()

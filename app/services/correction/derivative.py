"""Writing a BIDS derivative's files to a folder, or to a zip."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import InputError
from ...tables.write import in_pieces

Files = Iterator[tuple[str, bytes]]  # each one's path in the derivative, and its content


def require_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder; name a new one")


def write_folder(files: Files, folder: Path) -> int:
    """Return the number of masks. A failure leaves nothing that could pass for the whole."""
    require_new(folder)
    masks = 0
    try:
        for name, content in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
            masks += name.endswith("_mask.nii.gz")
    except BaseException:
        for made in folder.glob("*"):
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        raise
    return masks


def zipped(files: Files, scratch: Path) -> Iterator[bytes]:
    """Make the zip whole before its first byte is sent, so that a failure is an error."""
    file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files:
            archive.writestr(f"lesionqc/{name}", content, zipfile.ZIP_DEFLATED, 1)

    def send() -> Iterator[bytes]:
        with file:
            yield from in_pieces(file)

    return send()


def json_file(content: object) -> bytes:
    return (json.dumps(content, indent=2, ensure_ascii=False) + "\n").encode()

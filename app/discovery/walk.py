"""The image files under a folder, by name alone."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..core.errors import InputError

DESCRIPTION_FILE = "dataset_description.json"
_IMAGE = re.compile(r"(.+?)\.(nii|voi|mgz|mgh|seg\.nrrd|nrrd|hdr|img)(\.gz)?", re.I | re.S)
_UNSUPPORTED = (".mha", ".mhd", ".mnc", ".mif", ".nhdr", ".nii.bz2", ".nii.zip")
_TRANSFORMS = (".mat", ".txt", ".tfm")
_TABLES = (".tsv", ".csv", ".xlsx")
_NOT_DATA = ("__MACOSX", "$RECYCLE.BIN", "@eaDir")


@dataclass
class Listing:
    images: dict[str, list[str]] = field(default_factory=dict)  # file names, by folder
    transforms: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path, and why


@lru_cache(4096)
def stem_of(name: str) -> str | None:
    """An image's name without its suffix; None for any other file."""
    match = _IMAGE.fullmatch(name)
    return match[1] if match else None


def companions(path: str) -> Iterator[str]:
    """The other files that hold part of an image."""
    if match := re.fullmatch(r"(.*)\.(hdr|HDR)(\.gz)?", path):
        yield f"{match[1]}.{'img' if match[2] == 'hdr' else 'IMG'}{match[3] or ''}"
        yield f"{match[1]}.mat"


def walk(root: Path, leave_out: Path | None = None) -> Listing:
    """Paths are relative to the root, with forward slashes. Links to folders are followed."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    listing = Listing()
    left_out = str(leave_out.resolve()) if leave_out else None
    pending = [("", str(root.resolve()), tuple[str, ...]())]
    while pending:
        folder, real, links = pending.pop()
        try:
            entries = list(os.scandir(real))
        except OSError as error:
            listing.skipped.append((folder or ".", f"cannot be listed: {error.strerror}"))
            continue
        prefix, images = folder and f"{folder}/", []
        for entry in entries:
            name = entry.name
            if name[0] in ".~" or name in _NOT_DATA:
                continue
            if not name.isprintable():
                listing.skipped.append((ascii(prefix + name), "its name is not printable text"))
            elif stem_of(name):
                images.append(name)
            elif entry.is_symlink() and os.path.isdir(entry.path):
                target = os.path.realpath(entry.path)
                if target not in links and not f"{real}{os.sep}".startswith(target + os.sep):
                    pending.append((prefix + name, target, (*links, target)))
            elif entry.is_dir(follow_symlinks=False):
                if entry.path != left_out:
                    pending.append((prefix + name, entry.path, links))
            else:
                _note_other_file(listing, prefix + name)
        if images:
            listing.images[folder] = _without_pair_halves(sorted(images))
    return listing


def _note_other_file(listing: Listing, path: str) -> None:
    lower = path.lower()
    if lower.endswith(_TRANSFORMS):
        listing.transforms.append(path)
    elif lower.endswith(_TABLES):
        listing.tables.append(path)
    elif lower.endswith(_UNSUPPORTED):
        listing.skipped.append((path, "this format is not read; convert it to NIfTI"))


def _without_pair_halves(names: list[str]) -> list[str]:
    if ".hdr" not in "".join(names).lower():
        return names
    halves = {other for name in names for other in companions(name)}
    return [name for name in names if name not in halves]

"""The image files under a folder, by name alone."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.case import PLACE_PREFIX, Roots
from ..core.errors import InputError

DATABASE_FILE = "lesionqc.sqlite"
DESCRIPTION_FILE = "dataset_description.json"
_IMAGE = re.compile(r"(.+?)\.(nii|voi|mgz|mgh|mha|mhd|seg\.nrrd|nrrd|hdr|img)(\.gz)?", re.I | re.S)
_UNSUPPORTED = (".mnc", ".mif", ".nhdr", ".nii.bz2", ".nii.zip")
_TRANSFORMS = (".mat", ".txt", ".tfm")
_TABLES = (".tsv", ".csv", ".xlsx")
_NOT_DATA = ("__MACOSX", "$RECYCLE.BIN", "@eaDir")


@dataclass
class Listing:
    images: list[str] = field(default_factory=list)
    transforms: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    filled: list[str] = field(default_factory=list)  # the places that hold any image
    sidecars: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path, and why


def stem_of(name: str) -> str | None:
    """Return an image's name or path without its suffix; None for any other file."""
    match = _IMAGE.fullmatch(name)
    return match[1] if match else None


def companions(path: str) -> Iterator[str]:
    """Yield the other files that hold part of an image."""
    if match := re.fullmatch(r"(.*)\.(hdr|HDR)(\.gz)?", path):
        yield f"{match[1]}.{'img' if match[2] == 'hdr' else 'IMG'}{match[3] or ''}"
        yield f"{match[1]}.mat"
    elif path.endswith(".mhd"):
        yield from (path.removesuffix("mhd") + suffix for suffix in ("raw", "zraw"))


def b_values_of(path: str) -> str:
    """Return the path of the file that lists a diffusion scan's b values, if it has one."""
    return f"{path.removesuffix('.gz').rpartition('.')[0]}.bval"


def ants_affine_of(path: str) -> str | None:
    """Return the path of the affine that ANTs writes beside a warp, if this is named like one."""
    match = re.fullmatch(r"(.*?)(1?)(?:Inverse)?Warp\.nii(?:\.gz)?", path)
    return match and match[1] + ("0GenericAffine.mat" if match[2] else "Affine.txt")


def suffix_of(path: str) -> str:
    return path[len(stem_of(path) or path) :]


def readable(path: str) -> str:
    """Return a path as people read it, without the mark of another place."""
    return path.removeprefix(PLACE_PREFIX)


def readable_stem(path: str) -> str:
    stem = path[:-7] if path.endswith(".nii.gz") else stem_of(path) or path
    return stem.removeprefix(PLACE_PREFIX)


def walk_study(roots: Roots) -> Listing:
    """List a study and its other places. Paths have forward slashes, and links are followed."""
    listing = Listing()
    apart = {str(folder.resolve()) for folder in (roots.state, *roots.places.values())}
    starts = {roots.study: ""} | {at: PLACE_PREFIX + name for name, at in roots.places.items()}
    for folder, start in starts.items():
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; is its disk or share mounted?")
        before = len(listing.images)
        _walk(listing, start, str(folder.resolve()), apart)
        listing.filled += [start.removeprefix(PLACE_PREFIX)] * (len(listing.images) > before)
    listing.images.sort()
    return listing


def _walk(listing: Listing, start: str, root: str, apart: set[str]) -> None:
    pending = [(start, root, tuple[str, ...]())]
    while pending:
        folder, real, links = pending.pop()
        try:
            entries = list(os.scandir(real))
        except OSError as error:
            listing.skipped.append((folder or ".", f"cannot be listed: {error.strerror}"))
            continue
        if folder != start and any(_marks_our_output(entry) for entry in entries):
            listing.skipped.append((folder, "lesionqc wrote this folder, so it is not read again"))
            continue
        prefix, images = folder and f"{folder}/", []
        for entry in entries:
            name = entry.name
            if name[0] in ".~" or name in _NOT_DATA:
                continue
            if not name.isprintable():
                listing.skipped.append((ascii(prefix + name), "its name is not printable text"))
            elif name.endswith(".nii.gz") or stem_of(name):
                images.append(name)
            elif entry.is_symlink() and os.path.isdir(entry.path):
                target = os.path.realpath(entry.path)
                if target not in links and not f"{real}{os.sep}".startswith(target + os.sep):
                    pending.append((prefix + name, target, (*links, target)))
            elif entry.is_dir(follow_symlinks=False):
                if entry.path not in apart:
                    pending.append((prefix + name, entry.path, links))
            else:
                _note_other_file(listing, prefix + name)
        listing.images += [prefix + name for name in _without_pair_halves(images)]


def _marks_our_output(entry: os.DirEntry[str]) -> bool:
    if entry.name == DESCRIPTION_FILE:
        with suppress(OSError, ValueError, LookupError, TypeError):
            return bool(
                json.loads(Path(entry).read_bytes())["GeneratedBy"][0]["Name"] == "lesionqc"
            )
    return entry.name == DATABASE_FILE  # the state folder of another study


def _note_other_file(listing: Listing, path: str) -> None:
    lower = path.lower()
    if lower.endswith(_TRANSFORMS):
        listing.transforms.append(path)
    elif lower.endswith(_TABLES):
        listing.tables.append(path)
    elif lower.endswith(".json"):
        listing.sidecars.append(path)
    elif lower.endswith((*_UNSUPPORTED, ".npz")):
        listing.skipped.append((path, "this format is not read; convert it to NIfTI"))


def _without_pair_halves(names: list[str]) -> list[str]:
    if ".hdr" not in "".join(names).lower():
        return names
    halves = {other for name in names for other in companions(name)}
    return [name for name in names if name not in halves]

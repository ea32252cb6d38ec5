"""The images, transforms, tables and sidecars under a folder, told apart by name alone."""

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
_IMAGE_NAME = re.compile(
    r"(.+?)\.(nii|voi|mgz|mgh|mha|mhd|seg\.nrrd|nrrd|hdr|img)(\.gz)?", re.I | re.S
)
_UNSUPPORTED_SUFFIXES = (".mnc", ".mif", ".nhdr", ".nii.bz2", ".nii.zip")
_TRANSFORM_SUFFIXES = (".mat", ".txt", ".tfm")
_TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx")
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "@eaDir")


@dataclass
class Listing:
    """The paths of a study's files, by kind. Only the images are sorted."""

    images: list[str] = field(default_factory=list)
    transforms: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    places_with_images: list[str] = field(default_factory=list)  # the study's folder is blank
    sidecars: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # path, and why


def stem_of(name: str) -> str | None:
    """Return an image's name or path without its suffix; None for any other file."""
    match = _IMAGE_NAME.fullmatch(name)
    return match[1] if match else None


def companions(path: str) -> Iterator[str]:
    """Yield the paths at which other files may hold part of an image. They need not exist."""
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
    """Return an image's whole suffix, such as `.nii.gz`; blank for any other file."""
    return path[len(stem_of(path) or path) :]


def without_place_prefix(path: str) -> str:
    """Return a path as people read it, without the mark of another place."""
    return path.removeprefix(PLACE_PREFIX)


def bare_stem(path: str) -> str:
    """Return a path without its image suffix, and without the mark of another place."""
    # Most images are .nii.gz, and this is quicker than the regular expression.
    stem = path.removesuffix(".nii.gz") if path.endswith(".nii.gz") else stem_of(path) or path
    return stem.removeprefix(PLACE_PREFIX)


def walk_study(roots: Roots) -> Listing:
    """Return the files of a study and its places. Paths use `/`, and links are followed."""
    listing = Listing()
    excluded_folders = {str(folder.resolve()) for folder in (roots.state, *roots.places.values())}
    place_paths = {folder: PLACE_PREFIX + name for name, folder in roots.places.items()}
    for folder, top in ({roots.study: ""} | place_paths).items():
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; is its disk or share mounted?")
        images_before = len(listing.images)
        _list_tree(listing, top, str(folder.resolve()), excluded_folders)
        if len(listing.images) > images_before:
            listing.places_with_images.append(top.removeprefix(PLACE_PREFIX))
    listing.images.sort()
    return listing


def _list_tree(listing: Listing, top: str, real_top: str, excluded_folders: set[str]) -> None:
    """Add the files under a folder, whose path is `top` in the listing and `real_top` on disk."""
    pending_folders = [(top, real_top, tuple[str, ...]())]
    while pending_folders:
        folder, real_folder, followed_links = pending_folders.pop()
        try:
            entries = list(os.scandir(real_folder))
        except OSError as error:
            listing.skipped.append((folder or ".", f"cannot be listed: {error.strerror}"))
            continue
        if folder != top and any(_marks_lesionqc_output(entry) for entry in entries):
            listing.skipped.append((folder, "lesionqc wrote this folder, so it is not read again"))
            continue
        prefix = f"{folder}/" if folder else ""
        image_names = []
        for entry in entries:
            name = entry.name
            if name[0] in ".~" or name in _SYSTEM_FOLDERS:
                continue
            if not name.isprintable():
                listing.skipped.append((ascii(prefix + name), "its name is not printable text"))
            elif name.endswith(".nii.gz") or stem_of(name):
                image_names.append(name)
            elif entry.is_symlink() and os.path.isdir(entry.path):
                target = os.path.realpath(entry.path)
                leads_back = f"{real_folder}{os.sep}".startswith(target + os.sep)
                if target not in followed_links and not leads_back:
                    pending_folders.append((prefix + name, target, (*followed_links, target)))
            elif entry.is_dir(follow_symlinks=False):
                if entry.path not in excluded_folders:
                    pending_folders.append((prefix + name, entry.path, followed_links))
            else:
                _list_non_image(listing, prefix + name)
        listing.images += [prefix + name for name in _without_companions(image_names)]


def _marks_lesionqc_output(entry: os.DirEntry[str]) -> bool:
    """Whether a file shows that lesionqc wrote its folder."""
    if entry.name == DESCRIPTION_FILE:
        with suppress(OSError, ValueError, LookupError, TypeError):
            description = json.loads(Path(entry).read_bytes())
            return bool(description["GeneratedBy"][0]["Name"] == "lesionqc")
    return entry.name == DATABASE_FILE  # the state folder of another study


def _list_non_image(listing: Listing, path: str) -> None:
    """Add a file that is no image to the list of its kind, if it has one."""
    lower_path = path.lower()
    if lower_path.endswith(_TRANSFORM_SUFFIXES):
        listing.transforms.append(path)
    elif lower_path.endswith(_TABLE_SUFFIXES):
        listing.tables.append(path)
    elif lower_path.endswith(".json"):
        listing.sidecars.append(path)
    elif lower_path.endswith((*_UNSUPPORTED_SUFFIXES, ".npz")):
        listing.skipped.append((path, "this format is not read; convert it to NIfTI"))


def _without_companions(names: list[str]) -> list[str]:
    """Return the names without each `.img` whose `.hdr` is among them."""
    if ".hdr" not in "".join(names).lower():
        return names
    companion_names = {companion for name in names for companion in companions(name)}
    return [name for name in names if name not in companion_names]

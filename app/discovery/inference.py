"""A folder's listing -> its mapping: structure first, then content, and names last."""

import hashlib
from dataclasses import replace

from ..core.case import Roots
from ..core.errors import LesionQCError
from . import names
from .listing import Listing
from .mapping import CASE_MAKING_ROLES, StudyMapping
from .pairing import pair_into_cases
from .pinning import with_new_files
from .series import find_series
from .sidecars import Sidecars, read_json

# Whether a layout of the settings has its IDs in the names of folders, or of files.
_IDS_IN_FOLDERS = {"per-case": True, "bids": True, "atlas1": True, "flat": False, "nnunet": False}
_DIGEST_BYTES = 12
_FILES_RETRIED = 3  # of a series none of whose files could be read before


def read_mapping(
    roots: Roots, listing: Listing, layout: str, pinned: StudyMapping | None, *, is_reviewed: bool
) -> StudyMapping:
    """Return the pinned mapping with any new files added, or else a new one.

    If nothing has changed, the result is the very object `pinned`.
    """
    images = listing.images
    datasets = [
        read_json(roots.locate(path)) for path in listing.sidecars if path.endswith("dataset.json")
    ]
    listing_text = "\0".join(images) + repr(datasets)
    digest = hashlib.blake2b(listing_text.encode(), digest_size=_DIGEST_BYTES).hexdigest()
    if (
        pinned
        and layout not in (pinned.layout, "auto", "patterns")
        and pinned.seen
        and not is_reviewed
    ):
        pinned = None
    if pinned:
        pinned = _without_guesses(pinned, roots, is_reviewed=is_reviewed)
    if pinned and pinned.seen == digest:
        return pinned
    fresh = _infer_mapping(roots, images, layout, pinned or StudyMapping())
    fresh = replace(fresh, seen=digest, layout=layout)
    return with_new_files(pinned, fresh, set(images), is_reviewed=is_reviewed) if pinned else fresh


def _infer_mapping(
    roots: Roots, images: list[str], layout: str, pinned: StudyMapping
) -> StudyMapping:
    """Return a mapping of all the images. `pinned` only favours the subjects that it has."""
    # Here, so that a study whose files have not changed opens without the numerical libraries.
    from .probe import Prober
    from .series_roles import assign_series_roles

    prober = Prober(roots.locate)

    def is_scan(path: str) -> bool | None:
        if (kind := prober.content(path).kind) == "unread":
            return names.is_scan_by_path(path)
        return {"scan": True, "mask": False, "probability": False}.get(kind)

    pinned_subjects = {
        path: pinned.subjects[case]
        for series in pinned.series
        for case, paths in series.files.items()
        for path in paths
    }
    templates = {path for path in images if names.PUBLISHED_TEMPLATE.search(path)}
    case_images = [path for path in images if path not in templates]
    groups, unowned_paths = find_series(
        case_images, is_scan, pinned_subjects, _IDS_IN_FOLDERS.get(layout)
    )
    judged_groups = assign_series_roles(groups, prober, Sidecars(roots.locate))
    mapping = pair_into_cases(judged_groups, unowned_paths)
    mapping.unplaced.update(dict.fromkeys(templates, "a published template, not a case's scan"))
    return mapping


def _without_guesses(
    pinned: StudyMapping, roots: Roots, *, is_reviewed: bool
) -> StudyMapping | None:
    """Return the mapping without the series that were judged by name but can now be read.

    It is None if no series remains. A reviewed study keeps them, marked as read.
    """
    unread_series = [
        series for series in pinned.series if series.is_unread and series.role in CASE_MAKING_ROLES
    ]
    if not unread_series:
        return pinned
    from ..imaging.read import read_volume

    def can_be_read(path: str) -> bool:
        try:
            return bool(read_volume(roots.locate(path)))
        except LesionQCError:
            return False

    readable_series = [
        series
        for series in unread_series
        if any(can_be_read(paths[0]) for paths in list(series.files.values())[:_FILES_RETRIED])
    ]
    if not readable_series:
        return pinned
    if is_reviewed:  # then a review may belong to its key
        marked_series = [
            replace(series, is_unread=False) if series in readable_series else series
            for series in pinned.series
        ]
        return replace(pinned, series=marked_series)
    kept_series = [series for series in pinned.series if series not in readable_series]
    return replace(pinned, series=kept_series, seen="") if kept_series else None

"""A folder's listing -> its mapping: structure first, then content, and names last."""

import hashlib
from dataclasses import replace

from ..core.case import Roots
from ..core.errors import LesionQCError
from . import names
from .mapping import MAKES_A_CASE, Mapping
from .pairing import pair
from .pinning import extend
from .series import find_series
from .sidecars import Sidecars, read_json
from .walk import Listing

# Whether a layout of the settings has its IDs in the names of folders, or of files.
_IN_FOLDERS = {"per-case": True, "bids": True, "atlas1": True, "flat": False, "nnunet": False}


def read_mapping(
    roots: Roots, listing: Listing, layout: str, pinned: Mapping | None, *, is_reviewed: bool
) -> Mapping:
    """Return the pinned mapping with any new files added, or else a new one."""
    images = listing.images
    told = [read_json(roots.locate(p)) for p in listing.sidecars if p.endswith("dataset.json")]
    seen = hashlib.blake2b(("\0".join(images) + repr(told)).encode(), digest_size=12).hexdigest()
    if (
        pinned
        and layout not in (pinned.layout, "auto", "patterns")
        and pinned.seen
        and not is_reviewed
    ):
        pinned = None
    pinned = pinned and _without_guesses(pinned, roots, is_reviewed=is_reviewed)
    if pinned and pinned.seen == seen:
        return pinned
    fresh = replace(_infer(roots, images, layout, pinned or Mapping()), seen=seen, layout=layout)
    return extend(pinned, fresh, set(images), is_reviewed=is_reviewed) if pinned else fresh


def _infer(roots: Roots, images: list[str], layout: str, pinned: Mapping) -> Mapping:
    # Here, so that a study whose files have not changed opens without the numerical libraries.
    from .probe import Prober
    from .roles import assign_roles

    prober = Prober(roots.locate)

    def is_scan(path: str) -> bool | None:
        if (kind := prober.content(path).kind) == "unread":
            return names.tells_scan_or_mask(path)
        return {"scan": True, "mask": False, "probability": False}.get(kind)

    subjects = {
        path: pinned.subjects[case]
        for series in pinned.series
        for case, paths in series.files.items()
        for path in paths
    }
    templates = {path for path in images if names.PUBLISHED_TEMPLATE.search(path)}
    own = [path for path in images if path not in templates]
    groups, unowned = find_series(own, is_scan, subjects, _IN_FOLDERS.get(layout))
    mapping = pair(assign_roles(groups, prober, Sidecars(roots.locate)), unowned)
    mapping.unplaced.update(dict.fromkeys(templates, "a published template, not a case's scan"))
    return mapping


def _without_guesses(pinned: Mapping, roots: Roots, *, is_reviewed: bool) -> Mapping | None:
    """Let go of each series that was judged by name alone, once one of its files can be read."""
    unread = [
        series for series in pinned.series if series.is_unread and series.role in MAKES_A_CASE
    ]
    if not unread:
        return pinned
    from ..imaging.read import read_volume

    def can_be_read(path: str) -> bool:
        try:
            return bool(read_volume(roots.locate(path)))
        except LesionQCError:
            return False

    arrived = [s for s in unread if any(can_be_read(own[0]) for own in list(s.files.values())[:3])]
    if not arrived:
        return pinned
    if is_reviewed:  # then a review may belong to its key
        return replace(
            pinned,
            series=[replace(s, is_unread=False) if s in arrived else s for s in pinned.series],
        )
    kept = [series for series in pinned.series if series not in arrived]
    return replace(pinned, series=kept, seen="") if kept else None

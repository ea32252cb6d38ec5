"""Cases' IDs as BIDS spells them."""

import hashlib
import re
from collections import Counter

_BIDS_ID = re.compile(r"(sub-[^\W_]+)(?:_(ses-[^\W_]+))?(?:_(?:acq|run)-[^\W_]+)*", re.ASCII)
_HASH_CHARS = 6  # added to a name that would be blank or not unique


def bids_stems(ids: list[str]) -> dict[str, str]:
    """Return the start of each case's paths, such as sub-01/ses-1/anat/sub-01_ses-1."""
    names = {
        case: case if _BIDS_ID.fullmatch(case) else "sub-" + _as_label(case.removeprefix("sub-"))
        for case in ids
    }
    name_counts = Counter(name.casefold() for name in names.values())
    stems = {}
    for case, name in names.items():
        if name == "sub-" or (name_counts[name.casefold()] > 1 and name != case):
            name += "x" + hashlib.sha256(case.encode()).hexdigest()[:_HASH_CHARS]
        parts = _BIDS_ID.fullmatch(name)
        assert parts is not None
        folder = "/".join(filter(None, parts.groups()))
        stems[case] = f"{folder}/anat/{name}"
    return stems


def _as_label(case: str) -> str:
    """Return an ID with only the letters and digits that a BIDS label may have."""
    # Keep numbers apart, or P1_2 would read as patient 12.
    label = re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", case)
    return re.sub(r"[^A-Za-z0-9]", "", label)

"""Cases' IDs as BIDS spells them."""

import hashlib
import re
from collections import Counter

_BIDS_ID = re.compile(r"(sub-[^\W_]+)(?:_(ses-[^\W_]+))?(?:_(?:acq|run)-[^\W_]+)*", re.ASCII)


def bids_stems(ids: list[str]) -> dict[str, str]:
    """Return each case's folder and name. Labels take only letters and digits."""
    plain = {
        case: case if _BIDS_ID.fullmatch(case) else "sub-" + _as_label(case.removeprefix("sub-"))
        for case in ids
    }
    uses = Counter(name.casefold() for name in plain.values())
    stems = {}
    for case, name in plain.items():
        if name == "sub-" or (uses[name.casefold()] > 1 and name != case):
            name += "x" + hashlib.sha256(case.encode()).hexdigest()[:6]
        parts = _BIDS_ID.fullmatch(name)
        assert parts is not None
        folder = "/".join(filter(None, parts.groups()))
        stems[case] = f"{folder}/anat/{name}"
    return stems


def _as_label(case: str) -> str:
    apart = re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", case)  # or P1_2 would read as patient 12
    return re.sub(r"[^A-Za-z0-9]", "", apart)

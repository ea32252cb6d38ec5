"""How labs lay out their files: where in a path the case's ID is. Data, for `placing` to apply."""

import re
from dataclasses import dataclass, field

from .names import KNOWN_FOLDER, KNOWN_WORD


@dataclass(frozen=True)
class Layout:
    """Both patterns may have the groups `case`, `subject`, `source` and `name`.

    `source` is the part of the folder, and `name` the part of the file name, that says what an
    image is. A pattern for the file that has no `case` is matched once the ID is taken out.
    """

    title: str
    folder: str
    file: str
    sign: str  # a path that shows the layout, without its suffix
    share: float = 0.0  # of the images must show it
    strict: bool = False  # only a name that speaks of a mask can be one
    file_in: dict[str, str] = field(default_factory=dict)  # by source, in place of `file`


_LABEL = "[a-z0-9]+"
_WORDS = rf"{KNOWN_WORD}(?:[_. -].*)?"
_SUFFIXED = (
    rf"(?P<case>.+?)(?:[_. -](?P<name>{KNOWN_WORD}(?:[_. -](?:{KNOWN_WORD}|\d\d?|mni|native))*))?"
)
SESSION = re.compile(
    r"(ses|session|visit|v|t|tp|timepoint|day|week|month|scan)[_-]?\d+\w*|ses-\w+"
    r"|baseline|follow_?-?up\w*|pre|post|acute|chronic|\d{4}-?\d\d-?\d\d",
    re.I,
)

# In the order in which they are tried.
LAYOUTS = {
    "nnunet": Layout(
        "nnU-Net",
        folder=r"(?:.*/)?(?:(?P<source>images|labels)T[rs]|(?P<source_>[^/]+))",
        file=r"(?P<case>.+)",
        file_in={"images": r"(?P<case>.+?)(?:_(?P<name>\d{4}))?"},
        sign=r"(.*/)?imagesT[rs]/[^/]+_000\d",
    ),
    "atlas1": Layout(
        "ATLAS 1",
        folder=r"(?:.*/)?(?:(?P<case>(?P<subject>[^/]+)/t\d\d)|"
        r"(?P<case_>(?P<subject_>c\d{4}s\d{4})t\d\d))(?:/(?P<source>.*))?",
        file=r"(?P<name>.*)",
        sign=r".*(/t\d\d|c\d{4}s\d{4}t\d\d)/[^/]+_(LesionSmooth|t1w)[^/]*",
        share=0.3,
    ),
    "bids": Layout(
        "BIDS",
        folder=r"(?:(?:.*/)?derivatives/(?P<source>(?!sub-)[^/]+)/(?:.*/)??|(?:.*/)??)"
        rf"(?P<case>(?P<subject>sub-{_LABEL})(?:/ses-{_LABEL})?)"
        r"(?:/(?:anat|dwi|func|fmap|perf|ct))?(?:/(?P<source_>.*))?",
        file=r"(?P<name>.*)",
        sign=rf"(.*/)?(derivatives/(.*/)?sub-{_LABEL}|sub-{_LABEL}/(ses-{_LABEL}|anat|dwi))"
        rf"/(.*/)?sub-{_LABEL}_[^/]*",
        share=0.05,
        strict=True,
    ),
    "per-method": Layout(
        "a folder per method",
        folder=r"(?P<source>[^/]+)(?:/(?P<case>.+))?",
        file=_SUFFIXED,
        sign=rf"{KNOWN_FOLDER}/(?!({_WORDS}|.*_native|prediction\d.*|mask\..*|reg3_.*|n4.*|brainmask|.*_in_mni)$)[^/]*\d.*"
        rf"|(t1w?|images|scans)/(?!{_WORDS}$)[^/]+",
        share=0.1,
    ),
    "flat": Layout(
        "one folder, with the case in each name",
        folder="",
        file=_SUFFIXED,
        sign=rf"(?!{_WORDS}$|prediction\d)[^/]+[_. -]{_WORDS}",
        share=0.3,
    ),
    "per-case": Layout(
        "a folder per case",
        folder=rf"(?P<case>.*?)(?:(?:^|/)(?P<source>{KNOWN_FOLDER}(?:/(?!.*\d).*|/output_.*)?))?",
        file=r"(?P<name>.*)",
        sign=".*",
    ),
}

"""The names under which a case's scans are shown."""

from .case import CaseFiles

CT = "ct"
# From black to white, in Hounsfield units.
CT_WINDOWS = {CT: (0, 80), "ct stroke": (20, 50), "ct bone": (-500, 1500)}


def scan_names(case: CaseFiles) -> list[str]:
    """Return the names of a case's scans, with the default first. A CT has one per window."""
    contrasts = [*([case.contrast or "scan"] if case.scan else []), *case.other_scans]
    return [
        name for contrast in contrasts for name in (CT_WINDOWS if contrast == CT else [contrast])
    ]


def contrast_of(name: str) -> str:
    """Return the contrast behind one of `scan_names`."""
    return CT if name in CT_WINDOWS else name

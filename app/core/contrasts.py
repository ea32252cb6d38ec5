"""The names under which a case's scans are shown."""

from .case import CaseFiles

CT = "ct"
# From black to white, in Hounsfield units.
CT_WINDOWS = {CT: (0, 80), "ct stroke": (20, 50), "ct bone": (-500, 1500)}


def scan_names(case: CaseFiles) -> list[str]:
    """Return them with the default first. A CT has one for each of its windows."""
    contrasts = [*([case.contrast or "scan"] if case.scan else []), *case.other_scans]
    return [name for one in contrasts for name in (CT_WINDOWS if one == CT else [one])]


def contrast_of(name: str) -> str:
    return CT if name in CT_WINDOWS else name

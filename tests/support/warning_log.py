"""Noting the warnings of our own code in one file, from any thread or process of a test.

They are noted and not raised, because a worker or a server would catch the exception and go on.
"""

import os
import traceback
import warnings
from pathlib import Path

LOG_VARIABLE = "LESIONQC_TEST_WARNINGS"
_PACKAGES = {"lesionqc", "tests", "benchmarks"}


def watch():
    """Note our warnings from now on, and show all as before."""
    show = warnings.showwarning

    def note(message, category, filename, lineno, file=None, line=None):
        if _is_ours(category, filename):
            with open(os.environ[LOG_VARIABLE], "a") as log:
                log.write(warnings.formatwarning(message, category, filename, lineno))
        show(message, category, filename, lineno, file, line)

    warnings.showwarning = note


def take():
    """Return the warnings that were noted since the last call, as text."""
    log = Path(os.environ[LOG_VARIABLE])
    if not log.exists():
        return ""
    return log.replace(log.with_suffix(".taken")).read_text()


def _is_ours(category, filename):
    """Whether our code gave the warning, or made a library give it, as with a mean of nothing.

    What a library deprecates or leaves open counts only if it points at a line of ours.
    """
    our_files = {
        frame.f_code.co_filename
        for frame, _ in traceback.walk_stack(None)
        if frame.f_globals.get("__name__", "").partition(".")[0] in _PACKAGES
    } - {__file__}
    is_upkeep = "Deprecat" in category.__name__ or category in (FutureWarning, ResourceWarning)
    return filename in our_files if is_upkeep else bool(our_files)

"""The command that finds lesions in T1 scans."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.kinds import DETECTED
from .options import Database, Jobs, Scans, Scheduler, Settings, State, places
from .output import say
from .preparing import prepared


def detect(
    source: Annotated[
        Path, Argument(metavar="SCAN_OR_STUDY", help="A T1, or a study.", show_default=False)
    ],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="For one scan: the mask's file.")
    ] = None,
    jobs: Jobs = None,
    scans: Scans = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Find chronic stroke lesions in one T1, or in every case of a study."""
    if not source.is_dir():
        _in_one_scan(source, out)
        return
    if out:
        raise InputError(f"a study's masks stay with it, as the method {DETECTED}; leave out --out")
    from ..services.access.people import owner

    named = places(scans, None, None)
    with prepared(source, state, settings, database, jobs, scheduler, named) as opened:
        job = opened.make_masks(opened.study.recipes.detect(owner(opened.study.db), opened.resumed))
    if len(job.left_out) == job.cases_done:
        raise InputError("no scan that lacks a mask could be used")


def _in_one_scan(scan: Path, out: Path | None) -> None:
    from ..services.cases.standalone import detect as detect_in

    if out is None:
        raise InputError("name the mask's file with --out, such as lesion.nii.gz")
    mask = detect_in(scan, out=out)
    millilitres = mask.get_fdata().sum() * math.prod(mask.header.get_zooms()) / 1000
    say(f"Wrote {out}, with {millilitres:.1f} mL of lesion. Look at it before you use it.")

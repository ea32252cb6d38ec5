"""The command that finds lesions in T1 scans."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.kinds import DETECTED
from ..core.units import MM3_PER_ML
from .options import Database, Scans, Scheduler, Settings, State, Workers, named_places
from .output import say
from .preparing import prepared


def detect(
    source: Annotated[
        Path, Argument(metavar="SCAN_OR_STUDY", help="A T1, or a study.", show_default=False)
    ],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="For one scan: the mask's file.")
    ] = None,
    workers: Workers = None,
    scans: Scans = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Find chronic stroke lesions in one T1, or in every case of a study."""
    if not source.is_dir():
        _detect_in_scan(source, out)
        return
    if out:
        raise InputError(f"a study's masks stay with it, as the method {DETECTED}; leave out --out")
    from ..services.access.people import owner

    places = named_places(scans, None, None)
    with prepared(source, state, settings, database, workers, scheduler, places) as prepared_study:
        lead = owner(prepared_study.study.db)
        job = prepared_study.make_masks(
            prepared_study.study.recipes.detect(lead, prepared_study.resumed)
        )
    if len(job.left_out) == job.cases_done:
        raise InputError("no scan that lacks a mask could be used")


def _detect_in_scan(scan: Path, out: Path | None) -> None:
    """Write the mask of one scan's lesions to `out`, and say its volume."""
    from ..services.cases.detect import detect as detect_lesions

    if out is None:
        raise InputError("name the mask's file with --out, such as lesion.nii.gz")
    mask = detect_lesions(scan, out=out)
    volume_ml = mask.get_fdata().sum() * math.prod(mask.header.get_zooms()) / MM3_PER_ML
    say(f"Wrote {out}, with {volume_ml:.1f} mL of lesion. Look at it before you use it.")

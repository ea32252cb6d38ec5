"""The arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from ..core.errors import InputError
from .output import RowsFormat

_MAX_WORKERS = 512


def _checked_out_path(context: Context, out: Path | None) -> Path | None:
    """Return `out`, or raise InputError if it is a table that the command reads.

    The arguments `study` and `table` are eager, so they are parsed before this runs.
    """
    if out is None or not out.is_file():
        return out
    from ..discovery.case_facts import STUDY_TABLE

    study, table = context.params.get("study"), context.params.get("table")
    is_facts = study and STUDY_TABLE.fullmatch(os.path.relpath(out, study).replace(os.sep, "/"))
    if is_facts or (table and out.resolve() == Path(table).resolve()):
        raise InputError(f"{out} is a table that this command reads; give --out another name")
    return out


StudyFolder = Annotated[
    Path,
    Argument(
        metavar="STUDY", help="A folder of scans and masks.", show_default=False, is_eager=True
    ),
]
State = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        envvar="LESIONQC_STATE",
        help="Where reviews are kept, if not STUDY/.lesionqc.",
    ),
]
Settings = Annotated[
    Path | None, Option(metavar="FILE", help="A lesionqc.toml outside the study. It is remembered.")
]
Scans = Annotated[list[Path] | None, Option(metavar="DIR", help="A folder of scans elsewhere.")]
Tracings = Annotated[
    list[Path] | None, Option(metavar="DIR", help="A folder of an expert's masks elsewhere.")
]
Predictions = Annotated[
    list[Path] | None, Option(metavar="DIR", help="A folder of a method's masks elsewhere.")
]
Database = Annotated[
    str | None,
    Option(
        metavar="URL", envvar="LESIONQC_DATABASE", help="A PostgreSQL database, in place of SQLite."
    ),
]
Workers = Annotated[
    int | None,
    Option(
        "--jobs",
        min=1,
        max=_MAX_WORKERS,
        help="Worker processes; by default one per core, up to 8.",
    ),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Prepare cases on this Dask cluster.")
]
Out = Annotated[
    Path | None,
    Option(
        "--out",
        "-o",
        metavar="FILE",
        callback=_checked_out_path,
        help="Write here, not to standard output.",
    ),
]
VerdictFilter = Annotated[
    str,
    Option(help="flagged, approved, unreviewed, rerun, disputed, or verdicts with commas between."),
]
Hint = Annotated[str, Option(help="A hint's code, or any.")]
Fact = Annotated[list[str] | None, Option(metavar="NAME=VALUE")]
Format = Annotated[Literal["table", "csv", "json"], Option("--format")]
TableFormat = Annotated[
    Literal["table", "csv", "json", "xlsx"] | None,
    Option("--format", help="By default a table, or by the name of --out."),
]
Anatomy = Annotated[
    bool, Option("--anatomy", help="Also register every scan, and judge each mask against it.")
]
MaskRowsFormat = Annotated[
    RowsFormat | None, Option("--format", help="By default a table, or by the name of --out.")
]


def named_places(
    scans: Scans, tracings: Tracings, predictions: Predictions
) -> dict[str, list[Path]]:
    """Return the folders outside the study that the options name, by kind."""
    by_kind = {"scans": scans, "tracings": tracings, "predictions": predictions}
    return {kind: folders for kind, folders in by_kind.items() if folders}

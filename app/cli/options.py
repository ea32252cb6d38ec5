"""Arguments that several commands share."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from ..core.errors import InputError


def _spare_inputs(context: Context, out: Path | None) -> Path | None:
    """Refuse to write over a table that the command reads. Its arguments are eager, so known."""
    if out is None or not out.is_file():
        return out
    from ..discovery.case_facts import STUDY_TABLE

    study, table = context.params.get("study"), context.params.get("table")
    is_facts = study and STUDY_TABLE.fullmatch(os.path.relpath(out, study).replace(os.sep, "/"))
    if is_facts or (table and out.resolve() == Path(table).resolve()):
        raise InputError(f"{out} is a table that this command reads; give --out another name")
    return out


Folder = Annotated[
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
Jobs = Annotated[
    int | None, Option(min=1, max=512, help="Worker processes; by default one per core, up to 8.")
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
        callback=_spare_inputs,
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
RowsFormat = Literal["table", "csv", "json", "ids", "xlsx"]
_BY_SUFFIX: dict[str, RowsFormat] = {".csv": "csv", ".json": "json", ".txt": "ids", ".xlsx": "xlsx"}


def format_of(kind: RowsFormat | None, out: Path | None) -> RowsFormat:
    if kind == "xlsx" and out is None and sys.stdout.isatty():
        raise InputError("xlsx is not text; name a file with --out")
    suffix = out.suffix.lower() if out else ""
    if not kind and suffix and suffix not in _BY_SUFFIX:
        raise InputError(f"{suffix} files cannot be written; use .csv, .xlsx, .json or --format")
    return kind or _BY_SUFFIX.get(suffix, "table")


def places(scans: Scans, tracings: Tracings, predictions: Predictions) -> dict[str, list[Path]]:
    named = {"scans": scans, "tracings": tracings, "predictions": predictions}
    return {kind: folders for kind, folders in named.items() if folders}

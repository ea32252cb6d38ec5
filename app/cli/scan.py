"""Commands that survey a folder, without preparing its cases."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.text import natural_key
from .opening import name_unfinished_jobs
from .options import (
    Database,
    Format,
    Predictions,
    Scans,
    Settings,
    State,
    StudyFolder,
    Tracings,
    named_places,
)
from .output import plain_table, say, write
from .survey_text import problem_lines, questions, survey_lines, unused_lines


def scan(
    study: StudyFolder,
    details: Annotated[
        bool, Option("--details", help="List every case, and every image that is not used.")
    ] = False,
    scans: Scans = None,
    tracings: Tracings = None,
    predictions: Predictions = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    output_format: Format = "table",
) -> None:
    """Say what is in a folder: its cases, its series, and any question or problem."""
    from ..discovery.added import paths_by_slot
    from ..services.preparation import scanning

    places = named_places(scans, tracings, predictions)
    survey = scanning.scan(study, state, settings, database, places, name_unfinished_jobs)
    columns = ["case", "subject", "scan", "expert", *(method.key for method in survey.methods)]
    ids = sorted(survey.cases, key=natural_key) if details or output_format != "table" else []
    cases = [(survey.cases[case], paths_by_slot(survey.cases[case])) for case in ids]
    if output_format != "table":
        from ..tables.write import as_csv, as_json

        rows = [paths | {"case": case.id, "subject": case.subject} for case, paths in cases]
        write(as_csv(columns, rows) if output_format == "csv" else as_json(rows))
        for line in (
            *questions(survey.series),
            *problem_lines(survey, in_full=True),
            *unused_lines(survey, in_full=True),
        ):
            say(line)
        return
    if cases:
        short_rows = [
            {name: _short_name(paths.get(name), case.id) for name in columns} | {"case": case.id}
            for case, paths in cases
        ]
        short_columns = [name for name in columns if name != "subject"]
        write([*plain_table(short_columns, short_rows), b"\n"])
    sys.stdout.writelines(f"{line}\n" for line in survey_lines(survey, in_full=details))


def init(
    study: StudyFolder,
    settings: Annotated[Path | None, Option(metavar="FILE", help="Write it here instead.")] = None,
    state: State = None,
) -> None:
    """Write a short lesionqc.toml for the methods that `scan` finds, for you to edit."""
    from ..discovery.settings import SETTINGS_FILE
    from ..discovery.settings_template import write_settings
    from ..services.preparation import scanning
    from ..services.workspace.folder import PRIVATE_FOLDER_MODE

    survey = scanning.scan(study, state)
    if state and not settings:
        state.mkdir(PRIVATE_FOLDER_MODE, parents=True, exist_ok=True)
    target = settings or (state or study) / SETTINGS_FILE
    write_settings(survey, target)
    say(f"Wrote {target}" + (f"; use it with --settings {target}" if settings else ""))


def _short_name(paths: list[str] | None, case: str) -> str:
    """Return a cell for a slot's files: one name without the case's ID, a count, or a dash."""
    if not paths:
        return "-"
    if len(paths) > 1:
        return f"{len(paths)} files"
    return paths[0].rpartition("/")[2].replace(f"{case}_", "…", 1)

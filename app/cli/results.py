"""Commands that give mask rows, their statistics and the report."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.words import Policy
from .options import (
    Anatomy,
    Database,
    Fact,
    Hint,
    MaskRowsFormat,
    Out,
    Predictions,
    Scans,
    Scheduler,
    Settings,
    State,
    StudyFolder,
    TableFormat,
    Tracings,
    VerdictFilter,
    Workers,
    named_places,
)
from .output import (
    RowsFormat,
    choose_format,
    first_few,
    mask_table,
    say,
    text_table,
    write,
    write_rows,
)
from .preparing import prepared

if TYPE_CHECKING:
    from ..services.cases.selection import Selection
    from ..services.study import Study
    from ..stats.evaluation import Tables

# These are printed even when they are empty, as their notes then say why.
_ALWAYS_PRINTED = ("wilcoxon", "best_worst", "intervals")


def evaluate(
    study: StudyFolder,
    anatomy: Anatomy = False,
    workers: Workers = None,
    format_option: MaskRowsFormat = None,
    out: Out = None,
    scans: Scans = None,
    tracings: Tracings = None,
    predictions: Predictions = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Prepare all metrics and pictures, and print the mask rows."""
    from ..services.cases.selection import Selection

    output_format = choose_format(format_option, out)
    places = named_places(scans, tracings, predictions)
    with prepared(study, state, settings, database, workers, scheduler, places) as prepared_study:
        if anatomy:
            prepared_study.analyse()
            _say_where_no_opinion(prepared_study.study)
        _print_masks(prepared_study.study, Selection(), output_format, out)


def export(
    study: StudyFolder,
    verdict: VerdictFilter = "",
    method: Annotated[str, Option(help="Methods, with commas between.")] = "",
    status: Annotated[str, Option(help="ok, missing, unreadable or other_space.")] = "",
    hint: Hint = "",
    fact: Fact = None,
    sort: Annotated[str, Option(help="case, worst, or a metric; -dice descends.")] = "case",
    format_option: MaskRowsFormat = None,
    out: Out = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Print a selection of mask rows, such as the flagged ones."""
    from ..services.cases.selection import Selection

    output_format = choose_format(format_option, out)
    selection = Selection(
        verdict=verdict, method=method, status=status, hint=hint, fact=fact or [], sort=sort
    )
    with prepared(study, state, settings, database) as prepared_study:
        _print_masks(prepared_study.study, selection, output_format, out)


def stats(
    table: Annotated[
        Path, Argument(help="CSV, TSV or xlsx, with case, method and any metrics.", is_eager=True)
    ],
    format_option: TableFormat = None,
    policy: Annotated[
        Policy, Option(help="Others than all need a verdict or suggestion column.")
    ] = "all",
    describe: Annotated[
        list[str] | None,
        Option(metavar="METHOD", help="Describe it, but keep it out of the tests."),
    ] = None,
    only: Annotated[
        str | None, Option(metavar="NAME", help="One table, such as best_worst.")
    ] = None,
    out: Out = None,
) -> None:
    """The statistics of any table of mask rows."""
    from ..services.reporting.outside_table import evaluate_table
    from ..stats.evaluation import TEST_COLUMNS, as_test_rows
    from ..tables.write import tables_as_xlsx

    output_format = choose_format(format_option, out)
    with_intervals = output_format not in ("csv", "json") or only is not None
    sentence, tables = evaluate_table(
        table, policy, describe or (), with_intervals=with_intervals, tell=say
    )
    if only is not None:
        if only not in tables:
            raise InputError(f"there is no table {only}; use {', '.join(tables)}")
        sentence, tables = "", {only: tables[only]}
    if output_format == "xlsx":
        write(tables_as_xlsx(tables), out)
    elif output_format in ("csv", "json"):
        rows = tables[only].rows if only else as_test_rows(table.name, tables)
        columns = list(tables[only].columns if only else TEST_COLUMNS)
        write_rows(columns, rows, output_format, out)
    else:
        write(_as_text(sentence, tables, only), out)


def report(
    study: StudyFolder,
    out: Annotated[
        Path | None, Option("--out", "-o", help="By default report.html, or a pipe.")
    ] = None,
    policy: Policy = "all",
    pictures: Annotated[
        bool, Option("--pictures", help="Add flagged cases' scans, which can show a face.")
    ] = False,
    anatomy: Anatomy = False,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Write the results as one HTML file that opens offline."""
    from ..services.access.user import AT_THE_TERMINAL

    with prepared(study, state, settings, database) as prepared_study:
        if anatomy:
            prepared_study.analyse()
        prepared_study.cohort()
        html = prepared_study.study.reports.report(AT_THE_TERMINAL, policy, pictures=pictures)
    write([html.encode()], out or (Path("report.html") if sys.stdout.isatty() else None))


def _as_text(sentence: str, tables: "Tables", only: str | None) -> Iterator[bytes]:
    """Yield the sentence, and then each table that has rows or is expected, as lines of text."""
    if sentence:
        yield f"{sentence}\n".encode()
    for name, table in tables.items():
        if table.rows or name in (*_ALWAYS_PRINTED, only):
            yield f"\n{table.title} ({name})\n".encode()
            if table.rows:
                yield from text_table(table.columns, table.rows)
            yield f"{table.note}\n".lstrip().encode()


def _say_where_no_opinion(study: "Study") -> None:
    """Say which cases have no map of what looks abnormal, and why."""
    from ..services.preparation.abnormality import reasons_for_no_map

    for reason, ids in reasons_for_no_map(study.db).items():
        say(f"No opinion on {first_few(ids, ending=' and others')}: {reason}.")


def _print_masks(
    study: "Study", selection: "Selection", output_format: RowsFormat, out: Path | None
) -> None:
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.exports import export_masks

    if output_format == "table":
        write(mask_table(study.cases.all_masks(AT_THE_TERMINAL, selection)), out)
    else:
        write(export_masks(study.cases, AT_THE_TERMINAL, selection, output_format), out)

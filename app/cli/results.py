"""Commands that give metrics, lists, masks and statistics."""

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
    Folder,
    Hint,
    Jobs,
    Out,
    Predictions,
    RowsFormat,
    Scans,
    Scheduler,
    Settings,
    State,
    TableFormat,
    Tracings,
    VerdictFilter,
    format_of,
    places,
)
from .output import as_table, mask_table, say, write, write_rows
from .preparing import prepared

if TYPE_CHECKING:
    from ..services.cases.selection import Selection
    from ..services.study import Study
    from ..stats.evaluation import Tables

RowsFormatOption = Annotated[
    RowsFormat | None, Option("--format", help="By default a table, or by the name of --out.")
]


def evaluate(
    study: Folder,
    anatomy: Anatomy = False,
    jobs: Jobs = None,
    kind: RowsFormatOption = None,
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

    kind = format_of(kind, out)
    named = places(scans, tracings, predictions)
    with prepared(study, state, settings, database, jobs, scheduler, named) as opened:
        if anatomy:
            opened.analyse()
            _say_where_no_opinion(opened.study)
        _print_masks(opened.study, Selection(), kind, out)


def export(
    study: Folder,
    verdict: VerdictFilter = "",
    method: Annotated[str, Option(help="Methods, with commas between.")] = "",
    status: Annotated[str, Option(help="ok, missing, unreadable or other_space.")] = "",
    hint: Hint = "",
    fact: Fact = None,
    sort: Annotated[str, Option(help="case, worst, or a metric; -dice descends.")] = "case",
    kind: RowsFormatOption = None,
    out: Out = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Print a selection of mask rows, such as the flagged ones."""
    from ..services.cases.selection import Selection

    kind = format_of(kind, out)
    selection = Selection(
        verdict=verdict, method=method, status=status, hint=hint, fact=fact or [], sort=sort
    )
    with prepared(study, state, settings, database) as opened:
        _print_masks(opened.study, selection, kind, out)


def stats(
    table: Annotated[
        Path, Argument(help="CSV, TSV or xlsx, with case, method and any metrics.", is_eager=True)
    ],
    kind: TableFormat = None,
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

    chosen = format_of(kind, out)
    in_full = chosen not in ("csv", "json") or only is not None
    sentence, tables = evaluate_table(
        table, policy, describe or (), with_intervals=in_full, tell=say
    )
    if only is not None:
        if only not in tables:
            raise InputError(f"there is no table {only}; use {', '.join(tables)}")
        sentence, tables = "", {only: tables[only]}
    if chosen == "xlsx":
        write(tables_as_xlsx(tables), out)
    elif chosen in ("csv", "json"):
        rows = tables[only].rows if only else as_test_rows(table.name, tables)
        columns = list(tables[only].columns if only else TEST_COLUMNS)
        write_rows(columns, rows, chosen, out)
    else:
        write(_as_text(sentence, tables, ("wilcoxon", "best_worst", "intervals", only)), out)


def report(
    study: Folder,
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

    with prepared(study, state, settings, database) as opened:
        if anatomy:
            opened.analyse()
        opened.cohort()
        html = opened.study.reports.report(AT_THE_TERMINAL, policy, pictures=pictures)
    write([html.encode()], out or (Path("report.html") if sys.stdout.isatty() else None))


def _as_text(sentence: str, tables: "Tables", explained: tuple[str | None, ...]) -> Iterator[bytes]:
    """An empty table is left out, unless it is one whose absence has to be `explained`."""
    if sentence:
        yield f"{sentence}\n".encode()
    for name, found in tables.items():
        if found.rows or name in explained:
            yield f"\n{found.title} ({name})\n".encode()
            yield from as_table(found.columns, found.rows) if found.rows else ()
            yield f"{found.note}\n".lstrip().encode()


def _say_where_no_opinion(study: "Study") -> None:
    from ..services.preparation.abnormality import reasons_for_no_map

    for why, ids in reasons_for_no_map(study.db).items():
        say(f"No opinion on {', '.join(ids[:5])}{' and others' * (len(ids) > 5)}: {why}.")


def _print_masks(
    study: "Study", selection: "Selection", kind: RowsFormat, out: Path | None
) -> None:
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.exports import export_masks

    if kind == "table":
        write(mask_table(study.cases.all_masks(AT_THE_TERMINAL, selection)), out)
    else:
        write(export_masks(study.cases, AT_THE_TERMINAL, selection, kind), out)

"""Commands that take the final masks away: as files, as a cohort's table, and by region."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ..core.errors import InputError
from ..core.text import counted
from .options import Database, Folder, Jobs, Out, Scheduler, Settings, State, TableFormat, format_of
from .output import say, write_rows
from .preparing import Prepared, prepared

if TYPE_CHECKING:
    from ..services.cohort.members import Members


def finals(
    study: Folder,
    folder: Annotated[Path, Argument(help="A new folder.", show_default=False)],
    space: Annotated[
        Literal["native", "mni"],
        Option(help="Each scan's own space, or standard space.", case_sensitive=False),
    ] = "native",
    jobs: Jobs = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each case's final mask as a BIDS derivative."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.correction.derivative import require_new, write_folder
    from ..services.correction.finals import WITHOUT_FINAL

    require_new(folder)
    with prepared(study, state, settings, database, jobs, scheduler) as opened:
        if space == "mni":
            _say_who_is_left_out(opened.cohort())
        source = opened.study.standard_export if space == "mni" else opened.study.finals
        masks = write_folder(source.files(AT_THE_TERMINAL), folder)
        if warning := opened.study.finals.unsaved_warning(AT_THE_TERMINAL):
            say(warning)
    say(f"Wrote {counted(masks, 'final mask')} to {folder}")
    if without := len((folder / WITHOUT_FINAL).read_bytes().splitlines()):
        have = counted(without, "case has", "cases have")
        say(f"{have} none yet; {folder / WITHOUT_FINAL} lists them")


def cohort(
    study: Folder,
    summary: Annotated[
        bool, Option("--summary", help="Give a paper's table, with median [IQR] and n (%).")
    ] = False,
    by: Annotated[
        str, Option(metavar="FACT", help="Give that table with a column per group.")
    ] = "",
    kind: TableFormat = None,
    out: Out = None,
    jobs: Jobs = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Print a row for each case with a final mask: its volume, side, centre and facts."""
    chosen = format_of(kind, out)
    with prepared(study, state, settings, database, jobs, scheduler) as opened:
        members = _with_finals(opened)
        if summary or by:
            table = opened.study.cohort.tables(members, by)["cohort_table"]
            rows = ({table.columns[key]: row[key] for key in row} for row in table.rows)
            write_rows(list(table.columns.values()), rows, chosen, out)
            say(table.note)
        else:
            write_rows(members.columns, members.rows(), chosen, out)


def regions(
    study: Folder,
    atlas: Annotated[
        Path | None,
        Option(metavar="FILE_OR_FOLDER", help="An image, or a folder with one for each region."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="The table of names, if it is not beside the image."),
    ] = None,
    wide: Annotated[
        bool, Option("--wide", help="Give PALS 2's table: a column per region.")
    ] = False,
    keep: Annotated[
        bool, Option("--keep", help="Keep the atlas, for the pages and the report.")
    ] = False,
    kind: TableFormat = None,
    out: Out = None,
    jobs: Jobs = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Print each final mask's load on the regions of an atlas."""
    from ..services.access.people import owner
    from ..services.cohort.atlas_files import read_atlas
    from ..services.cohort.regions import COLUMNS

    chosen, read = format_of(kind, out), read_atlas(atlas, labels) if atlas else None
    with prepared(study, state, settings, database, jobs, scheduler) as opened:
        overview = opened.study.cohort
        if read is None and not opened.study.atlases.kept():
            raise InputError("name an atlas with --atlas")
        if read and keep:
            opened.study.atlases.keep(owner(opened.study.db), read)
        say(f"{read.in_words if read else opened.study.atlases.kept()[0].description}.")
        members = _with_finals(opened)
        load = (
            overview.lesion_load(members, read.name, read.atlas)
            if read
            else overview.load_on_kept(members, None)
        )
    columns, rows = load.as_pals() if wide else (COLUMNS, load.rows())
    write_rows(columns, rows, chosen, out)


def _with_finals(opened: Prepared) -> "Members":
    members = opened.cohort()
    if without := sum(not (own.method or own.excluded) for own in members.everyone):
        have = counted(without, "case has", "cases have")
        say(f"{have} no final mask. A mask becomes final when it is approved or corrected.")
    _say_who_is_left_out(members)
    return members


def _say_who_is_left_out(members: "Members") -> None:
    left_out = [own for own in members.with_finals if not own.location]
    if left_out:
        say(f"{counted(len(left_out), 'final mask is', 'final masks are')} not in standard space:")
    for own in left_out[:10]:
        detail = f" ({own.fit.problem})" if own.fit and own.fit.problem else ""
        say(f"  {own.case}: {own.registration}{detail}")

"""Commands that take the final masks away: as files, as a cohort's table, and by region."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from ..core.errors import InputError
from ..core.text import counted
from .options import Database, Out, Scheduler, Settings, State, StudyFolder, TableFormat, Workers
from .output import MAX_LISTED, choose_format, say, write_rows
from .preparing import Prepared, prepared

if TYPE_CHECKING:
    from ..services.cohort.members import Members


def finals(
    study: StudyFolder,
    folder: Annotated[Path, Argument(help="A new folder.", show_default=False)],
    space: Annotated[
        Literal["native", "mni"],
        Option(help="Each scan's own space, or standard space.", case_sensitive=False),
    ] = "native",
    workers: Workers = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Write each case's final mask as a BIDS derivative."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.correction.derivative import require_new, write_folder
    from ..services.correction.final_export import WITHOUT_FINAL

    require_new(folder)
    with prepared(study, state, settings, database, workers, scheduler) as prepared_study:
        if space == "mni":
            _say_who_is_left_out(prepared_study.cohort())
        service = (
            prepared_study.study.standard_export
            if space == "mni"
            else prepared_study.study.final_export
        )
        mask_count = write_folder(service.files(AT_THE_TERMINAL), folder)
        if warning := prepared_study.study.final_export.unsaved_warning(AT_THE_TERMINAL):
            say(warning)
    say(f"Wrote {counted(mask_count, 'final mask')} to {folder}")
    if case_count := len((folder / WITHOUT_FINAL).read_bytes().splitlines()):
        cases_have = counted(case_count, "case has", "cases have")
        say(f"{cases_have} none yet; {folder / WITHOUT_FINAL} lists them")


def cohort(
    study: StudyFolder,
    summary: Annotated[
        bool, Option("--summary", help="Give a paper's table, with median [IQR] and n (%).")
    ] = False,
    by: Annotated[
        str, Option(metavar="FACT", help="Give that table with a column per group.")
    ] = "",
    format_option: TableFormat = None,
    out: Out = None,
    workers: Workers = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Print a row for each case with a final mask: its volume, side, centre and facts."""
    output_format = choose_format(format_option, out)
    with prepared(study, state, settings, database, workers, scheduler) as prepared_study:
        members = _wait_for_cohort(prepared_study)
        if summary or by:
            table = prepared_study.study.cohort.tables(members, by)["cohort_table"]
            rows = ({table.columns[key]: row[key] for key in row} for row in table.rows)
            write_rows(list(table.columns.values()), rows, output_format, out)
            say(table.note)
        else:
            write_rows(members.columns, members.rows(), output_format, out)


def regions(
    study: StudyFolder,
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
    format_option: TableFormat = None,
    out: Out = None,
    workers: Workers = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    scheduler: Scheduler = None,
) -> None:
    """Print each final mask's load on the regions of an atlas."""
    from ..services.access.people import owner
    from ..services.cohort.atlas_files import read_atlas
    from ..services.cohort.regions import COLUMNS

    output_format = choose_format(format_option, out)
    new_atlas = read_atlas(atlas, labels) if atlas else None
    with prepared(study, state, settings, database, workers, scheduler) as prepared_study:
        atlases, overview = prepared_study.study.atlases, prepared_study.study.cohort
        if new_atlas is None and not atlases.newest_first():
            raise InputError("name an atlas with --atlas")
        if new_atlas and keep:
            atlases.keep(owner(prepared_study.study.db), new_atlas)
        say(f"{new_atlas.in_words if new_atlas else atlases.newest_first()[0].description}.")
        members = _wait_for_cohort(prepared_study)
        if new_atlas:
            load = overview.lesion_load(members, new_atlas.name, new_atlas.atlas)
        else:
            load = overview.load_on_kept(members, None)
    columns, rows = load.as_pals() if wide else (COLUMNS, load.rows())
    write_rows(columns, rows, output_format, out)


def _wait_for_cohort(prepared_study: Prepared) -> "Members":
    """Return the cohort once it is ready, and say which cases it lacks."""
    members = prepared_study.cohort()
    if case_count := sum(not (member.method or member.excluded) for member in members.everyone):
        cases_have = counted(case_count, "case has", "cases have")
        say(f"{cases_have} no final mask. A mask becomes final when it is approved or corrected.")
    _say_who_is_left_out(members)
    return members


def _say_who_is_left_out(members: "Members") -> None:
    """Say which final masks are not in standard space, and why."""
    unregistered_members = [member for member in members.with_finals if not member.location]
    if unregistered_members:
        masks_are = counted(len(unregistered_members), "final mask is", "final masks are")
        say(f"{masks_are} not in standard space:")
    for member in unregistered_members[:MAX_LISTED]:
        detail = f" ({member.fit.problem})" if member.fit and member.fit.problem else ""
        say(f"  {member.case}: {member.registration}{detail}")

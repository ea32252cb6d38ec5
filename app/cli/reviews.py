"""Commands that bring ratings in from elsewhere, and that print all reviews."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.text import counted
from ..core.words import Verdict
from .opening import opened
from .options import Database, Out, Settings, State, StudyFolder
from .output import format_by_suffix, plain_table, say, write
from .preparing import prepared

_RATING_COLUMNS = ("case", "method", "verdict", "reviewer", "reasons", "note", "skipped")


def import_(
    study: StudyFolder,
    ratings: Annotated[
        Path, Argument(help="PALS's selected_subjects.txt, a spreadsheet or an export.")
    ],
    method: Annotated[str, Option(help="Where the file names none.")] = "",
    reviewer: Annotated[str, Option(help="Where the file names none.")] = "imported",
    flag: Annotated[Verdict, Option(help="The verdict for a listed or failed mask.")] = "poor",
    grades: Annotated[str, Option(help="What your own grades mean: 1=pass,2=poor.")] = "",
    save: Annotated[bool, Option("--save", help="Without it, this is a preview.")] = False,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Add ratings from elsewhere. No review is overwritten."""
    from ..core.limits import MAX_TABLE_BYTES
    from ..services.access.people import owner
    from ..services.reviewing.rating_files import Defaults, parse_grades

    defaults = Defaults(method, reviewer, flag, parse_grades(grades))
    with ratings.open("rb") as file, prepared(study, state, settings, database) as prepared_study:
        content = file.read(MAX_TABLE_BYTES + 1)  # one more, so that too large a file is refused
        lead = owner(prepared_study.study.db)
        outcome = prepared_study.study.imports.add(
            lead, content, ratings.name, defaults, preview=not save
        )
    write(plain_table(_RATING_COLUMNS, map(vars, outcome.ratings)))
    action = "Added" if save else "With --save, this would add"
    say(f"{action} {counted(outcome.added, 'review')}; {outcome.skipped:,} skipped")
    if outcome.disputes:
        say(f"Newly disputed: {counted(outcome.disputes, 'mask')}")
    if outcome.unused_columns:
        say(f"These columns are not used: {', '.join(outcome.unused_columns)}")


def history(
    study: StudyFolder, out: Out = None, state: State = None, database: Database = None
) -> None:
    """Print every review ever given, as CSV."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.exports import export_history

    if format_by_suffix(out) in ("xlsx", "json"):
        raise InputError("the history is written as CSV; give --out a name that ends in .csv")
    with opened(study, state, database) as workspace:
        write(export_history(workspace.db, AT_THE_TERMINAL), out)

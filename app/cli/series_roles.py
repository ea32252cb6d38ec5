"""The command that shows and changes the role of each series in a folder."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

from ..core.errors import InputError
from ..core.text import counted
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
from .output import MAX_LISTED, say, write_rows
from .survey_text import summary

if TYPE_CHECKING:
    from ..services.reviewing.series_roles import ChangedRoles, RoleChange

_SERIES_COLUMNS = ("series", "files", "role", "name", "why", "question")


def roles(
    study: StudyFolder,
    change_texts: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="SERIES=ROLE[:NAME]",
            help="SERIES is a pattern, or a part of it that no other has. ROLE is scan, expert, "
            "method, probability, brain, transform or ignored.",
        ),
    ] = None,
    afresh: Annotated[
        bool, Option("--afresh", help="Forget how the folder was read, and read it again.")
    ] = False,
    preview: Annotated[bool, Option("--preview", help="Only show what would change.")] = False,
    yes: Annotated[bool, Option("--yes", help="Go on even if it touches reviews.")] = False,
    scans: Scans = None,
    tracings: Tracings = None,
    predictions: Predictions = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    output_format: Format = "table",
) -> None:
    """Show what each series of files is taken for, and change that."""
    from ..services.access.people import owner
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reviewing.series_roles import change_roles
    from ..services.study import Study

    changes = [_parse_change(text) for text in change_texts or ()]
    places = named_places(scans, tracings, predictions)
    if places and preview:
        raise InputError(
            "folders that are named here are remembered; to try some, use `lesionqc scan`"
        )
    with Study(study, state, settings, database, places=places) as open_study:
        name_unfinished_jobs(open_study.db)
        outcome = change_roles(
            open_study.watcher, AT_THE_TERMINAL, changes, afresh=afresh, preview=True
        )
        _say_what_is_touched(outcome)
        if (changes or afresh) and not preview:
            needs_consent = outcome.touched and not yes
            if needs_consent and not (sys.stdin.isatty() and confirm("Go on?", err=True)):
                raise InputError("nothing was changed; to go on all the same, add --yes")
            outcome = change_roles(
                open_study.watcher, owner(open_study.db), changes, afresh=afresh, agreed=True
            )
    rows = [{name: vars(row)[name] for name in _SERIES_COLUMNS} for row in outcome.series]
    write_rows(_SERIES_COLUMNS, rows, output_format)
    for line in (summary(outcome.counts), *outcome.problems):
        say(line)


def _parse_change(text: str) -> "RoleChange":
    """Return the change that a --set names, as SERIES=ROLE or SERIES=ROLE:NAME."""
    from ..discovery.mapping import SERIES_ROLES
    from ..services.reviewing.series_roles import RoleChange

    match = re.fullmatch(rf"(.+?)\s*=\s*({'|'.join(SERIES_ROLES)})\s*(?::(.*))?", text, re.I)
    if match is None:
        raise InputError(
            f"--set needs SERIES=ROLE or SERIES=ROLE:NAME, not {text}; "
            f"the roles are {', '.join(SERIES_ROLES)}"
        )
    fields = {"series": match[1], "role": match[2].lower(), "name": match[3] or ""}
    return RoleChange.model_validate(fields)


def _say_what_is_touched(outcome: "ChangedRoles") -> None:
    if outcome.touched:
        say(f"This touches {counted(outcome.touched_count, 'review')}. All of them are kept.")
    for mask in outcome.touched[:MAX_LISTED]:
        say(f"  {mask.case}, {mask.method}: {mask.effect}")

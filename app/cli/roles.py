"""The command that shows and changes how a folder is read."""

import re
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option, confirm

from ..core.errors import InputError
from ..core.text import counted
from .options import Database, Folder, Format, Predictions, Scans, Settings, State, Tracings, places
from .output import say, write_rows
from .scan import summary

if TYPE_CHECKING:
    from ..services.reviewing.roles import ChangedRoles, RoleChange

COLUMNS = ("series", "files", "role", "name", "why", "question")


def roles(
    study: Folder,
    settings_given: Annotated[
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
    kind: Format = "table",
) -> None:
    """Show what each series of files is taken for, and change that."""
    from ..services.access.people import owner
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reviewing.roles import change_roles
    from ..services.study import Study

    changes = [_parsed(text) for text in settings_given or ()]
    named = places(scans, tracings, predictions)
    if named and preview:
        raise InputError(
            "folders that are named here are remembered; to try some, use `lesionqc scan`"
        )
    with Study(study, state, settings, database, places=named) as opened:
        found = change_roles(opened.watcher, AT_THE_TERMINAL, changes, afresh=afresh, preview=True)
        _tell_touched(found)
        if (changes or afresh) and not preview:
            may_ask = found.touched and not yes and sys.stdin.isatty()
            if found.touched and not (yes or (may_ask and confirm("Go on?", err=True))):
                raise InputError("nothing was changed; to go on all the same, add --yes")
            found = change_roles(
                opened.watcher, owner(opened.db), changes, afresh=afresh, agreed=True
            )
    write_rows(COLUMNS, [{name: vars(row)[name] for name in COLUMNS} for row in found.series], kind)
    for line in (summary(found.counts), *found.problems):
        say(line)


def _parsed(text: str) -> "RoleChange":
    from ..discovery.mapping import SERIES_ROLES
    from ..services.reviewing.roles import RoleChange

    match = re.fullmatch(rf"(.+?)\s*=\s*({'|'.join(SERIES_ROLES)})\s*(?::(.*))?", text, re.I)
    if match is None:
        raise InputError(
            f"--set needs SERIES=ROLE or SERIES=ROLE:NAME, not {text}; "
            f"the roles are {', '.join(SERIES_ROLES)}"
        )
    fields = {"series": match[1], "role": match[2].lower(), "name": match[3] or ""}
    return RoleChange.model_validate(fields)


def _tell_touched(found: "ChangedRoles") -> None:
    if found.touched:
        say(f"This touches {counted(found.touched_count, 'review')}. All of them are kept.")
    for one in found.touched[:10]:
        say(f"  {one.case}, {one.method}: {one.effect}")

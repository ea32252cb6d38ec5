"""Commands that repair many masks at once, and that take such masks out again."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.repairs import REPAIRS, Recipe, Repair
from ..core.text import counted
from .options import Database, Fact, Folder, Format, Hint, Jobs, Scheduler, State, VerdictFilter
from .output import say, write_rows
from .preparing import prepared

if TYPE_CHECKING:
    from ..services.correction.recipes import Trial

_COLUMNS = ("case", "volume_mm3_before", "volume_mm3", "dice_before", "dice", "left_out")


def repair(
    study: Folder,
    method: Annotated[str, Option(help="Whose masks to repair.", show_default=False)],
    steps: Annotated[
        list[str],
        Option("--step", metavar="ACTION[=VALUE]", help=f"In order. Any of {', '.join(REPAIRS)}."),
    ],
    name: Annotated[str, Option(help="For the new masks; by default METHOD repaired.")] = "",
    as_method: Annotated[
        bool, Option("--as-method", help="Compare the new masks with the other methods.")
    ] = False,
    save: Annotated[bool, Option("--save", help="Without it, this is only a preview.")] = False,
    verdict: VerdictFilter = "",
    hint: Hint = "",
    fact: Fact = None,
    jobs: Jobs = None,
    state: State = None,
    database: Database = None,
    scheduler: Scheduler = None,
    kind: Format = "table",
) -> None:
    """Preview a recipe of repairs for a method's masks, or apply it."""
    from ..services.access.people import owner
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.cases.selection import Selection

    recipe = Recipe(name, method, tuple(map(_parsed, steps)), as_method)
    selection = Selection(verdict=verdict, hint=hint, fact=fact or [])
    with prepared(study, state, None, database, jobs, scheduler) as opened:
        if save:
            lead = owner(opened.study.db)
            opened.make_masks(opened.study.recipes.start(lead, recipe, selection, opened.resumed))
            return
        found = opened.study.recipes.preview(AT_THE_TERMINAL, recipe, selection)
    write_rows(_COLUMNS, map(_row, found.trials), kind)
    say(f"This would be tried in {counted(found.cases, 'case')}. To do it, add --save")


def remove(
    study: Folder,
    method: Annotated[str, Argument(show_default=False)],
    state: State = None,
    database: Database = None,
) -> None:
    """Take out a method that was uploaded or made here, such as by a recipe. Reviews are kept."""
    from ..services.access.people import owner
    from ..services.study import Study

    with Study(study, state, None, database) as opened:
        opened.uploads.remove_method(owner(opened.db), method)
    say(f"Removed {method}")


def _parsed(text: str) -> Repair:
    action, _, value = (part.strip() for part in text.partition("="))
    if (action := action.lower().replace("-", "_")) not in REPAIRS:
        raise InputError(f"there is no repair {action}; use {', '.join(REPAIRS)}")
    try:
        return Repair(action, float(value) if value else None)
    except ValueError:
        raise InputError(f"{action} needs a number, such as 0.5, and not {value}") from None


def _row(trial: "Trial") -> dict[str, object]:
    before = (
        {f"{name}_before": value for name, value in vars(trial.before).items()}
        if trial.before
        else {}
    )
    after = vars(trial.after) if trial.after else {}
    return (
        dict.fromkeys(_COLUMNS) | {"case": trial.case, "left_out": trial.why_not} | before | after
    )

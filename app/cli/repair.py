"""Commands that repair many masks at once, and that take such masks out again."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..core.errors import InputError
from ..core.repairs import REPAIRS, Recipe, Repair
from ..core.text import counted
from .options import (
    Database,
    Fact,
    Format,
    Hint,
    Scheduler,
    State,
    StudyFolder,
    VerdictFilter,
    Workers,
)
from .output import say, write_rows
from .preparing import prepared

if TYPE_CHECKING:
    from ..services.correction.recipes import Trial

_PREVIEW_COLUMNS = ("case", "volume_mm3_before", "volume_mm3", "dice_before", "dice", "left_out")


def repair(
    study: StudyFolder,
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
    workers: Workers = None,
    state: State = None,
    database: Database = None,
    scheduler: Scheduler = None,
    output_format: Format = "table",
) -> None:
    """Preview a recipe of repairs for a method's masks, or apply it."""
    from ..services.access.people import owner
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.cases.selection import Selection

    recipe = Recipe(name, method, tuple(map(_parse_step, steps)), as_method)
    selection = Selection(verdict=verdict, hint=hint, fact=fact or [])
    with prepared(study, state, None, database, workers, scheduler) as prepared_study:
        recipes = prepared_study.study.recipes
        if save:
            lead = owner(prepared_study.study.db)
            prepared_study.make_masks(
                recipes.start(lead, recipe, selection, prepared_study.resumed)
            )
            return
        preview = recipes.preview(AT_THE_TERMINAL, recipe, selection)
    write_rows(_PREVIEW_COLUMNS, map(_preview_row, preview.trials), output_format)
    say(f"This would be tried in {counted(preview.cases, 'case')}. To do it, add --save")


def remove(
    study: StudyFolder,
    method: Annotated[str, Argument(show_default=False)],
    state: State = None,
    database: Database = None,
) -> None:
    """Take out a method that was uploaded or made here, such as by a recipe. Reviews are kept."""
    from ..services.access.people import owner
    from ..services.study import Study

    with Study(study, state, database=database) as open_study:
        open_study.uploads.remove_method(owner(open_study.db), method)
    say(f"Removed {method}")


def _parse_step(text: str) -> Repair:
    """Return the repair that a --step names, as ACTION or ACTION=VALUE."""
    action, _, number = (part.strip() for part in text.partition("="))
    action = action.lower().replace("-", "_")
    if action not in REPAIRS:
        raise InputError(f"there is no repair {action}; use {', '.join(REPAIRS)}")
    try:
        return Repair(action, float(number) if number else None)
    except ValueError:
        raise InputError(f"{action} needs a number, such as 0.5, and not {number}") from None


def _preview_row(trial: "Trial") -> dict[str, object]:
    """Return a line of the preview: a case's figures before the recipe, and after it."""
    row: dict[str, object] = dict.fromkeys(_PREVIEW_COLUMNS)
    row |= {"case": trial.case, "left_out": trial.why_not}
    if trial.before:
        row |= {f"{name}_before": number for name, number in vars(trial.before).items()}
    if trial.after:
        row |= vars(trial.after)
    return row

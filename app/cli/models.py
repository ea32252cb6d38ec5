"""Commands for those who train models: single lesions, thresholds, and one run against another."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from ..core.numbers import figure, in_shown_unit, label_of
from ..core.text import counted
from ..core.tuning import TunedMetric
from ..pipeline.stages import LESIONS, SWEEP
from .options import (
    Database,
    Folder,
    Jobs,
    Out,
    Predictions,
    Settings,
    State,
    TableFormat,
    format_of,
    places,
)
from .output import say, write, write_json, write_rows
from .preparing import prepared

if TYPE_CHECKING:
    from ..stats.versus import CaseChange

REGRESSION = 3  # the exit status; 1 and 2 are for errors

TextOrJson = Annotated[Literal["table", "json"], Option("--format")]


def lesions(
    study: Folder,
    method: Annotated[str, Option(help="Only this method's.")] = "",
    kind: TableFormat = None,
    out: Out = None,
    jobs: Jobs = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Print a row for each lesion: its size and place, and whether it was matched."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.details import LESION_COLUMNS

    chosen = format_of(kind, out)
    with prepared(study, state, settings, database, jobs) as opened:
        details = opened.study.details
        opened.analyse(details.scored_cases(AT_THE_TERMINAL, method), [LESIONS])
        write_rows(LESION_COLUMNS, details.lesions(AT_THE_TERMINAL, method), chosen, out)


def tune(
    study: Folder,
    method: Annotated[str, Argument(help="A method with probability maps.", show_default=False)],
    metric: Annotated[TunedMetric, Option(help="What to make best.")] = "dice",
    save: Annotated[bool, Option("--save", help="Add the best setting as a new method.")] = False,
    kind: TableFormat = None,
    out: Out = None,
    jobs: Jobs = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Find the best threshold and least cluster size. CSV, xlsx and JSON hold every setting."""
    from ..services.access.people import owner
    from ..services.cases.selection import Selection
    from ..services.reporting.details import recipe_of

    chosen = format_of(kind, out)
    with prepared(study, state, settings, database, jobs) as opened:
        details, user = opened.study.details, owner(opened.study.db)
        opened.analyse(details.with_maps(user, method), [SWEEP])
        found = details.tuning(user, method, metric)
        rows = [row for row in found.grid if chosen != "table" or row["least_ml"] == found.least_ml]
        write_json(asdict(found), out) if chosen == "json" else write_rows(
            list(rows[0]), rows, chosen, out
        )
        small = f", without clusters under {found.least_ml:g} mL" if found.least_ml else ""
        say(f"The best setting is a threshold of {found.threshold:g}{small}.")
        means = (_shown(own, metric) for own in (found.usual, found.best, found.cross_validated))
        say(
            f"Mean {label_of(metric)} of {counted(found.cases, 'case')}: "
            + "{} at 0.5, {} at that setting, and {} by cross-validation.".format(*means)
        )
        if found.gain_interval:
            say(
                "On new subjects, expect a change of {} to {}.".format(
                    *(_shown(end, metric) for end in found.gain_interval)
                )
            )
        if not found.helps:
            say("Nothing shows that this setting helps on new subjects, so keep 0.5.")
        if save:
            recipe = recipe_of(found, method)
            opened.make_masks(opened.study.recipes.start(user, recipe, Selection(), opened.resumed))


def versus(
    study: Folder,
    new: Annotated[str, Argument(help="A method, such as the latest run.", show_default=False)],
    old: Annotated[str, Argument(help="The method to compare it with.", show_default=False)],
    metric: Annotated[str, Option(help="Any metric on which a method can be better.")] = "dice",
    margin: Annotated[float, Option(min=0, help="How much worse it may be.")] = 0,
    kind: TextOrJson = "table",
    predictions: Predictions = None,
    jobs: Jobs = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Compare two methods case by case. Exits with 3 if the new one is worse."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..stats.versus import versus as compared

    named = places(None, None, predictions)
    with prepared(study, state, settings, database, jobs, None, named) as opened:
        found = compared(
            opened.study.results.evaluation(AT_THE_TERMINAL).cohort, new, old, metric, margin
        )

    def listed(changes: "list[CaseChange]") -> str:
        return ", ".join(
            f"{c.case} ({_shown(c.old, metric)} → {_shown(c.new, metric)})" for c in changes[:5]
        ) + ", …" * (len(changes) > 5)

    interval = (
        " to ".join(_shown(end, metric) for end in found.interval or ()) or "needs more subjects"
    )
    means = f"{old} {_shown(found.old_mean, metric)}, {new} {_shown(found.new_mean, metric)}"
    p = figure(found.p, "p") or "is not defined"
    lines = [
        f"Mean {label_of(metric)} of {counted(found.cases, 'case')}: {means}",
        f"Difference: {_shown(found.difference, metric)} (95% interval {interval}), p {p}",
        f"Better in {len(found.better):,}: {listed(found.better)}",
        f"Worse in {len(found.worse):,}: {listed(found.worse)}",
    ]
    write_json(asdict(found)) if kind == "json" else write(
        f"{line.rstrip(': ')}\n".encode() for line in lines if found.cases
    )
    if found.regression:
        say(f"{new} is a regression: {found.regression}.")
        raise Exit(REGRESSION)


def _shown(value: float | None, metric: str) -> str:
    return figure(in_shown_unit(value, "mean", metric)) or "unknown"

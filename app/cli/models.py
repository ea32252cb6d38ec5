"""Commands for those who train models: single lesions, thresholds, and one run against another."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from ..core.errors import UnavailableError
from ..core.numbers import figure, in_shown_unit, label_of
from ..core.text import counted
from ..core.tuning import TunedMetric
from ..pipeline.stages import LESIONS, SWEEP
from .options import (
    Database,
    Out,
    Predictions,
    Settings,
    State,
    StudyFolder,
    TableFormat,
    Workers,
    named_places,
)
from .output import choose_format, first_few, say, write, write_json, write_rows
from .preparing import prepared

if TYPE_CHECKING:
    from ..stats.tuning import Tuning
    from ..stats.versus import CaseChange, Versus

_REGRESSION_EXIT_STATUS = 3  # 1 and 2 are for errors

TextOrJson = Annotated[Literal["table", "json"], Option("--format")]


def lesions(
    study: StudyFolder,
    method: Annotated[str, Option(help="Only this method's.")] = "",
    format_option: TableFormat = None,
    out: Out = None,
    workers: Workers = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Print a row for each lesion: its size and place, and whether it was matched."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..services.reporting.details import LESION_COLUMNS

    output_format = choose_format(format_option, out)
    with prepared(study, state, settings, database, workers) as prepared_study:
        details = prepared_study.study.details
        prepared_study.analyse(details.scored_cases(AT_THE_TERMINAL, method), [LESIONS])
        write_rows(LESION_COLUMNS, details.lesions(AT_THE_TERMINAL, method), output_format, out)


def tune(
    study: StudyFolder,
    method: Annotated[str, Argument(help="A method with probability maps.", show_default=False)],
    metric: Annotated[TunedMetric, Option(help="What to make best.")] = "dice",
    save: Annotated[bool, Option("--save", help="Add the best setting as a new method.")] = False,
    format_option: TableFormat = None,
    out: Out = None,
    workers: Workers = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Find the best threshold and least cluster size. CSV, xlsx and JSON hold every setting."""
    from ..services.access.people import owner
    from ..services.cases.selection import Selection
    from ..services.reporting.details import recipe_of

    output_format = choose_format(format_option, out)
    with prepared(study, state, settings, database, workers) as prepared_study:
        details, recipes = prepared_study.study.details, prepared_study.study.recipes
        lead = owner(prepared_study.study.db)
        prepared_study.analyse(details.with_maps(lead, method), [SWEEP])
        tuning = details.tuning(lead, method, metric)
        if output_format == "json":
            write_json(asdict(tuning), out)
        else:
            rows = tuning.grid
            if output_format == "table":
                rows = [row for row in rows if row["least_ml"] == tuning.least_ml]
            write_rows(list(rows[0]), rows, output_format, out)
        _say_best_setting(tuning)
        if save:
            recipe = recipe_of(tuning, method)
            prepared_study.make_masks(
                recipes.start(lead, recipe, Selection(), prepared_study.resumed)
            )


def versus(
    study: StudyFolder,
    new: Annotated[str, Argument(help="A method, such as the latest run.", show_default=False)],
    old: Annotated[str, Argument(help="The method to compare it with.", show_default=False)],
    metric: Annotated[str, Option(help="Any metric on which a method can be better.")] = "dice",
    margin: Annotated[float, Option(min=0, help="How much worse it may be.")] = 0,
    output_format: TextOrJson = "table",
    predictions: Predictions = None,
    workers: Workers = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
) -> None:
    """Compare two methods case by case. Exits with 3 if the new one is worse."""
    from ..services.access.user import AT_THE_TERMINAL
    from ..stats.versus import versus as compare_methods

    places = named_places(None, None, predictions)
    with prepared(study, state, settings, database, workers, None, places) as prepared_study:
        for job in prepared_study.study.jobs.unfinished(AT_THE_TERMINAL):
            if job.method in (new, old):  # the masks that it lacks would count against it
                raise UnavailableError(f"the masks named {job.method} are still being made")
        evaluation = prepared_study.study.results.evaluation(AT_THE_TERMINAL)
        comparison = compare_methods(evaluation.scores, new, old, metric, margin)
    if output_format == "json":
        write_json(asdict(comparison))
    elif comparison.cases:
        write(f"{line}\n".encode() for line in _comparison_lines(comparison, new, old, metric))
    if comparison.regression:
        say(f"{new} is a regression: {comparison.regression}.")
        raise Exit(_REGRESSION_EXIT_STATUS)


def _say_best_setting(tuning: "Tuning") -> None:
    """Say which setting is best, and how much it can be expected to help."""
    metric = tuning.metric
    clusters = f", without clusters under {tuning.least_ml:g} mL" if tuning.least_ml else ""
    say(f"The best setting is a threshold of {tuning.threshold:g}{clusters}.")
    say(
        f"Mean {label_of(metric)} of {counted(tuning.cases, 'case')}: "
        f"{_format_metric(tuning.usual, metric)} at 0.5, "
        f"{_format_metric(tuning.best, metric)} at that setting, "
        f"and {_format_metric(tuning.cross_validated, metric)} by cross-validation."
    )
    if tuning.gain_interval:
        say(f"On new subjects, expect a change of {_format_range(tuning.gain_interval, metric)}.")
    if not tuning.helps:
        say("Nothing shows that this setting helps on new subjects, so keep 0.5.")


def _comparison_lines(comparison: "Versus", new: str, old: str, metric: str) -> list[str]:
    """Return the two means, their difference, and the cases that got better and worse."""

    def case_line(direction: str, changes: "list[CaseChange]") -> str:
        examples = first_few(
            f"{change.case} "
            f"({_format_metric(change.old, metric)} → {_format_metric(change.new, metric)})"
            for change in changes
        )
        return f"{direction} in {len(changes):,}: {examples}".rstrip(": ")

    old_mean = _format_metric(comparison.old_mean, metric)
    new_mean = _format_metric(comparison.new_mean, metric)
    difference = _format_metric(comparison.difference, metric)
    interval = _format_range(comparison.interval or (), metric) or "needs more subjects"
    p_value = figure(comparison.p, "p") or "is not defined"
    cases = counted(comparison.cases, "case")
    return [
        f"Mean {label_of(metric)} of {cases}: {old} {old_mean}, {new} {new_mean}",
        f"Difference: {difference} (95% interval {interval}), p {p_value}",
        case_line("Better", comparison.better),
        case_line("Worse", comparison.worse),
    ]


def _format_metric(number: float | None, metric: str) -> str:
    """Return a metric's value as text, in the unit in which people read it."""
    return figure(in_shown_unit(number, "mean", metric)) or "unknown"


def _format_range(ends: Iterable[float], metric: str) -> str:
    return " to ".join(_format_metric(end, metric) for end in ends)

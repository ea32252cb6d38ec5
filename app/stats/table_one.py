"""The table that describes a cohort in a paper: median [IQR] of numbers, and n (%) of the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from ..core.errors import InputError
from ..core.text import natural_key
from .findings import Findings
from .spread import median_and_quartiles

Variable = Sequence[str | float | None]  # a value per case, or None where it is unknown

MAX_LEVELS = 12
_MAX_CODE = 9  # a whole number up to this may stand for a group
_MAX_CODES_WITHOUT_MEDIAN = 2  # a median of so few says nothing
_MAX_QUOTED_CHARS = 30


def table_one(
    variables: Mapping[str, Variable], grouping_name: str, grouping: Variable | None
) -> Findings:
    """Return the table of the variables, with a column for all cases and one for each group.

    Facts come as text, and may be numbers too.
    """
    cases = range(len(next(iter(variables.values()))))
    groups: dict[str, Sequence[int]] = {"All": cases}
    if grouping is not None:
        levels = _levels(grouping)
        if len(levels) > MAX_LEVELS:
            raise InputError(
                f"{grouping_name} has {len(levels)} values; a table can show {MAX_LEVELS}"
            )
        for level in [*levels, None]:
            if members := [case for case in cases if grouping[case] == level]:
                groups[f"{grouping_name} {level or 'unknown'}"] = members
    headings = {
        f"group_{index}": f"{name} (n = {len(members):,})"
        for index, (name, members) in enumerate(groups.items())
    }
    table = Findings(
        f"The cohort by {grouping_name}" if grouping_name else "The cohort",
        {"by": "Variable", "level": "Shown as"} | headings,
    )
    table.say("Shares are of the cases in which the variable is known.")
    for name, variable in variables.items():
        _add_variable(table, name, _without_bounds(name, variable, table), list(groups.values()))
    return table


def _add_variable(
    table: Findings, name: str, variable: Variable, groups: list[Sequence[int]]
) -> None:
    """Add a variable's rows. Each group lists its cases' indices, and the first has them all."""
    samples = [[variable[case] for case in group if variable[case] is not None] for group in groups]
    if not samples[0]:
        return
    levels = _levels(variable)
    is_text = isinstance(samples[0][0], str)
    is_numeric = not is_text or _are_numbers(levels)
    # A few small whole numbers may be scores, or may be codes for groups, so both are given.
    are_codes = is_text and all(level.isdecimal() and int(level) <= _MAX_CODE for level in levels)
    if is_numeric and not (are_codes and len(levels) <= _MAX_CODES_WITHOUT_MEDIAN):
        medians = (median_and_quartiles(np.array(sample, float)) for sample in samples)
        table.add(name, "median [IQR]", *medians)
    if not is_numeric and len(levels) > MAX_LEVELS:
        word = next(level for level in levels if not _are_numbers([level]))[:_MAX_QUOTED_CHARS]
        table.say(f"{name} is left out: it has many values, and “{word}” is no number.")
        return
    if are_codes or not is_numeric:
        tallies = [Counter(sample) for sample in samples]
        for level in levels:
            shares = (
                f"{tally[level]:,} ({tally[level] / tally.total():.0%})" if tally else None
                for tally in tallies
            )
            table.add(name, f"{level}, n (%)", *shares)
    unknown_counts = [
        len(group) - len(sample) for group, sample in zip(groups, samples, strict=True)
    ]
    if unknown_counts[0]:
        table.add(name, "unknown, n", *unknown_counts)


def _without_bounds(name: str, variable: Variable, table: Findings) -> Variable:
    """Return the variable with an anonymised “>89” or “90+” as its number, and note it in `table`.

    That leaves the quartiles as they are.
    """
    number_of = {cell: cell.strip("<>=≥≤+ ") for cell in variable if isinstance(cell, str)}
    bounds = [cell for cell, number in number_of.items() if cell != number]
    if not bounds or 2 * len(bounds) > len(number_of) or not _are_numbers([*number_of.values()]):
        return variable
    table.say(f"In {name}, “{bounds[0]}” counts as {number_of[bounds[0]]}.")
    return [number_of[cell] if isinstance(cell, str) else cell for cell in variable]


def _levels(variable: Variable) -> list[str]:
    """Return the distinct values as text, in natural order."""
    return sorted({str(cell) for cell in variable if cell is not None}, key=natural_key)


def _are_numbers(levels: list[str]) -> bool:
    with suppress(ValueError):
        return bool(np.isfinite(np.array(levels, float)).all())
    return False

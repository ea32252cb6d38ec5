"""The table that describes a cohort in a paper: median [IQR] of numbers, and n (%) of the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from ..core.errors import InputError
from ..core.numbers import figure
from ..core.text import natural_key
from .cohort import Array
from .findings import Findings

Values = Sequence[str | float | None]

MOST_LEVELS = 12
_MOST_CODES = 3  # a fact with so few whole numbers, such as 0 and 1, names groups


def table_one(variables: Mapping[str, Values], by: str, groups: Values | None) -> Findings:
    """Each variable has a value per case. Facts come as text, and may be numbers too."""
    cases = range(len(next(iter(variables.values()))))
    columns: dict[str, Sequence[int]] = {"All": cases}
    if groups is not None:
        levels = _levels(groups)
        if len(levels) > MOST_LEVELS:
            raise InputError(f"{by} has {len(levels)} values; a table can show {MOST_LEVELS}")
        for level in [*levels, None]:
            if own := [at for at in cases if groups[at] == level]:
                columns[f"{by} {level or 'unknown'}"] = own
    headings = {
        f"group_{at}": f"{name} (n = {len(own):,})"
        for at, (name, own) in enumerate(columns.items())
    }
    table = Findings(
        f"The cohort by {by}" if by else "The cohort",
        {"by": "Variable", "level": "Shown as"} | headings,
    )
    table.say("Shares are of the cases in which the variable is known.")
    for name, values in variables.items():
        known = [[values[at] for at in own if values[at] is not None] for own in columns.values()]
        if not known[0]:
            continue
        if _is_measured(known[0]):
            table.add(
                name, "median [IQR]", *(median_and_quartiles(np.array(own, float)) for own in known)
            )
        elif len(levels := _levels(values)) <= MOST_LEVELS:
            counts = [Counter(own) for own in known]
            for level in levels:
                cells = (
                    f"{own[level]:,} ({own[level] / own.total():.0%})" if own else None
                    for own in counts
                )
                table.add(name, f"{level}, n (%)", *cells)
        else:
            continue
        if len(known[0]) < len(cases):
            unknown = (
                len(own) - len(some) for own, some in zip(columns.values(), known, strict=True)
            )
            table.add(name, "unknown, n", *unknown)
    return table


def median_and_quartiles(values: Array) -> str | None:
    """Return "median [first quartile, third quartile]"."""
    if not values.size:
        return None
    quartiles = np.percentile(values, (50, 25, 75))
    cells = (int(one) if (quartiles % 1 == 0).all() else float(one) for one in quartiles)
    return "{} [{}, {}]".format(*map(figure, cells))


def _levels(values: Values) -> list[str]:
    return sorted({str(value) for value in values if value is not None}, key=natural_key)


def _is_measured(values: Values) -> bool:
    if not isinstance(values[0], str):
        return True
    with suppress(ValueError):
        numbers = np.unique(np.array(values, float))
        are_codes = len(numbers) <= _MOST_CODES and (numbers % 1 == 0).all() and numbers.max() < 10
        return bool(np.isfinite(numbers).all() and not are_codes)
    return False

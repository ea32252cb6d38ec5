"""The table that describes a cohort in a paper: median [IQR] of numbers, and n (%) of the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from ..core.errors import InputError
from ..core.text import natural_key
from .describing import median_and_quartiles
from .findings import Findings

Values = Sequence[str | float | None]

MOST_LEVELS = 12
_MOST_CODES = 2  # a median of so few says nothing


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
        values = _without_bounds(name, values, table)
        known = [[values[at] for at in own if values[at] is not None] for own in columns.values()]
        if not known[0]:
            continue
        levels, is_text = _levels(values), isinstance(known[0][0], str)
        is_measured = not is_text or _are_numbers(levels)
        # A few small whole numbers may be scores, or may be codes for groups, so both are given.
        are_codes = is_text and all(level.isdecimal() and int(level) < 10 for level in levels)
        if is_measured and not (are_codes and len(levels) <= _MOST_CODES):
            cells = (median_and_quartiles(np.array(own, float)) for own in known)
            table.add(name, "median [IQR]", *cells)
        if not is_measured and len(levels) > MOST_LEVELS:
            word = next(level for level in levels if not _are_numbers([level]))
            table.say(f"{name} is left out: it has many values, and “{word[:30]}” is no number.")
            continue
        counts = [Counter(own) for own in known]
        for level in levels if are_codes or not is_measured else ():
            cells = (f"{n[level]:,} ({n[level] / n.total():.0%})" if n else None for n in counts)
            table.add(name, f"{level}, n (%)", *cells)
        if len(known[0]) < len(cases):
            unknown = (
                len(own) - len(some) for own, some in zip(columns.values(), known, strict=True)
            )
            table.add(name, "unknown, n", *unknown)
    return table


def _without_bounds(name: str, values: Values, table: Findings) -> Values:
    """Read an anonymised “>89” or “90+” as its number, which leaves the quartiles as they are."""
    bounded = {own: own.strip("<>=≥≤+ ") for own in values if isinstance(own, str)}
    odd = [own for own, number in bounded.items() if own != number]
    if not odd or 2 * len(odd) > len(bounded) or not _are_numbers(list(bounded.values())):
        return values
    table.say(f"In {name}, “{odd[0]}” counts as {bounded[odd[0]]}.")
    return [bounded[own] if isinstance(own, str) else own for own in values]


def _levels(values: Values) -> list[str]:
    return sorted({str(value) for value in values if value is not None}, key=natural_key)


def _are_numbers(levels: list[str]) -> bool:
    with suppress(ValueError):
        return bool(np.isfinite(np.array(levels, float)).all())
    return False

"""The centre and spread of a sample, as the cells of a table."""

import numpy as np

from ..core.numbers import figure
from .score_table import Array

SPREAD_COLUMNS = {
    "mean": "Mean",
    "sd": "SD",
    "median": "Median",
    "q1": "Q1",
    "q3": "Q3",
    "min": "Min",
    "max": "Max",
}


def spread_cells(values: Array) -> list[float | None]:
    """Return the cells of SPREAD_COLUMNS for values of shape (n,), or no cells if n is 0.

    Quartiles are interpolated linearly, as R's are.
    """
    if not values.size:
        return []
    ascending = np.sort(values)
    indices = np.array([0.5, 0.25, 0.75, 0, 1]) * (len(ascending) - 1)
    quantiles = np.interp(indices, np.arange(len(ascending)), ascending).tolist()
    sd = float(ascending.std(ddof=1)) if len(ascending) > 1 else None
    return [float(ascending.mean()), sd, *quantiles]


def median_and_quartiles(values: Array) -> str | None:
    """Return "median [first quartile, third quartile]", or None if there are no values."""
    if not values.size:
        return None
    quartiles = np.percentile(values, (50, 25, 75))
    are_whole = (quartiles % 1 == 0).all()
    numbers = (int(quartile) if are_whole else float(quartile) for quartile in quartiles)
    return "{} [{}, {}]".format(*map(figure, numbers))

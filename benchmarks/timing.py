"""The time that a function takes in this process."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

MS_PER_SECOND = 1000


def median_ms(
    action: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the median time of an action in ms, by default on the wall clock."""
    times_ms = []
    for _ in range(repeats):
        started = clock()
        action()
        times_ms.append(MS_PER_SECOND * (clock() - started))
    return statistics.median(times_ms)


def cpu_ms_per_case(action: Callable[[Path], object], cases: Sequence[Path]) -> float:
    """Return the mean CPU time of an action on each case's folder, in ms."""
    total_ms = median_ms(lambda: [action(case) for case in cases], clock=time.process_time)
    return total_ms / len(cases)


def percentile(times: Sequence[float], percent: float) -> float:
    """Return a percentile as `statistics.quantiles` defines it, but of a single time too."""
    return float(np.percentile(times, percent, method="weibull"))

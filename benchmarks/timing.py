"""Clocks and tables."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    cpu: float  # seconds, with all child processes
    wall: float


def cost_of(*arguments: object, copies: int = 1) -> Cost:
    """Of `python ARGUMENTS`, from its start."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    running = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(copies)
    ]
    usages = []
    for process in running:
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        usages.append(usage)
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(cpu, time.perf_counter() - started)


def evaluate(study: Path, jobs: int = 1) -> Cost:
    """With a cold cache."""
    with tempfile.TemporaryDirectory() as state:
        return cost_of("-m", "lesionqc", "evaluate", study, "--state", state, "--jobs", jobs)


def peak_mb(study: Path, *options: str) -> float:
    """Of the largest process of `evaluate`. Started from here, it would inherit our own peak."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    with tempfile.TemporaryDirectory() as state:
        command = [sys.executable, "-m", "lesionqc", "evaluate", study, "--state", state, *options]
        return int(subprocess.check_output([sys.executable, "-c", launcher, *command])) / 1024


def milliseconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(1000 * (clock() - started))
    return statistics.median(times)


def cpu_per_case(work: Callable[[Path], object], cases: Sequence[Path]) -> float:
    return milliseconds(lambda: [work(case) for case in cases], clock=time.process_time) / len(
        cases
    )


def show(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, for the docs."""

    def cell(value: object) -> str:
        return (
            f"{value:,.{0 if value >= 20 else 1 if value >= 2 else 2}f}"
            if isinstance(value, float)
            else str(value)
        )

    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)

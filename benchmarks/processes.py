"""The time, memory and output of child processes. One that fails shows its error output."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

SCRIPTS = Path(__file__).with_name("scripts")
LESIONQC = ("-m", "lesionqc")

_KB_PER_MB = 1024


class Cost(NamedTuple):
    cpu_seconds: float  # with all child processes
    wall_seconds: float


class ChildError(Exception):
    def __init__(self, command: list[str], status: int, error_output: str) -> None:
        super().__init__(f"{' '.join(command)} ended with status {status}:\n{error_output}")


def cost_of(*arguments: object, copies: int = 1) -> Cost:
    """Return the cost of `python ARGUMENTS`, from its start, with `copies` of it run at once."""
    command = [sys.executable, *map(str, arguments)]
    # A file and not a pipe, which would fill up while we wait.
    with TemporaryFile("a+") as errors, ExitStack() as stack:
        started = time.perf_counter()
        children = [
            stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors))
            for _ in range(copies)
        ]
        cpu_seconds = 0.0
        for child in children:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                raise ChildError(command, child.returncode, errors.read())
            cpu_seconds += usage.ru_utime + usage.ru_stime
        return Cost(cpu_seconds, time.perf_counter() - started)


def output_of(*arguments: object, python: str = sys.executable) -> str:
    """Return what `python ARGUMENTS` prints."""
    command = [python, *map(str, arguments)]
    child = subprocess.run(command, capture_output=True, text=True)
    if child.returncode:
        raise ChildError(command, child.returncode, child.stderr)
    return child.stdout


def command_cost(*arguments: object) -> Cost:
    """Return the cost of `lesionqc ARGUMENTS`, from its start."""
    return cost_of(*LESIONQC, *arguments)


def evaluate_cost(study: Path, jobs: int = 1) -> Cost:
    """Return the cost of `lesionqc evaluate` with a cold cache."""
    with TemporaryDirectory() as state:
        return command_cost("evaluate", study, "--state", state, "--jobs", jobs)


def evaluate_peak_mb(study: Path, *options: str) -> float:
    """Return the peak memory of the largest process of `lesionqc evaluate`, in MB."""
    with TemporaryDirectory() as state:
        command = sys.executable, *LESIONQC, "evaluate", study, "--state", state, *options
        return int(output_of(SCRIPTS / "peak_memory.py", *command)) / _KB_PER_MB


def python_with(package: str, variable: str) -> str | None:
    """Return the Python that an environment variable names, or say that the peer is absent.

    Some peers pin old versions of our dependencies, and so need an environment of their own.
    """
    python = os.environ.get(variable)
    if not python:
        print(f"\n{package} is absent. To time it, set {variable} to a Python that has it.")
    return python or None

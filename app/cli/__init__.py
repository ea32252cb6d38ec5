"""The `lesionqc` command. Each command imports what it uses when it runs."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import LesionQCError
from . import cohort, detect, records, repair, results, roles, scan, serve

app = typer.Typer(
    help="Review automated stroke-lesion masks, and compare the methods behind them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, Sequence[Callable[..., None]]] = {
    "Start": (serve.demo, serve.serve, scan.scan, roles.roles, scan.init),
    "Metrics and results": (
        *(results.evaluate, results.compare, results.export),
        *(results.stats, results.report),
    ),
    "Final masks and the cohort": (cohort.finals, cohort.cohort, cohort.regions),
    "Making masks": (detect.detect, repair.repair, repair.remove),
    "People and records": (
        *(records.token, records.link, records.import_, records.history),
        *(records.backup, records.check, records.restore, records.move),
    ),
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and help nothing
    gc.set_threshold(20_000)  # importing the libraries would set off hundreds of collections
    try:
        app()
    except LesionQCError as error:
        sys.exit(f"lesionqc: {error}")
    except OSError as error:
        sys.exit(
            f"lesionqc: {error.filename or 'a file'} cannot be used: {error.strerror or error}"
        )

"""The `lesionqc` command. Each command imports what it uses when it runs."""

import gc
import os
import sys
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import LesionQCError
from . import records as keeping
from . import results as measuring
from . import scan as starting
from . import serve as serving

app = typer.Typer(
    help="Review automated stroke-lesion masks, and compare the methods behind them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS = {
    "Start": (serving.demo, serving.serve, starting.scan, starting.init),
    "Metrics and results": (
        *(measuring.evaluate, measuring.compare, measuring.export),
        *(measuring.finals, measuring.stats, measuring.report),
    ),
    "People and records": (
        *(keeping.token, keeping.link, keeping.import_, keeping.history),
        *(keeping.backup, keeping.restore, keeping.move),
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

"""The `lesionqc` command. Each command imports what it uses when it runs."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import LesionQCError

# Each function with its module, by the heading that the help gives it.
_COMMANDS = {
    "Start": "serve.demo serve.serve scan.scan roles.roles scan.init compare.compare",
    "Metrics and results": "results.evaluate results.export results.stats results.report",
    "Final masks and the cohort": "cohort.finals cohort.cohort cohort.regions",
    "Making masks": "detect.detect repair.repair repair.remove",
    "Developing a model": "models.lesions models.tune models.versus",
    "People and records": "records.token records.link records.import_ records.history",
    "The state folder": "records.backup records.check records.restore records.move",
}


def make_app(wanted: str = "") -> typer.Typer:
    """Return the program. If `wanted` is a command, it has only that one, and starts sooner."""
    app = typer.Typer(
        help="Review automated stroke-lesion masks, and compare the methods behind them.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    every = [(panel, *own.split(".")) for panel, line in _COMMANDS.items() for own in line.split()]
    for panel, module, name in [own for own in every if own[2].rstrip("_") == wanted] or every:
        command = getattr(import_module(f".{module}", __name__), name)
        app.command(name.rstrip("_"), rich_help_panel=panel)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")  # their idle threads spin, and help nothing
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every package for one
    gc.set_threshold(100_000)  # importing the libraries would set off hundreds of collections
    try:
        make_app("".join(sys.argv[1:2]))()
    except LesionQCError as error:
        sys.exit(f"lesionqc: {error}")
    except OSError as error:
        sys.exit(
            f"lesionqc: {error.filename or 'a file'} cannot be used: {error.strerror or error}"
        )
    finally:
        gc.freeze()  # or Python walks every object once more as it ends

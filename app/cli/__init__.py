"""The `lesionqc` command. Each command imports what it uses when it runs."""

import gc
import os
import sys
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import LesionQCError

# The module of each command, under the headings of the help and in its order.
_COMMANDS = {
    "Start": {
        "demo": "serve",
        "serve": "serve",
        "scan": "scan",
        "roles": "series_roles",
        "init": "scan",
        "compare": "compare",
    },
    "Metrics and results": dict.fromkeys(("evaluate", "export", "stats", "report"), "results"),
    "Final masks and the cohort": dict.fromkeys(("finals", "cohort", "regions"), "final_masks"),
    "Making masks": {"detect": "detect", "repair": "repair", "remove": "repair"},
    "Developing a model": dict.fromkeys(("lesions", "tune", "versus"), "models"),
    "People and records": {
        "token": "people",
        "link": "people",
        "import": "reviews",
        "history": "reviews",
    },
    "The state folder": dict.fromkeys(("backup", "check", "restore", "move"), "state_folder"),
}
# At Python's own threshold, importing the libraries would set off hundreds of collections.
_ALLOCATIONS_PER_COLLECTION = 100_000


def make_app(first_argument: str = "") -> typer.Typer:
    """Return the program. If `first_argument` is a command, it has only that, and starts sooner."""
    app = typer.Typer(
        help="Review automated stroke-lesion masks, and compare the methods behind them.",
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    is_command = any(first_argument in modules for modules in _COMMANDS.values())
    for heading, modules in _COMMANDS.items():
        for name, module in modules.items():
            if name == first_argument or not is_command:
                function_name = f"{name}_" if iskeyword(name) else name
                function = getattr(import_module(f".{module}", __name__), function_name)
                app.command(name, rich_help_panel=heading)(function)
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(__version__)
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command that `sys.argv` names. An expected error ends it with one line."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")  # their idle threads spin, and help nothing
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every package for one
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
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

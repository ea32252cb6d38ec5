"""Commands that run the web application."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import (
    Database,
    Predictions,
    Scans,
    Scheduler,
    Settings,
    State,
    StudyFolder,
    Tracings,
    Workers,
    named_places,
)
from .output import say

_HIGHEST_PORT = 65535

Host = Annotated[str, Option(help="Anything but loopback needs a TLS proxy in front.")]
Port = Annotated[
    int | None, Option(min=0, max=_HIGHEST_PORT, help="By default the first free one from 8000.")
]


def serve(
    study: StudyFolder,
    host: Host = "127.0.0.1",
    port: Port = None,
    url: Annotated[str | None, Option(help="The address that people open, behind a proxy.")] = None,
    scans: Scans = None,
    tracings: Tracings = None,
    predictions: Predictions = None,
    state: State = None,
    settings: Settings = None,
    database: Database = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    verbose: Annotated[bool, Option("--verbose", help="Log every request.")] = False,
) -> None:
    """Review a study in a browser. Prints a sign-in link, and prepares cases in the background."""
    import logging

    from ..discovery.settings import read_settings
    from ..services.preparation.pools import pool_maker
    from ..services.study import Study
    from ..services.workspace.check import note_damage
    from ..services.workspace.folder import find_settings
    from ..web import server
    from ..web.guard import Address

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("lesionqc").setLevel(logging.DEBUG if verbose else logging.INFO)

    def announce(link: str) -> None:
        say(f"Serving {study}. Open this link to sign in; Ctrl+C stops the server.\n")
        print(link, flush=True)
        say("")

    address = Address(host, url)
    places = named_places(scans, tracings, predictions)
    with Study(study, state, settings, database, places=places) as open_study:
        read_settings(find_settings(open_study.roots))  # a mistake stops the start
        for line in note_damage(open_study.workspace):
            say(line)
        runner = open_study.runner(pool_maker(workers, scheduler), serving=True)
        server.serve(open_study, runner, address, port, announce)


def demo(
    folder: Annotated[Path, Argument(help="Where to make it.")] = Path("lesionqc-demo"),
    host: Host = "127.0.0.1",
    port: Port = None,
    state: State = None,
) -> None:
    """Make a simulated study, and serve it."""
    from ..demo import demo_atlas, make_demo
    from ..services.access.people import owner
    from ..services.reviewing.series_roles import RoleChange, change_roles
    from ..services.study import Study

    say(f"Making a simulated study in {folder} …")
    if make_demo(folder):
        with Study(folder, state) as open_study:
            lead = owner(open_study.db)
            answer = RoleChange(series="/expert.nii", role="expert")
            change_roles(open_study.watcher, lead, [answer])  # the demo has two experts
            open_study.atlases.keep(lead, demo_atlas())
    serve(folder, host, port, state=state)

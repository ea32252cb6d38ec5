"""Serving a study until the process is told to stop."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import count

import uvicorn

from ..core.errors import InputError
from ..services.access import credentials
from ..services.preparation.runner import Runner
from ..services.study import Study
from .app import create_app
from .guard import Address

DEFAULT_PORT = 8000


def serve(
    study: Study,
    runner: Runner,
    address: Address,
    port: int | None,
    announce: Callable[[str], object],
) -> None:
    """With no port, the first free one from 8000. `announce` is given the sign-in link."""
    with study.workspace.as_only_server(), closing(_listen(address.host, port)) as listener:
        config = uvicorn.Config(
            create_app(study, address),
            log_config=None,
            access_log=False,  # it would hold sign-in links
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(
            address.host, address.host
        )
        local = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        link = credentials.start_link(study.db, (address.url or local).rstrip("/"))
        sys.setswitchinterval(0.001)  # or background work delays each step of a request by 5 ms
        # Uvicorn raises the signal again once it has stopped; the workers must be stopped too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), runner.running():
            runner.wait_for_first_survey()
            announce(link)
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for attempt in count(DEFAULT_PORT if port is None else port):
        # With the protocol named, asyncio turns off Nagle's delay of 40 ms on each connection.
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, attempt))
            listener.listen(1024)
        except OSError as error:
            listener.close()
            if port is not None or attempt > DEFAULT_PORT + 50:
                raise InputError(f"cannot listen on {host}:{attempt}: {error.strerror}") from None
        else:
            break
    return listener

"""A command in the test's own process. Where the process is what is tested, use `servers.run`."""

import io
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

from lesionqc.cli import main
from tests.support.preparing import threads_for_processes


def invoke(*arguments, check=True, cwd="."):
    """Return the exit status and the output of `lesionqc ARGUMENTS`, as `servers.run` does."""
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    command, status = ["lesionqc", *map(str, arguments)], 0
    with (
        chdir(cwd),
        redirect_stdout(streams[0]),
        redirect_stderr(streams[1]),
        patch.object(sys, "argv", command),
        patch("gc.freeze"),  # meant for a process that ends; here it would keep all garbage
        threads_for_processes(),
    ):
        try:
            main()
        except SystemExit as ending:
            status = ending.code or 0
        if isinstance(status, str):  # what Python does with `sys.exit(message)`
            print(status, file=sys.stderr)
            status = 1
    for stream in streams:
        stream.seek(0)
    done = CompletedProcess(command, status, *(stream.read() for stream in streams))
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr or done.stdout
    return done

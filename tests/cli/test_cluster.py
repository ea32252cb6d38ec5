"""More than one machine: Dask for the cases, PostgreSQL for the state."""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client, get_task_stream

from tests.support.commands import invoke
from tests.support.heads import LEFT, ball, stroke, study_of
from tests.support.images import THREE_CASES, cube, plain, write_tree
from tests.support.servers import eventually, free_port, is_listening, run

pytestmark = pytest.mark.slow


@contextmanager
def cluster(folder, port, workers):
    with ExitStack() as stack:

        def dask(*arguments):
            quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [sys.executable, "-m", "dask", *arguments, *quiet]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        address = f"tcp://127.0.0.1:{port}"
        dask("scheduler", "--port", str(port))
        eventually(lambda: is_listening(port))
        started = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        with Client(address) as client:
            client.wait_for_workers(workers, timeout=90)
        yield started


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_results(tmp_path):
    cases = {f"c{n}": {"m": cube((n % 5, n % 7, n % 3))} for n in range(120)}
    study, port = write_tree(tmp_path / "study", plain(**cases)), free_port()
    address = f"tcp://127.0.0.1:{port}"

    def evaluate(state, *options):
        return json.loads(
            run("evaluate", study, "--state", tmp_path / state, "--format", "json", *options).stdout
        )

    with cluster(tmp_path, port, workers=2) as workers, ThreadPoolExecutor() as thread:
        running = thread.submit(evaluate, "cluster", "--scheduler", address)
        eventually(lambda: len(list(tmp_path.glob("cluster/cache/pictures/*/*"))) > 3)
        workers[0].kill()
        assert not running.done()
        rows = running.result()
    assert len(rows) == 120
    assert rows == evaluate("local")


def test_a_recipe_and_detection_make_the_same_masks_on_a_cluster(tmp_path):
    lesion = ball(LEFT, 16)
    study = write_tree(tmp_path / "study", study_of(a=stroke(lesion, expert=lesion, m=lesion)))
    recipe = "--method", "m", "--step", "grow=2", "--as-method", "--save"

    def make_masks(state, *options):
        arguments = study, "--state", tmp_path / state
        invoke("repair", *arguments, *recipe, *options)
        invoke("detect", *arguments, *options)
        rows = json.loads(invoke("export", *arguments, "--format", "json").stdout)
        return {row["method"]: (row["status"], row["dice"], row["volume_mm3"]) for row in rows}

    port = free_port()
    with (
        cluster(tmp_path, port, workers=2),
        Client(address := f"tcp://127.0.0.1:{port}") as client,
        get_task_stream(client) as stream,
    ):
        on_the_cluster = make_masks("cluster", "--scheduler", address)
    assert Counter(task["key"].partition("-")[0] for task in stream.data)["apply_recipe"] == 2
    assert {method: row[0] for method, row in on_the_cluster.items()} == dict.fromkeys(
        ("m", "m repaired", "detected"), "ok"
    )
    assert on_the_cluster == make_masks("local")


def test_a_study_moves_to_postgres_where_two_servers_share_it(serve, empty_database):
    first = serve()
    first.api().put("/cases/a/masks/alpha/review", json={"verdict": "poor"}).raise_for_status()
    state, token = (first.study, "--state", first.state), first.api().headers["authorization"]
    assert "already running" in invoke("move", *state, "--to", empty_database, check=False).stderr
    first.stop()
    assert (
        "lesionqc move"
        in invoke("export", *state, "--database", empty_database, check=False).stderr
    )
    invoke("move", *state, "--to", empty_database)
    assert "pass --database" in invoke("export", *state, check=False).stderr

    server, other = (serve(THREE_CASES, "--database", empty_database) for _ in range(2))
    other.api().put("/cases/b/masks/alpha/review", json={"verdict": "empty"}).raise_for_status()
    assert (
        server.api().get("/masks?verdict=flagged&format=ids", headers={"authorization": token}).text
        == "a\nb\n"
    )
    server.stop(kill=True)
    write_tree(other.study, {"a/gamma": cube()})
    assert (
        other.prepared().api().get("/masks?method=gamma&status=ok").json()["items"][0]["dice"] == 1
    )


def test_a_server_recovers_when_its_scheduler_restarts(serve, tmp_path):
    port = free_port()
    with cluster(tmp_path, port, workers=1):
        server = serve(THREE_CASES, "--scheduler", f"tcp://127.0.0.1:{port}")
    write_tree(server.study, {"a/gamma": cube()})
    with cluster(tmp_path, port, workers=1):
        server.api().post("/recompute")
        eventually(lambda: server.api().get("/masks?status=ok").json()["total"] == 7, 150)

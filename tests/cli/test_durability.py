"""Load and faults on a real server. `python -m benchmarks durability` runs the first two large."""

import resource
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

from lesionqc.discovery.listing import DATABASE_FILE
from tests.support import trials
from tests.support.commands import invoke
from tests.support.images import HALF, plain
from tests.support.servers import eventually, run

REVIEW = "/cases/a/masks/alpha/review"


def many_cases(count):
    return plain(**{f"c{number}": {"m": HALF} for number in range(count)})


def workers_of(server):
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def test_a_crowd_reviews_while_cases_are_being_prepared(serve):
    errors, lost, seconds = trials.crowd(serve(many_cases(150), wait=False), 10, 300)
    assert (errors, lost, len(seconds)) == (0, set(), 300)


def test_no_acknowledged_verdict_is_lost_when_the_server_is_killed(serve):
    acknowledged, lost = trials.kill_mid_write(serve(), 3)
    assert (acknowledged >= 3, lost) == (True, set())


def test_a_killed_worker_is_replaced_and_a_case_that_is_waited_for_goes_first(serve):
    server = serve(many_cases(400), wait=False)
    eventually(lambda: workers_of(server))[0].kill()
    assert server.api().get("/cases/c399", params={"wait": True}).json()["masks"][0]["dice"] == 0.5
    assert server.api().get("/progress").json()["preparing"] > 100
    assert server.prepared().api().get("/masks?status=ok").json()["total"] == 400
    assert "a worker died" in server.log


def test_a_disk_that_takes_no_more_gives_a_clear_refusal_and_then_recovers(serve):
    server = serve()
    api, unlimited = server.api(), resource.RLIM_INFINITY
    api.put(REVIEW, json={"verdict": "poor", "note": "before"}).raise_for_status()
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, unlimited))
    reply = api.put(REVIEW, json={"verdict": "pass", "note": "refused"})
    assert (reply.status_code, "disk" in reply.json()["detail"]) == (503, True)
    assert api.get("/cases/a").json()["masks"][0]["verdict"] == "poor"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    api.put(REVIEW, json={"verdict": "pass", "note": "after"}).raise_for_status()
    assert trials.stored_notes(server) == ["before", "after"]


def test_a_verdict_waits_for_a_locked_database(serve_lab):
    server = serve_lab()
    api = server.api()
    with (
        closing(sqlite3.connect(server.state / DATABASE_FILE)) as other,
        ThreadPoolExecutor() as pool,
    ):
        other.execute("BEGIN EXCLUSIVE")
        saving = pool.submit(api.put, REVIEW, json={"verdict": "pass"})
        threading.Event().wait(1)
        assert not saving.done()
        other.rollback()
        assert saving.result().json()["verdict"] == "pass"


def test_a_second_server_is_refused_but_commands_work_beside_the_first(serve, tmp_path):
    server = serve()
    state = (server.study, "--state", server.state)
    assert "already running" in run("serve", *state, check=False).stderr
    server.api().put(REVIEW, json={"verdict": "poor"})
    backup = invoke("backup", *state).stdout.strip()
    server.api().put(REVIEW, json={"verdict": "pass"})
    invoke("restore", server.study, backup, *state[1:])
    assert invoke("export", *state, "--verdict", "flagged", "--format", "ids").stdout == "a\n"
    assert server.api().get("/cases/a").json()["state"] == "flagged"
    assert httpx.post(invoke("link", *state).stdout.strip(), trust_env=False).status_code == 204


def test_a_damaged_database_is_named_and_a_backup_replaces_it(serve):
    server = serve()
    server.api().put(REVIEW, json={"verdict": "poor", "note": "kept"})
    backup = invoke("backup", server.study, "--state", server.state).stdout.strip()
    server.stop()
    (server.state / DATABASE_FILE).write_bytes(b"damaged" * 999)
    assert (
        "database cannot be used"
        in invoke("export", server.study, "--state", server.state, check=False).stderr
    )
    invoke("restore", server.study, backup, "--state", server.state)
    assert server.start().api().get("/masks").status_code == 401  # it may have been revoked since
    assert ",kept," in server.api("someone new").get("/history.csv").text


@pytest.mark.parametrize("kill", [False, True])
def test_the_server_shows_only_its_health_logs_no_secret_and_leaves_no_worker(serve, kill):
    server = serve(many_cases(3), "--verbose")
    assert httpx.get(f"{server.url}/health", trust_env=False).json()["status"] == "ok"
    assert httpx.get(f"{server.url}/cases", trust_env=False).status_code == 401
    listening = [
        c.laddr.ip
        for c in psutil.Process(server.process.pid).net_connections()
        if c.status == "LISTEN"
    ]
    workers = workers_of(server)
    server.stop(kill=kill)
    eventually(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    assert (listening, server.process.returncode) == (["127.0.0.1"], -9 if kill else 0)
    assert len(workers) in (1, 2)  # the second is for the slow stages
    assert ("GET '/signin' 303" in server.log, "lqc_" in server.log, "Traceback" in server.log) == (
        True,
        False,
        False,
    )

"""A job that makes masks can fail, stop or be cancelled anywhere, and its rows stay true."""

import errno
import json
import re
import shlex
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from lesionqc.services.preparation import recipe_backlog, stage_backlog
from tests.support.commands import invoke
from tests.support.images import CUBE, HALF, plain, write_tree
from tests.support.lab import ok, refused
from tests.support.servers import eventually, finished

CASES = plain(**{case: {"m": HALF} for case in "abcd"})
RECIPE = {"method": "m", "steps": [{"action": "grow", "value": 1}], "as_method": True}
COMMAND = ("--method", "m", "--step", "grow=1", "--as-method", "--save")
NEW = "m repaired"


def statuses(lab):
    return "; ".join(lab.column("status", method=NEW).values())


@pytest.fixture
def halfway(new_lab, monkeypatch):
    """A study whose job has made two of four masks, and goes on only when it is let go."""
    let_go, apply_recipe = threading.Event(), recipe_backlog.apply_recipe

    def apply_slowly(recipe, files, *rest):
        assert files.id < "c" or let_go.wait(120)
        return apply_recipe(recipe, files, *rest)

    monkeypatch.setattr(recipe_backlog, "apply_recipe", apply_slowly)
    lab = new_lab.open(CASES)
    job = ok(lab.api.post("/recipes", json=RECIPE))
    eventually(lambda: ok(lab.api.get(f"/jobs/{job['id']}"))["cases_done"] == 2)
    lab.change()
    yield lab, f"/jobs/{job['id']}", let_go
    let_go.set()


@pytest.fixture
def interrupted(halfway, tmp_path, monkeypatch):
    """The arguments that name a copy of that study, as a kill would have left it."""
    lab, _, let_go = halfway
    with lab.study.db.write():  # so that no write is under way
        shutil.copytree(lab.state, tmp_path / "killed")
    let_go.set()
    monkeypatch.undo()
    return lab.folder, "--state", tmp_path / "killed"


def rows_by_status(reply):
    return Counter((row["method"], row["status"]) for row in json.loads(reply.stdout))


@pytest.mark.postgres
def test_masks_that_are_still_being_made_are_pending_and_nobody_is_sent_to_them(halfway):
    lab, job, let_go = halfway
    assert statuses(lab) == "ok; ok; pending; pending"
    assert lab.rows()["c", NEW]["problem"] == "this mask is still being made"
    assert (ok(lab.api.get(job))["cases_left"], ok(lab.api.get("/progress"))["making"]) == (2, 2)
    assert lab.ids(verdict="rerun") == []
    assert ">missing<" not in lab.page("cases").text

    lab.review("c", "m", "pass")
    assert (lab.ids(show="todo"), ok(lab.api.get("/progress"))["to_review"]) == (["a", "b", "d"], 3)
    for case, method in product("abd", ("m", NEW)):
        if (case, method) != ("d", NEW):
            lab.review(case, method, "pass")
    first_page = lab.page("cases").text
    assert ("Next: wait for" in first_page, "2 cases are left" in first_page) == (True, True)
    assert "2 cases are still being" in refused(lab.api.post("/snapshots", json={"name": "x"}), 409)
    chained = lab.api.post("/recipes", json=RECIPE | {"method": NEW})
    assert "still being made" in refused(chained, 409)

    let_go.set()
    eventually(lambda: ok(lab.api.get(job))["state"] == "done")
    eventually(lambda: statuses(lab) == "ok; ok; ok; ok")
    assert lab.ids(show="todo") == ["c", "d"]


@pytest.mark.postgres
def test_asking_again_gives_the_same_job_and_another_recipe_cannot_take_its_name(halfway):
    lab, job, _ = halfway
    assert ok(lab.api.post("/recipes", json=RECIPE)) == ok(lab.api.get(job))
    other = RECIPE | {"name": NEW, "steps": [{"action": "fill_holes"}]}
    assert "in use" in refused(lab.api.post("/recipes", json=other), 409)


@pytest.mark.postgres
def test_a_cancelled_job_keeps_what_it_made_and_takes_nothing_more(halfway):
    lab, job, let_go = halfway
    ended = ok(lab.api.delete(job))
    assert (ended["state"], ended["cancelled"], ended["cases_done"]) == ("failed", True, 2)
    assert statuses(lab) == "ok; ok; missing; missing"
    let_go.set()
    finished(lab.api, lab.api.post("/recipes", json=RECIPE | {"name": "later"}))
    lab.change()
    assert (statuses(lab), ok(lab.api.get(job))) == ("ok; ok; missing; missing", ended)


@pytest.mark.postgres
def test_a_case_that_leaves_meanwhile_is_named_and_not_counted(halfway):
    lab, job, let_go = halfway
    shutil.rmtree(lab.folder / "d")
    lab.change()
    let_go.set()
    eventually(lambda: ok(lab.api.get(job))["state"] == "done")
    assert ok(lab.api.get(job))["left_out"] == {"d": "the case is no longer in the study"}


@pytest.fixture
def share_is_down(monkeypatch):
    """The cases whose recipe fails while they are in this set, and the attempts in each."""
    down, attempts, apply_recipe = {"b"}, Counter(), recipe_backlog.apply_recipe

    def apply_or_fail(recipe, files, *rest):
        attempts[files.id] += 1
        if files.id in down:
            raise OSError(errno.EIO, "Input/output error")
        return apply_recipe(recipe, files, *rest)

    monkeypatch.setattr(recipe_backlog, "apply_recipe", apply_or_fail)
    return down, attempts


@pytest.mark.postgres
def test_a_failing_case_is_tried_blamed_and_tried_again_as_a_stage_is(new_lab, share_is_down):
    down, attempts = share_is_down
    lab = new_lab.open(CASES)
    job = finished(lab.api, lab.api.post("/recipes", json=RECIPE))
    assert attempts == {"a": 1, "b": 3, "c": 1, "d": 1}
    assert (job["state"], job["cancelled"], list(job["left_out"])) == ("failed", False, ["b"])
    assert "1 mask could not be made. In case b, OSError(5, " in job["error"]
    eventually(lambda: statuses(lab) == "ok; unreadable; ok; ok")
    assert "Input/output error" in lab.rows()["b", NEW]["problem"]

    down.clear()
    lab.change()
    eventually(lambda: statuses(lab) == "ok; ok; ok; ok")
    job = eventually(lambda: (now := ok(lab.api.get(f"/jobs/{job['id']}")))["finished_at"] and now)
    assert (job["state"], job["cases_done"], job["left_out"]) == ("done", 4, {})
    assert attempts == {"a": 1, "b": 4, "c": 1, "d": 1}


def test_a_lead_can_give_up_the_failed_cases_and_keep_the_other_masks(new_lab, share_is_down):
    _, attempts = share_is_down
    lab = new_lab.open(CASES)
    job = finished(lab.api, lab.api.post("/recipes", json=RECIPE))
    assert ok(lab.api.delete(f"/jobs/{job['id']}"))["cancelled"]
    lab.change()
    assert (statuses(lab), attempts["b"]) == ("ok; missing; ok; ok", 3)


def test_a_command_stops_waiting_when_a_lead_cancels_the_preparation(lab, monkeypatch):
    let_go, run_stages = threading.Event(), stage_backlog.run_stages
    monkeypatch.setattr(
        stage_backlog, "run_stages", lambda *given: let_go.wait(20) and run_stages(*given)
    )
    eventually(lambda: not ok(lab.api.get("/jobs")))
    write_tree(lab.folder, plain(**{case: {"alpha": HALF} for case in "defghi"}))
    with ThreadPoolExecutor() as thread:
        command = thread.submit(invoke, "export", lab.folder, "--state", lab.state, check=False)
        (job,) = eventually(
            lambda: [job for job in ok(lab.api.get("/jobs")) if job["kind"] == "recompute"]
        )
        ok(lab.api.delete(f"/jobs/{job['id']}"))
        let_go.set()
        assert "a lead has cancelled" in command.result(60).stderr


@pytest.mark.postgres
def test_a_removed_method_is_not_tried_again(new_lab, share_is_down):
    down, attempts = share_is_down
    down.update("acd")
    lab = new_lab.open(CASES)
    assert finished(lab.api, lab.api.post("/recipes", json=RECIPE))["state"] == "failed"
    ok(lab.api.delete(f"/methods/{NEW}"))
    down.clear()
    lab.change()
    assert (attempts.total(), ok(lab.api.get("/progress"))["making"]) == (12, 0)


def test_the_next_command_finishes_an_interrupted_job(interrupted):
    first, second = (invoke("evaluate", *interrupted, "--format", "json") for _ in range(2))
    assert f"which has yet to make 2 masks named {NEW}" in first.stderr
    assert f"Made 4 masks named {NEW}" in first.stderr
    assert rows_by_status(first) == {("m", "ok"): 4, (NEW, "ok"): 4}
    assert (second.stdout, "job" in second.stderr) == (first.stdout, False)


def test_repeating_the_interrupted_command_makes_its_masks_only_once(interrupted):
    assert "nothing more is made" in invoke("repair", *interrupted, *COMMAND).stderr
    rows = rows_by_status(invoke("export", *interrupted, "--format", "json"))
    assert rows == {("m", "ok"): 4, (NEW, "ok"): 4}


def test_repeating_the_command_after_a_file_was_replaced_gives_masks_of_the_new_file(interrupted):
    write_tree(interrupted[0], {"a/m": CUBE})
    invoke("repair", *interrupted, *COMMAND)
    rows = json.loads(invoke("export", *interrupted, "--format", "json").stdout)
    dice = {row["method"]: row["dice"] for row in rows if row["case"] == "a"}
    assert dice[f"{NEW} 2"] == pytest.approx(2 * 4**3 / (4**3 + 4**3 + 6 * 4**2))


def test_an_interrupted_job_follows_its_method_to_a_new_name(interrupted):
    invoke("roles", *interrupted, "--set", "m=method:model", "--yes")
    rows = rows_by_status(invoke("export", *interrupted, "--format", "json"))
    assert rows == {("model", "ok"): 4, (NEW, "ok"): 4}


def test_an_interrupted_job_outlasts_a_time_without_its_methods_files(interrupted):
    masks = list(interrupted[0].glob("*/m.nii.gz"))
    away = [mask.rename(mask.with_name("away")) for mask in masks]
    reply = invoke("export", *interrupted, "--format", "json")
    assert "2 masks could not be made. In case c, no mask of m is there" in reply.stderr
    assert rows_by_status(reply)[NEW, "missing"] == 0
    for file, mask in zip(away, masks, strict=True):
        file.rename(mask)
    rows = rows_by_status(invoke("export", *interrupted, "--format", "json"))
    assert rows == {("m", "ok"): 4, (NEW, "ok"): 4}


def test_a_command_that_does_no_work_on_cases_names_an_interrupted_job(interrupted):
    for command in ("scan", "roles", "history", "backup", "token --user script"):
        said = invoke(*command.split(), *interrupted).stderr
        assert f"has yet to make 2 masks named {NEW}" in said


def test_an_interrupted_job_can_be_dropped_as_the_message_says(interrupted):
    folder, _, state = interrupted
    finishing = invoke("export", folder, "--state", shutil.copytree(state, state.with_name("b")))
    (advice,) = re.findall("run: lesionqc (.*)", finishing.stderr)
    invoke(*shlex.split(advice.replace(str(state.with_name("b")), str(state))))
    reply = invoke("export", *interrupted, "--format", "json")
    assert (rows_by_status(reply), "job" in reply.stderr) == ({("m", "ok"): 4}, False)


def test_a_command_beside_a_server_names_its_job_and_does_not_wait(halfway):
    lab, _, _ = halfway
    reply = invoke("export", lab.folder, "--state", lab.state, "--format", "json")
    assert f"has yet to make 2 masks named {NEW}, and another lesionqc" in reply.stderr
    assert rows_by_status(reply) == {("m", "ok"): 4, (NEW, "ok"): 2, (NEW, "pending"): 2}
    compared = invoke("versus", lab.folder, NEW, "m", "--state", lab.state, check=False)
    assert (compared.returncode, "still being made" in compared.stderr) == (1, True)

"""Stages run when their inputs change, and a slow one holds up nobody."""

import shutil
import threading
from dataclasses import replace

import pytest

from lesionqc.core.hints import Hint
from lesionqc.core.measurement import Addition
from lesionqc.pipeline.stage import PICTURE, Output, Stage
from lesionqc.pipeline.stages import DRAW, SCORE, STAGES
from tests.support.images import HALF, SCAN, THREE_CASES, plain, write_tree
from tests.support.lab import Lab, ok, refused
from tests.support.servers import eventually


def counting(stage, runs):
    return replace(stage, run=lambda inputs: runs.append(stage.name) or stage.run(inputs))


@pytest.mark.postgres
def test_only_the_stages_whose_inputs_or_version_changed_run_again(tmp_path, database):
    runs = []
    score, draw = counting(SCORE, runs), counting(DRAW, runs)
    with Lab(tmp_path / "study", tmp_path / "state", database) as lab:
        lab.open(plain(a={"m": HALF}), stages=(score, draw))
        lab.change({"facts.csv": "case,hemisphere\na,left"})
        lab.change({"facts.csv": "case,hemisphere,site\na,left,north"})
    assert runs == ["score", "draw", "score"]
    with Lab(tmp_path / "study", tmp_path / "state", database) as lab:
        lab.open(stages=(score, replace(draw, version=0)))
        assert (runs[3:], lab.column("dice")) == (["draw"], {("a", "m"): 0.5})


def test_a_worker_learns_how_many_cases_are_due(new_lab):
    counts = []
    score = replace(SCORE, run=lambda inputs: counts.append(inputs.cases_due) or SCORE.run(inputs))
    lab = new_lab.open(THREE_CASES, stages=(score, DRAW))
    lab.change({"c/t1": SCAN // 2})
    assert (max(counts), counts[-1]) == (3, 1)


@pytest.fixture
def slow(new_lab):
    """A study with a slow stage that goes on until it is let go."""
    let_go, started = threading.Event(), []

    def run(inputs):
        started.append((inputs.case.id, PICTURE in inputs.files["draw"]))
        assert let_go.wait(120)
        return Output(files={"map": inputs.case.id.encode()})

    stage = Stage("slow", 1, ("scan",), run, after=(DRAW,), slow=True)
    lab = new_lab.open(THREE_CASES, stages=(SCORE, DRAW, stage))
    eventually(lambda: started and any(job["cases_left"] for job in jobs(lab)))
    yield lab, let_go, started
    let_go.set()


def jobs(lab):
    return [job for job in ok(lab.api.get("/jobs")) if job["kind"] == "analyse"]


def test_a_slow_stage_delays_no_case_and_its_job_shows_progress(slow):
    lab, let_go, started = slow
    write_tree(lab.folder, {"b/alpha": HALF})
    assert lab.review("b", "alpha", "pass")["dice"] == 0.5
    assert lab.change({"c/t1": SCAN // 2})["state"] == "done"
    (job,) = jobs(lab)
    assert (job["cases_left"], job["cases_done"], len(started)) == (3, 0, 1)

    shutil.rmtree(lab.state / "cache/pictures")  # what it needs from an earlier stage is made again
    let_go.set()
    eventually(lambda: ok(lab.api.get(f"/jobs/{job['id']}"))["state"] == "done")
    assert set(started) == {(case, True) for case in "abc"}
    assert ok(lab.api.get(f"/jobs/{job['id']}"))["cases_done"] == 3


@pytest.mark.postgres
def test_a_cancelled_job_stops_its_work_but_not_the_cases_that_people_open(slow):
    lab, let_go, started = slow
    (job,) = jobs(lab)
    refused(lab.client("first").delete(f"/jobs/{job['id']}"), 403)
    ended = ok(lab.api.delete(f"/jobs/{job['id']}"))
    assert (ended["state"], ended["cancelled"], ended["error"]) == (
        "failed",
        True,
        "cancelled by lead",
    )
    let_go.set()
    eventually(lambda: ok(lab.api.get("/progress"))["analysing"] == 2)
    write_tree(lab.folder, {"b/alpha": HALF})
    assert lab.review("b", "alpha", "poor")["dice"] == 0.5
    assert (len(started), jobs(lab), "is paused" in lab.page("study").text) == (1, [], True)

    lab.change()
    eventually(lambda: ok(lab.api.get("/progress"))["analysing"] == 0)


def test_a_later_stage_adds_a_metric_and_a_hint_for_as_long_as_its_inputs_stay(new_lab):
    def run(inputs):
        addition = Addition({"dmin_mm": 7.0}, [Hint("duplicate", "twice")])
        return Output(additions={"beta": addition} if "beta" in inputs.case.masks else {})

    later = Stage("later", 1, ("masks",), run, slow=True, gives=("dmin_mm", "duplicate"))
    lab = new_lab.open(plain(a={"beta": HALF}), stages=(*STAGES, later))
    eventually(lambda: lab.column("hints") == {("a", "beta"): ["duplicate"]})
    lab.change({"a/t1": SCAN[::-1]})  # the score runs again, and this stage does not
    row = lab.rows(hint="duplicate")["a", "beta"]
    assert (row["dice"], row["dmin_mm"]) == (0.5, 7)

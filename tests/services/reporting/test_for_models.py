"""What a model's developer does: lesions, thresholds, several experts, and two runs."""

import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from lesionqc.pipeline.stages import STAGES
from tests.support.commands import invoke
from tests.support.images import CUBE, ELSEWHERE, EMPTY, HALF, cube, plain, write_tree
from tests.support.lab import ok, refused
from tests.support.servers import finished, run

pytestmark = pytest.mark.slow

RUNS = plain(
    **{f"c{n}": {"old": cube((n % 2, 0, 0)), "new": cube((2, n % 3, 0))} for n in range(8)}
)


def test_each_lesion_has_a_row(new_lab):
    lab = new_lab.open(
        plain(a={"expert": CUBE | cube((0, 10, 0), 2), "m": HALF | ELSEWHERE}), stages=STAGES
    )
    columns = ("source", "volume_mm3", "matched", "dice", "covered")
    assert [[row[name] for name in columns] for row in ok(lab.api.get("/lesions"))] == [
        ["expert", 64, 1, 0.5, 0.5],
        ["expert", 8, 0, None, 0],
        ["method", 64, 0, None, 0],
    ]
    assert lab.column("lesion_f1_matched") == {("a", "m"): 0.5}


def test_the_best_threshold_becomes_a_method_with_the_promised_dice(tmp_path):
    soft = np.float32(0.3 * CUBE + 0.4 * HALF * CUBE + 0.8 * cube((12, 0, 12), 2))
    write_tree(tmp_path, plain(**{f"c{n}": {"net": soft} for n in range(5)}))
    tuning = json.loads(invoke("tune", tmp_path, "net", "--save", "--format", "json").stdout)
    assert (tuning["threshold"], tuning["least_ml"], tuning["cross_validated"]) == (0.25, 0.01, 1)
    rows = json.loads(invoke("export", tmp_path, "--format", "json").stdout)
    assert {row["method"]: row["dice"] for row in rows} == {
        "net": pytest.approx(tuning["usual"]),
        "net at 0.25 from 0.01 mL": 1,
    }
    assert rows[0]["pr_auc"] == pytest.approx((0 + 32 / 40) / 4 + (32 / 40 + 64 / 72) / 4)


@pytest.mark.postgres
def test_a_map_of_zeros_counts_in_the_tuning_and_in_the_new_method(new_lab):
    maps = {"a": np.float32(0.9 * CUBE + 0.2 * ELSEWHERE), "b": np.float32(EMPTY)}
    lab = new_lab.open(
        plain(**{case: {"net": chances} for case, chances in maps.items()}), stages=STAGES
    )
    tuning = ok(lab.api.get("/methods/net/tuning"))
    assert (tuning["cases"], tuning["best"]) == (2, 0.5)
    recipe = {"method": "net", "steps": [{"action": "threshold"}], "as_method": True}
    assert finished(lab.api, lab.api.post("/recipes", json=recipe))["left_out"] == {}


def test_cases_that_an_interrupted_command_left_in_front_block_no_other(tmp_path):
    write_tree(tmp_path, RUNS)
    invoke("lesions", tmp_path)
    with closing(sqlite3.connect(tmp_path / ".lesionqc/lesionqc.sqlite")) as database, database:
        database.execute("UPDATE cases SET priority = 9 WHERE id != 'c7'")
    write_tree(tmp_path, {"c7/new": ELSEWHERE})
    assert "c7,new,method" in invoke("lesions", tmp_path, "--jobs", 1, "--format", "csv").stdout


def test_a_regression_ends_the_command_with_3(tmp_path):
    write_tree(tmp_path, RUNS)
    worse = run("versus", tmp_path, "new", "old", "--format", "json", check=False)
    comparison = json.loads(worse.stdout)
    assert (worse.returncode, len(comparison["worse"]), comparison["interval"][1] < 0) == (
        3,
        8,
        True,
    )
    assert "Better in 8" in invoke("versus", tmp_path, "old", "new").stdout
    assert invoke("versus", tmp_path, "new", "old", "--margin", 0.6).returncode == 0
    (tmp_path / "c3/old.nii.gz").unlink()
    assert (
        "no dice in 1 of the cases" in invoke("versus", tmp_path, "old", "new", check=False).stderr
    )


def test_the_isles_ranking_the_papers_table_and_the_figure(new_lab):
    lab = new_lab.open(RUNS | {"c0/old": EMPTY}, stages=STAGES)
    tables = ok(lab.api.get("/results"))["policies"]["all"]
    first = tables["isles_ranking"]["rows"][0]
    assert (first["method"], first["dice"], first["lesion_count_error"]) == ("old", 9 / 8, 12.5 / 8)
    errors = [row for row in tables["summaries"]["rows"] if row["metric"] == "volume_error_mm3"]
    assert (lab.column("volume_error_mm3")["c0", "old"], errors[1]["max"]) == (-64, 64)
    assert tables["for_a_paper"]["rows"][0]["method_1"] == "0.750 [0.750, 1.00]"
    assert Image.open(io.BytesIO(lab.api.get("/figures/violins.tiff").content)).width == 4320
    assert "new is worse in 7 cases" in lab.page("versus?new=new&old=old").text
    assert "no probability map" in refused(lab.api.get("/methods/new/tuning"), 422)


@pytest.mark.postgres
def test_several_experts_give_a_ceiling_and_a_consensus(new_lab):
    drawn = {"expert": None, "expert1": CUBE, "expert2": HALF, "expert3": HALF, "m": HALF}
    lab = new_lab.open(plain(a=drawn, b=drawn))
    chosen = {"changes": [{"series": "expert1", "role": "expert"}]}
    ok(lab.api.patch("/roles", json=chosen))
    lab.change()
    tables = ok(lab.api.get("/results"))["tables"]
    assert [row["mean"] for row in tables["expert_agreement"]["rows"][:3]] == [0.5, 0.5, 1]
    (ceiling,) = tables["human_ceiling"]["rows"]
    assert (ceiling["own"], ceiling["experts"]) == pytest.approx((2.5 / 3, 2 / 3))
    for how, dice in (("majority", 1), ("staple", 1), (None, 0.5)):
        finished(lab.api, lab.api.put("/reference", json={"consensus": how}))
        assert lab.column("dice")["a", "m"] == dice


def test_results_that_follow_verdicts_equal_those_read_afresh(lab):
    for step in [
        ("a", "alpha", "pass"),
        ("b", "beta", "empty"),
        ("a", "alpha", None),
        ("c", "beta", "pass"),
    ]:
        ok(lab.api.get("/results"))
        lab.review(*step)
        followed = ok(lab.api.get("/results"))
        lab.study.results._last = None
        afresh = ok(lab.api.get("/results"))
        assert (followed["policies"], followed["tables"]) == (afresh["policies"], afresh["tables"])


def test_each_folder_of_predictions_is_a_method_of_its_own(tmp_path):
    noise = np.random.default_rng(0).random(CUBE.shape, np.float32)
    runs = {"old": HALF, "soft": np.float32(0.9 * HALF), "noisy": 0.8 * HALF + 0.1 * noise}
    runs |= {"soft": runs["soft"] + np.float32(0.2 * ELSEWHERE), "logits": 9 * HALF - 4 - noise}
    write_tree(tmp_path / "study", plain(P1={}, P2={}))
    write_tree(tmp_path, {f"runs/{name}/P{n}": runs[name] for name in runs for n in (1, 2)})
    named = [word for name in runs for word in ("--predictions", f"runs/{name}")]
    rows = json.loads(invoke("evaluate", "study", *named, "--format", "json", cwd=tmp_path).stdout)
    assert {row["method"]: (row["dice"], bool(row["pr_auc"])) for row in rows} == {
        "old": (0.5, False),
        "soft": (0.5, True),
        "noisy": (0.5, True),
        "logits": (None, False),
    }


@pytest.mark.postgres
def test_two_experts_are_compared_in_a_study_without_methods(new_lab):
    drawn = {"expert": None, "expert1": CUBE, "expert2": HALF}
    lab = new_lab.open(plain(a=drawn, b=drawn))
    ok(lab.api.patch("/roles", json={"changes": [{"series": "expert1", "role": "expert"}]}))
    lab.change()
    first = ok(lab.api.get("/results"))["tables"]["expert_agreement"]["rows"][0]
    assert (first["a"], first["b"], first["n"], first["mean"]) == ("expert1", "expert2", 2, 0.5)
    for page in ("results", "api/v1/report.html"):
        assert "Agreement between experts" in lab.page(page).text

"""Repairs in a draft, and as a recipe for many cases."""

import json

import numpy as np
import pytest

from tests.services.correction.test_corrections import finals, step
from tests.support.commands import invoke
from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, cube, image, plain
from tests.support.lab import ok, refused
from tests.support.servers import finished

pytestmark = pytest.mark.slow

SPECK = cube((12, 1, 1), 1)
RECIPE = {"method": "m", "steps": [{"action": "drop_small", "value": 0.01}]}


@pytest.mark.parametrize(
    ("action", "more", "voxels"),
    [
        ("threshold", {"mask": "m", "value": 0.7}, 64),
        ("threshold", {"mask": "m", "value": 0.2}, 64 + 64 + 1),
        ("keep_left", {}, 64),
        ("keep_right", {}, 1),
        ("clip", {}, 64),
        ("keep_largest", {}, 64),
        ("shrink", {"value": 1}, 8),
        ("union", {}, 96 + 1),
        ("intersection", {}, 32),
        ("cut", {"outline": [[0, 0], [3.5, 0], [3.5, 19], [0, 19]]}, 32 + 1),
        ("eraser", {"path": [[14, 3, 3]], "radius_mm": 2}, 64),
    ],
)
def test_a_preview_is_the_step_and_one_undo_takes_it_back(new_lab, action, more, voxels):
    brain = np.zeros_like(CUBE)
    brain[:12] = 1
    probabilities = np.float32(0.9 * CUBE + 0.6 * SPECK + 0.3 * ELSEWHERE)
    files = {"m": CUBE | SPECK, "m_prob": probabilities, "other": HALF, "brainmask": brain}
    lab = new_lab.open(plain(a=files))
    first = step(lab, "start", mask="m")
    preview, taken = (step(lab, action, path, **more) for path in ("preview", "steps"))
    assert preview["after"] == {"volume_mm3": voxels, "dice": taken["dice"]}
    assert (taken["volume_mm3"], taken["at_first"]["dice"]) == (voxels, pytest.approx(128 / 129))
    assert ok(lab.api.delete("/cases/a/draft/steps/last"))["runs"] == first["runs"]


def test_clusters_are_picked_from_a_threshold_of_the_scan_and_a_region_grows(new_lab):
    scan = np.where(CUBE | ELSEWHERE, 250, SCAN).astype(np.uint8)
    lab = new_lab.open(plain(a={"t1": scan, "m": SPECK}))
    runs = ok(lab.api.get("/cases/a/candidates?value=200&bright=true"))["runs"]
    assert sum(run[3] for run in runs) == 128
    step(lab, "nothing")
    assert step(lab, "candidate", voxel=(3, 3, 3), value=200, bright=True)["dice"] == 1
    assert step(lab, "region", voxel=(13, 13, 13), radius_mm=9)["volume_mm3"] == 128


@pytest.mark.postgres
def test_a_draft_that_was_only_opened_is_no_unsaved_work(lab):
    for mask in ("alpha", "beta"):
        assert step(lab, "start", mask=mask, tentative=True)["steps"] == 1
    assert lab.ids(show="drafts") == []
    step(lab, "grow")
    assert lab.ids(show="drafts") == ["a"]


def test_with_metrics_hidden_a_draft_shows_no_volume_or_dice(new_lab):
    lab = new_lab.open(plain(a={"m": HALF}), 'review.hide = "metrics"')
    lab.api = lab.client("Ann")
    shown = json.dumps([step(lab, "start", mask="m"), step(lab, "shrink", "preview")])
    assert shown.count('"dice": null') == 3
    assert shown.count('"volume_mm3": null') == shown.count("volume_mm3") == 4


@pytest.mark.postgres
def test_a_recipe_is_previewed_run_reviewed_and_undone_as_one(new_lab):
    lab = new_lab.open(plain(a={"m": CUBE | SPECK}, b={"m": HALF | SPECK}, c={"m": CUBE}))
    before = lab.rows()
    preview = ok(lab.api.post("/recipes/preview", json=RECIPE))
    assert [trial["after"]["dice"] for trial in preview["trials"]] == [1, 0.5, 1]
    assert lab.rows() == before

    job = finished(lab.api, lab.api.post("/recipes", json=RECIPE))
    assert (job["state"], job["left_out"]) == ("done", {"c": "the recipe changes nothing"})
    lab.change()
    assert lab.column("dice", method="m repaired") == {
        ("a", "m repaired"): 1,
        ("b", "m repaired"): 0.5,
    }
    assert (lab.verdicts(), lab.ids(show="no_final")) == ({}, ["a", "b", "c"])
    lab.review("a", "m repaired", "pass")
    archive = finals(lab)
    (sidecar,) = (name for name in archive.namelist() if name.endswith("_mask.json"))
    assert "from m, clusters under 0.01 mL dropped" in archive.read(sidecar).decode()

    upload = lab.api.put("/cases/c/masks/m repaired/file", content=image(CUBE).to_bytes())
    assert "made by a recipe" in refused(upload, 409)

    ok(lab.api.delete("/methods/m repaired"))
    assert lab.rows().keys() == before.keys()
    assert "role `ignored`" in refused(lab.api.delete("/methods/m"), 404)


def test_a_repair_tells_a_blinded_reviewer_of_no_flag_and_no_method(new_lab):
    files = plain(a={"LINDA": CUBE | SPECK}, b={"LINDA": HALF})
    lab = new_lab.open(files, 'review.hide = "methods"')
    finished(lab.api, lab.api.post("/recipes", json=RECIPE | {"method": "LINDA"}))
    lab.change()
    ann = lab.client("Ann")
    assert list(lab.rows(ann)) == [("a", "A"), ("b", "A")]
    lab.review("a", "A", "poor", ann)
    lab.review("a", "repair 1", "pass", ann)
    assert "LINDA" not in ann.get("/cases/a").text + lab.page("cases", ann).text
    assert ok(lab.api.get("/cases/a"))["final"] == "LINDA repaired"


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"steps": [{"action": "grow", "value": 500}]}, 422, "from 0.5 to 8 mm"),
        ({"steps": []}, 422, "one step or more"),
        ({"steps": [{"action": "grow"}, {"action": "union"}]}, 422, "only be the first"),
        ({"as_method": True, "selection": {"q": "a"}}, 422, "unfair"),
        ({"name": "ALPHA"}, 409, "in use"),
        ({"selection": {"q": "nobody"}}, 422, "no selected case"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(lab, change, status, cause):
    body = RECIPE | {"method": "beta"} | change
    assert cause in refused(lab.api.post("/recipes", json=body), status)


@pytest.mark.postgres
def test_a_recipe_from_the_command_line(new_lab):
    new_lab.open(plain(a={"m": CUBE | SPECK}, b={"m": HALF})).close()
    study = [new_lab.folder, "--state", new_lab.state]
    study += ["--database", new_lab.database] if new_lab.database else []

    def methods():
        return [
            row["method"] for row in json.loads(invoke("export", *study, "--format", "json").stdout)
        ]

    recipe = "--method", "m", "--step", "keep-largest", "--step", "grow=1", "--name", "fat"
    assert "--save" in invoke("repair", *study, *recipe).stderr
    assert "Made 2 masks named fat" in invoke("repair", *study, *recipe, "--save").stderr
    assert methods() == ["m", "fat"] * 2
    invoke("remove", *study, "fat")
    assert methods() == ["m"] * 2

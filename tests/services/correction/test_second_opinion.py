"""Hints from the scan, the repairs that follow from them, and a study of scans alone."""

import json

import pytest

from lesionqc.pipeline.stages import STAGES
from tests.services.cohort.test_cohort import settled
from tests.support.commands import invoke
from tests.support.heads import LEFT, ball, stroke, study_of
from tests.support.images import SCAN, write_tree
from tests.support.lab import Lab, ok, refused
from tests.support.servers import finished

pytestmark = pytest.mark.slow

LESION = ball(LEFT, 20)


def test_hints_repairs_blinding_and_a_rejection(tmp_path):
    masks = {"wide": LESION | ball((-30, 35, 15), 18), "part": LESION & ball((-42, -35, 22), 20)}
    with Lab(tmp_path / "study", tmp_path / "state") as lab:
        lab.open(study_of(a=stroke(LESION, expert=LESION, good=LESION, **masks)), stages=STAGES)
        finished(lab.api, lab.api.post("/detect"))
        rows = {method: row for (_, method), row in settled(lab).rows().items()}
        assert {method: row["hints"] for method, row in rows.items()} == {
            "detected": [],
            "good": [],
            "part": ["missed_lesion"],
            "wide": ["covers_normal_tissue"],
        }
        assert (rows["detected"]["dice"] > 0.8, rows["detected"]["normal_share"]) == (True, None)
        assert rows["good"]["normal_share"] < 0.1 < 0.3 < rows["wide"]["normal_share"]
        assert ok(lab.api.get("/results"))["tables"]["run_times"]["rows"][0]["median"] > 0.1
        assert "every scan has" in refused(lab.api.post("/detect"), 409)
        for method, action in (("wide", "trim"), ("part", "add_missed")):
            recipe = {"method": method, "steps": [{"action": action}]}
            (trial,) = ok(lab.api.post("/recipes/preview", json=recipe))["trials"]
            assert trial["after"]["dice"] > max(0.85, trial["before"]["dice"] + 0.1)

        blinded = lab.client("blinded")
        assert len(ok(blinded.get("/cases/a/abnormal"))) == 3
        ok(lab.api.patch("/rules", json={"hide": ["methods"]}))
        refused(blinded.get("/cases/a/abnormal"), 403)
        assert set(lab.column("missed_ml", blinded).values()) == {None}

        assert (
            "rejected"
            in ok(lab.api.put("/cases/a/registration", json={"rejected": True}))["no_opinion"]
        )
        assert lab.column("hints")["a", "wide"] == []
        assert "rejected" in refused(lab.api.get("/cases/a/abnormal"), 422)


def test_scans_alone_become_masks_from_the_command_line(tmp_path):
    write_tree(tmp_path, study_of(a=stroke(LESION)) | {"b/t1": SCAN})
    said = invoke("detect", tmp_path).stderr
    assert ("Made 1 mask named detected" in said, "None for b" in said) == (True, True)
    rows = json.loads(invoke("export", tmp_path, "--format", "json").stdout)
    assert [(row["case"], row["status"], row["lesions"]) for row in rows] == [
        ("a", "ok", 1),
        ("b", "missing", None),
    ]

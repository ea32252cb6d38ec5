"""Questions about a folder, a lead's answers, and what stays as it is."""

import json

import numpy as np
import pytest
import SimpleITK
from PIL import Image

from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, cube, plain, write_tree
from tests.support.lab import ok, refused

pytestmark = pytest.mark.slow

IDS = ("P1", "P2", "P3")


def each(**series):
    return {f"{case}/{name}": values for case in IDS for name, values in series.items()}


def series_of(lab):
    return {row["series"]: row for row in ok(lab.api.get("/roles"))["series"]}


def change(lab, series, role, name="", **more):
    changes = [{"series": series, "role": role, "name": name}]
    return lab.api.patch("/roles", json={"changes": changes, **more})


def settled(lab, *arguments, **more):
    reply = ok(change(lab, *arguments, **more))
    lab.change()
    return reply


def test_an_unclear_mask_can_be_reviewed_but_gets_no_dice_until_a_lead_answers(new_lab):
    lab = new_lab.open(each(t1=SCAN, zeichnung=CUBE, LINDA=HALF))
    assert set(lab.column("dice").values()) == {None}
    assert "expert" in series_of(lab)["{case}/zeichnung.nii.gz"]["question"]
    assert lab.page("").url.path == "/study"
    assert "1 open question" in lab.page("cases").text
    assert lab.page("", lab.client("Ann")).url.path == "/cases"

    preview = ok(change(lab, "zeichnung", "expert", preview=True))
    assert preview["counts"] == {"cases": 3, "scan": 3, "expert": 3, "LINDA": 3}
    assert ok(lab.api.get("/progress"))["questions"] == 1
    assert settled(lab, "zeichnung", "expert")["examples"] == preview["examples"]
    assert lab.column("dice") == {(case, "LINDA"): 0.5 for case in IDS}
    assert ok(lab.api.get("/progress"))["questions"] == 0


def test_of_several_experts_the_lead_picks_one_and_the_others_are_kept(new_lab):
    lab = new_lab.open(each(t1=SCAN, expert1=ELSEWHERE, expert2=CUBE, unet=HALF))
    assert set(lab.column("dice").values()) == {None}
    settled(lab, "expert2", "expert")
    assert lab.column("dice") == {(case, "unet"): 0.5 for case in IDS}
    assert list(lab.study.watcher.refresh().cases["P1"].other_experts) == ["expert1"]
    settled(lab, "expert1", "expert")
    assert set(lab.column("dice").values()) == {0}


def test_a_change_that_touches_reviews_needs_agreement_and_can_be_taken_back(new_lab):
    lab = new_lab.open(each(t1=SCAN, expert=CUBE, unet=HALF, LINDA=ELSEWHERE))
    lab.review("P2", "unet", "poor")
    assert "touches 1 review" in refused(change(lab, "unet", "ignored"), 409)
    touched = ok(change(lab, "LINDA", "expert", preview=True))["touched"]
    assert touched == [{"case": "P2", "method": "unet", "records": 1, "effect": "other expert"}]
    settled(lab, "unet", "ignored", agreed=True)
    assert lab.verdicts() == {}
    assert "changed after" in refused(change(lab, "unet", "method", revision=0), 409)
    settled(lab, "unet", "method", revision=1)
    assert lab.verdicts() == {("P2", "unet"): "poor"}


@pytest.mark.postgres
def test_reviews_and_choices_follow_a_method_to_its_new_name(new_lab):
    lab = new_lab.open(each(t1=SCAN, expert=CUBE, unet=HALF, LINDA=CUBE))
    for method in ("unet", "LINDA"):
        lab.review("P1", method, "pass")
    ok(lab.api.put("/cases/P1/final", json={"method": "unet"}))
    assert settled(lab, "unet", "method", "U-Net 2")["touched"] == []
    assert lab.verdicts() == {("P1", "U-Net 2"): "pass", ("P1", "LINDA"): "pass"}
    assert ok(lab.api.get("/cases/P1"))["final"] == "U-Net 2"
    lab.review("P1", "U-Net 2", "poor")
    settled(lab, "U-Net 2", "method", "unet")
    assert (lab.verdicts()["P1", "unet"], ok(lab.api.get("/study"))["orphans"]) == ("poor", [])


@pytest.mark.parametrize(
    "later",
    [
        {f"predictions/{case}": ELSEWHERE for case in IDS},
        each(LINDA_manual_edit=ELSEWHERE),
        each(expert=ELSEWHERE),
        each(t1=SCAN[::-1]),
        {"P1_run-2/flair": SCAN, "P1/LINDA.nii": ELSEWHERE},
    ],
)
def test_later_files_change_no_id_key_expert_or_scan(new_lab, later):
    lab = new_lab.open(each(flair=SCAN, lesion=CUBE, LINDA=HALF))
    lab.review("P1", "LINDA", "pass")
    lab.change(later)
    assert lab.verdicts() == {("P1", "LINDA"): "pass"}
    assert lab.column("dice", method="LINDA", status="ok") == {(c, "LINDA"): 0.5 for c in IDS}
    assert lab.study.watcher.refresh().cases["P1"].scan.paths == ("P1/flair.nii.gz",)


def test_reading_afresh_takes_the_files_that_came_later_into_account(new_lab):
    lab = new_lab.open(each(t1=SCAN, mask=HALF))
    lab.change(each(expert=CUBE))
    ok(lab.api.patch("/roles", json={"afresh": True}))
    lab.change()
    assert lab.column("dice") == {(case, "mask"): 0.5 for case in IDS}


@pytest.mark.parametrize("keeps", [True, False])
@pytest.mark.postgres
def test_a_lead_chooses_between_an_upload_and_a_file_that_came_later(lab, tmp_path, keeps):
    content = write_tree(tmp_path / "up", {"m": HALF}) / "m.nii.gz"
    ok(lab.api.put("/cases/a/masks/gamma/file", content=content.read_bytes()))
    lab.change({"a/gamma": CUBE})
    assert ok(lab.api.get("/study"))["hidden"] == [
        {"case": "a", "slot": "gamma", "path": "a/gamma.nii.gz"}
    ]
    assert "Keep the upload" in lab.page("study").text
    path = "/cases/a/masks/gamma"
    ok(lab.api.put(f"{path}/kept") if keeps else lab.api.delete(f"{path}/file"))
    lab.change()
    assert lab.column("dice")["a", "gamma"] == (0.5 if keeps else 1)
    assert ok(lab.api.get("/study"))["hidden"] == []


@pytest.mark.postgres
def test_each_series_has_a_picture_and_mistakes_are_named(lab, tmp_path):
    for name, row in series_of(lab).items():
        file = tmp_path / "one.jpg"
        file.write_bytes(lab.api.get("/roles/thumbnail.jpg", params={"series": name}).content)
        red, green, _ = np.asarray(Image.open(file), int).T
        assert ((red - green).max() > 60) == (row["role"] != "scan")
    assert "names no series" in refused(change(lab, "delta", "method"), 422)
    assert "names several series" in refused(change(lab, "nii", "method"), 422)
    assert "name the method" in refused(change(lab, "beta", "probability", "delta"), 422)


def test_nnunets_channels_and_labels_come_from_its_dataset_file(new_lab):
    unsure = cube((0, 0, 4))  # holds the half of HALF that the expert did not mark
    dataset = {
        "channel_names": {"0": "ADC", "1": "DWI"},
        "labels": {"background": 0, "edema": 1, "stroke lesion": 2, "ignore": 3},
    }
    files = {"dataset.json": json.dumps(dataset)}
    for case in ("les_001", "les_002"):
        files |= {f"imagesTr/{case}_000{n}": SCAN for n in (0, 1)}
        files |= {f"labelsTr/{case}": ELSEWHERE + 2 * CUBE + 3 * unsure, f"pred/{case}": HALF}
    row = new_lab.open(files).rows()["les_001", "pred"]
    assert (row["precision"], row["recall"], row["expert_volume_mm3"]) == (1, 0.5, 64)
    case = new_lab.study.watcher.refresh().cases["les_001"]
    assert (case.contrast, list(case.other_scans)) == ("dwi", ["adc"])


@pytest.mark.parametrize("suffix", [".mha", ".mhd"])
def test_metaimage_lies_where_itk_puts_it(new_lab, suffix):
    write_tree(new_lab.folder, each(t1=SCAN, expert=CUBE, unet=HALF))
    for file in new_lab.folder.glob("*/unet.nii.gz"):
        turned = SimpleITK.DICOMOrient(SimpleITK.ReadImage(file), "SLA")
        SimpleITK.WriteImage(turned, file.with_name(f"unet{suffix}"), useCompression=True)
        file.unlink()
    assert new_lab.open().column("dice") == {(case, "unet"): 0.5 for case in IDS}


@pytest.mark.postgres
def test_a_cases_own_file_and_its_scans_sidecar_give_facts(new_lab):
    sidecar = {"Manufacturer": "Siemens", "PatientName": "not for tables"}
    files = each(t1=SCAN, expert=CUBE, unet=HALF) | {"P1/t1.json": json.dumps(sidecar)}
    files |= {f"{case}/{case}_metadata.csv": f"DAYS_POST_STROKE\n{case[1]}0" for case in IDS}
    cases = new_lab.open(files).study.watcher.refresh().facts.by_case
    assert cases["P1"] == {"manufacturer": "Siemens", "days_post_stroke": "10"}
    assert new_lab.ids(fact="days_post_stroke=30") == ["P3"]


def test_a_pattern_with_method_finds_each_run(new_lab):
    files = plain(P1={}, P2={})
    files |= {f"runs/{run}/x/{case}": HALF for run in ("one", "two") for case in ("P1", "P2")}
    lab = new_lab.open(files, '[methods.runs]\npattern = "runs/{method}/x/{case}.nii.gz"')
    assert lab.column("dice") == {(c, run): 0.5 for c in ("P1", "P2") for run in ("one", "two")}
    assert "lesionqc.toml" in refused(change(lab, "runs/one", "expert"), 409)

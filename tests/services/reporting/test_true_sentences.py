"""What pages and exports say is true of the masks behind them."""

import io
import zipfile

import openpyxl
import pytest

import lesionqc
from lesionqc.core.limits import MAX_METHODS
from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, image, plain
from tests.support.lab import ok, refused
from tests.support.servers import finished

pytestmark = pytest.mark.slow


@pytest.mark.postgres
def test_flagged_with_one_method_is_that_methods_flagged_masks(lab):
    lab.review("a", "alpha", "pass")
    lab.review("a", "beta", "poor")
    lab.review("b", "alpha", "empty")
    assert list(lab.rows(show="flagged", method="alpha")) == [("b", "alpha")]


def test_the_rerun_list_spares_cases_that_a_partial_method_never_covered(new_lab):
    cases = {f"P{n}": {"m": HALF, "trial": HALF if n == 0 else None} for n in range(6)}
    lab = new_lab.open(plain(**cases))
    for case in cases:
        lab.review(case, "m", "poor" if case == "P5" else "pass")
    assert lab.ids(verdict="rerun") == ["P5"]


@pytest.mark.postgres
def test_frozen_results_list_a_changed_fact_verdict_or_setting(lab):
    refused(lab.api.post("/snapshots", json={"name": "  "}), 422)
    path = f"/snapshots/{ok(lab.api.post('/snapshots', json={'name': 'first'}))['id']}"
    seen = [lab.api.get(path).text]
    for change in (
        lambda: lab.change({"facts.csv": "case,site\na,X"}),
        lambda: lab.change({"lesionqc.toml": "methods.beta.compared = false"}),
        lambda: lab.review("a", "beta", "poor"),
    ):
        change()
        seen.append(lab.api.get(path).text)
    assert len(set(seen)) == 4


def test_an_import_does_what_its_preview_said_and_takes_any_name_and_grade(lab):
    lab.review("a", "beta", "pass")
    sheet = "case,method,verdict,reviewer,mood\na,beta,3,Nan,x\nb,beta,1,Na,y\nc,beta,1,A/B,z"
    preview, done = (
        ok(lab.api.post(f"/imports?grades=1=pass,3=poor&preview={flag}", content=sheet))
        for flag in ("true", "false")
    )
    assert preview | {"id": ""} == done | {"id": ""}
    assert (done["added"], done["disputes"], done["unused_columns"]) == (2, 1, ["mood"])
    assert lab.column("reviewer")["b", "beta"] == "Na"


def test_the_workbook_has_the_kappas_and_the_tables_by_fact(lab):
    lab.change({"facts.csv": "case,site\na,X\nb,Y"})
    for name in ("Ann", "Ben"):
        lab.review("a", "beta", "pass", lab.client(name))
    book = openpyxl.load_workbook(io.BytesIO(lab.api.get("/results.xlsx").content))
    assert {"by_fact_1", *ok(lab.api.get("/agreement"))} <= {row[0] for row in book.active.values}


def test_points_name_their_cases_and_a_downloaded_figure_has_no_links(lab):
    assert "<title>b</title>" in lab.api.get("/figures/violins.svg?links=true").text
    assert "<a " not in lab.api.get("/figures/violins.svg").text


def test_a_final_mask_on_another_grid_names_a_space(new_lab):
    moved = image(HALF)
    moved.affine[:3, 3] = 40.3
    lab = new_lab.open(plain(a={"m": moved}))
    lab.review("a", "m", "pass")
    names = zipfile.ZipFile(io.BytesIO(lab.api.get("/final-masks.zip").content)).namelist()
    assert any("_space-" in name and name.endswith(".nii.gz") for name in names)


def test_an_overlay_needs_no_method_and_a_full_study_still_takes_a_correction(new_lab):
    assert lesionqc.overlay(image(SCAN), image(CUBE), None).size[0] > 0
    masks = {f"model{'x' * n}": HALF for n in range(MAX_METHODS)}
    lab = new_lab.open(plain(P1=masks, P2=masks))
    path = "/cases/P1/masks/corrected/file"
    finished(lab.api, lab.api.put(path, content=image(ELSEWHERE).to_bytes()))
    assert lab.change()["state"] == "done"
    ok(lab.api.get("/cases/P1?wait=true"))
    assert lab.api.get("/cases/P1/overlay.jpg").status_code == 200

"""Whole jobs on real lesions, with lesionqc installed from a wheel."""

import csv
import html
import io
import os
import re
import sys
import zipfile

import nibabel as nib
import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks import studies
from tests.browser.steps import (
    card,
    download,
    go,
    on_axial_slice,
    press,
    review,
    save_correction,
    saved,
    showing,
    start_correcting,
    verdicts,
)
from tests.conftest import PROJECT
from tests.support.servers import run

pytestmark = pytest.mark.xdist_group("wheel")


def coarse(file):
    """At 2 mm, which keeps the shapes and makes a hundred cases quick."""
    original = nib.load(file)
    return np.asanyarray(original.dataobj)[::2, ::2, ::2], original.affine @ np.diag([2, 2, 2, 1])


def real_lesions(count):
    scan, affine = coarse(studies.DATA / "lesions/ch2.nii.gz")
    for number, file in enumerate(studies.lesion_files()[:count], 1):
        lesion = coarse(file)[0] > 0
        yield number, studies.darkened(scan, lesion), lesion, affine, np.random.default_rng(number)


def test_the_main_job_in_a_browser_and_over_rest(serve, visit, shared, installed, tmp_path):
    server = serve(shared / "data/arc", command=installed, cwd=tmp_path, wait=False)
    page = review(visit(server.link), "M2105")
    press(page, "m")
    saved(page)
    server.api().put("/cases/M2040/masks/LINDA/review", json={"verdict": "poor"}).raise_for_status()
    server.stop()
    server.start()

    pressed = card(review(page, "M2105"), "LINDA").locator(".verdicts [aria-pressed=true]")
    expect(pressed).to_have_text("Misclassified")
    flagged = download(
        page, go(page, "export").locator("#flagged").get_by_role("link", name="ID list")
    )
    assert (
        flagged
        == server.api().get("/masks?verdict=flagged&format=ids").content
        == b"M2040\nM2105\n"
    )
    rows = {
        (r["case"], r["method"]): r for r in server.prepared().api().get("/masks").json()["items"]
    }
    for expected in csv.DictReader(io.StringIO((shared / "data/arc_expected.csv").read_text())):
        row = rows[expected.pop("case"), expected.pop("method")]
        assert [row[name] for name in expected] == pytest.approx(
            list(map(float, expected.values())), rel=1e-5
        )


def test_a_student_checks_100_linda_masks_corrects_five_and_exports(
    serve, visit, shared, installed, tmp_path
):
    faulty, lesions = (4, 23, 47, 68, 91), []
    for number, scan, lesion, affine, _ in real_lesions(100):
        lesions.append(lesion)
        stray = studies.ball(lesion.shape, (65, 60, 55), 4) & (number in faulty)
        studies.save(tmp_path / f"study/P{number:03}/T1.nii.gz", scan, affine)
        studies.save(
            tmp_path / f"study/P{number:03}/linda/Prediction3_native.nii.gz", lesion | stray, affine
        )
    server = serve(tmp_path / "study", command=installed, cwd=tmp_path, wait=False)
    page = visit(server.link)
    page.get_by_role("link", name="Start reviewing").click()
    for number in range(1, 101):
        showing(page, f"P{number:03}")
        press(page, *(("o", "Enter") if number in faulty else ("g",)))
    saved(page)

    go(page, "review?show=unresolved")
    for number in faulty:
        showing(page, f"P{number:03}")
        start_correcting(page)
        press(page, "2")
        page.mouse.click(*on_axial_slice(page, (affine @ (65, 60, 55, 1))[:3]))
        expect(page.locator("#preview")).to_be_visible()
        press(page, "Enter")
        save_correction(page)
        expect(page.locator("#case-state")).to_have_text("resolved")
        press(page, "g")
    saved(page)

    content = download(
        page, go(page, "export").get_by_role("link", name="Download the final masks")
    )
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    masks = sorted(tmp_path.glob("lesionqc/sub-*/anat/*.nii.gz"))
    for file, lesion in zip(masks, lesions, strict=True):
        assert np.array_equal(studies.voxels(file), lesion), file.name


def test_a_lead_compares_three_methods_with_two_blinded_reviewers(
    serve, visit, shared, installed, tmp_path
):
    for number, scan, lesion, affine, random in real_lesions(8):
        stem = f"sub-{number}/anat/sub-{number}"
        studies.save(tmp_path / f"study/{stem}_T1w.nii.gz", scan, affine)
        masks = {method: studies.traced(lesion, method, random) for method in studies.METHODS}
        masks |= {"manual": lesion, "narrow": masks["narrow"] & (number != 3)}
        for method, mask in masks.items():
            studies.save(tmp_path / f"study/derivatives/{method}/{stem}_mask.nii.gz", mask, affine)
    server = serve(tmp_path / "study", command=installed, cwd=tmp_path)
    lead = go(visit(server.link), "team")
    lead.get_by_label("Reviews that a mask needs").fill("2")
    lead.get_by_label("Method names too").check()
    with lead.expect_navigation():
        lead.get_by_role("button", name="Save the rules").click()

    for name in ("first", "second"):
        go(lead, "team").get_by_label("Name, new or known").fill(name)
        lead.get_by_role("button", name="Make a sign-in link").click()
        page = visit(lead.locator("#secret").input_value())
        page.get_by_role("link", name="Start reviewing").click()
        for number in range(1, 9):
            showing(page, f"sub-{number}")
            assert not re.search("narrow|shifted", page.content())
            press(page, *("o",) * (name == "second" and number == 5), "Enter")
        saved(page)

    go(lead, "team").get_by_role("link", name="Settle 1 disputed case").click()
    showing(lead, "sub-5")
    expect(lead.locator(".mask.selected")).to_contain_text("second: poor")
    press(lead, "Enter")
    expect(lead.locator("#toasts")).to_contain_text("it is disputed")
    press(lead, "o")
    saved(lead)
    assert sorted(verdicts(server).values()) == ["empty", *["pass"] * 22, "poor"]
    figure = download(
        lead, go(lead, "results").locator("#figures").get_by_role("link", name="SVG").first
    )
    report = download(lead, lead.get_by_role("link", name="Download the report")).decode()
    flagged = download(
        lead, go(lead, "export").locator("#flagged").get_by_role("link", name="ID list")
    )
    assert (b"<svg" in figure, flagged) == (True, b"sub-3\nsub-5\n")
    assert all(
        words in html.unescape(report)
        for words in ("Friedman's test and", "Cohen", "could not see")
    )


def test_the_manuals_script_uploads_a_model_and_fetches_its_worst_ten(
    serve, shared, installed, tmp_path
):
    dice = {}
    for number, scan, lesion, affine, random in real_lesions(14):
        case, mask = f"stroke_{number:03}", studies.traced(lesion, "shifted", random)
        studies.save(tmp_path / f"study/imagesTs/{case}_0000.nii.gz", scan, affine)
        studies.save(tmp_path / f"study/labelsTs/{case}.nii.gz", lesion, affine)
        studies.save(tmp_path / f"predictions/{case}.nii.gz", mask, affine)
        dice[case] = 2 * (mask & lesion).sum() / (mask.sum() + lesion.sum())
    server = serve(tmp_path / "study", command=installed, cwd=tmp_path, wait=False)
    token = run(
        "token", server.study, "--user", "pipeline", "--state", server.state, command=installed
    )
    (script,) = (
        block
        for block in re.findall(
            r"```python\n(.*?)```", (PROJECT / "docs/scripting.md").read_text(), re.S
        )
        if "httpx" in block
    )
    environment = os.environ | {"LESIONQC_URL": server.url, "LESIONQC_TOKEN": token.stdout.strip()}
    printed = run("-c", script, command=(sys.executable,), cwd=tmp_path, env=environment).stdout
    assert printed.splitlines() == [
        f"{case} {dice[case]:.2f}" for case in sorted(dice, key=dice.get)[:10]
    ]

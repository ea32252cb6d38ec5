"""The tutorial, step by step. Run as a module, this draws the manual's pictures."""

import csv
import io
import os
import shlex
import tempfile
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser.steps import card, press, save_correction, saved, showing, start_correcting
from tests.conftest import PROJECT
from tests.project.test_manual import examples
from tests.support.chromium import LAPTOP, chromium
from tests.support.commands import invoke
from tests.support.lab import COHORT_STAGES, serving
from tests.support.servers import Server

TUTORIAL = PROJECT / "docs/tutorial.md"
MASKS = {
    "good": ("01", "sim_network"),
    "strays": ("01", "sim_generous"),
    "ventricle": ("08", "sim_generous"),
    "mirrored": ("03", "sim_network"),
    "elsewhere": ("04", "sim_generous"),
    "empty": ("11", "sim_network"),
}


def follow(page, shoot=lambda name: None):
    def named(words):
        assert f"**{words}**" in TUTORIAL.read_text().replace("\n", " ")
        return words

    shoot("cases")
    page.get_by_role("link", name=named("Start reviewing")).click()
    showing(page, "simulated-01")
    expect(card(page, "sim_generous")).to_contain_text("A cluster of")
    shoot("review")
    press(page, "p", "o", "p", "2")
    start_correcting(page)
    page.get_by_label(named("On the whole mask")).select_option(
        label=named("Keep the largest cluster")
    )
    expect(page.locator("#preview-words")).to_contain_text("would go")
    shoot("correct")
    press(page, "Enter")
    expect(page.locator("#draft-change")).to_contain_text("Since you began")
    save_correction(page)
    press(page, "ArrowRight")
    for number in range(2, 7):
        showing(page, f"simulated-{number:02}")
        press(page, "Enter")
    saved(page)
    page.get_by_role("link", name=named("Cohort")).click()
    expect(page.locator("#cases-here")).to_contain_text("of 6 cases", timeout=240_000)
    shoot("cohort")
    page.get_by_label(named("Group by")).select_option("site")
    expect(page.locator("#described")).to_contain_text("The cohort by site")
    page.wait_for_load_state()  # the table is there before the button's script
    page.get_by_role("button", name=named("Copy the table")).click()
    expect(page.locator("#toasts")).to_contain_text("Copied")


@pytest.mark.xdist_group("demo")
def test_the_tutorial_leads_to_final_masks_and_a_table(demo, tmp_path, visit):
    with serving(demo, demo / ".lesionqc", COHORT_STAGES) as server:
        follow(visit(server.link))
        (commands,) = examples(TUTORIAL, "console")
        for line in commands.splitlines():
            invoke(*shlex.split(line)[1:], cwd=tmp_path)
    rows = list(csv.DictReader((tmp_path / "my-cohort.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["method"], rows[0]["lesion_side"]) == (6, "corrected", "left")
    assert len(list(tmp_path.glob("my-masks/*/anat/*.nii.gz"))) == 6


def draw_pictures(pictures):
    def shoot(name):
        page.wait_for_timeout(1500)
        Image.open(io.BytesIO(page.screenshot())).convert("RGB").quantize(256).save(
            pictures / f"{name}.png"
        )

    with (
        tempfile.TemporaryDirectory() as work,
        Server(Path(work, "lesionqc-demo"), Path(work, "state"), verb="demo") as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport=LAPTOP)
        page.goto(server.prepared().link)
        for name, (case, method) in MASKS.items():
            reply = server.api().get(f"/cases/simulated-{case}/overlay.png?method={method}")
            sheet = Image.open(io.BytesIO(reply.content)).convert("RGB")
            planes = sheet.crop((0, 0, sheet.width, sheet.height * 42 // 100))
            planes.thumbnail((800, 800))
            planes.save(pictures / f"mask-{name}.jpg", quality=85)
        follow(page, shoot)


if __name__ == "__main__":
    os.environ["LOGNAME"] = "lead"  # the pictures show the name of whoever starts the server
    draw_pictures(PROJECT / "docs/pictures")

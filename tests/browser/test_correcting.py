import gzip

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine
from playwright.sync_api import expect

from tests.browser.steps import (
    card,
    drag,
    go,
    on_axial_slice,
    press,
    review,
    save_correction,
    start_correcting,
)
from tests.support.images import CUBE, ELSEWHERE, SCAN, cube, image, oblique, plain, reoriented
from tests.support.lab import QUICK_STAGES

# In voxels whose axes run right, forward and up.
M2044_FALSE_PATCH = (86, 178, 172)
M2044_AROUND_THE_PATCH = [(58, 166), (66, 160), (95, 150), (95, 205), (58, 205)]


def correction(server, case="a"):
    content = server.api().get(f"/cases/{case}/masks/corrected/file").content
    return nib.Nifti1Image.from_bytes(gzip.decompress(content))


def dice(server, case):
    return {
        row["method"]: row["dice"] for row in server.api().get(f"/cases/{case}").json()["masks"]
    }


def volume_is(page, text):
    expect(page.locator("#draft-volume")).to_have_text(text)


@pytest.mark.parametrize("tool", ["split", "lasso"])
def test_m2044s_false_frontal_patch_goes_in_three_gestures(serve_lab, visit, shared, tool):
    server = serve_lab(shared / "data/arc", QUICK_STAGES)
    page = review(visit(server.link), "M2044")
    press(page, "o")  # the selection moves on, but it is this mask that is to be corrected
    start_correcting(page)
    expect(page.locator("#start-from")).to_have_value("mask:LINDA")
    scan = nib.as_closest_canonical(nib.load(shared / "data/arc/M2044/t1.nii.gz"))
    if tool == "split":
        press(page, "9")
        page.mouse.click(*on_axial_slice(page, apply_affine(scan.affine, M2044_FALSE_PATCH)))
    else:
        press(page, "8")
        drag(page, *apply_affine(scan.affine, [(x, y, 176) for x, y in M2044_AROUND_THE_PATCH]))
    expect(page.locator("#preview-words")).to_contain_text("Dice 0.70 → 0.7")
    expect(page.locator("#save-draft")).to_be_disabled()
    press(page, "Enter")
    save_correction(page)
    rows = {row["method"]: row for row in server.api().get("/cases/M2044").json()["masks"]}
    left = nib.as_closest_canonical(correction(server, "M2044")).get_fdata()
    assert not left[:, 175:].any()
    assert rows["corrected"]["dice"] > rows["LINDA"]["dice"] + 0.01
    assert rows["corrected"]["recall"] > rows["LINDA"]["recall"] - 0.005
    expect(card(page, "corrected")).to_contain_text("against the best method, LINDA")


def test_a_brush_stroke_lands_on_the_right_voxels_of_a_flipped_oblique_grid(serve_lab, visit):
    affine = oblique((1, 1.2, 2))
    files = {
        name: reoriented(image(values, affine), "LIP")
        for name, values in plain(a={"m": CUBE}).items()
    }
    server = serve_lab(files)
    page = review(visit(server.link), "a")
    start_correcting(page)
    page.get_by_label("Start from").select_option("nothing")
    volume_is(page, "0 mL")
    press(page, "5")
    page.get_by_label("Width of the ball").fill("1")
    start, end = (on_axial_slice(page, apply_affine(affine, (x, 13, 9))) for x in (4, 9))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=6)
    page.mouse.up()
    volume_is(page, "0.014 mL")
    page.mouse.move(start[0], start[1] - 40)
    page.mouse.down()
    page.mouse.move(1300, 20)  # a stroke that ends off the canvas counts too
    page.mouse.up()
    expect(page.locator("#draft-volume")).not_to_have_text("0.014 mL")
    press(page, "u")
    volume_is(page, "0.014 mL")
    press(page, "6")
    for spot in (end, start):
        page.mouse.click(*spot)
    volume_is(page, "0.0096 mL")
    press(page, "u")
    volume_is(page, "0.012 mL")
    save_correction(page)

    drawn, expected = correction(server), np.zeros_like(CUBE)
    expected[4:9, 13, 9] = 1
    assert np.allclose(drawn.affine, files["a/t1"].affine, atol=1e-4)
    assert np.array_equal(drawn.get_fdata(), reoriented(image(expected, affine), "LIP").get_fdata())


def test_a_region_grows_from_a_click_to_the_dark_lesion(serve_lab, visit):
    lesion = cube((5, 6, 7), 5)
    server = serve_lab(plain(a={"t1": np.where(lesion, 30, SCAN), "expert": lesion, "m": 0 * CUBE}))
    page = review(visit(server.link), "a")
    start_correcting(page)
    press(page, "7")
    page.mouse.click(*on_axial_slice(page, (9, 10, 11)))
    volume_is(page, "0.13 mL")
    save_correction(page)
    assert dice(server, "a")["corrected"] == 1


def test_a_click_on_the_screenshot_opens_that_point_and_a_draft_outlives_a_reload(serve_lab, visit):
    page = visit(serve_lab(plain(a={"m": CUBE | ELSEWHERE})).link)
    box = review(page, "a").locator("#picture img").bounding_box()
    page.mouse.click(box["x"] + 0.03 * box["width"], box["y"] + 0.37 * box["height"])
    expect(page.locator("#where")).to_contain_text("x 1, y 1, z 4 mm")  # far back on the left
    expect(page.locator(".pane[aria-busy=false]")).to_have_count(3)
    press(page, "ArrowUp")
    expect(page.locator("#where")).to_contain_text("z 5 mm")

    start_correcting(page)
    press(page, "2")
    page.mouse.click(*on_axial_slice(page, (13, 13, 13)))
    expect(page.locator("#preview-words")).to_contain_text("0.064 mL would go, in pink: 50%")
    press(page, "Enter")
    volume_is(page, "0.064 mL")
    expect(review(page, "a").locator("#about")).to_contain_text("unsaved correction")
    press(page, "c")
    volume_is(page, "0.064 mL")
    save_correction(page)
    expect(card(page, "corrected")).to_contain_text("Dice 1.00")


def test_a_hint_leads_to_its_place_and_a_mask_comes_back_by_upload(serve_lab, visit, tmp_path):
    coarse = np.diag([3, 3, 3, 1])
    server = serve_lab(
        {name: image(v, coarse) for name, v in plain(a={"m": CUBE | cube((12, 12, 12), 1)}).items()}
    )
    page = review(visit(server.link), "a")
    page.get_by_role("button", name="A cluster of").click()
    expect(page.locator("#where")).to_contain_text("x 42, y 42, z 42 mm")
    start_correcting(page)
    page.get_by_text("ITK-SNAP or Slicer").click()
    page.get_by_label("Bring the mask back").set_input_files(server.study / "a/expert.nii.gz")
    expect(card(page, "corrected")).to_contain_text("Dice 1.00")


def test_the_wheel_goes_through_slices_and_the_modifiers_zoom_pan_and_window(serve_lab, visit):
    page = review(visit(serve_lab(plain(a={"m": CUBE | ELSEWHERE, "flair": SCAN})).link), "a")
    press(page, "v")
    expect(page.locator("#where")).to_contain_text("slice 4")
    corner, middle = (on_axial_slice(page, (at, at, 3)) for at in (2, 10))
    page.mouse.move(*middle)
    for _ in range(2):
        page.mouse.wheel(0, -100)
    expect(page.locator("#where")).to_contain_text("slice 5")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_timeout(200)
    assert on_axial_slice(page, (10, 10, 3)) == pytest.approx(middle, abs=1)
    assert on_axial_slice(page, (2, 2, 3))[0] < corner[0] - 30
    page.keyboard.down("Shift")
    drag(page, (10, 10, 3), (12, 10, 3))
    page.keyboard.up("Shift")
    assert on_axial_slice(page, (10, 10, 3))[0] > middle[0] + 30
    before = page.locator(".grey").first.get_attribute("style")
    page.mouse.down(button="right")
    page.mouse.move(middle[0] - 150, middle[1])
    page.mouse.up(button="right")
    expect(page.locator(".grey").first).not_to_have_attribute("style", before)
    press(page, "q")
    expect(page.locator(".pane .caption")).to_contain_text(["Axial · T1", "Axial · FLAIR"])
    for number, where in ((1, "slice 4"), (2, "slice 14")):
        press(page, "z")
        expect(page.locator("#toasts")).to_contain_text(f"Cluster {number} of 2")
        expect(page.locator("#where")).to_contain_text(where)


def test_a_slider_previews_as_it_moves_and_viewing_a_version_changes_no_draft(serve_lab, visit):
    graded = np.float32(0.9 * CUBE + 0.3 * ELSEWHERE)
    page = review(visit(serve_lab(plain(a={"m": graded})).link), "a")
    start_correcting(page)
    page.get_by_label("On the whole mask").select_option("threshold:m")
    for value in ("0.8", "0.95", "0.2"):
        page.get_by_label("Amount").fill(value)
    expect(page.locator("#preview-words")).to_contain_text("0.064 mL → 0.13 mL, Dice 1.00 → 0.67")
    page.get_by_role("button", name="Apply").dblclick(delay=80)
    expect(page.locator("#draft-change")).to_contain_text("Dice 1.00 → 0.67")
    save_correction(page)

    start_correcting(page)
    page.get_by_label("On the whole mask").select_option("shrink")
    press(page, "Enter")
    volume_is(page, "0.016 mL")
    press(page, "Escape", "h")
    page.get_by_role("button", name="View").click()
    expect(page.locator("#preview-words")).to_contain_text("Version 1")
    press(page, "Escape")
    volume_is(page, "0.016 mL")


def test_strokes_wait_while_offline_and_an_older_tab_takes_no_draft_with_it(serve_lab, visit):
    page = review(visit(serve_lab(plain(a={"m": CUBE})).link), "a")
    older = page.context.new_page()
    older.goto(page.url)
    start_correcting(review(older, "a"))
    start_correcting(page)
    press(page, "5")
    page.get_by_label("Width of the ball").fill("1")
    page.context.set_offline(True)
    for y in (12, 14):
        drag(page, (5, y, 3), (9, y, 3))
    expect(page.locator("#saved")).to_contain_text("2 not saved")
    page.context.set_offline(False)
    volume_is(page, "0.074 mL")
    press(older, "Escape")
    press(review(page, "a"), "c")
    volume_is(page, "0.074 mL")


def test_a_typed_range_of_slices_is_the_one_that_is_removed(serve_lab, visit):
    page = review(visit(serve_lab(plain(a={"m": CUBE | ELSEWHERE})).link), "a")
    start_correcting(page)
    press(page, "4")
    page.mouse.click(*on_axial_slice(page, (13, 13, 13)))
    page.get_by_label("To slice").fill("13")
    page.get_by_role("button", name="Apply").click(delay=100)
    volume_is(page, "0.096 mL")


def test_a_lead_previews_and_runs_a_recipe_and_removes_it(serve_lab, visit):
    server = serve_lab(plain(a={"m": CUBE | cube((12, 1, 1), 1)}, b={"m": CUBE}))
    page = go(visit(server.link), "cases")
    page.get_by_role("button", name="Repair the selection").click()
    page.get_by_label("Amount").fill("0.01")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#recipe-preview")).to_contain_text("0.99 → 1.00")
    page.get_by_role("button", name="Repair", exact=True).click()
    expect(page.locator("table.cases thead")).to_contain_text("m repaired")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("table.cases thead")).not_to_contain_text("m repaired")

"""The Cohort page and checking a registration, as a lead does them."""

from playwright.sync_api import expect

from tests.browser.steps import go, press, review, saved
from tests.services.cohort.test_cohort import LESIONS, halves
from tests.support.heads import stroke, study_of
from tests.support.images import save
from tests.support.lab import COHORT_STAGES


def test_from_a_pass_to_the_map_its_regions_and_a_rejection(serve_lab, visit, tmp_path):
    files = study_of(a=stroke(LESIONS["a"], tool=LESIONS["a"]))
    page = visit(serve_lab(files, COHORT_STAGES).link)
    go(page, "cohort")
    expect(page.locator("#no-cohort")).to_be_visible()
    review(page, "a")
    press(page, "p")
    saved(page)
    go(page, "cohort")
    expect(page.locator("#cases-here")).to_contain_text("1 of 1 case", timeout=180_000)
    axial = page.locator("[data-axis=z] img")
    size = axial.bounding_box()
    axial.click(position={"x": 0.75 * size["width"], "y": 0.5 * size["height"]})
    expect(page.locator("#cases-here")).to_contain_text("At (4")
    expect(page.locator("#cases-here")).to_contain_text("no lesion")
    level = int(page.get_by_label("z in millimetres").input_value())
    page.mouse.wheel(0, -100)
    expect(page.locator("[data-axis=z] output")).to_have_text(f"z = {level + 2}")

    sent = [save(tmp_path / "sides.nii.gz", halves()), save(tmp_path / "s.txt", "1 <b>L\n2 R")]
    page.get_by_label("Files").set_input_files(sent)
    page.get_by_role("button", name="Add the atlas").click()
    expect(page.locator("#regions tbody tr").first).to_contain_text("<b>L", timeout=60_000)
    review(page, "a")
    expect(page.locator("#anatomy")).to_contain_text("tool: <b>L")
    page.get_by_role("button", name="Check it").click()
    page.get_by_role("button", name="Reject it").click()
    expect(page.locator("#anatomy")).to_contain_text("Registration: rejected")
    saved(page)
    go(page, "cohort")
    expect(page.locator("#flow")).to_contain_text("Registration rejected")
    with page.expect_navigation():
        page.get_by_role("link", name="Check the registrations").click()
    page.get_by_role("button", name="Take the rejection back").click()
    expect(page.locator(".registration .chip")).to_have_text("in standard space")

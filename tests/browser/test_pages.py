import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import go, press, review, saved, start_correcting
from tests.support.images import CUBE, THREE_CASES, plain


def serious_faults(page):
    page.wait_for_load_state("networkidle")
    options = {"iframes": False, "resultTypes": ["violations"]}  # or it lists all that passes
    violations = Axe().run(page, options=options).response["violations"]
    return [
        (page.url, fault["id"], fault["nodes"][0]["html"][:150])
        for fault in violations
        if fault["impact"] in ("serious", "critical")
    ]


def test_axe_finds_no_serious_fault_on_any_page(serve_lab, visit):
    server = serve_lab(THREE_CASES | {"facts.csv": "case,site\na,X\nb,Y", "a/brain_mask": b""})
    server.api().post("/snapshots", json={"name": "first"})
    page = review(visit(server.link), "a")
    press(page, "m", "p")
    saved(page)
    faults = serious_faults(page)
    for opener in ("#open-help", "#open-history", "#open-look", "#open-filters", "#exclude"):
        page.locator(opener).click()
        expect(page.locator("dialog[open]")).to_be_visible()
        faults += serious_faults(page)
        press(page, "Escape")
    start_correcting(page)
    faults += serious_faults(page)
    pages = [
        "cases",
        "gallery",
        "results",
        "cohort",
        "registrations",
        "versus",
        "tuning",
        "export",
        "study",
        "team",
        "account",
        "docs",
        "frozen-1",
    ]
    for name in [
        *pages,
        "cases?q=nothing",
        "nowhere",
        server.invite("first"),
        "api/v1/snapshots/1/report.html",
    ]:
        faults += serious_faults(go(page, name))
    assert faults == []


@pytest.mark.parametrize("size", [(1366, 768), (2560, 1440)])
def test_the_picture_takes_most_of_the_window_and_nothing_scrolls(serve_lab, visit, size):
    page = visit(serve_lab().link)
    page.set_viewport_size({"width": size[0], "height": size[1]})
    box = review(page, "a").locator("#picture img").bounding_box()
    assert box["width"] * box["height"] > 0.6 * size[0] * size[1]
    extent = page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]")
    assert tuple(extent) == size


def test_an_empty_folder_says_what_to_do_on_every_page(serve_lab, visit):
    page = visit(serve_lab({"notes.txt": "nothing here"}).link)
    for name in ("cases", "gallery", "results"):
        expect(go(page, name).get_by_role("link", name="See what was found")).to_be_visible()
    expect(go(page, "review").get_by_text("Nothing to review here")).to_be_visible()
    expect(go(page, "study").get_by_text("No mask was found")).to_be_visible()


def test_the_first_page_leads_on_and_one_method_alone_is_compared_with_nothing(serve_lab, visit):
    server = serve_lab(plain(a={"expert": None, "m": CUBE}))
    page = visit(server.link)
    for verdict, step in (
        (None, "review the cases"),
        ("poor", "mend"),
        ("pass", "take the results"),
    ):
        server.api().put("/cases/a/masks/m/review", json={"verdict": verdict})
        expect(go(page, "cases").locator("#summary")).to_contain_text(f"Next: {step}")
    for name in ("cases", "results", "export", "api/v1/report.html"):
        shown = page.request.get(f"{server.url}/{name}").text().partition("<main>")[2]
        assert not re.findall(r"Policy|Ranking|lowest Dice|Wilcoxon|Suggestion<", shown), name

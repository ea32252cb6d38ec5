import re

from playwright.sync_api import expect

from tests.browser.steps import card, go, press, review, saved, showing, verdicts
from tests.services.reporting.test_exports import HOSTILE_CASE, HOSTILE_METHOD
from tests.support.images import CUBE, EMPTY, HALF, THREE_CASES, cube, plain, write_tree
from tests.support.servers import eventually


def test_one_key_accepts_a_case_and_none_passes_what_needs_a_look(serve_lab, visit):
    files = plain(
        a={"x": HALF, "y": EMPTY}, b={"x": cube((3, 3, 3))}, c={"expert": None, "x": HALF}
    )
    server = serve_lab(files)
    page = visit(server.link)
    page.get_by_role("link", name="Start reviewing").click()
    showing(page, "a")
    expect(page.locator(".verdicts [aria-pressed=true]")).to_have_count(0)
    press(page, "Enter")
    showing(page, "b")
    press(page, "Enter", "g")
    expect(page.locator("#case-name")).to_have_text("b")
    press(page, "o", "Enter")
    showing(page, "c")
    press(page, "Enter")
    expect(page.locator("#toasts")).to_contain_text("g passes the case")
    press(page, "g")
    expect(page.get_by_text("That was the last case")).to_be_visible()
    saved(page)
    expected = {("a", "x"): "pass", ("a", "y"): "empty", ("b", "x"): "poor", ("c", "x"): "pass"}
    assert verdicts(server) == expected
    press(page, "u")
    showing(page, "c")
    saved(page)
    assert ("c", "x") not in verdicts(server)


def test_the_main_button_passes_a_case_of_several_masks_with_no_expert(serve_lab, visit):
    server = serve_lab(plain(a={"expert": None, "x": HALF, "y": CUBE}))
    page = review(visit(server.link), "a")
    assert "Pass all and go on" in page.locator("#accept").inner_text()
    page.locator("#accept").click()
    saved(page)
    assert verdicts(server) == {("a", "x"): "pass", ("a", "y"): "pass"}


def test_a_double_press_does_not_pass_the_next_case_unseen(serve_lab, visit):
    server = serve_lab(plain(a={"x": HALF}, b={"x": HALF}))
    page = review(visit(server.link), "a")
    page.wait_for_load_state("networkidle")  # the next picture is ready
    page.evaluate("""() => [0, 1].forEach(() => document.body.dispatchEvent(
      new KeyboardEvent("keydown", { key: "Enter", bubbles: true })))""")
    expect(page.locator("#toasts")).to_contain_text("Too quick")
    saved(page)
    assert verdicts(server) == {("a", "x"): "pass"}


def test_reasons_notes_history_later_exclusion_and_resuming(serve_lab, visit):
    server = serve_lab()
    page = review(visit(server.link), "a")
    press(page, "m", "n")
    saved(page)  # the verdict is acknowledged while the note is open, and must outlast it
    page.keyboard.type("pemo, just a note")
    press(page, "Enter", "Control+e")
    press(page, "r", "1")
    saved(page)
    (row,) = server.api().get("/masks?verdict=flagged").json()["items"]
    assert (len(verdicts(server)), row["note"], row["reasons"]) == (
        1,
        "pemo, just a note",
        ["too large"],
    )
    press(page, "h")
    expect(page.locator("#history tbody tr")).to_have_count(3)
    press(page, "Escape", "?")
    expect(page.locator("#help")).to_contain_text("Accept the suggestions")
    press(page, "Escape", "l")
    showing(page, "b")
    press(page, "e", "x")
    page.get_by_label("Reason", exact=False).last.select_option("bad scan")
    page.locator("#exclusion .primary").click()
    showing(page, "c")
    saved(page)
    showing(go(page, "review"), "b")
    expect(page.locator("#about")).to_contain_text("Excluded: bad scan")
    go(page, "cases").get_by_label("Show").select_option("later")
    page.wait_for_url("**/cases?show=later")
    expect(page.locator("tbody th")).to_have_text(["a"])


def test_a_verdict_given_while_the_server_is_down_is_shown_as_unsaved_and_sent_later(serve, visit):
    server = serve()
    page = review(visit(server.link), "a")
    server.stop(kill=True)
    press(page, "p")
    expect(page.locator("#saved")).to_contain_text("1 not saved")
    expect(card(page, "alpha")).to_contain_text("not saved")
    server.start()
    saved(page)
    assert verdicts(server) == {("a", "alpha"): "pass"}

    page.context.set_offline(True)
    press(page, "o")
    expect(page.locator("#saved")).to_contain_text("1 not saved")
    page.close()
    page.context.set_offline(False)
    (again := page.context.new_page()).goto(f"{server.url}/cases")
    saved(again)
    assert verdicts(server)["a", "beta"] == "poor"


def test_a_verdict_on_a_mask_that_changed_under_the_reviewer_is_not_saved(serve_lab, visit):
    server = serve_lab()
    page = review(visit(server.link), "a")
    write_tree(server.study, {"a/alpha": HALF})
    press(page, "p")
    expect(page.locator("#saved")).to_have_text("not saved")
    expect(card(page, "alpha")).to_contain_text("Dice 0.50")
    assert verdicts(server) == {}


def test_the_gallery_flags_in_place_and_a_selection_is_reviewed_at_once_and_undone(
    serve_lab, visit
):
    server = serve_lab()
    page = go(visit(server.link), "gallery")
    page.locator("[data-case=c] [data-method=alpha]").get_by_role(
        "button", name="Misclassified"
    ).click()
    saved(page)
    page.get_by_label("Contact sheet").check()
    first, second = (page.locator(f"[data-case={c}].shot").bounding_box() for c in "ab")
    assert first["y"] == second["y"]
    for name in ("gallery", "cases"):
        go(page, f"{name}?suggestion=empty").get_by_role(
            "button", name="Review the selection"
        ).click()
        page.locator("#bulk select").select_option("empty")
        expect(page.locator("#bulk-preview")).to_contain_text("1 mask")
        page.get_by_role("button", name="Review them").click()
        expect(page.locator("#toasts")).to_contain_text("Reviewed 1 mask")
        assert verdicts(server) == {("c", "alpha"): "misclassified", ("b", "alpha"): "empty"}
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#toasts")).to_be_empty()
        assert verdicts(server) == {("c", "alpha"): "misclassified"}


def test_each_way_of_looking_changes_the_picture_and_is_remembered(serve_lab, visit):
    server = serve_lab()
    page = review(visit(server.link), "a")
    picture = page.locator("#picture img")
    keys = {"t": "hide=alpha", "s": "hide=beta", "f": "style=fill", "d": "style=agreement"}
    keys |= {"y": "side-by-side", "]": "opacity=0.6", ".": "contrast=1.25"}
    seen = {page.request.get(f"{server.url}/{picture.get_attribute('src')}").body()}
    for key, part in keys.items():
        press(page, key)
        expect(picture).to_have_attribute("src", re.compile(part))
        seen.add(page.request.get(f"{server.url}/{picture.get_attribute('src')}").body())
    assert len(seen) == len(keys) + 1
    page.keyboard.down("b")
    expect(picture).to_have_attribute("src", re.compile("hide=expert"))
    page.keyboard.up("b")
    expect(picture).not_to_have_attribute("src", re.compile("hide=expert"))
    page.locator("#open-look").click()
    page.get_by_label("Sides").select_option("radiological")
    page.get_by_label("Palette").select_option("colour-blind")
    page.wait_for_load_state("networkidle")
    elsewhere = review(visit(server.link), "b").locator("#picture img")
    expect(elsewhere).to_have_attribute("src", re.compile("colour-blind.*radiological.*agreement"))


def test_a_verdict_changes_the_open_results_page_and_a_count_leads_to_its_cases(serve_lab, visit):
    server = serve_lab()
    results = go(visit(server.link), "results")
    approved = results.locator("#policies tbody tr").nth(1).locator("td")
    expect(approved.nth(2)).to_have_text("0")
    page = review(visit(server.link), "a")
    press(page, "2", "p")
    expect(approved.nth(2)).to_have_text("1")
    expect(approved.nth(3)).to_have_text("0.500")
    expect(results.locator("#figures object")).to_have_count(4)
    results.locator("#policies tbody tr").nth(1).get_by_role("link").first.click()
    expect(results.locator(".shot h2")).to_have_text(["a"])


def test_hostile_text_stays_text_in_the_browser(serve_lab, visit):
    server = serve_lab(plain(**{HOSTILE_CASE: {HOSTILE_METHOD: HALF}}))
    page = go(visit(server.link), "review")
    expect(page.locator("#case-name")).to_have_text(HOSTILE_CASE)
    expect(page.locator(".mask strong")).to_have_text(HOSTILE_METHOD)
    press(page, "p", "n")
    page.keyboard.type("<img src=x>\n")
    saved(page)
    press(page, "h")
    expect(page.locator("#history tbody tr").first).to_contain_text("<img src=x>")
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert verdicts(server) == {(HOSTILE_CASE, HOSTILE_METHOD): "pass"}


def test_new_files_and_imported_ratings_appear_without_a_restart(serve_lab, visit, tmp_path):
    server = serve_lab(THREE_CASES)
    page = visit(server.link)
    write_tree(server.study, plain(d={"alpha": CUBE}))
    expect(page.locator("tbody th")).to_have_text(list("abcd"))
    (tmp_path / "selected_subjects.txt").write_text("d\n")
    go(page, "study").get_by_label("File").set_input_files(tmp_path / "selected_subjects.txt")
    page.get_by_label("Method, if").select_option("alpha")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Add 1 review").click()
    assert eventually(lambda: verdicts(server)) == {("d", "alpha"): "poor"}

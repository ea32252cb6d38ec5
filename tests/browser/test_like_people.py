"""The pages at a person's pace: slow presses, double clicks, Back, two tabs and a poor link."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.browser.steps import card, download, go, press, review, saved, showing, verdicts
from tests.support.images import CUBE, HALF, plain
from tests.support.servers import eventually


@pytest.fixture
def server(serve_lab):
    return serve_lab()


@pytest.fixture
def page(server, visit):
    return visit(server.link)


def slow_link(page, milliseconds=300, offline=False):
    tools = page.context.new_cdp_session(page)
    tools.send("Network.enable")
    speeds = {"downloadThroughput": -1, "uploadThroughput": -1}
    tools.send(
        "Network.emulateNetworkConditions", {"offline": offline, "latency": milliseconds, **speeds}
    )


def button(page, method, verdict):
    return card(page, method).locator(f"button[value={verdict}]")


def row(server, case, method):
    masks = server.api().get(f"/cases/{case}").json()["masks"]
    return next(mask for mask in masks if mask["method"] == method)


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def test_a_note_and_then_a_slow_press_on_a_verdict_are_both_saved(server, page):
    for case, held_ms, latency in (("a", 40, 0), ("b", 100, 300), ("c", 150, 0)):
        slow_link(review(page, case), latency)
        card(page, "beta").locator(".note").fill("ragged")
        button(page, "beta", "poor").click(delay=held_ms)
        eventually(lambda case=case: row(server, case, "beta")["verdict"] == "poor")
        assert row(server, case, "beta")["note"] == "ragged"


def test_a_double_click_gives_a_verdict_and_the_wheel_changes_none(server, page):
    slow_link(review(page, "a"))
    button(page, "beta", "poor").dblclick(delay=80)
    page.mouse.wheel(0, 400)
    saved(page)
    assert verdicts(server) == {("a", "beta"): "poor"}


def test_an_older_tab_erases_nothing_by_a_note_a_verdict_or_an_undo(server, page):
    older = second_tab(review(page, "a"))
    showing(older, "a")
    older.route("**/cases/a?*", lambda route: route.abort())  # so that it stays behind
    button(older, "alpha", "pass").click(delay=100)
    saved(older)
    review(page, "a")
    for method in ("alpha", "beta"):
        button(page, method, "poor").click(delay=100)
    saved(page)
    press(older, "u")
    expect(older.locator("#toasts")).to_contain_text("another tab")
    card(older, "beta").locator(".note").fill("seen")
    press(older, "Enter")
    eventually(lambda: row(server, "a", "beta")["note"] == "seen")
    assert verdicts(server) == {("a", "alpha"): "poor", ("a", "beta"): "poor"}


def test_work_done_offline_waits_through_a_closed_tab_and_loses_to_a_newer_verdict(server, page):
    tab = second_tab(review(page, "a"))
    showing(tab, "a")
    tab.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    press(tab, "o", "o", "l")
    expect(tab.locator("#saved")).to_contain_text("3 not saved")
    # Playwright puts a tab back online for a moment as it closes.
    tab.evaluate("() => { window.fetch = () => Promise.reject(new TypeError('offline')); }")
    tab.close()
    name = page.locator(".me").inner_text()
    server.api(name).put("/cases/a/masks/alpha/review", json={"verdict": "pass"})
    page.wait_for_timeout(3000)
    page.context.set_offline(False)
    expect(page.locator("#toasts")).to_contain_text("changed after you saw it")
    eventually(lambda: server.api(name).get("/cases/a").json()["later"])
    assert verdicts(server) == {("a", "alpha"): "pass", ("a", "beta"): "poor"}


def test_a_connection_that_drops_after_the_server_has_acted_saves_the_verdict_once(server, page):
    def drop(route):
        route.fetch()
        route.abort()

    review(page, "a").route("**/reviews", drop, times=1)
    press(page, "o")
    saved(page)
    assert len(server.api().get("/history.csv").text.splitlines()) == 2


def test_a_change_that_the_server_keeps_failing_on_holds_up_no_other(server, page):
    review(page, "a").route("**/later", lambda route: route.fulfill(status=500, body="error"))
    press(page, "l")
    showing(page, "b")
    press(page, "e")
    expect(page.locator("#toasts")).to_contain_text("A change to a is not saved")
    eventually(lambda: page.wait_for_timeout(50) or verdicts(server) == {("b", "alpha"): "empty"})


def test_undo_takes_back_the_last_action_of_any_kind(server, page):
    press(review(page, "a"), "o", "l")
    showing(page, "b")
    press(page, "u")
    showing(page, "a")
    saved(page)
    assert verdicts(server) == {("a", "alpha"): "poor"}
    assert server.api(page.locator(".me").inner_text()).get("/cases/a").json()["later"] is False


def test_after_back_the_form_the_list_and_the_download_agree_and_ticks_count(server, page):
    def downloaded():
        text = download(page, page.locator("[data-format=csv]")).decode("utf-8")
        assert text.startswith("\ufeff")  # for Excel
        return [line[0] for line in csv.reader(io.StringIO(text))][1:]

    go(page, "cases").locator("[name=suggestion]").select_option("empty")
    page.wait_for_url("**suggestion=empty*")
    assert downloaded() == ["b"]
    page.go_back()
    expect(page.locator("[name=suggestion]")).to_have_value("")
    page.locator(".tick [value=c]").click(delay=100)
    assert downloaded() == ["c", "c"]


def test_an_older_team_page_cannot_turn_blinding_off(server, page):
    go(page, "team")
    server.api().patch("/rules", json={"hide": ["metrics"]}).raise_for_status()
    page.locator("[name=reviews_needed]").fill("2")
    page.locator("[data-api='PATCH rules'] button").click(delay=100)
    expect(page.locator("#toasts")).to_contain_text("changed after you saw")
    assert server.api().get("/rules").json()["hide"] == ["metrics"]


def test_a_lead_answers_a_question_on_the_study_page(serve_lab, visit):
    masks = {"expert": None, "zeichnung": CUBE, "LINDA": HALF}
    server = serve_lab(plain(**dict.fromkeys(["P1", "P2", "P3"], masks)))
    page = visit(server.link)
    slow_link(page)
    page.get_by_role("button", name="An expert drew them").click(delay=100)
    expect(page.locator("#roles-preview")).to_contain_text("scan 3, expert 3, LINDA 3")
    page.get_by_role("button", name="Apply").dblclick(delay=80)
    expect(page.locator("#roles h2")).to_have_text("How the folder is read")
    assert row(server.prepared(), "P1", "LINDA")["dice"] == 0.5

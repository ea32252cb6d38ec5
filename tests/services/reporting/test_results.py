import html
import io
import re

import openpyxl
import pytest

from lesionqc import __version__
from tests.support.images import CUBE, HALF
from tests.support.lab import ok, refused


def test_every_count_on_the_page_leads_to_that_many_cases(lab):
    lab.change({"facts.csv": "case,site\na,X\nb,X\nc,Y"})
    lab.review("b", "alpha", "empty")
    links = re.findall(
        r'href="gallery\?(group=[^"]+)">(\d+)<', lab.page("results?policy=paper").text
    )
    assert len(links) > 40
    for query, count in links:
        assert len(ok(lab.api.get(f"/case-ids?{html.unescape(query)}"))) == int(count), query
    assert lab.ids(group="all|verdicts|empty|alpha") == ["b"]


@pytest.mark.slow
def test_the_report_needs_no_other_file_and_holds_scans_only_if_asked(lab):
    lab.review("b", "alpha", "empty", lab.client("first"))
    lab.review("b", "alpha", "empty")
    report = lab.api.get("/report.html").text
    assert not re.search(r'(src|href)="(?!data:)|<script|<link', report)
    assert ("image/svg+xml" in report, "text/csv" in report, "image/jpeg" in report) == (
        True,
        True,
        False,
    )
    assert ("Wilcoxon's signed-rank test (" in report, "by Friedman" in report) == (True, False)
    assert "Fleiss" in report
    assert "image/jpeg" in lab.api.get("/report.html?pictures=true").text


@pytest.mark.slow
def test_the_tables_leave_as_a_workbook_and_the_figures_as_pdf(lab):
    book = openpyxl.load_workbook(io.BytesIO(lab.api.get("/results.xlsx").content))
    table = ok(lab.api.get("/results"))["policies"]["all"]["summaries"]
    headings, *rows = book["summaries"].values
    assert headings == tuple(table["columns"].values())
    assert rows == [pytest.approx(tuple(row.values())) for row in table["rows"]]
    assert lab.api.get("/figures/violins.pdf").content.startswith(b"%PDF")


@pytest.mark.slow
def test_a_report_under_any_policy_leads_with_the_ranking_over_all_masks(lab):
    report = lab.api.get("/report.html?policy=paper").text
    assert re.findall("<h3>Ranking, under “(.*)”", report) == ["all", "paper"]
    assert not re.search(
        r"[a-z0-9]\.[A-Z][a-z]", report.partition("Methods")[2].partition("</p>")[0]
    )


@pytest.mark.slow
def test_frozen_results_open_unchanged_and_show_what_has_changed(lab):
    lab.review("a", "beta", "pass")
    frozen = ok(lab.api.post("/snapshots", json={"name": "first submission", "policy": "approved"}))
    path = f"/snapshots/{frozen['id']}"
    before, report = ok(lab.api.get(path)), lab.api.get(f"{path}/report.html").text
    assert (before["changes"], before["snapshot"]["software"]) == ([], __version__)
    lab.review("a", "beta", "poor")
    lab.change({"b/alpha": CUBE, "c/gamma": HALF})
    after = ok(lab.api.get(path))
    assert (after | {"changes": []}, lab.api.get(f"{path}/report.html").text) == (before, report)
    assert {(c["case"], c["method"], c["what"]) for c in after["changes"]} == {
        ("a", "beta", "verdict"),
        ("a", "beta", "verdict of lead"),
        ("", "gamma", "compared"),
        ("b", "alpha", "version"),
        *((case, "gamma", "new mask") for case in "abc"),
    }
    assert "first submission" in lab.page(f"frozen-{frozen['id']}").text
    refused(lab.api.post("/snapshots", json={"name": "first submission"}), 409)

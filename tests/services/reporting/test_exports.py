import csv
import io
import json
from urllib.parse import quote

import openpyxl
import pytest

from lesionqc.services.reporting.outside_table import evaluate_table
from tests.support.images import HALF, THREE_CASES, plain
from tests.support.lab import Lab, ok, refused

HOSTILE_CASE, HOSTILE_METHOD = "=1+1 <img src=x onerror=alert(1)>%'\"?#;é", "@SUM(1)<b>&"
HOSTILE_NOTE = '=HYPERLINK("x")\n</script>,"'


@pytest.fixture
def reviewed(lab):
    verdicts = {"a": ("pass", "pass"), "b": ("empty", "pass"), "c": ("misclassified", None)}
    for case, case_verdicts in verdicts.items():
        for method, verdict in zip(("alpha", "beta"), case_verdicts, strict=True):
            lab.review(case, method, verdict)
    return lab


def download(lab, kind, **query):
    reply = lab.api.get("/masks", params={"format": kind, "whole": True, **query})
    assert reply.is_success, reply.text
    return reply


@pytest.mark.parametrize(
    ("query", "cases"),
    [
        ({"verdict": "flagged"}, "bc"),
        ({"verdict": "empty,poor"}, "b"),
        ({"verdict": "flagged", "method": "beta"}, ""),
        ({"verdict": "approved"}, "a"),
        ({"verdict": "approved", "method": "beta"}, "ab"),
        ({"verdict": "unreviewed"}, "c"),
        ({"verdict": "rerun", "sort": "-case"}, "cb"),
        ({"method": "beta", "sort": "-dice"}, "bac"),
        ({"sort": "worst"}, "cba"),
    ],
)
@pytest.mark.postgres
def test_the_id_list(reviewed, query, cases):
    assert download(reviewed, "ids", **query).text == "".join(f"{case}\n" for case in cases)


def test_csv_json_and_xlsx_hold_the_same_rows_with_blanks_for_what_is_undefined(reviewed):
    as_json = json.loads(download(reviewed, "json").text)
    as_csv = list(csv.DictReader(io.StringIO(download(reviewed, "csv").text)))
    header, *cells = openpyxl.load_workbook(
        io.BytesIO(download(reviewed, "xlsx").content)
    ).active.values
    assert len(as_json) == len(as_csv) == len(cells) == 6
    empty = as_json[2], as_csv[2], dict(zip(header, cells[2], strict=True))
    assert [(row["verdict"], row["dice"], row["hd_mm"]) for row in empty] == [
        ("empty", 0, None),
        ("empty", "0.0", ""),
        ("empty", 0, None),
    ]


@pytest.mark.postgres
def test_pages_of_rows_add_up_to_the_whole(lab):
    pages = [ok(lab.api.get("/masks", params={"limit": 3, "offset": at})) for at in (0, 3, 6)]
    assert [row for page in pages for row in page["items"]] == list(lab.rows().values())
    assert [page["total"] for page in pages] == [6] * 3


@pytest.mark.postgres
def test_hostile_text_stays_text_in_pages_headers_csv_and_xlsx(new_lab):
    lab = new_lab.open(plain(**{HOSTILE_CASE: {HOSTILE_METHOD: HALF}}))
    case, method = quote(HOSTILE_CASE, safe=""), quote(HOSTILE_METHOD, safe="")
    lab.review(case, method, "poor", note=HOSTILE_NOTE)
    (row,) = csv.DictReader(io.StringIO(download(lab, "csv").text))
    texts = [HOSTILE_CASE, HOSTILE_METHOD, HOSTILE_NOTE]
    assert [row["case"], row["method"], row["note"]] == [f"'{text}" for text in texts]
    sheet = openpyxl.load_workbook(io.BytesIO(download(lab, "xlsx").content)).active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "B2", "I2")] == [
        (t, "s") for t in texts
    ]
    disposition = lab.api.get(f"/cases/{case}/masks/{method}/file").headers["content-disposition"]
    assert disposition == f"attachment; filename*=UTF-8''{case}_{method}.nii.gz"
    for page in ("cases", f"gallery?q={case}", "results", "study", "team", f"cases?method={case}"):
        html = lab.page(page).text
        assert "<img src=x" not in html
        assert "<b>&" not in html


def send(lab, content, **options):
    return ok(lab.api.post("/imports", content=content, params=options))


@pytest.mark.postgres
def test_palss_list_is_previewed_then_added_and_can_be_undone(lab):
    assert "choose one" in refused(lab.api.post("/imports", content=b"b\nc\n"), 422)
    preview = send(lab, b"b\r\nc\r\nz\r\n", method="alpha")
    assert ([rating["skipped"] for rating in preview["ratings"]], lab.verdicts()) == (
        [None, None, "no such case"],
        {},
    )
    done = send(lab, b"b\nc\n", method="alpha", preview=False)
    assert lab.verdicts() == {("b", "alpha"): "poor", ("c", "alpha"): "poor"}
    ok(lab.api.delete(f"/batches/{done['id']}"))
    assert lab.verdicts() == {}


def test_an_import_overwrites_no_review(lab):
    lab.review("a", "alpha", "pass")
    lab.review("a", "beta", "pass")
    sheet = "Subject;Method;QC;Rater\na;Alpha;FAIL;Lead\na;beta;Fail;second\nb;beta;maybe;second"
    outcome = send(lab, sheet.encode(), preview=False)
    assert (outcome["added"], outcome["skipped"]) == (1, 2)
    assert lab.verdicts() == {("a", "alpha"): "pass", ("a", "beta"): "disputed"}


def test_a_sheet_may_have_a_column_per_method(lab):
    send(lab, b"id,alpha,beta\na,pass,\nb,empty,ok", preview=False)
    assert lab.verdicts() == {
        ("a", "alpha"): "pass",
        ("b", "alpha"): "empty",
        ("b", "beta"): "pass",
    }


@pytest.mark.parametrize("path", ["/masks?format=csv", "/masks?format=xlsx", "/history.csv"])
def test_our_own_exports_come_back_whole(reviewed, tmp_path, path):
    reviewed.review("a", "beta", "poor", reasons=["too large", "ventricle"], note="=odd")
    with Lab(tmp_path / "copy", tmp_path / "copy-state") as copy:
        send(copy.open(THREE_CASES), reviewed.api.get(path).content, preview=False)
        for column in ("verdict", "reasons", "note", "reviewer"):
            assert copy.column(column) == reviewed.column(column)


def test_a_rater_with_a_comma_is_one_person(lab):
    send(lab, b'case,method,verdict,rater\na,alpha,pass,"second, the"', preview=False)
    assert lab.column("reviewer")["a", "alpha"] == "second the"


def test_a_history_brings_its_decisions_along(lab, tmp_path):
    for name, verdict in {"first": "pass", "second": "poor"}.items():
        lab.review("a", "alpha", verdict, lab.client(name))
    lab.review("a", "alpha", "poor", decision=True)
    with Lab(tmp_path / "copy", tmp_path / "copy-state") as copy:
        send(copy.open(THREE_CASES), lab.api.get("/history.csv").content, preview=False)
        assert copy.verdicts() == {("a", "alpha"): "poor"}


def test_the_statistics_of_an_export_are_those_of_the_study(lab, tmp_path):
    ok(lab.api.put("/cases/b/exclusion", json={"reason": "bad scan"}))
    (tmp_path / "rows.csv").write_bytes(lab.api.get("/masks?format=csv").content)
    _, tables = evaluate_table(tmp_path / "rows.csv", "all", (), with_intervals=False)
    live = ok(lab.api.get("/results"))["policies"]["all"]
    for name in ("summaries", "wilcoxon", "flow"):
        assert tables[name].rows == live[name]["rows"]

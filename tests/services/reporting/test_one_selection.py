"""A page's count, its list, its downloads, a verdict for it and the report all agree."""

import csv
import io
import random
import re

import openpyxl
import pytest

from tests.support.images import CUBE, ELSEWHERE, EMPTY, HALF, plain
from tests.support.lab import ok

pytestmark = pytest.mark.slow

FILTERS = {
    "method": ["alpha", "beta", "alpha,beta"],
    "verdict": ["flagged", "unreviewed", "pass", "poor,empty", "rerun", "disputed"],
    "suggestion": ["pass", "empty"],
    "show": ["todo", "flagged", "approved", "excluded", "no_final"],
    "fact": ["site=A"],
    "q": ["P1"],
    "case": [["P2", "P3", "P11"]],
    "sort": ["worst", "-dice"],
}


@pytest.fixture(params=range(3))
def reviewed(new_lab, request):
    rng, ids = random.Random(request.param), [f"P{n}" for n in range(14)]
    kinds = [CUBE, HALF, HALF, EMPTY, ELSEWHERE]
    cases = {case: {"alpha": rng.choice(kinds), "beta": rng.choice([*kinds, None])} for case in ids}
    cases["P0"]["expert"] = None
    facts = "case,site\n" + "\n".join(f"{case},{rng.choice('AB')}" for case in ids)
    lab = new_lab.open(plain(**cases) | {"facts.csv": facts})
    for client in (lab.client("Ann"), lab.client("Ben")):
        for mask in lab.rows(status="ok"):
            if rng.random() < 0.45:
                lab.review(*mask, rng.choice(["pass", "pass", "pass", "poor", "empty"]), client)
    for case in rng.sample(ids, 2):
        ok(lab.api.put(f"/cases/{case}/exclusion", json={"reason": "bad scan"}))
    lab.change()
    return lab, rng


@pytest.mark.postgres
def test_every_way_to_take_a_selection_takes_the_same_masks(reviewed):
    lab, rng = reviewed
    sizes = set()
    for _ in range(25):
        query = {name: rng.choice(FILTERS[name]) for name in rng.sample(list(FILTERS), 2)}

        def get(path, query=query, **more):
            return lab.api.get(path, params=query | more)

        rows = ok(get("/masks"))
        masks = [(row["case"], row["method"]) for row in rows["items"]]
        cases = list(dict.fromkeys(case for case, _ in masks))
        sizes.add(len(masks))
        assert rows["total"] == len(masks)
        lines = csv.reader(io.StringIO(get("/masks", format="csv").text))
        sheet = openpyxl.load_workbook(io.BytesIO(get("/masks", format="xlsx").content)).active
        assert [tuple(line[:2]) for line in lines][1:] == masks
        assert [line[:2] for line in sheet.values][1:] == masks
        assert get("/masks", format="ids").text.split() == ok(get("/case-ids")) == cases
        page = get("http://localhost/cases").text
        assert re.findall(r'type="checkbox"[^>]* value="([^"]+)"', page) == cases

        selection = query | {"fact": [query.get("fact", "")]}
        body = {"selection": selection, "verdict": "poor"}
        preview = ok(lab.api.post("/batches", json=body | {"preview": True}))
        before = lab.column("own")
        batch = ok(lab.api.post("/batches", json=body | {"previewed": preview["digest"]}))
        given = {
            m
            for m, review in lab.column("own").items()
            if review != before[m] and review["verdict"]
        }
        open_rows = [
            r for r in rows["items"] if r["version"] and not (r["verdict"] or r["excluded"])
        ]
        assert given == {(row["case"], row["method"]) for row in open_rows}
        assert preview["reviewed"] == batch["reviewed"] == len(given)
        if given:
            ok(lab.api.delete(f"/batches/{batch['id']}"))
    assert len(sizes) > 5


@pytest.mark.parametrize("policy", ["all", "approved", "paper"])
def test_the_tables_and_the_report_count_the_masks_of_the_rows(reviewed, policy):
    lab, _ = reviewed
    rows = [row for row in lab.rows().values() if row["status"] == "ok" and not row["excluded"]]
    said = {}
    for row in rows:
        verdict = row["verdict"] if row["verdict"] not in (None, "disputed") else row["suggestion"]
        said.setdefault(row["case"], []).append(verdict)
    is_taken = {
        "all": lambda row: True,
        "approved": lambda row: row["verdict"] == "pass",
        "paper": lambda row: (
            "empty" not in said[row["case"]] and set(said[row["case"]]) != {"misclassified"}
        ),
    }[policy]
    for line in ok(lab.api.get("/results"))["policies"][policy]["summaries"]["rows"]:
        method_rows = [r for r in rows if r["method"] == line["method"] and is_taken(r)]
        assert line["n"] == sum(row[line["metric"]] is not None for row in method_rows), line
    report = " ".join(lab.api.get(f"/report.html?policy={policy}").text.split())
    judged = sum(row["verdict"] not in (None, "disputed") for row in rows)
    assert f"have {len(rows)} masks that could be reviewed" in report
    assert f" {judged} masks had a verdict" in report

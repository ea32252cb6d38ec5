import pytest

from lesionqc.store import values
from tests.support.images import ELSEWHERE, HALF, plain
from tests.support.lab import ok, refused


@pytest.fixture
def lab(new_lab):
    cases = {f"c{n}": {"secret_one": HALF, "secret_two": ELSEWHERE} for n in range(12)}
    facts = {"facts.csv": "case,secret_one_seconds\nc0,5", "c0/secret_one": b"junk" * 200}
    lab = new_lab.open(plain(**cases) | facts)
    with lab.study.db.write() as session:
        values.SECRET.put(session, "a fixed shuffle")
    return lab


def everything_seen_by(lab, client):
    paths = [
        "/cases",
        "/cases/c1",
        "/cases/c1/history",
        "/cases/c1/space",
        "/masks",
        "/progress",
    ]
    paths += ["/masks?format=csv", "/history.csv"]
    replies = [client.get(path) for path in paths]
    replies += [lab.page(page, client) for page in ("cases", "gallery", "review", "export", "docs")]
    assert all(reply.is_success for reply in replies)
    return "".join(reply.text for reply in replies)


@pytest.mark.postgres
def test_a_reviewer_sees_no_other_verdict_anywhere(lab):
    lab.review("c1", "secret_one", "poor", lab.client("someone_else"), note="telltale")
    reviewer = lab.client("first")
    assert "telltale" in everything_seen_by(lab, reviewer)
    ok(lab.api.patch("/rules", json={"hide": ["verdicts"], "reviews_needed": 2}))
    assert lab.review("c1", "secret_one", "pass", reviewer)["verdict"] == "pass"
    seen = everything_seen_by(lab, reviewer)
    assert ("telltale" in seen, "someone_else" in seen) == (False, False)
    assert lab.ids(reviewer, verdict="flagged,disputed") == []
    for path in (
        "/results",
        "/agreement",
        "/report.html",
        "/final-masks.zip",
        "/cases?show=disputed",
    ):
        refused(reviewer.get(path), 403)
    assert lab.verdicts() == {("c1", "secret_one"): "disputed"}


def test_hidden_metrics_and_suggestions_are_absent_and_cannot_be_filtered_for(lab):
    ok(lab.api.patch("/rules", json={"hide": ["suggestions"]}))
    reviewer = lab.client("first")
    for name in ("dice", "volume_mm3", "suggestion", "shortcut"):
        assert set(lab.column(name, reviewer).values()) == {None}
    assert not any(lab.column("hints", reviewer).values())
    for query in ("sort=dice", "sort=worst", "hint=any", "suggestion=pass"):
        refused(reviewer.get(f"/masks?{query}"), 403)


@pytest.mark.slow
def test_methods_have_an_alias_per_case_and_verdicts_land_on_the_right_mask(lab):
    ok(lab.api.patch("/rules", json={"hide": ["methods"]}))
    reviewer = lab.client("first")
    assert "secret_" not in everything_seen_by(lab, reviewer)
    wrong = list(lab.rows(reviewer, suggestion="misclassified"))
    assert {alias for _, alias in wrong} == {"A", "B"}
    for case, alias in wrong:
        lab.review(case, alias, "misclassified", reviewer)
    assert {method for _, method in lab.verdicts()} == {"secret_two"}
    assert "secret_" not in everything_seen_by(lab, reviewer)
    refused(reviewer.get("/masks?method=secret_one"), 403)
    refused(reviewer.get("/cases/c1/overlay.png?method=secret_one"), 404)


@pytest.mark.slow
def test_the_viewer_opens_on_the_first_alias_and_not_on_the_first_method(lab):
    for file in lab.folder.glob("*/expert.nii.gz"):
        file.unlink()
    lab.change({"lesionqc.toml": 'review.hide = "methods"'})
    reviewer = lab.client("first")
    focuses = {tuple(ok(reviewer.get(f"/cases/c{n}/space"))["focus"]) for n in range(1, 12)}
    assert len(focuses) == 2


@pytest.mark.slow
def test_a_blinded_picture_is_the_same_whatever_the_methods_are_called(lab):
    ok(lab.api.patch("/rules", json={"hide": ["methods"]}))
    clients = lab.client("first"), lab.api
    before = [client.get("/cases/c1/overlay.png").content for client in clients]
    lab.change({"lesionqc.toml": '[methods.secret_one]\nlabel = "Other"\ncolour = "blue"'})
    after = [client.get("/cases/c1/overlay.png").content for client in clients]
    assert (after[0] == before[0], after[1] == before[1]) == (True, False)

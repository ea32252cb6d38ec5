import os
import shutil

import pytest
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from lesionqc.store import jobs
from tests.support.images import CUBE, ELSEWHERE, EMPTY, HALF, cube, image, plain, reoriented, save
from tests.support.lab import ok, refused
from tests.support.servers import eventually


def history(lab, case):
    return ok(lab.api.get(f"/cases/{case}/history"))["reviews"]


def test_nothing_has_a_verdict_until_a_person_gives_one(lab):
    assert lab.column("suggestion", method="alpha") == {
        ("a", "alpha"): "pass",
        ("b", "alpha"): "empty",
        ("c", "alpha"): "misclassified",
    }
    assert lab.verdicts() == {}


def test_a_review_says_who_when_and_why(lab):
    row = lab.review("c", "alpha", "misclassified", reasons=["wrong side"], note="in the ventricle")
    assert (row["verdict"], row["reasons"], row["note"], row["reviewer"]) == (
        "misclassified",
        ["wrong side"],
        "in the ventricle",
        "lead",
    )
    assert row["reviewed_at"].endswith("+00:00")


@pytest.mark.postgres
def test_withdrawing_adds_a_review_and_nothing_can_rewrite_one(lab):
    lab.review("a", "alpha", "pass")
    lab.review("a", "alpha", None)
    assert ([review["verdict"] for review in history(lab, "a")], lab.verdicts()) == (
        ["pass", None],
        {},
    )
    for statement in ("DELETE FROM reviews", "UPDATE reviews SET note = 'x'"):
        with pytest.raises(DBAPIError, match="append-only"), lab.study.db.write() as session:
            session.execute(text(statement))


def test_a_case_is_flagged_by_any_mask_and_approved_by_all(lab):
    for case, method, verdict in [
        ("a", "alpha", "pass"),
        ("a", "beta", "pass"),
        ("b", "beta", "pass"),
    ]:
        lab.review(case, method, verdict)
    lab.review("c", "alpha", "poor")
    states = [case["state"] for case in ok(lab.api.get("/cases"))["items"]]
    assert states == ["approved", "unreviewed", "flagged"]
    assert lab.ids(show="todo") == ["b", "c"]


@pytest.mark.parametrize("name", ["a/alpha", "a/expert"])
def test_a_review_goes_stale_when_either_mask_changes_and_counts_again_if_it_returns(lab, name):
    before = lab.review("a", "alpha", "pass")
    picture = lab.api.get("/cases/a/overlay.png").content
    lab.change({name: HALF})
    row = lab.rows()["a", "alpha"]
    assert (row["verdict"], row["stale"], row["dice"]) == (None, True, 0.5)
    assert lab.api.get("/cases/a/overlay.png").content != picture
    assert history(lab, "a")[0]["stale"]
    lab.change({name: reoriented(image(CUBE * 255.0), "LPS")})
    assert (
        lab.rows()["a", "alpha"] | {"own": before["own"], "opinions": before["opinions"]} == before
    )


def test_a_verdict_on_a_mask_that_has_changed_unnoticed_is_refused(lab):
    seen = lab.rows()["a", "alpha"]["version"]
    path = lab.folder / "a/alpha.nii.gz"
    old = path.stat()
    os.utime(save(path, HALF), ns=(old.st_atime_ns, old.st_mtime_ns))
    reply = lab.api.put("/cases/a/masks/alpha/review", json={"verdict": "pass", "version": seen})
    assert "changed after you saw it" in refused(reply, 409)


@pytest.mark.postgres
def test_approval_queues_one_job_per_case_and_moves_the_mask_into_the_approved_results(lab):
    def approved():
        tables = ok(lab.api.get("/results", params={"policy": "approved"}))["policies"]["approved"]
        return [(row["n"], row["mean"]) for row in tables["summaries"]["rows"][:2]]

    lab.review("a", "beta", "pass")
    assert approved() == [(0, None), (1, 0.5)]
    eventually(lambda: ok(lab.api.get("/jobs/1"))["state"] == "done")
    with lab.study.db.write() as session:
        first, again, other = (jobs.queue(session, "recompute", case) for case in "aab")
        assert first is again is not other
    lab.review("a", "beta", None)
    assert approved() == [(0, None), (0, None)]


@pytest.mark.postgres
def test_an_excluded_case_leaves_the_results_and_can_come_back(lab):
    def scored():
        return ok(lab.api.get("/results"))["policies"]["all"]["taken"]["rows"][0]["n"]

    ok(lab.api.put("/cases/b/exclusion", json={"reason": "bad scan", "note": "motion"}))
    assert (scored(), lab.ids(show="todo"), lab.ids(show="excluded")) == (2, ["a", "c"], ["b"])
    ok(lab.api.put("/cases/b/exclusion", json={"reason": None}))
    assert scored() == 3
    events = ok(lab.api.get("/cases/b/history"))["events"]
    assert [event["what"] for event in events] == ["excluded: bad scan. motion", "taken back in"]


@pytest.mark.postgres
def test_several_verdicts_are_saved_together_or_not_at_all_and_only_once(lab):
    good = {"case": "a", "method": "alpha", "verdict": "pass"}
    refused(lab.api.post("/reviews", json={"reviews": [good, good | {"method": "nope"}]}), 404)
    assert history(lab, "a") == []
    for _ in range(2):
        ok(lab.api.post("/reviews", json={"reviews": [good], "id": "sent-twice"}))
    assert len(history(lab, "a")) == 1


@pytest.mark.postgres
def test_a_batch_keeps_earlier_verdicts_passes_no_low_overlap_and_can_be_undone(new_lab):
    masks = {"fine": HALF, "low": cube((3, 3, 3)), "none": EMPTY, "off": ELSEWHERE}
    lab = new_lab.open(plain(a=masks))
    lab.review("a", "off", "poor")
    body = {"selection": {}, "verdict": "suggested"}
    assert ok(lab.api.post("/batches", json=body | {"preview": True}))["reviewed"] == 2
    batch = ok(lab.api.post("/batches", json=body))
    assert lab.verdicts() == {("a", "fine"): "pass", ("a", "none"): "empty", ("a", "off"): "poor"}
    assert ok(lab.api.post("/batches", json=body | {"verdict": "pass"}))["reviewed"] == 0
    lab.review("a", "fine", "poor")
    ok(lab.api.delete(f"/batches/{batch['id']}"))
    assert lab.verdicts() == {("a", "fine"): "poor", ("a", "off"): "poor"}


@pytest.mark.parametrize("gone", ["a/alpha.nii.gz", "a"])
@pytest.mark.postgres
def test_a_vanished_file_or_folder_loses_no_review(lab, tmp_path, gone):
    lab.review("a", "alpha", "poor")
    shutil.move(lab.folder / gone, tmp_path / "away")
    lab.change()
    assert lab.verdicts() == {}
    assert ok(lab.api.get("/study"))["orphans"] == [{"case": "a", "method": "alpha", "reviews": 1}]
    os.replace(tmp_path / "away", lab.folder / gone)
    lab.change()
    assert lab.verdicts() == {("a", "alpha"): "poor"}


def test_a_lead_carries_verdicts_forward_only_where_the_expert_alone_changed(lab):
    for method in ("alpha", "beta"):
        lab.review("a", method, "pass", lab.client("first"))
    lab.change({"a/expert": cube((0, 0, 1)), "a/beta": CUBE})
    assert ok(lab.api.post("/carry-forward"))["reviewed"] == 1
    assert lab.verdicts() == {("a", "alpha"): "pass"}
    last = history(lab, "a")[-1]
    assert (last["reviewer"], last["origin"]) == ("first", "carried forward by lead")
    assert ok(lab.api.post("/carry-forward"))["reviewed"] == 0


def test_a_misspelt_verdict_or_filter_is_refused_with_what_is_allowed(lab):
    assert "'misclassified'" in refused(
        lab.api.put("/cases/a/masks/alpha/review", json={"verdict": "ok"}), 422
    )
    assert "use alpha, beta" in refused(lab.api.get("/masks", params={"method": "gamma"}), 422)
    assert "verdit" in refused(lab.api.get("/masks", params={"verdit": "flagged"}), 422)


@pytest.mark.parametrize("has_expert", [True, False])
def test_passing_the_rest_leaves_out_what_looks_wrong(new_lab, has_expert):
    masks = {"good": HALF, "empty": EMPTY, "copy": CUBE, "twin": CUBE}
    experts = {case: cube((0, 0, 0), 6 + n) if has_expert else None for n, case in enumerate(masks)}
    lab = new_lab.open(plain(**{c: {"m": m, "expert": experts[c]} for c, m in masks.items()}))
    ok(lab.api.post("/batches", json={"selection": {}, "verdict": "pass"}))
    assert lab.verdicts() == {("good", "m"): "pass"}


def test_a_batch_neither_disputes_a_verdict_nor_overturns_a_decision(lab):
    lab.review("a", "alpha", "poor", decision=True)
    lab.review("a", "beta", "poor", lab.client("first"))
    body = {"selection": {"case": ["a"]}, "verdict": "suggested"}
    assert ok(lab.api.post("/batches", json=body))["reviewed"] == 0


@pytest.mark.postgres
def test_carrying_forward_can_be_undone_and_done_again(lab):
    lab.review("a", "alpha", "pass")
    lab.change({"a/expert": HALF})
    ok(lab.api.delete(f"/batches/{ok(lab.api.post('/carry-forward'))['id']}"))
    assert lab.ids(verdict="stale") == ["a"]
    assert ok(lab.api.post("/carry-forward"))["reviewed"] == 1


def test_reviews_of_hand_drawn_masks_outlast_the_studys_first_method(new_lab):
    lab = new_lab.open(plain(a={}))
    lab.review("a", "manual", "poor")
    lab.change({"a/m": HALF})
    assert lab.verdicts() == {("a", "manual"): "poor"}
    assert lab.column("dice") == {("a", "m"): 0.5, ("a", "manual"): None}

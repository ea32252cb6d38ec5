import csv
import io

import pytest

from tests.support.lab import ok, refused


@pytest.fixture
def pair(lab):
    ok(lab.api.patch("/rules", json={"reviews_needed": 2}))
    return lab.client("first"), lab.client("second")


def test_a_verdict_stands_once_enough_reviews_agree(lab, pair):
    assert lab.review("a", "alpha", "poor", pair[0], reasons=["too large"])["verdict"] is None
    row = lab.review("a", "alpha", "poor", pair[1], reasons=["ventricle"])
    assert (row["verdict"], row["reasons"], row["reviewer"]) == (
        "poor",
        ["too large", "ventricle"],
        "first, second",
    )
    ok(lab.api.patch("/rules", json={"reviews_needed": 3}))
    assert lab.verdicts() == {}


def test_a_dispute_is_neither_approved_nor_flagged_until_a_lead_decides(lab, pair):
    lab.review("a", "alpha", "pass", pair[0])
    assert lab.review("a", "alpha", "poor", pair[1])["verdict"] == "disputed"
    assert (lab.ids(verdict="flagged,approved"), lab.ids(show="disputed")) == ([], ["a"])
    refused(
        pair[0].put("/cases/a/masks/alpha/review", json={"verdict": "pass", "decision": True}), 403
    )
    assert lab.review("a", "alpha", "poor", decision=True)["verdict"] == "poor"
    assert lab.review("a", "alpha", "empty", pair[0])["verdict"] == "poor"
    assert len(ok(lab.api.get("/cases/a/history"))["reviews"]) == 4
    assert lab.review("a", "alpha", None)["verdict"] == "disputed"


def test_a_third_reviewer_gets_the_masks_on_which_two_differ_too(lab, pair):
    ok(lab.api.patch("/rules", json={"reviews_needed": 3}))
    for client, verdict in zip(pair, ("pass", "poor"), strict=True):
        for method in ("alpha", "beta"):
            lab.review("a", method, verdict, client)
    assert ok(lab.client("third").post("/claims", json={"count": 1})) == ["a"]


def test_agreement_is_reported_over_rest_on_the_page_and_in_the_history(lab, pair):
    for case, verdicts in {
        "a": ("pass", "pass"),
        "b": ("empty", "empty"),
        "c": ("poor", "pass"),
    }.items():
        for client, verdict in zip(pair, verdicts, strict=True):
            lab.review(case, "alpha", verdict, client)
    lab.review("c", "alpha", "pass", decision=True)
    tables = ok(lab.api.get("/agreement"))
    (cohen,) = tables["cohen"]["rows"]
    assert (cohen["masks"], cohen["agreement"], cohen["kappa"]) == pytest.approx((3, 2 / 3, 0.5))
    assert [row["agreement"] for row in tables["against_final"]["rows"]] == pytest.approx(
        [2 / 3, 1]
    )
    assert "0.500" in lab.page("team").text
    assert len(list(csv.DictReader(io.StringIO(lab.api.get("/history.csv").text)))) == 7
    assert ok(lab.api.get("/workloads"))[1]["reviewed"] == {"alpha": 3, "beta": 0}


@pytest.mark.postgres
def test_the_queue_hands_a_case_to_no_more_people_than_it_needs(lab, pair):
    def claim(client):
        return ok(client.post("/claims", json={"count": 2}))

    assert [claim(client) for client in (*pair, lab.client("third"))] == [
        ["a", "b"],
        ["a", "b"],
        ["c"],
    ]


@pytest.mark.postgres
def test_assigned_cases_come_first_and_go_to_nobody_else(lab):
    first, second = lab.client("first"), lab.client("second")
    ok(lab.api.post("/assignments", json={"people": ["second"], "selection": {"case": ["a", "c"]}}))
    assert lab.ids(second, show="mine") == ["a", "c"]
    assert [ok(client.post("/claims", json={})) for client in (first, second)] == [
        ["b"],
        ["a", "c"],
    ]

"""A write from an older revision is a conflict that says what changed."""

import pytest

from tests.support.images import CUBE, HALF, image
from tests.support.lab import ok, refused

FILE = "/cases/a/masks/mine/file"
# The request, two bodies for it, where its revision is read, and what the conflict tells.
RECORDS = {
    "review": (
        "PUT /cases/a/masks/alpha/review",
        [{"verdict": "poor", "decision": True}, {"verdict": "empty", "decision": True}],
        lambda get: get("/cases/a")["masks"][0]["decision_revision"],
        "verdict to “poor”",
    ),
    "exclusion": (
        "PUT /cases/a/exclusion",
        [{"reason": "bad scan"}, {"reason": None}],
        lambda get: get("/cases/a")["revisions"]["exclusion"],
        "the reason to “bad scan”",
    ),
    "final mask": (
        "PUT /cases/a/final",
        [{"method": "beta"}, {"method": None}],
        lambda get: get("/cases/a")["revisions"]["final"],
        "the choice to “beta”",
    ),
    "rules": (
        "PATCH /rules",
        [{"hide": ["metrics"]}, {"reviews_needed": 2}],
        lambda get: get("/rules")["revision"],
        "hide to “metrics”",
    ),
    "person": (
        "PATCH /people/third",
        [{"role": "viewer"}, {"active": False}],
        lambda get: get("/people")[-1]["revision"],
        "role to “viewer”",
    ),
    "assignments": (
        "POST /assignments",
        [{"people": ["third"]}, {"people": []}],
        lambda get: get("/assignments")["revision"],
        "people to “third”",
    ),
    "space": (
        "PUT /methods/alpha/space",
        [{"same": True}, {"same": False}],
        lambda get: get("/study")["methods"][0]["revision"],
        "the space to “same”",
    ),
}


def tab(lab, name, person="lead"):
    client = lab.client(person, "lead")
    client.headers["x-lesionqc"] = name
    return client


def change(client, revision=0, **fields):
    review = {"case": "a", "method": "alpha", "revision": revision, **fields}
    return ok(client.patch("/reviews", json={"reviews": [review]}))


@pytest.mark.parametrize("record", RECORDS)
def test_an_older_revision_is_refused_and_none_is_taken_as_it_is(lab, record):
    route, (first, second), revision_of, told = RECORDS[record]
    other, _ = lab.client("other", "lead"), lab.client("third")
    lab.review("a", "beta", "pass")

    def revision():
        return revision_of(lambda path: ok(lab.api.get(path)))

    seen = revision()
    ok(other.request(*route.split(), json=first | {"revision": seen}))
    conflict = refused(lab.api.request(*route.split(), json=second | {"revision": seen}), 409)
    assert f"other set {told}" in conflict
    assert revision() == seen + 1
    ok(lab.api.request(*route.split(), json=second | {"revision": seen + 1}))
    ok(lab.api.request(*route.split(), json=first))
    assert "backup" in refused(lab.api.request(*route.split(), json=first | {"revision": 99}), 409)


@pytest.mark.postgres
def test_an_upload_from_an_older_revision_is_refused(lab):
    ok(lab.client("other", "lead").put(f"{FILE}?revision=0", content=image(CUBE).to_bytes()))
    reply = lab.api.put(f"{FILE}?revision=0", content=image(HALF).to_bytes())
    assert "other set file to “uploaded”" in refused(reply, 409)
    refused(lab.api.delete(f"{FILE}?revision=0"), 409)
    ok(lab.api.delete(f"{FILE}?revision=1"))


def test_a_note_from_an_older_tab_changes_only_the_note(lab):
    change(tab(lab, "new"), verdict="poor", reasons=["ventricle"])
    (case,) = change(tab(lab, "old"), note="later")["cases"]
    review = case["masks"][0]["own"]
    assert (review["verdict"], review["reasons"], review["note"]) == (
        "poor",
        ["ventricle"],
        "later",
    )


@pytest.mark.postgres
def test_a_verdict_from_an_older_tab_loses_to_the_newer_one_and_is_told(lab):
    change(tab(lab, "new"), verdict="poor")
    (refusal,) = change(tab(lab, "old"), verdict="pass")["refused"]
    assert "you, in another tab, set verdict to “poor”" in refusal["detail"]
    assert change(tab(lab, "old"), verdict="poor")["refused"] == []
    assert lab.verdicts() == {("a", "alpha"): "poor"}


def test_a_tab_queues_changes_without_waiting_for_their_revisions(lab):
    first_tab = tab(lab, "one")
    assert [change(first_tab, verdict=verdict)["refused"] for verdict in ("poor", "pass")] == [
        [],
        [],
    ]
    assert lab.verdicts() == {("a", "alpha"): "pass"}


@pytest.mark.parametrize(
    ("route", "body", "count"),
    [
        (
            "PUT /cases/a/exclusion",
            {"reason": "bad scan"},
            lambda get: len(get("history")["events"]),
        ),
        ("POST /cases/a/draft/steps", {"action": "nothing"}, lambda get: get("draft")["steps"]),
        (
            "PATCH /reviews",
            {"reviews": [{"case": "a", "method": "beta", "note": "once"}]},
            lambda get: len(get("history")["reviews"]),
        ),
    ],
)
@pytest.mark.postgres
def test_a_request_whose_answer_was_lost_is_carried_out_once(lab, route, body, count):
    for _ in range(2):
        ok(lab.api.request(*route.split(), json=body, headers={"idempotency-key": "sent-twice"}))
    assert count(lambda part: ok(lab.api.get(f"/cases/a/{part}"))) == 1

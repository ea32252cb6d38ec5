"""A lead's word on a disputed mask, and changes of a person's standing."""

import pytest

from tests.support.images import CUBE, cube, plain
from tests.support.lab import ok, refused

MASK = {"case": "a", "method": "beta"}


@pytest.fixture
def disputed(lab):
    for name, verdict in (("Ann", "pass"), ("Ben", "poor")):
        lab.review("a", "beta", verdict, lab.client(name))
    return lab


def change(client, **fields):
    return ok(client.patch("/reviews", json={"reviews": [MASK | fields]}))


def test_a_leads_verdict_settles_a_dispute_and_moves_no_kappa(disputed):
    before = ok(disputed.api.get("/agreement"))
    assert disputed.review("a", "beta", "poor")["decided"]
    assert next(iter(ok(disputed.api.get("/agreement")).values())) == next(iter(before.values()))


def test_a_lead_who_had_not_seen_the_dispute_is_shown_it(disputed):
    (refusal,) = change(disputed.api, verdict="pass", revision=0)["refused"]
    assert "disputed since you saw it" in refusal["detail"]


@pytest.mark.postgres
def test_a_note_written_before_the_decision_stays_with_it(disputed):
    rows = change(disputed.api, decision=True, note="why")["cases"][0]["masks"]
    assert rows[1]["decision"]["note"] == "why"
    change(disputed.api, decision=True, verdict="poor")
    assert disputed.column("note")["a", "beta"] == "why"


def test_no_lead_replaces_a_decision_that_they_had_not_seen(disputed):
    other = disputed.client("Cem", "lead")
    for client, verdict in ((disputed.api, "poor"), (other, "pass"), (disputed.api, "poor")):
        change(client, decision=True, verdict=verdict)
    assert change(other, decision=True, verdict="empty", revision=2)["refused"]
    body = {"verdict": "pass", "revision": 0}
    assert "decided since" in refused(other.put("/cases/a/masks/beta/review", json=body), 409)


def test_a_verdict_survives_a_change_of_blinding_while_it_was_on_its_way(lab):
    ann, version = lab.client("Ann"), lab.column("version")["a", "beta"]
    ok(lab.api.patch("/rules", json={"hide": ["methods"]}))
    assert change(ann, verdict="poor", version=version)["refused"] == []
    assert lab.verdicts() == {("a", "beta"): "poor"}


def test_a_repeated_put_does_not_overwrite_a_newer_verdict(lab):
    def put():
        headers = {"idempotency-key": "my-request-1"}
        ok(lab.api.put("/cases/a/masks/beta/review", json={"verdict": "pass"}, headers=headers))

    put()
    lab.review("a", "beta", "poor")
    put()
    assert lab.verdicts() == {("a", "beta"): "poor"}


@pytest.mark.parametrize(("case", "verdict"), [("a", "poor"), ("b", "pass")])
def test_another_review_under_a_used_key_is_refused_and_not_dropped(lab, case, verdict):
    def put(case, verdict):
        path, headers = f"/cases/{case}/masks/beta/review", {"idempotency-key": "my-request-1"}
        return lab.api.put(path, json={"verdict": verdict}, headers=headers)

    ok(put("a", "pass"))
    assert "already used" in refused(put(case, verdict), 409)
    assert lab.verdicts() == {("a", "beta"): "pass"}


def test_no_shortcut_passes_a_mask_under_a_dice_of_three_tenths(new_lab):
    lab = new_lab.open(plain(a={"m": cube((0, 1, 3))}, b={"m": cube((1, 0, 0))}))
    assert lab.column("dice")["a", "m"] == pytest.approx(0.19, abs=0.01)
    assert lab.column("shortcut") == {("a", "m"): None, ("b", "m"): "pass"}
    assert (
        ok(lab.api.post("/batches", json={"selection": {"q": "a"}, "verdict": "pass"}))["reviewed"]
        == 0
    )


def test_a_selection_that_changed_since_its_preview_is_refused(lab):
    body = {"selection": {"suggestion": "empty"}, "verdict": "empty"}
    preview = ok(lab.api.post("/batches", json=body | {"preview": True}))
    lab.change({"a/alpha": 0 * CUBE})
    refused(lab.api.post("/batches", json=body | {"previewed": preview["digest"]}), 409)
    assert lab.verdicts() == {}


def test_a_link_revives_no_one_who_was_removed_and_a_viewer_holds_no_cases(lab):
    ann, ben = lab.client("Ann"), lab.client("Ben")
    ok(lab.api.post("/assignments", json={"people": ["Ann"]}))
    ok(lab.api.patch("/people/Ann", json={"role": "viewer"}))
    assert ok(ben.post("/claims", json={})) == ["a", "b", "c"]
    ok(lab.api.patch("/people/Ann", json={"active": False}))
    refused(lab.api.post("/credentials", json={"kind": "invitation", "name": "Ann"}), 409)
    refused(ann.get("/masks"), 401)

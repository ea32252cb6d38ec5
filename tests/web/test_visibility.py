"""Every route, page and field, as each role under each kind of blinding."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass

import pytest

from lesionqc.core.blinding import EVERY_SECRET, Public, hidden_by
from lesionqc.core.words import ROLES
from lesionqc.pipeline.stages import STAGES
from lesionqc.store import values
from lesionqc.web.api.routing import resource
from lesionqc.web.app import create_app
from lesionqc.web.dependencies import CurrentStudy, CurrentUser
from lesionqc.web.pages import PRIVATE_ROUTERS
from tests.support.images import CUBE, ELSEWHERE, HALF, cube, image, plain
from tests.support.lab import Lab, ok, refused
from tests.support.servers import eventually, finished
from tests.web.test_routes import BODIES

FILES = plain(
    a={"xenon": cube((1, 1, 0)), "yttrium": ELSEWHERE * 2 + cube((14, 14, 14)) * 3},
    b={"xenon": HALF, "yttrium": b"junk" * 200},
) | {"facts.csv": "case,site,xenon_seconds\na,north,5\nb,south,6"}
# What would show each secret, in JSON, a table or a page.
TELLTALES = {
    "verdicts": r"colleague|telltale",
    "methods": r"(?i)xenon|yttrium|above 0|labels_merged",
    "metrics": r'0\.5625|>0\.56<|"volume_mm3":\s?\d|"dice":\s?\d|"code":',
    "suggestions": r'"(suggestion|shortcut)":\s?"|misclassified\?|,ok,,misclassified',
}
PAGES = [route.path for router in PRIVATE_ROUTERS for route in router.routes]
SLOW = ("report", "figures", "intervals", "xlsx", "snapshots")  # each starts a process that draws
QUERIES = {
    "/masks": [
        *("format=csv", "format=xlsx", "format=ids", "whole=true", "method=corrected"),
        *("verdict=flagged", "verdict=rerun", "verdict=stale", "hint=any", "suggestion=pass"),
    ],
    "/case-ids": [
        "show=todo",
        "show=flagged",
        "sort=worst",
        "sort=-volume_mm3",
        "sort=reviewed_at",
    ],
}


def prepare(lab, flagged):
    """A colleague has either passed every mask, or flagged and corrected them."""
    lab.open(FILES, stages=STAGES)
    with lab.study.db.write() as session:
        values.SECRET.put(session, "a fixed shuffle")
    ok(lab.api.patch("/rules", json={"reviews_needed": 2}))
    colleague = lab.client("colleague")
    for (case, method), row in lab.rows().items():
        if row["version"]:
            said = {"note": "telltale", "reasons": ["ventricle"]} if flagged else {}
            lab.review(case, method, "poor" if flagged else "pass", colleague, **said)
    if flagged:
        far = image(CUBE | cube((12, 3, 14))).to_bytes()
        finished(colleague, colleague.put("/cases/a/masks/corrected/file", content=far))
    lab.change()
    eventually(lambda: not ok(lab.api.get("/progress"))["analysing"])
    return lab


def walk(lab, client, *, with_slow, only_reading=False):
    """Every reply that a person can get, by its request."""
    names = [row["method"] for row in ok(client.get("/cases/a"))["masks"]]
    fields = {"case": "a", "kind": "svg", "axis": "2", "index": "5", "version": "1", "id": "1"}
    replies = {}
    for route, body in (pair for bodies in BODIES.values() for pair in bodies.items()):
        method, path = route.split()
        if (only_reading and method != "GET") or (not with_slow and any(w in path for w in SLOW)):
            continue
        for name in (
            dict.fromkeys([*names, "corrected"]) if re.search("{method}|{name}", path) else "-"
        ):
            named = {"method": name, "name": name.replace("-", "999"), "snapshot": 1}
            filled = path.format_map(defaultdict(lambda: 999, fields | named))
            for query in ["", *QUERIES.get(path, ())]:
                reply = client.request(method, f"{filled}?{query}", json=body)
                replies[method, filled, query] = reply.status_code, readable(reply.content)
    for page in PAGES:
        if with_slow or not any(word in page for word in SLOW):
            reply = lab.page(page[1:].replace("{snapshot}", "1"), client)
            replies["page", page] = reply.status_code, readable(reply.content)
    assert all(status < 500 for status, _ in replies.values())
    return replies


def readable(content):
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(
            archive.read(name) for name in archive.namelist() if "docProps" not in name
        )
    return content.decode("latin-1")


@pytest.mark.parametrize("choice", sorted(EVERY_SECRET))
@pytest.mark.slow
def test_only_a_reviewer_is_blinded_and_no_route_page_or_field_tells(new_lab, choice):
    lab = prepare(new_lab, flagged=True)
    ok(lab.api.patch("/rules", json={"hide": [choice]}))
    for role in ROLES:
        blinded = role == "reviewer"
        replies = walk(
            lab, lab.client(f"a {role}", role), with_slow=blinded, only_reading=not blinded
        )
        # The description of the API names every field and hint, and holds nothing of the study.
        texts = {
            key: text
            for key, (_, text) in replies.items()
            if key[1] not in ("/docs", "/openapi.json")
        }
        for secret, telltale in TELLTALES.items():
            telling = [request for request, text in texts.items() if re.search(telltale, text)]
            assert bool(telling) != (blinded and secret in hidden_by([choice])), (
                role,
                secret,
                telling,
            )


@pytest.mark.parametrize("choice", sorted(EVERY_SECRET))
@pytest.mark.slow
def test_a_blinded_reviewer_gets_the_same_bytes_whatever_a_colleague_did(tmp_path, choice):
    worlds = []
    for flagged in (False, True):
        with Lab(tmp_path / f"{flagged}/study", tmp_path / f"{flagged}/state") as lab:
            ok(prepare(lab, flagged).api.patch("/rules", json={"hide": [choice]}))
            replies = walk(lab, lab.client("blinded"), with_slow=True, only_reading=True)
        random = r'\d{4}-\d\d-\d\d[T ][\d:]+|"revision": ?"\w+"|lesionqc\.\w{10}\.'
        worlds.append(
            {key: (status, re.sub(random, "", text)) for key, (status, text) in replies.items()}
        )
    assert len(worlds[0]) > 60
    assert [request for request in worlds[0] if worlds[0][request] != worlds[1][request]] == []


def test_a_new_route_shows_a_blinded_reviewer_only_the_fields_that_it_declares(lab):
    @dataclass
    class Optional:
        declared: Public[str]
        forgotten: str = ""

    @dataclass
    class Required:
        forgotten: str

    router = resource("New")

    @router.get("/optional")
    def optional(study: CurrentStudy, user: CurrentUser) -> Optional:
        return Optional("shown", "secret")

    @router.get("/required")
    def required(study: CurrentStudy, user: CurrentUser) -> list[Required]:
        return [Required("secret")]

    lab.app = create_app(lab.study)  # of its own, so that no other test gets these routes
    lab.app.include_router(router, prefix="/api/v1")
    lab.api = lab.client("lead", "lead")
    reviewer = lab.client("first")
    assert ok(reviewer.get("/optional"))["forgotten"] == "secret"
    ok(lab.api.patch("/rules", json={"hide": ["verdicts"]}))
    assert ok(reviewer.get("/optional")) == {"declared": "shown", "forgotten": ""}
    refused(reviewer.get("/required"), 403)
    assert ok(lab.api.get("/required")) == [{"forgotten": "secret"}]

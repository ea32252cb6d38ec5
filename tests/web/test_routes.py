"""Who may do what. A route that is not listed here fails the first test."""

import re
import stat

import pytest
from fastapi.openapi.utils import get_openapi

from lesionqc.core import limits
from lesionqc.core.words import ROLES
from lesionqc.pipeline.stages import STAGES
from lesionqc.web.pages import PRIVATE_ROUTERS
from tests.support.images import THREE_CASES
from tests.support.lab import ok, refused

PAGE = {"x-lesionqc": "1"}
DRAFT = "/cases/{case}/draft"
BODIES = {
    "viewer": {
        "GET /cases": None,
        "GET /case-ids": None,
        "GET /cases/{case}": None,
        "GET /cases/{case}/overlay.png": None,
        "GET /cases/{case}/overlay.jpg": None,
        "GET /cases/{case}/history": None,
        "GET /cases/{case}/space": None,
        "GET /cases/{case}/voxel": None,
        "GET /cases/{case}/runs/{name}": None,
        "GET /cases/{case}/clusters": None,
        "GET /cases/{case}/abnormal": None,
        "GET /cases/{case}/slabs/{axis}/{number}": None,
        "GET /cases/{case}/slices/{axis}/{index}": None,
        "GET /cases/{case}/masks/{method}/file": None,
        "GET /masks": None,
        "GET /history.csv": None,
        "GET /final-masks.zip": None,
        "GET /results": None,
        "GET /results.xlsx": None,
        "GET /results/intervals": None,
        "GET /results/by": None,
        "GET /agreement": None,
        "GET /figures/{name}.{kind}": None,
        "GET /report.html": None,
        "GET /snapshots": None,
        "GET /snapshots/{snapshot}": None,
        "GET /snapshots/{snapshot}/report.html": None,
        "GET /registrations": None,
        "GET /cases/{case}/registration.jpg": None,
        "GET /cases/{case}/regions": None,
        "GET /lesions": None,
        "GET /versus": None,
        "GET /methods/{method}/tuning": None,
        "GET /atlases": None,
        "GET /regions": None,
        "GET /cohort": None,
        "GET /cohort/tables": None,
        "GET /cohort/overlap": None,
        "GET /cohort/overlap.png": None,
        "GET /cohort/overlap.nii.gz": None,
        "GET /cohort/voxel": None,
        "GET /progress": None,
        "GET /jobs": None,
        "GET /jobs/{id}": None,
        "GET /cases/{case}/corrections": None,
        "GET /cases/{case}/corrections/{version}/file": None,
        "GET /workloads": None,
        "GET /credentials": None,
        "POST /credentials": {"kind": "token"},
        "DELETE /credentials/{credential}": None,
        "POST /sign-out": None,
        "PATCH /choices": {},
    },
    "reviewer": {
        "PUT /cases/{case}/masks/{method}/review": {"verdict": "pass"},
        "PUT /cases/{case}/exclusion": {"reason": None},
        "PUT /cases/{case}/later": {"later": True},
        "PUT /cases/{case}/final": {"method": None},
        "PUT /cases/{case}/registration": {"rejected": False},
        "GET /cases/{case}/scan/file": None,
        "POST /reviews": {"reviews": []},
        "PATCH /reviews": {"reviews": []},
        "GET /batches": None,
        "POST /cases/{case}/corrections/{version}/restore": None,
        "PUT /cases/{case}/masks/corrected/file": None,
        "DELETE /cases/{case}/masks/corrected/file": None,
        "POST /batches": {"selection": {}, "verdict": "poor"},
        "DELETE /batches/{batch}": None,
        "POST /recompute": None,
        "POST /claims": {},
        "GET /cases/{case}/candidates": None,
        f"GET {DRAFT}": None,
        f"DELETE {DRAFT}": None,
        f"POST {DRAFT}/preview": {"action": "nothing"},
        f"POST {DRAFT}/steps": {"action": "nothing"},
        f"DELETE {DRAFT}/steps/last": None,
        f"POST {DRAFT}/save": None,
    },
    "lead": {
        "PUT /reference": {},
        "POST /detect": None,
        "POST /atlases": {"files": {}},
        "DELETE /atlases/{atlas}": None,
        "GET /roles": None,
        "PATCH /roles": {"preview": True},
        "GET /roles/thumbnail.jpg": None,
        "PUT /cases/{case}/masks/{method}/kept": None,
        "POST /recipes": {"method": "beta", "steps": []},
        "POST /recipes/preview": {"method": "beta", "steps": [{"action": "grow"}]},
        "DELETE /methods/{method}": None,
        "PUT /cases/{case}/masks/{method}/file": None,
        "DELETE /cases/{case}/masks/{method}/file": None,
        "PUT /cases/{case}/scan/file": None,
        "PUT /methods/{method}/space": {"same": False},
        "POST /imports": None,
        "POST /carry-forward": None,
        "POST /snapshots": {"name": "first"},
        "GET /study": None,
        "DELETE /jobs/{id}": None,
        "GET /rules": None,
        "GET /assignments": None,
        "PATCH /people/{name}": {},
        "PATCH /rules": {},
        "POST /assignments": {"people": []},
        "GET /people": None,
        "PUT /people/{name}": {"role": "viewer"},
    },
}
VALUES = {"case": "a", "method": "alpha", "kind": "svg", "axis": "2", "index": "5"}


def filled(path):
    return re.sub(r"\{(\w+)\}", lambda field: VALUES.get(field[1], "999"), path)


@pytest.mark.slow
def test_every_route_as_each_role_and_as_nobody(new_lab):
    lab = new_lab.open(THREE_CASES, stages=STAGES)
    routes = {
        f"{method.upper()} {path.removeprefix('/api/v1')}"
        for path, methods in get_openapi(title="-", version="-", routes=lab.app.routes)[
            "paths"
        ].items()
        for method in methods
    }
    assert routes == {route for bodies in BODIES.values() for route in bodies}
    clients = {role: lab.client(f"a {role}", role) for role in ROLES}
    for needed, bodies in BODIES.items():
        for route, body in bodies.items():
            method, path = filled(route).split()
            refused(lab.client().request(method, path, json=body), 401)
            for role, client in clients.items():
                status = client.request(method, path, json=body).status_code
                assert (status == 403) == (ROLES.index(role) < ROLES.index(needed)), (route, role)
                assert status != 401, (route, role)
                assert status < 500, (route, role)


@pytest.mark.slow
def test_every_page_as_each_role_and_as_nobody(new_lab):
    lab = new_lab.open(THREE_CASES, stages=STAGES)
    for route in (route for router in PRIVATE_ROUTERS for route in router.routes):
        page = filled(route.path)[1:]
        assert lab.page(page, lab.client()).status_code == 401
        for role in ROLES:
            expected = 404 if "999" in page else 403 if page == "study" and role != "lead" else 200
            assert lab.page(page, lab.client(f"a {role}", role)).status_code == expected, (
                page,
                role,
            )


def invited(lab, name="first"):
    return (
        "http://localhost/"
        + ok(lab.api.post("/credentials", json={"kind": "invitation", "name": name}))["link"]
    )


def test_an_invitation_survives_a_preview_and_works_once(lab):
    link, browser = invited(lab), lab.client()
    assert "Sign in as first" in lab.client().get(link).text
    cookie = browser.post(link).headers["set-cookie"].lower()
    assert ("httponly" in cookie, "samesite=lax" in cookie) == (True, True)
    assert browser.get("/cases").is_success
    assert "used already" in refused(lab.client().post(link), 401)


def test_people_sign_in_again_from_another_browser_and_can_end_either(lab):
    first, second = lab.client(), lab.client()
    first.post(invited(lab))
    link = ok(first.post("/credentials", json={"kind": "invitation"}, headers=PAGE))["link"]
    second.post(f"http://localhost/{link}")
    older, _ = ok(second.get("/credentials"))
    ok(second.delete(f"/credentials/{older['id']}", headers=PAGE))
    assert (first.get("/cases").status_code, second.get("/cases").status_code) == (401, 200)
    ok(lab.api.put("/people/first", json={"role": "reviewer", "active": False}))
    refused(second.get("/cases"), 401)


def test_nobody_gains_a_role_or_revokes_anothers_token(lab):
    reviewer = lab.client("first")
    refused(reviewer.post("/credentials", json={"kind": "token", "name": "lead"}), 403)
    refused(reviewer.post("/credentials", json={"kind": "token", "role": "lead"}), 403)
    refused(reviewer.delete("/credentials/1"), 404)
    refused(lab.api.put("/people/lead", json={"role": "viewer"}), 409)


@pytest.mark.parametrize("headers", [{}, PAGE | {"sec-fetch-site": "same-site"}])
def test_another_sites_request_changes_nothing(lab, headers):
    browser = lab.client()
    browser.post(invited(lab))
    refused(
        browser.put("/cases/a/masks/alpha/review", json={"verdict": "pass"}, headers=headers), 403
    )
    assert lab.verdicts() == {}


@pytest.mark.parametrize("host", ["evil.example", "localhost.evil.example:8000", "10.0.0.1", "["])
def test_a_foreign_host_is_refused(lab, host):
    assert "--url" in refused(lab.api.get("/cases", headers={"host": host}), 400)


def test_a_request_past_the_limit_is_refused_with_or_without_a_stated_length(lab):
    too_much = b" " * (limits.MAX_REQUEST_BYTES + 1)
    for content in (too_much, iter([too_much])):
        assert "limit of 16 MiB" in refused(lab.api.post("/reviews", content=content), 413)
    stated = {"content-length": str(limits.MAX_UPLOAD_BYTES + 1)}
    assert "512 MiB" in refused(
        lab.api.put("/cases/a/masks/m/file", content=b"x", headers=stated), 413
    )


def test_the_state_is_private_and_holds_no_secret(lab):
    token = lab.api.headers["authorization"].split()[1].encode()
    assert stat.S_IMODE(lab.state.stat().st_mode) == 0o700
    assert not any(token in path.read_bytes() for path in lab.state.rglob("*") if path.is_file())

"""A study served inside the test's own process: real database, real app, workers as threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from fastapi.testclient import TestClient

from lesionqc.pipeline.stages import STAGES
from lesionqc.services.access import credentials
from lesionqc.services.access.user import AT_THE_TERMINAL
from lesionqc.services.preparation.workers import Pool
from lesionqc.services.study import Study
from lesionqc.web.app import create_app
from tests.support.images import write_tree
from tests.support.servers import finished


def thread_pool(slow):
    executor = ThreadPoolExecutor(1)
    return Pool(executor, lambda: 1, executor.shutdown)


class Lab(ExitStack):
    def __init__(self, folder, state, database=None):
        super().__init__()
        self.folder, self.state, self.database = folder, state, database

    def open(self, files=None, settings=None, stages=STAGES):
        write_tree(self.folder, (files or {}) | ({"lesionqc.toml": settings} if settings else {}))
        self.study = self.enter_context(Study(self.folder, self.state, None, self.database, stages))
        preparer = self.study.preparer(thread_pool)
        self.study.watcher.refresh()
        self.enter_context(preparer.running(watching=True, slow_stages=True))
        preparer.finish()
        self.app = create_app(self.study)
        self.api = self.client("lead", "lead")
        return self

    def client(self, name=None, role="reviewer"):
        client = self.enter_context(TestClient(self.app, "http://localhost/api/v1"))
        if name:
            token = credentials.issue(self.study.db, AT_THE_TERMINAL, "token", name, role)
            client.headers["authorization"] = f"Bearer {token}"
        return client

    def change(self, files=None):
        write_tree(self.folder, files or {})
        return finished(self.api, self.api.post("/recompute"))

    def rows(self, client=None, **query):
        reply = ok((client or self.api).get("/masks", params=query))
        return {(row["case"], row["method"]): row for row in reply["items"]}

    def column(self, name, client=None, **query):
        return {mask: row[name] for mask, row in self.rows(client, **query).items()}

    def verdicts(self, client=None):
        return {
            mask: verdict for mask, verdict in self.column("verdict", client).items() if verdict
        }

    def ids(self, client=None, **query):
        return ok((client or self.api).get("/case-ids", params=query))

    def review(self, case, method, verdict, client=None, **more):
        path = f"/cases/{case}/masks/{method}/review"
        return ok((client or self.api).put(path, json={"verdict": verdict, **more}))

    def page(self, name, client=None):
        return (client or self.api).get(f"http://localhost/{name}", headers={"accept": "text/html"})


def ok(reply):
    assert reply.is_success, f"{reply.status_code}: {reply.text}"
    return reply.json() if reply.content else None


def refused(reply, status):
    """The cause that the reply gives."""
    assert reply.status_code == status, f"{reply.status_code}: {reply.text[:300]}"
    return reply.json()["detail"]

"""A study served inside the test's own process: real database, real app, workers as threads."""

import copy
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import uvicorn
from fastapi.testclient import TestClient
from starlette.datastructures import State

from lesionqc.discovery.listing import DATABASE_FILE
from lesionqc.pipeline.stages import DRAW, SCORE, STAGES, TO_STANDARD_SPACE
from lesionqc.services.access import credentials
from lesionqc.services.access.user import AT_THE_TERMINAL
from lesionqc.services.study import Study
from lesionqc.services.workspace.folder import locate, make_state_folder
from lesionqc.store.database import Database
from lesionqc.store.migrate import migrate
from lesionqc.web.app import create_app
from tests.support.images import write_tree
from tests.support.preparing import kept_prepared
from tests.support.servers import Site, eventually, finished

QUICK_STAGES = (SCORE, DRAW)  # a test of what the slow stages give asks for them
COHORT_STAGES = (*QUICK_STAGES, *TO_STANDARD_SPACE)
_DIALECTS, _COMPILED_QUERIES = {}, {}


@cache
def _migrated_database():
    """Return the bytes of an empty SQLite database in the current format."""
    with tempfile.TemporaryDirectory() as folder:
        with closing(Database(Path(folder, DATABASE_FILE))) as database:
            migrate(database, back_up=None)
        return database.file.read_bytes()


def _share_compiled_queries(engine):
    """Spare an engine compiling each query again. SQLAlchemy keeps them by dialect object."""
    engine.dialect = _DIALECTS.setdefault(engine.name, engine.dialect)
    engine.update_execution_options(compiled_cache=_COMPILED_QUERIES)


@cache
def _first_app():
    return create_app(None)


def _app_for(study):
    """Return an app that shares its routes with all others, as they take long to build."""
    app = copy.copy(_first_app())
    app.state = State({"study": study, "address": app.state.address})
    return app


@contextmanager
def _opened(folder, state, database, stages):
    """Yield the study once its cases are ready to review."""
    if not (database or state.exists()):
        make_state_folder(locate(folder, state))
        (state / DATABASE_FILE).write_bytes(_migrated_database())
    with Study(folder, state, None, database, stages) as study:
        _share_compiled_queries(study.db.engine)
        with kept_prepared(study):
            yield study


class Lab(ExitStack):
    def __init__(self, folder, state, database=None):
        super().__init__()
        self.folder, self.state, self.database = folder, state, database

    def open(self, files=None, settings=None, stages=QUICK_STAGES):
        write_tree(self.folder, (files or {}) | ({"lesionqc.toml": settings} if settings else {}))
        self.study = self.enter_context(_opened(self.folder, self.state, self.database, stages))
        self.app = _app_for(self.study)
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


@contextmanager
def serving(folder, state, stages=STAGES):
    """Yield a study's `Site`: real HTTP on a real port, from a thread of this process."""
    with _opened(folder, state, None, stages) as study:
        config = uvicorn.Config(
            _app_for(study), port=0, log_config=None, access_log=False, timeout_keep_alive=75
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            _, port = server.servers[0].sockets[0].getsockname()
            with closing(Site(folder, state, port)) as site:
                site.link = credentials.start_link(study.db, site.url)
                yield site
        finally:
            server.should_exit = True
            thread.join()


def ok(reply):
    assert reply.is_success, f"{reply.status_code}: {reply.text}"
    return reply.json() if reply.content else None


def refused(reply, status):
    """The cause that the reply gives."""
    assert reply.status_code == status, f"{reply.status_code}: {reply.text[:300]}"
    return reply.json()["detail"]

import gc
import os
import secrets
import shutil
import sys
import sysconfig
import venv
from contextlib import ExitStack
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does: idle threads spin
os.environ.setdefault("OMP_NUM_THREADS", "1")

import psycopg
import pytest
from hypothesis import HealthCheck, settings

from lesionqc.pipeline.stages import STAGES
from tests.support.images import THREE_CASES, write_tree
from tests.support.lab import Lab, serving
from tests.support.postgres import find_programs, postgres_server
from tests.support.servers import Server, run

PROJECT = Path(__file__).parents[1]

gc.set_threshold(100_000)  # as the command does, or Python keeps searching the libraries

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def need(is_there, what):
    """Skip without it, except in CI, where nothing may go untested."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")
    return is_there


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("LESIONQC_TEST_DATA", PROJECT.parent / "shared"))
    need((folder / "data").is_dir(), "the real data (see CONTRIBUTING.md)")
    return folder


@pytest.fixture(scope="session")
def postgres():
    need(find_programs(), "PostgreSQL's initdb")
    with postgres_server() as address:
        yield address


@pytest.fixture
def empty_database(postgres):
    name = f"study_{secrets.token_hex(6)}"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres}/{name}"


@pytest.fixture
def database(request):
    """None, for SQLite. A test that is marked `postgres` runs again with a PostgreSQL address."""
    is_postgres = getattr(request, "param", None) == "postgres"
    return request.getfixturevalue("empty_database") if is_postgres else None


@pytest.fixture
def new_lab(tmp_path, database):
    with Lab(tmp_path / "study", tmp_path / "state", database) as lab:
        yield lab


@pytest.fixture
def lab(new_lab):
    return new_lab.open(THREE_CASES)


@pytest.fixture
def serve(tmp_path):
    """Starts a real server on some files or a folder, and waits until its cases are prepared."""
    with ExitStack() as servers:

        def start(study=THREE_CASES, *options, wait=True, **more):
            folder = study if isinstance(study, Path) else write_tree(tmp_path / "study", study)
            server = Server(folder, tmp_path / "state", "--jobs", 1, *options, **more)
            servers.enter_context(server)
            return server.prepared() if wait else server

        yield start


@pytest.fixture
def serve_lab(tmp_path):
    """Like `serve`, but from this process, which saves seconds of imports."""
    with ExitStack() as sites:

        def start(study=THREE_CASES, stages=STAGES):
            folder = study if isinstance(study, Path) else write_tree(tmp_path / "study", study)
            return sites.enter_context(serving(folder, tmp_path / "state", stages))

        yield start


@pytest.fixture(scope="session")
def first_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "lesionqc-demo"
    with Server(folder, folder / ".lesionqc", verb="demo"):
        return folder


@pytest.fixture
def demo(first_demo, tmp_path):
    """A copy of the folder that `lesionqc demo` makes, with its state."""
    return shutil.copytree(first_demo, tmp_path / "lesionqc-demo")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The command of a wheel that is installed outside the checkout, beside our dependencies."""
    folder = tmp_path_factory.mktemp("wheel")
    unwanted = shutil.ignore_patterns(
        ".*", "build", "*.egg-info", "__pycache__", "lesionqc-demo", "node_modules"
    )
    source = shutil.copytree(PROJECT, folder / "source", ignore=unwanted)
    run("--wheel", "--outdir", folder, source, command=(sys.executable, "-m", "build"), cwd=folder)
    shutil.rmtree(source)
    venv.create(folder / "env")
    pip = sys.executable, "-m", "pip", "--python", folder / "env/bin/python"
    run("install", "--no-deps", *folder.glob("*.whl"), command=pip)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return (folder / "env/bin/lesionqc",)

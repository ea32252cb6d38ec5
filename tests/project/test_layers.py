"""Imports point down the layers of docs/architecture.md, and never in a circle."""

import ast
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests.conftest import PROJECT
from tests.support.servers import run

SERVICES = [
    "study",
    "reporting",
    "cohort",
    "correction",
    "reviewing",
    "cases",
    "preparation",
    "workspace",
]
LAYERS = [
    *("cli", "web", "demo", *(f"services.{name}" for name in SERVICES), "services", "store"),
    *(
        "pipeline",
        "discovery",
        "tables",
        "stats",
        "render",
        "anatomy",
        "metrics",
        "imaging",
        "core",
    ),
]
KEPT_TO = {"fastapi": ("web",), "starlette": ("web",), "sqlalchemy": ("services", "store")}
FILES = {
    ".".join(file.relative_to(PROJECT / "app").with_suffix("").parts): file
    for file in (PROJECT / "app").glob("*/**/*.py")
    if file.stem != "__init__"
}


def imports_of(module):
    """Also those inside functions, and those only for the type checker."""
    package = f"lesionqc.{module.rpartition('.')[0]}"
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{source}.{alias.name}" for alias in node.names):
                yield name if name.removeprefix("lesionqc.") in FILES else source
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def ours(module):
    names = (name.removeprefix("lesionqc.") for name in imports_of(module) if "lesionqc." in name)
    return {name for name in names if name in FILES}


def depth(module):
    return next((n for n, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}.")), None)


def test_no_module_imports_from_a_layer_above_its_own():
    pairs = [(a, b) for a in FILES for b in ours(a) if None not in (depth(a), depth(b))]
    assert len(pairs) > 500
    assert [(a, b) for a, b in pairs if depth(b) < depth(a)] == []


def test_no_imports_go_in_a_circle():
    TopologicalSorter({module: ours(module) for module in FILES}).prepare()


@pytest.mark.parametrize("library", KEPT_TO)
def test_a_framework_stays_in_its_layer(library):
    users = {m for m in FILES if library in (name.partition(".")[0] for name in imports_of(m))}
    assert users
    assert [module for module in users if not module.startswith(KEPT_TO[library])] == []


def is_session(node):
    return ast.unparse(node).rpartition(".")[2].lstrip("_") == "session"


def test_every_query_is_in_the_store():
    """A service may hold a session, and add or delete records that the store gave it."""
    outside = [module for module in FILES if not module.startswith("store.")]
    imported = {name for m in outside for name in imports_of(m) if name.startswith("sqlalchemy")}
    assert imported == {"sqlalchemy.orm"}
    used = set()
    for node in (node for m in outside for node in ast.walk(ast.parse(FILES[m].read_text()))):
        if isinstance(node, ast.Attribute) and is_session(node.value):
            used.add(node.attr)
    assert used == {"add", "add_all", "delete", "flush", "no_autoflush"}


def test_no_service_takes_the_whole_study():
    assert [m for m in FILES if m.startswith("services") and "services.study" in ours(m)] == []


def test_scanning_imports_no_database_or_web_framework():
    code = "import sys, lesionqc.cli, lesionqc.services.preparation.scanning; print(*sys.modules)"
    loaded = set(run("-c", code, command=(sys.executable,)).stdout.split())
    assert loaded & {"numpy", "nibabel", "sqlalchemy", "fastapi", "lesionqc"} == {"lesionqc"}

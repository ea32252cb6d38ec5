"""The rules of a test run: which tests are slow, their order and databases, and no warnings."""

import inspect
import os
import re
import tempfile
from pathlib import Path

import pytest

from tests.support import warning_log

_STARTS_A_PROCESS = re.compile(r"(?<![\w.])(?<!def )(run|Server)\(")  # as servers.py does
_SLOW_FIXTURES = {"browser", "demo", "installed", "postgres", "serve", "serve_lab", "shared"}
_SLOW_FOLDERS = ("tests/anatomy/", "tests/benchmarks/")  # they work on whole brains


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    environment = pytest.MonkeyPatch()
    config.add_cleanup(environment.undo)
    environment.setenv(warning_log.LOG_VARIABLE, f"{folder.name}/warnings.log")
    environment.setenv("PYTHONPATH", str(Path(__file__).with_name("startup")), os.pathsep)


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("postgres") and "database" in metafunc.fixturenames:
        databases = ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)]
        metafunc.parametrize("database", databases, indirect=True)


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for test in filter(_is_slow, items):
        test.add_marker("slow")
    # The slow ones go first, so that the workers finish together.
    items.sort(key=lambda test: not test.get_closest_marker("slow"))


def _is_slow(test):
    """Whether a test uses a browser, a process, PostgreSQL, the real data or whole brains."""
    return (
        _STARTS_A_PROCESS.search(inspect.getsource(test.function))
        or not _SLOW_FIXTURES.isdisjoint(test.fixturenames)
        or test.nodeid.startswith(_SLOW_FOLDERS)
    )


@pytest.hookimpl(wrapper=True, trylast=True)  # within pytest's own catching of warnings
def pytest_collection():
    warning_log.watch()
    return (yield)


pytest_runtest_protocol = pytest_collection


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    """Fail a test during which our code gave a warning, once its servers have stopped."""
    yield
    if noted := warning_log.take():
        pytest.fail(f"our code gave a warning:\n{noted}", pytrace=False)

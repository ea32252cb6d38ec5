"""A warning of our own code fails its test, wherever it is given."""

import shutil
import sys

from tests.conftest import PROJECT
from tests.support.servers import run

CARELESS_TESTS = """
import subprocess, sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lesionqc.services.preparation.pools import local_pool


def mean_of_nothing():
    return np.mean([])


def test_here():
    mean_of_nothing()


def test_in_a_thread():
    with ThreadPoolExecutor() as pool:
        pool.submit(mean_of_nothing).result()


def test_in_a_worker():
    pool = local_pool(1)
    pool.executor.submit(mean_of_nothing).result()
    pool.close()


def test_in_a_command():
    subprocess.run([sys.executable, "-c", f"import {__name__} as m; m.mean_of_nothing()"])


def test_careful():
    np.mean([1])
"""


def test_a_warning_fails_its_test_from_any_thread_or_process(tmp_path):
    shutil.copytree(PROJECT / "tests/support", tmp_path / "tests/support")
    shutil.copy(PROJECT / "pyproject.toml", tmp_path)
    (tmp_path / "tests/__init__.py").touch()
    (tmp_path / "tests/test_careless.py").write_text(CARELESS_TESTS)
    printed = run("-q", command=(sys.executable, "-m", "pytest"), cwd=tmp_path, check=False).stdout
    failed = [line.split("::")[1].split()[0] for line in printed.splitlines() if "ERROR t" in line]
    assert failed == ["test_here", "test_in_a_thread", "test_in_a_worker", "test_in_a_command"]

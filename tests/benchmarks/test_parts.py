"""Every part of the benchmark, from start to end at the tiny size."""

import gc
import os
import time
from importlib import import_module
from unittest.mock import patch

import pytest

from benchmarks import processes
from benchmarks.__main__ import ENVIRONMENT
from benchmarks.parts import PARTS, run_part
from benchmarks.size import TINY
from tests.benchmarks.expected import OPTIONAL_PEERS, TABLES
from tests.benchmarks.printed import tables_in
from tests.conftest import PROJECT, need
from tests.support.chromium import find_chromium
from tests.support.commands import invoke

pytestmark = pytest.mark.slow


def command_cost_in_this_process(*arguments):
    """Run the real command without its start-up, which the parts would pay some twenty times."""
    started = time.perf_counter()
    invoke(*arguments)
    seconds = time.perf_counter() - started
    return processes.Cost(seconds, seconds)


@pytest.fixture(autouse=True)
def benchmark_process(shared, monkeypatch):
    """Set this process up as `python -m benchmarks` does its own, and undo what a part changes."""
    monkeypatch.chdir(PROJECT)
    monkeypatch.setattr(processes, "command_cost", command_cost_in_this_process)
    no_peers = {variable: "" for _, variable in OPTIONAL_PEERS.values()}
    thresholds = gc.get_threshold()
    with patch.dict(os.environ, ENVIRONMENT | no_peers):
        yield
    gc.set_threshold(*thresholds)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_prints_each_of_its_tables(part, capsys):
    if hasattr(import_module(f"benchmarks.parts.{part}"), "chromium"):
        need(find_chromium(), "Chromium on PATH")
    run_part(part, TINY)

    output = capsys.readouterr().out
    assert part in TABLES, f"say in expected.py what this part should print:\n{output}"
    for table, (title, rows) in zip(tables_in(output), TABLES[part].items(), strict=True):
        assert table.title.startswith(title)
        assert table.rows == rows
        assert {len(row) for row in table.rows} == {len(table.headings)}
    if part in OPTIONAL_PEERS:
        assert "{} is absent. To time it, set {} ".format(*OPTIONAL_PEERS[part]) in output

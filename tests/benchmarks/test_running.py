"""The benchmark's command line, and what it says when something fails."""

import os
import subprocess
import sys

import pytest

from benchmarks import processes, studies
from benchmarks.__main__ import parse_arguments
from benchmarks.parts import PARTS
from benchmarks.size import FULL
from tests.benchmarks.printed import tables_in
from tests.conftest import PROJECT
from tests.support.images import CUBE, HALF, SCAN, write_tree

pytestmark = pytest.mark.slow

FAILING = ("-c", "import sys; sys.exit('no' + ' luck')")


def test_without_arguments_every_part_runs_at_full_size():
    options = parse_arguments([])
    assert (options.parts, options.tiny) == (PARTS, False)


def test_an_unknown_part_is_refused_with_the_names_of_all(capsys):
    with pytest.raises(SystemExit):
        parse_arguments(["peers", "pears"])
    assert f"the parts are {', '.join(PARTS)}" in capsys.readouterr().err


def test_the_full_size_cuts_nothing_down():
    cases = range(113)
    assert FULL.first_cases(cases) == FULL.to_register(cases) == cases
    assert FULL.cases(10_000) == FULL.repeats(10_000) == FULL.pause_ms(10_000) == 10_000


def test_a_part_that_fails_shows_why_and_the_next_one_still_runs(tmp_path):
    benchmark = subprocess.run(
        [sys.executable, "-m", "benchmarks", "--tiny", "hints", "results"],
        cwd=PROJECT,
        env=os.environ | {"LESIONQC_TEST_DATA": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert str(tmp_path / "data/lesions") in benchmark.stderr
    assert (benchmark.returncode, benchmark.stderr.splitlines()[-1]) == (
        1,
        "These parts failed: hints",
    )
    (table,) = tables_in(benchmark.stdout)
    assert [row[0] for row in table.rows] == ["20"] * 3


@pytest.mark.parametrize("start", [processes.cost_of, processes.output_of])
def test_a_child_that_fails_shows_its_error_output(start):
    with pytest.raises(processes.ChildError, match="status 1:\nno luck"):
        start(*FAILING)


def test_a_child_whose_memory_is_measured_shows_its_error_output_too():
    with pytest.raises(processes.ChildError, match="no luck"):
        processes.output_of(processes.SCRIPTS / "peak_memory.py", sys.executable, *FAILING)


def test_a_study_with_a_file_that_lesionqc_leaves_out_is_not_measured(tmp_path):
    write_tree(tmp_path, {"a/t1": SCAN, "a/expert": CUBE, "a/wide": HALF})
    assert studies.check_reading(tmp_path) == tmp_path
    write_tree(tmp_path, {"a/narrow": (SCAN > 0).astype("uint8")})  # it fills the head
    with pytest.raises(ValueError, match="lesionqc reads it as"):
        studies.check_reading(tmp_path)

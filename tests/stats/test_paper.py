"""Ito, Kim and Liew's evaluation, against the figures that R gives."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from lesionqc.services.reporting.outside_table import read_score_table
from lesionqc.stats import describing, evaluation
from tests.support.commands import invoke


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline=None)))


@pytest.mark.parametrize("name", ["metrics_132.csv", "dice_181.csv"])
def test_the_command_reproduces_every_expected_test(shared, name):
    def key(row):
        return row["test"], row["on"], row["a"], row["b"]

    ours = {
        key(row): row
        for row in rows_of(invoke("stats", shared / "paper" / name, "--format", "csv").stdout)
    }
    expected = [
        r for r in rows_of((shared / "paper/expected_tests.csv").read_text()) if r["table"] == name
    ]
    assert len(expected) >= 25
    for row in expected:
        our_row = ours[key(row)]
        assert (our_row["table"], our_row["n"]) == (name, row["n"])
        for column, tolerance in (("statistic", 1e-6), ("p_uncorrected", 1e-4)):
            if row[column]:
                assert float(our_row[column]) == pytest.approx(
                    float(row[column]), rel=tolerance, abs=0
                ), row
        if row["test"] == "wilcoxon":
            assert float(our_row["p"]) == min(3 * float(our_row["p_uncorrected"]), 1)


def test_the_command_reproduces_the_best_and_worst_table(shared):
    ours = invoke(
        "stats", shared / "paper/dice_181.csv", "--only", "best_worst", "--format", "csv"
    ).stdout
    expected = (shared / "paper/expected_best_worst.csv").read_text()
    assert sorted(ours.splitlines()) == sorted(expected.splitlines())


@pytest.fixture
def all_181(shared):
    """The tables do not say which Dice of 0 is an empty mask, but they do say who was dropped."""
    cohort = read_score_table(shared / "paper/dice_181.csv")
    kept = np.isin(cohort.cases, read_score_table(shared / "paper/metrics_132.csv").cases)
    failed = cohort.values["dice"] == 0
    failure = np.where(kept | failed.all(axis=1), "misclassified", "empty")[:, None]
    return replace(cohort, words=cohort.words | {"suggestion": np.where(failed, failure, "pass")})


def test_the_paper_policy_leaves_the_papers_132_cases(all_181):
    assert describing.flow(all_181, "paper").rows[-1]["left"] == 132


def test_the_least_distances_of_misclassified_masks(shared, tmp_path):
    published = rows_of((shared / "paper/original/minHD_All.csv").read_text())
    lines = [
        f"{n},{row['algorithm']},misclassified,{row['minHD']}" for n, row in enumerate(published)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["case,method,verdict,dmin_mm", *lines]))
    rows = describing.least_distances(read_score_table(tmp_path / "t.csv")).rows
    figures = {
        row["method"]: (row["n"], round(row["mean"], 2), round(row["sd"], 2)) for row in rows
    }
    assert (figures["ALI"], figures["LINDA"]) == ((28, 29.67, 19.82), (45, 36.10, 21.72))


def test_on_the_papers_own_data_the_policy_changes_the_best_method(all_181):
    assert evaluation.headline(all_181) == (
        "The choice of policy changes the best method. By median Dice it is lesion_gnb over all "
        "scored masks (0.30, on 181 cases), but LINDA under “paper” (0.50, on 132 cases)."
    )

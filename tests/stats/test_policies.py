"""What enters the statistics, and what is said where they cannot be computed."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from lesionqc import LesionQCError
from lesionqc.core.words import POLICIES
from lesionqc.imaging.values import read_mask
from lesionqc.services.reporting.outside_table import read_score_table
from lesionqc.stats import describing, figures, maps
from lesionqc.stats.bootstrap import bootstrap
from lesionqc.stats.evaluation import headline, under_policy, whatever_the_policy
from lesionqc.stats.score_table import ScoreTable
from tests.support.images import CUBE, HALF, image, save

MASKS = {
    "good": {"suggestion": "pass", "dice": 0.8, "hd_mm": 5.0, "volume_mm3": 900.0},
    "far": {
        "suggestion": "misclassified",
        "dice": 0.0,
        "hd_mm": 80.0,
        "volume_mm3": 50.0,
        "dmin_mm": 9.0,
    },
    "empty": {"suggestion": "empty", "dice": 0.0, "volume_mm3": 0.0},
    "missing": {"status": "missing", "expert_volume_mm3": None},
    "alone": {"volume_mm3": 700.0, "expert_volume_mm3": None},
}


def score_table(cases, compared="xyz", facts=None):
    """Each case is a list of masks: a kind from MASKS, or a kind and what differs."""
    rows = []
    for number, masks in enumerate(cases):
        for method, mask in zip("xyz", masks, strict=False):
            kind, changes = (mask, {}) if isinstance(mask, str) else mask
            usual = {
                "case": f"c{number}",
                "method": method,
                "status": "ok",
                "expert_volume_mm3": 1e3,
            }
            rows.append(usual | MASKS[kind] | changes)
    columns = {name: [row.get(name) for row in rows] for name in {"case", "method"}.union(*rows)}
    methods = {method: method in compared for method in columns["method"]}
    return ScoreTable.of_columns(columns, methods, facts or {})


def test_what_each_policy_takes():
    scores = score_table(
        [
            [("good", {"verdict": "pass"}), ("good", {"verdict": "poor"})],
            ["good", "empty"],
            ["far", "far"],
            [("far", {"verdict": "poor"}), "far"],  # the verdict overrules the suggestion
            [
                ("good", {"verdict": "pass", "excluded": "bad scan"}),
                ("good", {"excluded": "bad scan"}),
            ],
            [("good", {"verdict": "disputed"}), "missing"],
        ]
    )
    taken = {policy: scores.masks_under(policy).sum(axis=1).tolist() for policy in POLICIES}
    assert taken == {
        "approved": [1, 0, 0, 0, 0, 0],
        "paper": [2, 0, 0, 2, 0, 1],
        "all": [2, 2, 2, 2, 0, 1],
    }


def test_tests_use_one_case_per_subject_and_no_method_that_is_only_described():
    twice = [("good", {"subject": "s"})] * 2 + [("empty", {"subject": "s"})]
    tables = under_policy(
        score_table([twice, twice, ["good", "far", "missing"]], compared="xy"), "paper"
    )
    assert {(row["a"], row["b"], row["n"]) for row in tables["wilcoxon"].rows} == {("x", "y", 2)}
    assert {row["method"] for row in tables["summaries"].rows} == set("xyz")


def test_an_empty_mask_counts_in_dice_and_is_undefined_in_distances():
    summaries = describing.summaries(score_table([["good"], ["good"], ["empty"]]), "all").rows
    dice, distance = summaries[:2]
    assert (dice["n"], dice["mean"]) == (3, pytest.approx(1.6 / 3))
    assert (distance["n"], distance["undefined"], distance["mean"]) == (2, 1, 5)


def test_on_distances_an_empty_mask_loses_by_more_than_any_measured_gap_and_two_tie():
    tables = under_policy(
        score_table([["good", "far"], ["empty", "far"], ["empty", "empty"]]), "all"
    )
    (test,) = (row for row in tables["wilcoxon"].rows if row["metric"] == "hd_mm")
    assert (test["n"], test["statistic"]) == (3, 2)  # the larger of two differences is x's loss
    assert [row["median"] for row in tables["medians"].rows if row["metric"] == "hd_mm"] == [
        None,
        80,
    ]


@pytest.mark.parametrize(
    ("cases", "table", "reason"),
    [
        ([["good"]] * 9, "wilcoxon", "need two compared methods"),
        ([["alone", "alone"]] * 9, "ranking", "No mask is scored"),
        ([["good", "missing"], ["missing", "good"]], "ranking", "no case in which every"),
        ([["good", "far"]] * 9, "friedman", "needs three methods"),
        ([["good"] * 3] * 9, "friedman", "tie in every case"),
        ([["good", "far"]], "best_worst", "Quartiles need 4 cases"),
        ([["good", "far"]] * 9, "correlation", "do not vary"),
    ],
)
def test_what_cannot_be_computed_says_why(cases, table, reason):
    scores = score_table(cases)
    assert reason in str((under_policy(scores, "all") | whatever_the_policy(scores))[table])


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(list(MASKS)), min_size=1, max_size=3), max_size=12))
@pytest.mark.filterwarnings("error")
def test_any_mix_of_masks_gives_defined_or_blank_values(cases):
    scores = score_table(cases)
    tables = whatever_the_policy(scores) | under_policy(scores, "paper") | bootstrap(scores, "all")
    assert json.dumps([headline(scores), [vars(t) for t in tables.values()]], allow_nan=False)


def test_intervals_are_seeded_and_match_scipys_bootstrap():
    dice = np.random.default_rng(1).beta(4, 2, 200)
    scores = score_table(
        [[("good", {"dice": value}), ("good", {"dice": value / 2})] for value in dice]
    )
    first = bootstrap(scores, "all")["intervals"].rows[0]
    theirs = stats.bootstrap((dice,), np.median, method="percentile", rng=0).confidence_interval
    assert (first["lower"], first["upper"]) == pytest.approx(tuple(theirs), abs=0.008)
    assert (first["first"], first) == (1, bootstrap(scores, "all")["intervals"].rows[0])


def test_run_times_come_from_the_facts():
    facts = {"c0": {"x_seconds": "100", "y_time_min": "2"}, "c1": {"x_seconds": "300"}}
    rows = describing.run_times(score_table([["good", "good"]] * 2, facts=facts)).rows
    assert [(row["method"], row["n"], row["mean"]) for row in rows] == [
        ("x", 2, 200),
        ("y", 1, 120),
    ]


def test_each_point_of_a_chart_links_to_its_case():
    charts = figures.charts(
        score_table([["good", "far"], ["empty", "far"], ["far", "good"]]), "all", "gallery"
    )
    assert set(charts) == {"violins", "dice_histogram", "least_distances", "volumes"}
    assert charts["least_distances"].content.count(b'href="gallery?case=c') == 3
    assert [(row["case"], row["method"]) for row in charts["least_distances"].data] == [
        ("c2", "x"),
        ("c0", "y"),
        ("c1", "y"),
    ]


def test_maps_count_lesions_misses_and_false_voxels():
    expert, mask = (read_mask(image(values)).mask for values in (CUBE, HALF))
    counts = maps.count_voxels([{"expert": expert, "m": mask}] * 3)
    assert {
        kind: (heat_map.max(), np.count_nonzero(heat_map)) for (_, kind), heat_map in counts.items()
    } == {
        "lesions": (3, 8),
        "missed": (3, 4),
        "false": (3, 4),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,dice\na,1", "no column named method"),
        ("case,method,dice\na,m,71", "line 2: dice is 71; it must be between 0 and 1"),
        ("case,method,dice\na,m,high", "line 2: dice is 'high', which is not a number"),
        ("case,method,dice\na,m,1\na,M,0", "lines 2 and 3 are both m in case a"),
    ],
)
def test_a_table_from_elsewhere_is_checked(tmp_path, text, message):
    with pytest.raises(LesionQCError, match=message):
        read_score_table(save(tmp_path / "table.csv", text))


def test_infinite_distances_lose_and_rows_that_sum_up_are_left_out(tmp_path):
    lines = [f"P{n},good,{2 + n}\nP{n},bad,{'inf' if n else 1}" for n in range(9)]
    text = "\n".join(["case,method,hd_mm", *lines, "Mean,good,6", "SD,good,2.7", "mean ± sd,,"])
    told = []
    table = read_score_table(save(tmp_path / "rows.csv", text), tell=told.append)
    ranks = under_policy(table, "all")["ranking"].rows
    assert [(row["method"], row["overall"]) for row in ranks] == [("good", 1), ("bad", 2)]
    assert (len(table.cases), "Mean, SD" in told[0]) == (9, True)


@pytest.mark.parametrize("spread", [0.001, 1, 30])
@pytest.mark.slow
def test_methods_that_differ_get_brackets_whatever_the_axes(spread):
    def mask(case, step):
        far = 1 + spread * (case + 1) * step
        return ("good", {"dice": 0.9 - step * (case + 1) / 60, "hd_mm": far, "volume_mm3": far})

    cases = [[mask(case, step) for step in (1, 2, 3)] for case in range(12)]
    assert figures.charts(score_table(cases), "all", None)["violins"].content.count(b"**") == 6

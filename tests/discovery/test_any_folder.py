"""Folders that nobody listed: generated ones that know their truth, and those of real tools."""

import os
import random
import tomllib
from collections import Counter

import pytest

from lesionqc.discovery.added import paths_by_slot
from tests.support import folders
from tests.support.folders import File, generate, outcome, paths_of, read, write

FOLDERS = int(os.environ.get("LESIONQC_TEST_FOLDERS", "150"))


@pytest.mark.slow
def test_generated_folders_are_read_rightly_or_after_one_question(tmp_path):
    outcomes = {}
    for seed in range(FOLDERS):
        files = generate(seed)
        outcomes[seed] = outcome(write(tmp_path / str(seed), files, (1, 6)[seed % 2]), files)
    assert {seed: wrong for seed, (kind, wrong) in outcomes.items() if kind == "silent"} == {}
    kinds = Counter(kind for kind, _ in outcomes.values())
    assert kinds["right"] + kinds["asked"] >= 0.97 * FOLDERS
    assert kinds["right"] >= 0.65 * FOLDERS


def test_the_judge_notices_a_wrong_reading(tmp_path):
    kinds = {"t1": "scan", "expert": "method", "unet": "expert"}
    files = {
        f"P{case}/{name}.nii": File(kind, case, name)
        for case in (1, 2)
        for name, kind in kinds.items()
    }
    assert outcome(write(tmp_path, files), files)[0] == "silent"


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.slow
def test_adding_files_never_changes_what_was_there_and_all_are_accounted_for(tmp_path, seed):
    rng, files = random.Random(seed), generate(seed)
    if seed % 3 == 0:  # even a whole study that is laid out in another way
        files |= generate(seed + 1000)
    write(tmp_path / "all", files)
    paths = [path for path in files if files[path].kind != "clutter"]
    if seed % 2:
        rng.shuffle(paths)
    root, before = tmp_path / "study", None
    for end in (*sorted(rng.sample(range(1, len(paths)), 2)), len(paths)):
        for path in paths[:end]:
            if not (root / path).exists():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                os.link(tmp_path / "all" / path, root / path)
        after = read(root, before and before.mapping, is_reviewed=True)
        for case in before.cases.values() if before else ():
            was, now = paths_by_slot(case), paths_by_slot(after.cases[case.id])
            if "manual" in was and "manual" not in now:  # it now has methods to be compared with
                now["manual"] = now["expert"]
            assert was.items() <= now.items()
        used = {path for case in after.cases.values() for path in paths_of(case)}
        assert sorted([*used, *dict(after.skipped)]) == sorted(paths[:end])
        before = after


@pytest.mark.parametrize("millimetres", [1, 6])
def test_the_folders_of_real_labs_and_tools(shared, tmp_path, millimetres):
    trees = tomllib.loads((shared / "trees.toml").read_text())["tree"]
    for number, tree in enumerate(trees):
        files = folders.of_tree(tree)
        kind, wrong = outcome(write(tmp_path / str(number), files, millimetres), files)
        assert kind == "right" or (kind == "asked" and tree.get("may_ask")), (tree["name"], wrong)


def test_a_real_acute_case_keeps_its_contrasts_and_its_brain_mask(shared):
    (case,) = read(shared / "data/acute_dwi").cases.values()
    assert (case.contrast, sorted(case.other_scans), case.expert) == ("dwi", ["adc", "b0"], None)
    assert case.brain.paths == ("Subject02/Subject02_Mask.nii.gz",)
    assert [source.paths[0][-22:] for source in case.masks.values()] == ["_Lesion_Predict.nii.gz"]

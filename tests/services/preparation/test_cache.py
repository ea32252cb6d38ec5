"""The cache holds what the cases use, and no more."""

import os
import shutil

import pytest

from lesionqc.pipeline.stage import Output, Stage
from lesionqc.pipeline.stages import DRAW, SCORE
from lesionqc.services.preparation.cache import FileCache, relative_path
from tests.support.images import HALF, SCAN, plain
from tests.support.lab import Lab, ok
from tests.support.servers import eventually


@pytest.mark.postgres
def test_a_case_drops_its_old_files_and_never_those_of_its_twin(new_lab):
    def copy_scan(inputs):
        return Output(files={"copy": inputs.load().scene.scan.tobytes(), "same": b"in any case"})

    def count_files():
        eventually(lambda: not ok(lab.api.get("/progress"))["analysing"])
        return [len(list(lab.state.glob(f"cache/{kind}/*/*"))) for kind in ("pictures", "anatomy")]

    stages = SCORE, DRAW, Stage("slow", 1, ("scan",), copy_scan, slow=True)
    lab = new_lab.open(plain(a={"m": HALF}, twin={"m": HALF}), stages=stages)
    assert count_files() == [2, 4]
    at_first = set(lab.state.glob("cache/*/*/*"))
    for scan in (SCAN[::-1], SCAN[:, ::-1], SCAN[:, :, ::-1]):
        lab.change({"a/t1": scan})
        eventually(lambda: count_files() == [2, 4])
    assert len(at_first - set(lab.state.glob("cache/*/*/*"))) == 2


def test_a_server_drops_the_anatomy_of_no_case_when_it_starts(tmp_path):
    def copy_name(inputs):
        return Output(files={"name": inputs.case.id.encode()})

    def anatomy():
        return {path.read_bytes() for path in tmp_path.glob("state/cache/anatomy/*/*")}

    stages = SCORE, DRAW, Stage("slow", 1, ("scan",), copy_name, slow=True)
    with Lab(tmp_path / "study", tmp_path / "state", None) as lab:
        lab.open(plain(stays={"m": HALF}, leaves={"m": HALF}), stages=stages)
        eventually(lambda: not ok(lab.api.get("/progress"))["analysing"])
    cache = FileCache(tmp_path / "state/cache/anatomy")
    cache.put("a", b"left by a crash")
    for path in tmp_path.glob("state/cache/anatomy/*/*"):
        os.utime(path, (0, 0))
    cache.put("a", b"just made")
    shutil.rmtree(tmp_path / "study/leaves")
    assert len(anatomy()) == 4
    with Lab(tmp_path / "study", tmp_path / "state", None) as lab:
        lab.open(stages=stages)
        eventually(lambda: len(list(tmp_path.glob("state/cache/anatomy/*/*"))) == 2)
    assert anatomy() == {b"stays", b"just made"}


def test_past_its_capacity_it_forgets_what_was_used_longest_ago(tmp_path):
    cache = FileCache(tmp_path, capacity=1000)
    keys = [cache.put(case, bytes(300)) for case in "abc"]
    for seconds, key in enumerate(keys):
        os.utime(tmp_path / relative_path(key), (seconds, seconds))
    assert cache.get(keys[0]) == bytes(300)
    keys.append(cache.put("d", bytes(300)))
    assert [cache.has(key) for key in keys] == [True, False, True, True]


def test_a_file_that_was_cut_short_is_not_used_and_is_written_again(tmp_path):
    cache = FileCache(tmp_path)
    key = cache.put("a", b"whole")
    (tmp_path / relative_path(key)).write_bytes(b"who")
    assert cache.get(key) is None
    assert cache.get(cache.put("a", b"whole")) == b"whole"


def test_the_cache_stays_under_its_capacity(tmp_path):
    cache = FileCache(tmp_path, capacity=20_000)
    keys = [cache.put("a", bytes([number]) * 500) for number in range(200)]
    assert sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 21_000
    assert (cache.get(keys[0]), cache.get(keys[-1])) == (None, bytes([199]) * 500)

"""Bad files, new files, and doing no work twice."""

import errno
import gzip

import pytest

from lesionqc.imaging import nifti, read
from lesionqc.pipeline import score
from lesionqc.services.study import Study
from lesionqc.store import due
from tests.support.images import CUBE, EMPTY, HALF, SCAN, THREE_CASES, image, plain, write_tree
from tests.support.lab import Lab, ok, refused
from tests.support.servers import eventually, finished

WHOLE = gzip.compress(image(HALF).to_bytes(), mtime=0)  # it is part of tests' IDs


def counted(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(
        module, name, lambda *given, **named: calls.append(name) or original(*given, **named)
    )
    return calls


def test_a_bad_file_marks_only_its_own_mask_with_the_cause(new_lab):
    bad = {
        "cut": WHOLE[: len(WHOLE) // 2],
        "pointer": b"/annex/objects/MD5E-s1--0.nii.gz",
        "zero": b"",
    }
    new_lab.open(plain(a={"fine": HALF, **bad}, b={"fine": HALF, "t1": b"junk" * 500}))
    (new_lab.folder / "a/link.nii.gz").symlink_to("../.git/annex/objects/x")
    new_lab.change()
    rows = new_lab.rows(case="a")
    assert {method: (row["status"], row["suggestion"]) for (_, method), row in rows.items()} == {
        "cut": ("unreadable", None),
        "fine": ("ok", "pass"),
        "link": ("missing", None),
        "pointer": ("missing", None),
        "zero": ("unreadable", None),
    }
    assert "cut.nii.gz is cut short" in rows["a", "cut"]["problem"]
    for method in ("link", "pointer"):
        assert "not downloaded" in rows["a", method]["problem"]
        assert "datalad get" in rows["a", method]["problem"]
    assert new_lab.rows()["b", "fine"]["dice"] == 0.5
    assert "t1.nii.gz is not a NIfTI" in ok(new_lab.api.get("/cases/b"))["notes"][0]
    refused(new_lab.api.put("/cases/a/masks/cut/review", json={"verdict": "empty"}), 409)


def test_any_of_scan_expert_or_method_may_be_missing(new_lab):
    files = plain(
        a={"t1": None, "m": HALF},
        b={"expert": None, "m": HALF},
        c={},
        d={"expert": None, "m": EMPTY},
    )
    rows = new_lab.open(files).rows()
    assert [(row["status"], row["dice"], row["suggestion"]) for row in rows.values()] == [
        ("ok", 0.5, "pass"),
        ("ok", None, None),
        ("missing", None, None),
        ("ok", None, "empty"),
    ]
    for case in "abcd":
        assert new_lab.api.get(f"/cases/{case}/overlay.png").content.startswith(b"\x89PNG")


@pytest.mark.postgres
def test_opening_an_unchanged_study_reads_no_image(tmp_path, database, monkeypatch):
    with Lab(tmp_path / "study", tmp_path / "state", database) as first:
        rows = first.open(THREE_CASES).rows()
    inflated = counted(monkeypatch, nifti, "inflate")
    with Lab(tmp_path / "study", tmp_path / "state", database) as second:
        assert second.open().rows() == rows
        assert second.api.get("/cases/a/overlay.png").is_success
        assert inflated == []
        second.change({"a/alpha": HALF})
        assert len(inflated) == 4


def test_a_new_or_changed_mask_rescores_only_its_own_case(lab, monkeypatch):
    scored = counted(monkeypatch, score, "score_case")
    lab.change({"b/gamma": HALF, "c/beta": CUBE | HALF})
    assert len(scored) == 2
    assert lab.column("status", method="gamma") == {
        ("a", "gamma"): "missing",
        ("b", "gamma"): "ok",
        ("c", "gamma"): "missing",
    }


@pytest.mark.postgres
def test_cases_are_prepared_in_the_order_of_asking_and_before_any_bulk_job(tmp_path, database):
    folder = tmp_path / "study"
    write_tree(folder, plain(**{case: {"m": HALF} for case in "abcdef"}))
    with Study(folder, tmp_path / "state", None, database) as study:
        study.watcher.refresh()
        with study.db.write() as session:
            for ids in (["c", "d"], ["f"], ["e"], ["f"], ["d", "e"]):
                due.hurry(session, ids)
            order = [row.id for row in due.next_cases(session, 6)]
    assert (order[:2], set(order[2:4]), order[4:]) == (["f", "e"], {"c", "d"}, ["a", "b"])


@pytest.mark.postgres
def test_a_moved_study_keeps_its_reviews(tmp_path, database):
    with Lab(tmp_path / "old", tmp_path / "old/.lesionqc", database) as old:
        old.open(THREE_CASES).review("a", "alpha", "poor")
    (tmp_path / "old").rename(tmp_path / "new")
    with Lab(tmp_path / "new", tmp_path / "new/.lesionqc", database) as new:
        assert new.open().verdicts() == {("a", "alpha"): "poor"}


def test_a_picture_that_left_the_cache_is_drawn_again(lab):
    picture = lab.api.get("/cases/a/overlay.png").content
    for path in (lab.state / "cache").glob("pictures/*/*"):
        path.write_bytes(b"cut short")
    assert lab.api.get("/cases/a/overlay.png").content == picture


def test_a_script_adds_a_case_and_a_method_without_touching_the_study(lab):
    before = sorted(lab.folder.rglob("*"))
    for path, values in [("new/scan", SCAN), ("new/masks/expert", CUBE), ("new/masks/mine", HALF)]:
        reply = lab.api.put(f"/cases/{path}/file", content=image(values).to_bytes())
    finished(lab.api, reply)
    finished(lab.api, lab.api.put("/cases/a/masks/mine/file", content=WHOLE))
    assert lab.column("dice", method="mine", status="ok") == {
        ("a", "mine"): 0.5,
        ("new", "mine"): 0.5,
    }
    assert sorted(lab.folder.rglob("*")) == before
    ok(lab.api.delete("/cases/a/masks/mine/file"))
    eventually(lambda: lab.column("status")["a", "mine"] == "missing")


def test_an_upload_joins_a_bids_case_with_a_run(new_lab):
    stem = "sub-1/anat/sub-1_run-2"
    lab = new_lab.open({f"{stem}_T1w": SCAN, f"derivatives/manual/{stem}_mask": CUBE})
    finished(lab.api, lab.api.put("/cases/sub-1_run-2/masks/mine/file", content=WHOLE))
    assert lab.column("dice", method="mine") == {("sub-1_run-2", "mine"): 0.5}


@pytest.mark.parametrize(
    ("path", "content", "status", "cause"),
    [
        ("a/masks/alpha", WHOLE, 409, "the study has its own file"),
        ("a/masks/mine", WHOLE[:60], 422, "cut short"),
        ("a_pred/masks/mine", WHOLE, 404, "there is no case a_pred"),
        ("a/masks/ALPHA", WHOLE, 409, "only in letter case"),
        (".hidden/masks/mine", WHOLE, 422, "cannot be a name"),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(lab, path, content, status, cause):
    assert cause in refused(lab.api.put(f"/cases/{path}/file", content=content), status)
    assert not list(lab.state.glob("files/*"))


@pytest.mark.postgres
def test_a_case_that_a_share_failed_to_deliver_is_tried_again_on_request(lab, monkeypatch):
    def fail(content):
        raise OSError(errno.EIO, "Input/output error")

    lab.review("a", "alpha", "poor")
    with monkeypatch.context() as patch:
        patch.setattr(read, "read_nifti", fail)
        lab.change({"a/t1": SCAN})
        assert "Input/output error" in lab.column("problem")["a", "alpha"]
    lab.change()
    assert lab.verdicts() == {("a", "alpha"): "poor"}

"""A record belongs to the voxels, the scan and the study that it was made on."""

import shutil
import stat
import threading

import numpy as np
import pytest
from nibabel.affines import from_matvec

from lesionqc import LesionQCError
from lesionqc.services.study import Study
from lesionqc.services.workspace import backup, restore
from lesionqc.services.workspace.check import note_damage
from tests.support.commands import invoke
from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, cube, image, plain, write_tree
from tests.support.lab import Lab, ok, refused
from tests.support.servers import finished, run

pytestmark = pytest.mark.slow


def correct(lab, case, values=ELSEWHERE, client=None, **query):
    client = client or lab.api
    path = f"/cases/{case}/masks/corrected/file"
    return finished(client, client.put(path, content=image(values).to_bytes(), params=query))


def final(lab, case):
    return ok(lab.api.get(f"/cases/{case}?wait=true"))["final"]


def test_a_state_folder_refuses_another_study(new_lab, tmp_path):
    new_lab.open(plain(P01={"m": HALF})).close()
    other = write_tree(tmp_path / "other", plain(P01={"m": ELSEWHERE, "expert": cube((5, 5, 5))}))
    with pytest.raises(LesionQCError, match="another study"):
        Study(other, new_lab.state)


def test_a_correction_goes_stale_with_its_scan_and_returns_with_it(lab):
    correct(lab, "a")
    lab.change({"a/t1": SCAN[::-1]})
    assert (final(lab, "a"), lab.column("stale")["a", "corrected"]) == (None, True)
    lab.change({"a/t1": SCAN, "a/alpha": ELSEWHERE, "a/beta": CUBE, "a/expert": HALF})
    assert final(lab, "a") == "corrected"
    shutil.rmtree(lab.folder / "a")
    lab.change()
    assert lab.ids() == ["b", "c"]


def test_an_unmounted_share_is_an_error_and_not_an_empty_list(lab):
    lab.close()
    for case in "abc":
        shutil.rmtree(lab.folder / case)
    done = run("export", lab.folder, "--state", lab.state, "--verdict", "flagged", check=False)
    assert (done.returncode, str(lab.folder) in done.stderr) == (1, True)


def test_nothing_that_is_stored_or_exported_changes_how_the_folder_is_read(new_lab):
    ids = ["P01", "P01_run-2", "P1/pre", "P1_pre"]
    lab = new_lab.open(plain(**{case: {"m": HALF} for case in ids}))
    before = set(lab.rows())
    assert len(before) == 4
    correct(lab, "P01_run-2")
    invoke("finals", lab.folder, lab.folder / "derivatives/final", "--state", lab.state)
    lab.change()
    assert set(lab.rows()) == before | {("P01_run-2", "corrected")}


def test_a_mended_origin_is_scored_anew(new_lab):
    fine = np.zeros((20, 20, 20), np.uint8)
    fine[4:8, 4:8, 4:8] = 1

    def coarse(origin):
        return image(fine[::2, ::2, ::2], from_matvec(2 * np.eye(3), [origin] * 3))

    lab = new_lab.open(plain(a={"expert": fine, "m": coarse(-0.4)}))
    assert lab.column("dice")["a", "m"] < 0.9
    lab.change({"a/m": coarse(0.5)})
    assert lab.column("dice") == {("a", "m"): 1}


def test_a_pass_does_not_outlive_a_change_of_voxel_size_nor_is_it_carried_over_one(new_lab):
    lab = new_lab.open({"a/t1": SCAN, "a/LINDA": CUBE})
    lab.review("a", "LINDA", "pass")
    lab.change({"a/LINDA": image(CUBE, np.diag([2, 2, 2, 1]))})
    assert ok(lab.api.post("/carry-forward"))["reviewed"] == 0
    assert (lab.verdicts(), lab.column("stale")) == ({}, {("a", "LINDA"): True})


def test_only_valid_settings_are_remembered(lab, tmp_path):
    (tmp_path / "bad.toml").write_text("layout = 3")
    with pytest.raises(LesionQCError, match="layout"):
        Study(lab.folder, lab.state, tmp_path / "bad.toml")
    assert lab.change()["state"] == "done"


def test_a_labs_own_folder_keeps_its_mode_and_gains_no_gitignore(new_lab):
    new_lab.state.mkdir()
    new_lab.state.chmod(0o775)
    new_lab.open(plain(a={"m": HALF}))
    assert stat.S_IMODE(new_lab.state.stat().st_mode) == 0o775
    assert not (new_lab.state / ".gitignore").exists()


def test_versions_can_be_listed_restored_and_withdrawn(lab):
    correct(lab, "a", ELSEWHERE)
    correct(lab, "a", cube((1, 0, 0)))
    ok(lab.api.delete("/cases/a/masks/corrected/file"))
    assert final(lab, "a") is None
    ok(lab.api.post("/cases/a/corrections/1/restore"))
    assert lab.column("dice")["a", "corrected"] == 0
    versions = ok(lab.api.get("/cases/a/corrections"))["versions"]
    assert [(v["withdrawal"], v["current"]) for v in versions] == [(0, 0), (0, 0), (1, 0), (0, 1)]


def test_a_correction_made_without_sight_of_anothers_waits_for_a_leads_choice(new_lab):
    lab = new_lab.open(plain(a={"m": HALF}), 'review.hide = "verdicts"')
    correct(lab, "a", ELSEWHERE)
    correct(lab, "a", cube((1, 0, 0)), lab.client("Ann"))
    correct(lab, "a", cube((0, 9, 0)))
    assert ok(lab.api.get("/study"))["held"] == ["a"]
    assert "1 open question" in lab.page("export").text
    ok(lab.api.post("/cases/a/corrections/2/restore"))
    assert (ok(lab.api.get("/study"))["held"], lab.column("dice")["a", "corrected"]) == ([], 0.75)


def test_an_empty_correction_needs_a_confirmation(lab):
    ok(lab.api.post("/cases/a/draft/steps", json={"action": "nothing"}))
    assert "empty=true" in refused(lab.api.post("/cases/a/draft/save"), 409)
    assert ok(lab.api.post("/cases/a/draft/save?empty=true"))["final"] == "corrected"


def test_a_stroke_that_arrives_after_the_save_starts_no_draft(lab):
    stroke = {"action": "paint", "add": [[1, 1, 1, 3]], "revision": 0}
    assert "start it again" in refused(lab.api.post("/cases/a/draft/steps", json=stroke), 409)


def test_two_people_may_give_their_requests_one_name(lab):
    for name, case in (("Ann", "a"), ("Ben", "b")):
        body = {"id": "request-1", "reviews": [{"case": case, "method": "beta", "verdict": "poor"}]}
        ok(lab.client(name).post("/reviews", json=body))
    assert set(lab.verdicts()) == {("a", "beta"), ("b", "beta")}


def test_a_verdict_given_during_a_restore_is_in_the_study_or_in_the_backup_before_it(lab, tmp_path):
    file, notes, done = backup.back_up(lab.study.workspace), [], threading.Event()

    def review():
        while not done.is_set() or len(notes) < 10:
            lab.review("a", "beta", "poor", note=f"note {len(notes)}.")
            notes.append(f"note {len(notes)}.")

    (reviewer := threading.Thread(target=review)).start()
    before = restore.restore(lab.study.workspace, file)
    done.set()
    reviewer.join()
    history = lab.api.get("/history.csv").text
    restore.restore(lab.study.workspace, before)
    history += lab.api.get("/history.csv").text
    assert [note for note in notes if note not in history] == []


def test_a_person_who_was_renamed_stays_one_person_through_a_restore(lab):
    ann = lab.client("Ann")
    lab.review("a", "beta", "pass", ann)
    file = backup.back_up(lab.study.workspace)
    ok(lab.api.patch("/people/Ann", json={"name": "Ann Lee"}))
    restore.restore(lab.study.workspace, file)
    assert lab.column("own", ann)["a", "beta"]["reviewer"] == "Ann Lee"


@pytest.mark.parametrize("damage", ["database", "correction"])
def test_damage_is_named_and_a_restore_mends_it(lab, damage):
    correct(lab, "a")
    file, (stored,) = backup.back_up(lab.study.workspace), (lab.state / "files").iterdir()
    if damage == "correction":
        stored.write_bytes(stored.read_bytes()[:50])
        assert note_damage(lab.study.workspace)
        assert lab.api.get("http://localhost/health").status_code == 503
    lab.close()
    if damage == "database":
        (lab.state / "lesionqc.sqlite").write_bytes(b"")
    checked = run("check", lab.folder, "--state", lab.state, check=False)
    assert (checked.returncode, "restore" in checked.stdout + checked.stderr) == (1, True)
    invoke("restore", lab.folder, file, "--state", lab.state)
    invoke("check", lab.folder, "--state", lab.state)
    with Lab(lab.folder, lab.state) as again:
        assert final(again.open(), "a") == "corrected"


def test_a_list_by_verdict_waits_for_masks_that_are_being_read_again(lab):
    lab.review("a", "beta", "poor")
    write_tree(lab.folder, {"a/beta": HALF})
    lab.study.watcher.refresh()
    assert lab.api.get("/masks?verdict=flagged&format=ids").text == "a\n"

"""Several people do random things to a study, and a small model says what must then hold."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from lesionqc.services.workspace import backup, restore
from tests.services.correction.test_corrections import as_image
from tests.support.images import SCAN, cube, image, plain
from tests.support.lab import Lab, ok

pytestmark = pytest.mark.slow

CASES, PEOPLE = ("P1", "P2"), {"lead": "lead", "ann": "reviewer", "ben": "reviewer"}
case, person = st.sampled_from(CASES), st.sampled_from(list(PEOPLE))
verdict = st.sampled_from(["pass", "poor", None])


def row_in(view, method="m"):
    return next((row for row in ok(view)["masks"] if row["method"] == method), None)


class Study(RuleBasedStateMachine):
    """The reviewers are blinded, and every mask needs three reviews, so no lead has to decide."""

    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.mask, self.scan = dict.fromkeys(CASES, 0), dict.fromkeys(CASES, 0)  # on the disk
        self.said = {}  # (person, case, mask) -> (verdict, note)
        self.saved = {name: [] for name in CASES}  # every correction: (its voxels, its scan)
        self.current = {}  # case -> (voxels, scan, author)
        self.backups, self.serial = [], 0
        files = plain(**{name: {"m": cube()} for name in CASES})
        self.start(files, '[review]\nreviews_needed = 3\nhide = "verdicts"')

    def start(self, *arguments):
        self.lab = Lab(self.root / "study", self.root / "state").open(*arguments)
        self.api = {name: self.lab.client(name, role) for name, role in PEOPLE.items()}

    def teardown(self):
        self.lab.close()
        shutil.rmtree(self.root)

    def own(self, who, where):
        return self.said.get((who, where, self.mask[where]), (None, ""))

    def view(self, who, where):
        return self.api[who].get(f"/cases/{where}?wait=true")

    def row(self, who, where):
        return row_in(self.view(who, where))

    def send(self, who, where, **fields):
        change = {"case": where, "method": "m", **fields}
        return not ok(self.api[who].patch("/reviews", json={"reviews": [change]}))["refused"]

    @rule(who=person, where=case, given=verdict)
    def give_a_verdict(self, who, where, given):
        assert self.send(who, where, verdict=given)
        self.said[who, where, self.mask[where]] = given, self.own(who, where)[1]

    @rule(who=person, where=case, given=verdict)
    def write_a_note_in_an_older_tab(self, who, where, given):
        seen = self.row(who, where)["revision"]
        self.give_a_verdict(who, where, given)
        self.serial += 1
        assert self.send(who, where, note=f"by {who} {self.serial}", revision=seen)
        self.said[who, where, self.mask[where]] = given, f"by {who} {self.serial}"

    @rule(who=person, where=case, mask=st.integers(0, 2))
    def change_a_mask_under_a_reviewer(self, who, where, mask):
        seen, is_same = self.row(who, where)["version"], mask == self.mask[where]
        self.lab.change({f"{where}/m": cube((mask, 0, 0))})
        self.mask[where] = mask
        assert self.send(who, where, version=seen, note=self.own(who, where)[1]) == is_same

    @rule(where=case, scan=st.integers(0, 1))
    def swap_the_scan(self, where, scan):
        self.lab.change({f"{where}/t1": SCAN[::-1] if scan else SCAN})
        self.scan[where] = scan

    @rule(who=st.sampled_from(["ann", "ben"]), where=case, undone=st.booleans())
    def import_a_rating(self, who, where, undone):
        sheet = f"case,method,verdict,reviewer\n{where},m,empty,{who} "
        done = ok(self.api["lead"].post("/imports?preview=false", content=sheet))
        before = self.own(who, where)
        assert done["added"] == 0 or before[0] is None
        if done["added"] and undone:
            ok(self.api["lead"].delete(f"/batches/{done['id']}"))
        elif done["added"]:
            self.said[who, where, self.mask[where]] = "empty", before[1]

    @rule(who=person, where=case)
    def correct(self, who, where):
        self.serial += 1
        voxels = cube((self.serial % 9, 6 + self.serial // 9 % 6, 3))
        view = ok(self.api[who].get(f"/cases/{where}?wait=true"))
        path = f"/cases/{where}/masks/corrected/file?revision={view['revisions']['correction']}"
        sees = who == "lead" or self.own(who, where)[0] is not None
        ok(self.api[who].put(path, content=image(voxels).to_bytes()))
        self.saved[where].append(voxels)
        if sees or self.current.get(where, (0, 0, who))[2] == who:
            self.current[where] = voxels, self.scan[where], who

    @rule()
    def back_up(self):
        file = backup.back_up(self.lab.study.workspace)
        saved = {name: list(saved_reviews) for name, saved_reviews in self.saved.items()}
        self.backups.append((file, dict(self.said), saved, dict(self.current)))

    @precondition(lambda self: self.backups)
    @rule()
    def restore(self):
        file, self.said, self.saved, self.current = self.backups.pop()
        restore.restore(self.lab.study.workspace, file)
        self.lab.change()

    @rule()
    def restart(self):
        self.lab.close()
        self.start()

    @invariant()
    def the_study_is_as_the_model_says(self):
        views = {(who, where): self.view(who, where) for who in PEOPLE for where in CASES}
        self.everyone_finds_what_they_said_of_these_voxels_and_nothing_else(views)
        self.every_correction_is_kept_and_counts_only_on_its_own_scan(views)
        self.a_blinded_reviewer_learns_nothing_of_the_others(views)

    def everyone_finds_what_they_said_of_these_voxels_and_nothing_else(self, views):
        for who in PEOPLE:
            for where in CASES:
                review = row_in(views[who, where])["own"] or {"verdict": None, "note": ""}
                assert (review["verdict"], review["note"]) == self.own(who, where)

    def every_correction_is_kept_and_counts_only_on_its_own_scan(self, views):
        lead = self.api["lead"]
        for where in CASES:
            for number, voxels in enumerate(self.saved[where], 1):
                file = lead.get(f"/cases/{where}/corrections/{number}/file").content
                assert (as_image(file).get_fdata() == voxels).all()
            voxels, scan, _ = self.current.get(where, (None, None, None))
            row = row_in(views["lead", where], "corrected")
            assert bool(row and row["status"] == "ok") == (scan == self.scan[where])
            if scan == self.scan[where]:
                file = lead.get(f"/cases/{where}/masks/corrected/file").content
                assert (as_image(file).get_fdata() == voxels).all()

    def a_blinded_reviewer_learns_nothing_of_the_others(self, views):
        for where in CASES:
            shown = views["ann", where].text
            for path in ("history", "corrections"):
                shown += self.api["ann"].get(f"/cases/{where}/{path}").text
            assert "ben" not in shown
            assert "by lead " not in shown.replace("imported by lead", "")
            assert self.own("ann", where)[0] or "corrected" not in shown


TestStudy = Study.TestCase
TestStudy.settings = settings(max_examples=10, stateful_step_count=18)

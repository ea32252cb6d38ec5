import gzip
import io
import json
import zipfile

import nibabel as nib
import numpy as np
import pytest

from tests.support.images import (
    CUBE,
    ELSEWHERE,
    HALF,
    SCAN,
    cube,
    image,
    oblique,
    plain,
    reoriented,
    save,
)
from tests.support.lab import ok, refused
from tests.support.servers import finished


def step(lab, action, route="steps", **more):
    return ok(lab.api.post(f"/cases/a/draft/{route}", json={"action": action, **more}))


def saved(lab):
    ok(lab.api.post("/cases/a/draft/save"))
    return as_image(lab.api.get("/cases/a/masks/corrected/file").content)


def as_image(content):
    return nib.Nifti1Image.from_bytes(gzip.decompress(content))


def finals(lab):
    return zipfile.ZipFile(io.BytesIO(lab.api.get("/final-masks.zip").content))


@pytest.mark.parametrize(("action", "voxel"), [("drop", (13, 13, 13)), ("keep", (3, 3, 3))])
def test_a_cluster_is_previewed_and_then_removed_and_the_original_stays(new_lab, action, voxel):
    lab = new_lab.open(plain(a={"m": CUBE | ELSEWHERE}))
    original = (lab.folder / "a/m.nii.gz").read_bytes()
    step(lab, "start", mask="m")
    preview = step(lab, action, "preview", voxel=voxel)
    assert (preview["volume_mm3"], preview["share"], preview["slices"]) == (64, 0.5, [12, 15])
    step(lab, action, voxel=voxel)
    assert np.array_equal(saved(lab).get_fdata(), CUBE)
    assert lab.column("dice") == {("a", "m"): pytest.approx(2 / 3), ("a", "corrected"): 1}
    assert (lab.folder / "a/m.nii.gz").read_bytes() == original
    assert ok(lab.api.get("/results"))["policies"]["all"]["wilcoxon"]["rows"] == []


@pytest.mark.parametrize(("slices", "gone"), [(None, 3 * 16), ((3, 4), 2 * 16), ((2, 5), 4 * 16)])
def test_an_island_is_erased_until_it_joins_the_lesion_or_over_the_slices_named(
    new_lab, slices, gone
):
    joined = CUBE | cube((8, 0, 0))
    joined[6:10, 3, 5] = 1
    lab = new_lab.open(plain(a={"m": joined}))
    step(lab, "start", mask="m")
    assert step(lab, "island", voxel=(11, 3, 3), slices=slices)["volume_mm3"] == joined.sum() - gone
    assert saved(lab).get_fdata()[CUBE > 0].all()


def test_a_copy_of_a_flagged_mask_is_no_correction_and_an_unsaved_one_is_pointed_out(lab):
    lab.review("a", "beta", "poor")
    step(lab, "start", mask="beta")
    assert "this is beta as it is" in refused(lab.api.post("/cases/a/draft/save"), 422)
    assert ok(lab.api.get("/cases/a"))["final"] is None
    assert "1 case has a correction that was begun" in lab.page("export").text


@pytest.mark.postgres
def test_a_blinded_reviewer_sees_a_correction_only_after_their_own_verdicts(new_lab):
    lab = new_lab.open(plain(a={"x": HALF, "y": ELSEWHERE}), '[review]\nhide = ["verdicts"]')
    blinded = lab.client("blinded")
    step(lab, "start", mask="expert")
    saved(lab)

    def signs():
        plain_picture = blinded.get("/cases/a/overlay.png?hide=corrected").content
        return [
            len(ok(blinded.get("/cases/a"))["masks"]) == 3,
            ok(blinded.get("/masks"))["total"] == 3,
            lab.ids(blinded, method="corrected") == ["a"],
            "corrected" in ok(blinded.get("/cases/a/space"))["masks"],
            blinded.get("/cases/a/masks/corrected/file").is_success,
            blinded.get("/cases/a/overlay.png").content != plain_picture,
        ]

    lab.review("a", "x", "pass", blinded)
    assert not any(signs())
    lab.review("a", "y", "poor", blinded)
    assert all(signs())


def test_the_majority_and_the_mirror(new_lab):
    lab = new_lab.open(plain(a={"x": CUBE, "y": HALF, "z": ELSEWHERE}))
    step(lab, "majority")
    step(lab, "mirror")
    assert np.array_equal(saved(lab).get_fdata(), (CUBE & HALF)[::-1])


@pytest.mark.postgres
def test_a_draft_is_kept_step_by_step_and_each_save_is_a_new_version(lab):
    step(lab, "nothing")
    step(lab, "paint", add=[(2, 2, 2, 4), (2, 3, 2, 4)])
    step(lab, "paint", erase=[(2, 2, 2, 1)])
    assert lab.ids(show="drafts") == ["a"]
    assert ok(lab.client("second").get("/cases/a/draft"))["steps"] == 0
    assert ok(lab.api.delete("/cases/a/draft/steps/last"))["runs"] == [[2, 2, 2, 4], [2, 3, 2, 4]]
    saved(lab)
    lab.review("a", "corrected", "pass")
    step(lab, "start", mask="expert")
    saved(lab)
    assert (lab.verdicts(), lab.ids(show="drafts")) == ({}, [])
    events = ok(lab.api.get("/cases/a/history"))["events"]
    assert [(event["what"], event["who"]) for event in events] == [
        ("corrected: from nothing, drawn on", "lead"),
        ("corrected: from expert", "lead"),
    ]


def test_a_mask_goes_out_and_comes_back_on_the_cases_own_grid(new_lab):
    scan, expert, mask = (reoriented(image(v, oblique()), "PIL") for v in (SCAN, CUBE, HALF))
    lab = new_lab.open({"a/t1": scan, "a/expert": expert, "a/m": mask})
    taken = as_image(lab.api.get("/cases/a/masks/m/file").content)
    assert np.allclose(taken.affine, scan.affine, atol=1e-5)
    assert np.array_equal(taken.get_fdata(), mask.get_fdata())
    reviewer = lab.client("first")
    finished(reviewer, reviewer.put("/cases/a/masks/corrected/file", content=expert.to_bytes()))
    assert lab.column("dice")["a", "corrected"] == 1
    reply = reviewer.put("/cases/a/masks/corrected/file", content=image(CUBE).to_bytes())
    assert "not on the case's grid" in refused(reply, 422)


@pytest.mark.postgres
def test_the_final_mask_is_the_choice_else_the_correction_else_the_first_approved(lab):
    def final():
        return ok(lab.api.get("/cases/a"))["final"]

    assert final() is None
    for method in ("alpha", "beta"):
        lab.review("a", method, "pass")
    assert final() == "alpha"
    ok(lab.api.patch("/rules", json={"order": ["beta"]}))
    assert final() == "beta"
    step(lab, "majority")
    saved(lab)
    assert final() == "corrected"
    ok(lab.api.put("/cases/a/final", json={"method": "alpha"}))
    assert final() == "alpha"
    lab.review("a", "alpha", "poor")
    assert (final(), lab.ids(show="resolved"), lab.ids(show="no_final")) == (
        "corrected",
        ["a"],
        ["b", "c"],
    )


def test_final_masks_leave_as_a_bids_derivative_with_provenance(new_lab):
    cases = ["sub-1_ses-2", "p_1", "p-1", "none", "excluded"]
    lab = new_lab.open(plain(**{case: {"m": HALF * 0.9 + ELSEWHERE * 0.2} for case in cases}))
    for case in cases:
        lab.review(case, "m", "poor" if case == "none" else "pass")
    ok(lab.api.put("/cases/excluded/exclusion", json={"reason": "not eligible"}))
    archive = finals(lab)
    stem = "lesionqc/sub-1/ses-2/anat/sub-1_ses-2_label-L_desc-final_mask"
    assert np.array_equal(as_image(archive.read(f"{stem}.nii.gz")).get_fdata(), HALF)
    sidecar = json.loads(archive.read(f"{stem}.json"))
    assert (sidecar["SourceFiles"], sidecar["Reviewers"]) == (["sub-1_ses-2/m.nii.gz"], "lead")
    assert len({name for name in archive.namelist() if name.endswith(".nii.gz")}) == 3
    assert archive.read("lesionqc/cases_without_a_final_mask.txt") == b"none\n"
    assert (
        json.loads(archive.read("lesionqc/dataset_description.json"))["DatasetType"] == "derivative"
    )


@pytest.mark.parametrize("origin", [(0, 0, 0), (5, 6, 7)])
def test_a_correction_stays_in_place_in_files_with_no_orientation(new_lab, origin):
    header = nib.Spm99AnalyzeHeader()
    header["origin"][:3] = origin
    for name, values in {"t1": SCAN, "expert": CUBE, "m": CUBE}.items():
        save(new_lab.folder / f"a/{name}.hdr", nib.Spm99AnalyzeImage(values, None, header))
    lab = new_lab.open()
    step(lab, "start", mask="m")
    taken = saved(lab)
    assert (lab.column("dice")["a", "corrected"], taken.header["sform_code"]) == (1, 0)
    finished(lab.api, lab.api.put("/cases/a/masks/corrected/file", content=taken.to_bytes()))
    assert lab.column("dice")["a", "corrected"] == 1


def test_a_correction_starts_from_the_mask_and_not_from_its_thickened_picture(new_lab):
    thick = nib.affines.from_matvec(np.diag([1, 1, 5]), (0, 0, 2))
    mask = cube((0, 0, 2), size=7)  # slices 4 to 10, of which the scan has the one at 7
    lab = new_lab.open({"a/t1": image(SCAN[:, :, ::5], thick), "a/m": mask})
    assert step(lab, "start", mask="m")["volume_mm3"] == 7 * 7 * 5


def test_a_mask_that_may_be_in_another_space_is_corrected_only_once_that_is_confirmed(new_lab):
    lab = new_lab.open({"a/t1": SCAN, "a/m": image(CUBE, oblique(origin=(0, 0, 0)))})
    reply = lab.api.post("/cases/a/draft/steps", json={"action": "start", "mask": "m"})
    assert "another space" in refused(reply, 409)
    assert "They are in the same space" in lab.page("study").text
    finished(lab.api, lab.api.put("/methods/m/space", json={"same": True}))
    assert step(lab, "start", mask="m")["volume_mm3"] > 0


@pytest.mark.postgres
def test_nobody_replaces_a_colleagues_correction_unawares(lab):
    step(lab, "start", mask="beta")
    step(lab, "paint", add=[(12, 12, 12, 1)])
    other = lab.client("second")
    finished(other, other.put("/cases/a/masks/corrected/file", content=image(CUBE).to_bytes()))
    assert "second saved a correction" in refused(lab.api.post("/cases/a/draft/save"), 409)
    assert np.array_equal(saved(lab).get_fdata(), HALF | cube((10, 10, 10), 1))


def test_a_flagged_correction_is_not_final_even_when_the_flag_does_not_stand(lab):
    step(lab, "majority")
    saved(lab)
    lab.review("a", "corrected", "poor")
    ok(lab.api.patch("/rules", json={"reviews_needed": 2}))
    assert ok(lab.api.get("/cases/a"))["final"] is None
    lab.change({"a/expert": HALF})
    assert ok(lab.api.get("/cases/a"))["final"] is None
    assert "not approved" in refused(lab.api.put("/cases/a/final", json={"method": "beta"}), 409)


def test_a_final_mask_in_a_template_says_so_in_its_name_and_header(new_lab):
    stem = "sub-1/anat/sub-1_space-MNI152NLin2009aSym"
    files = {f"{stem}_T1w": image(SCAN), f"{stem}_label-L_mask": image(CUBE)}
    for file in files.values():
        file.set_sform(np.eye(4), "mni")
    lab = new_lab.open(files)
    lab.review("sub-1", "manual", "pass")
    content = finals(lab).read(f"lesionqc/{stem}_label-L_desc-final_mask.nii.gz")
    assert as_image(content).header.get_value_label("sform_code") == "mni"

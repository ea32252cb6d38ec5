"""Each layout, with no settings, from a folder to the right metrics."""

import pytest

from lesionqc.services.preparation.scanning import scan
from tests.support.folders import paths_of, read
from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, cube, plain, write_tree

WRONG = ELSEWHERE  # in a file that must not be taken
A2 = "Training/R001/sub-r001s001/ses-1/anat/sub-r001s001_ses-1_space-MNI152NLin2009aSym"
ARC = "sub-M2001/ses-1253/anat/sub-M2001_ses-1253"
ISLES = "sub-strokecase0009/ses-0001/sub-strokecase0009_ses-0001"

# Name -> the files, and the masks that must come out with Dice 0.5.
LAYOUTS = {
    "plain": (
        plain(**{case: {"m": HALF} for case in ("sub-1", "sub-10", "sub-1_b", "007", "07", "7")}),
        [(case, "m") for case in ("sub-1", "sub-10", "sub-1_b", "007", "07", "7")],
    ),
    "ATLAS 1.1": (
        {
            "Site1/031806/t01/031806_t1w_deface_stx": SCAN,
            "Site1/031806/t01/031806_LesionSmooth_stx": CUBE,
            "Site1/031806/t01/031806_AutoSeg_ALI_stx": HALF,
        },
        [("031806_t01", "ALI")],
    ),
    "ATLAS 1.2": (
        {
            "c0011/c0011s0006t01/c0011s0006t01_t1w": SCAN,
            "c0011/c0011s0006t01/c0011s0006t01_t1w_stx": SCAN,
            "c0011/c0011s0006t01/c0011s0006t01_LesionSmooth": CUBE,
            "c0011/c0011s0006t01/c0011s0006t01_LesionSmooth_stx": WRONG,
            "c0011/c0011s0006t01/linda/Prediction3_native": HALF,
        },
        [("c0011s0006t01", "LINDA")],
    ),
    "the paper's": (
        {
            "p1/p1_t1.nii": SCAN,
            "p1/p1_LesionSmooth.nii": CUBE,
            "p1/p1_AutoSeg_lesion_gnb.nii": HALF,
            "p1/p1_AutoSeg_LINDA.nii": HALF,
        },
        [("p1", "lesion_gnb"), ("p1", "LINDA")],
    ),
    "ATLAS 2": (
        {
            f"{A2}_T1w": SCAN,
            f"{A2}_label-L_desc-T1lesion_mask": CUBE,
            "derivatives/unet/sub-r001s001/ses-1/anat/sub-r001s001_ses-1_label-L_mask": HALF,
            "Testing/R002/sub-r002s001/ses-1/anat/sub-r002s001_ses-1_T1w": SCAN,
        },
        [("sub-r001s001_ses-1", "unet")],
    ),
    "BIDS": (
        {
            "sub-01/anat/sub-01_run-1_T1w": SCAN,
            "sub-01/anat/sub-01_run-2_T1w": SCAN,
            "sub-01/func/sub-01_task-rest_bold": SCAN,
            "derivatives/manual/sub-01/anat/sub-01_run-1_label-lesion_roi": CUBE,
            "derivatives/manual/sub-01/anat/sub-01_run-2_label-lesion_roi": HALF,
            "derivatives/unet/sub-01/anat/sub-01_run-1_mask": HALF,
            "derivatives/unet/sub-01/anat/sub-01_run-1_probseg": WRONG,
            "derivatives/unet/sub-01/anat/sub-01_run-1_space-MNI152_mask": WRONG,
            "derivatives/unet/sub-01/anat/sub-01_run-1_desc-brain_mask": WRONG,
            "derivatives/unet/sub-01/anat/sub-01_run-2_dseg": CUBE,
            "derivatives/fmriprep/sub-01/anat/sub-01_run-1_dseg": WRONG,
        },
        [("sub-01_run-1", "unet"), ("sub-01_run-2", "unet")],
    ),
    "Aphasia Recovery Cohort": (
        {
            f"{ARC}_acq-tfl3_run-4_T1w": SCAN,
            f"{ARC}_acq-spc3_run-3_T2w": SCAN,
            f"derivatives/lesion_masks/{ARC}_acq-spc3_run-3_T2w_desc-lesion_mask": CUBE,
            f"derivatives/synthstroke/{ARC}_acq-spc3_run-3_T2w_lesion": HALF,
        },
        [("sub-M2001_ses-1253_acq-spc3_run-3", "SynthStroke")],
    ),
    "ISLES": (
        {
            f"rawdata/{ISLES}_dwi": SCAN,
            f"rawdata/{ISLES}_flair": SCAN,
            f"derivatives/{ISLES}_msk": CUBE,
            "derivatives/DeepISLES/sub-strokecase0009/ses-0001/results/lesion_msk": HALF,
            "derivatives/DeepISLES/sub-strokecase0009/ses-0001/output_teams/nv/lesion_msk": WRONG,
        },
        [("sub-strokecase0009_ses-0001", "DeepISLES")],
    ),
    "nnU-Net": (
        {
            "imagesTr/les_001_0000": SCAN,
            "imagesTr/les_001_0001": SCAN,
            "labelsTr/les_001": CUBE,
            "imagesTs/les_0002_0000": SCAN,
            "labelsTs/les_0002": CUBE,
            "fullres/les_001": HALF,
            "fullres/les_0002": HALF,
        },
        [("les_001", "fullres"), ("les_0002", "fullres")],
    ),
    "a folder per method": (
        {
            f"{folder}/{case}{ending}": values
            for case in ("sub-1", "sub-1_b")
            for folder, ending, values in [
                ("images", "_t1", SCAN),
                ("ground_truth", "_mask", CUBE),
                ("LINDA", "", HALF),
                ("my_model", "_final", HALF),
            ]
        },
        [(case, method) for case in ("sub-1", "sub-1_b") for method in ("LINDA", "my_model")],
    ),
    "a folder per method, with IDs of letters": (
        {
            f"{f}/{c}": v
            for c in ("AB", "CD")
            for f, v in [("t1", SCAN), ("expert", CUBE), ("m", HALF)]
        },
        [("AB", "m"), ("CD", "m")],
    ),
    "flat": (
        {
            f"{case}_{name}": values
            for case in ("p1", "p1_b")
            for name, values in [
                ("T1", SCAN),
                ("lesion", CUBE),
                ("my_model", HALF),
                ("LINDA", HALF),
            ]
        },
        [(case, method) for case in ("p1", "p1_b") for method in ("my_model", "LINDA")],
    ),
    "sessions": (
        plain(**{f"p1/{visit}": {"m": HALF} for visit in ("visit1", "visit2")}),
        [("p1_visit1", "m"), ("p1_visit2", "m")],
    ),
    "a subfolder per model": (
        plain(p1={"model2/pred": HALF, "nnunet/p1": HALF}),
        [("p1", "model2"), ("p1", "nnUNet")],
    ),
    "a vague name beside a plain one": (plain(p1={"mask": HALF}), [("p1", "mask")]),
    "tools' own folders": (
        plain(
            p1={
                "linda/Prediction3_native": HALF,
                "linda/Prediction3_template": WRONG,
                "linda/Prediction3_probability_native": WRONG,
                "linda/Mask.lesion1_native.nii.gz": WRONG,
                "linda/BrainMask": WRONG,
                "linda/N4corrected": SCAN,
                "Lesion_binary_p1.nii": HALF,
                "Lesion_fuzzy_p1.nii": WRONG,
                "Outliers_low_p1.nii": WRONG,
                "FCP_p1.nii": WRONG,
                "Lesion_Mask_1/s8lesion_labels_clustered_100.nii": HALF * 0.3 + WRONG * 0.2,
                "Lesion_Mask_1/lesion_posterior.nii": WRONG,
                "Lesion_Mask_1/f1.nii": WRONG,
                "results/lesion_msk": HALF,
                "results/output_mni/lesion_msk": WRONG,
                "t1_lesion": HALF,
                "t1_pred": WRONG,
            }
        ),
        [("p1", tool) for tool in ("LINDA", "ALI", "lesion_gnb", "DeepISLES", "SynthStroke")],
    ),
    "one case": ({"T1": SCAN, "lesion": CUBE, "Prediction3_native": HALF}, [("case", "LINDA")]),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(new_lab, name):
    files, masks = LAYOUTS[name]
    rows = new_lab.open(files).rows(status="ok,unreadable,other_space")
    assert {mask: row["dice"] for mask, row in rows.items()} == dict.fromkeys(masks, 0.5)
    for case in scan(new_lab.folder).cases.values():
        assert len(case.scan.paths) == 1


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_image_is_either_used_or_skipped_with_a_reason(tmp_path, name):
    survey = scan(write_tree(tmp_path, dict.fromkeys(LAYOUTS[name][0], b"")))
    accounted = list({path for case in survey.cases.values() for path in paths_of(case)})
    accounted += [path for path, why in survey.skipped if why]
    assert sorted(accounted) == sorted(
        str(p.relative_to(tmp_path)) for p in tmp_path.rglob("*.nii*")
    )


def test_an_id_outlives_a_further_session_or_run_and_knows_its_subject(tmp_path):
    def add(visit, run):
        stem = f"sub-01/{visit}/anat/sub-01_{visit}_{run}"
        return scan(
            write_tree(tmp_path, {f"{stem}_T1w": b"", f"derivatives/m/{stem}_mask": b""})
        ).cases

    (first,) = add("ses-1", "run-1")
    add("ses-1", "run-2")
    cases = add("ses-2", "run-1")
    assert first in cases
    assert [case.subject for case in cases.values()] == ["sub-01"] * 3


def test_two_files_for_one_place_are_both_named_and_neither_is_guessed(new_lab):
    row = new_lab.open(plain(a={"m.nii": HALF, "m.nii.gz": CUBE})).rows()["a", "m"]
    assert row["status"] == "unreadable"
    assert "a/m.nii and a/m.nii.gz" in row["problem"]
    assert "`pattern` under [methods.m]" in row["problem"]


def test_hand_drawn_masks_alone_are_what_is_reviewed(new_lab):
    row = new_lab.open({"p1/p1_T1w": SCAN, "p1/p1_lesion": CUBE}).rows()["p1", "manual"]
    assert (row["volume_mm3"], row["dice"], row["suggestion"]) == (64, None, None)


@pytest.mark.parametrize(("setting", "volume"), [(None, 72), ('[expert]\nlesions = "primary"', 64)])
def test_an_experts_lesion_files_make_one_mask(new_lab, setting, volume):
    files = {"p/p_LesionSmooth": CUBE, "p/p_LesionSmooth_1": cube((9, 9, 9), 2), "p/m": CUBE}
    assert new_lab.open(files, setting).rows()["p", "m"]["expert_volume_mm3"] == volume


def test_litter_is_ignored_and_a_loop_of_links_ends(tmp_path):
    litter = ["a/._t1.nii.gz", "a/.DS_Store.x", "a/Thumbs.db", "__MACOSX/a/t1.nii.gz"]
    write_tree(tmp_path, plain(a={"m": HALF}) | dict.fromkeys(litter, b"x"))
    (tmp_path / "a/loop").symlink_to(tmp_path)
    survey = scan(tmp_path)
    assert (list(survey.cases), list(survey.cases["a"].masks), survey.skipped) == (["a"], ["m"], [])


def test_the_real_isles_tree_opens_on_its_dwi(new_lab, shared):
    new_lab.folder = shared / "data/isles22"
    (row,) = new_lab.open().rows().values()
    assert (row["status"], row["alignment"], row["lesions"] > 1) == ("ok", "same grid", True)
    assert scan(new_lab.folder).cases[row["case"]].scan.paths[0].endswith("_dwi.nii.gz")


def test_a_real_linda_folder_opens_on_its_final_mask(new_lab, shared):
    new_lab.folder = shared / "data/linda_output"
    assert new_lab.open().column("volume_mm3") == {("case", "LINDA"): pytest.approx(178_671)}


def test_one_cases_folder_is_one_case_and_a_folder_of_derivatives_points_to_its_parent(tmp_path):
    outputs = ("BrainMask", "Prediction1", "Prediction3_native", "Prediction3_template")
    write_tree(tmp_path / "P1", {"T1": SCAN} | {f"linda/{name}": CUBE for name in outputs})
    assert [list(case.masks) for case in scan(tmp_path / "P1").cases.values()] == [["LINDA"]]
    write_tree(tmp_path, {"derivatives/LINDA/sub-1/anat/sub-1_mask": CUBE})
    assert "holds derivatives/" in scan(tmp_path / "derivatives/LINDA").problems[0]


def test_a_mask_that_names_no_run_stays_in_its_case_and_is_not_guessed_at(new_lab):
    folder = "sub-1/anat/sub-1"
    masks = {f"derivatives/manual/{folder}_run-1_mask": CUBE, f"derivatives/m/{folder}_mask": HALF}
    lab = new_lab.open({f"{folder}_run-1_T1w": SCAN} | masks)
    assert lab.column("dice") == {("sub-1_run-1", "m"): 0.5}
    lab.change({f"{folder}_run-2_T1w": SCAN})
    assert lab.column("dice")["sub-1_run-1", "m"] == 0.5  # it was placed before the doubt arose
    assert "could be of several runs" in read(lab.folder).cases["sub-1_run-1"].masks["m"].problem

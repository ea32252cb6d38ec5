"""From approved masks in native space to maps, tables and files in standard space."""

import base64
import io
import json
import shutil
import zipfile

import nibabel as nib
import numpy as np
import openpyxl
import pytest
import SimpleITK
from nilearn import datasets
from nilearn.image import mean_img
from PIL import Image

from lesionqc.anatomy.template import STANDARD_GRID, standard_image
from tests.support.commands import invoke
from tests.support.heads import LEFT, NATIVE, RIGHT, ball, dice, in_native_space, stroke, study_of
from tests.support.images import image, write_tree
from tests.support.lab import COHORT_STAGES, Lab, ok, refused
from tests.support.servers import eventually, finished

# One group, so that the cohort is registered once.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cohort")]

LESIONS = {"a": ball(LEFT, 22), "b": ball((-38, -5, 22), 14), "c": ball(RIGHT, 12)}
FACTS = "case,sex,age\na,F,60\nb,M,70\nc,F,50\nd,M,\ne,F,80\n"


def halves():
    labels = (standard_image() > 0).astype(np.uint8)
    labels[99:] *= 2
    return image(labels, STANDARD_GRID.affine)


def files():
    cases = {case: stroke(lesion, tool=lesion) for case, lesion in LESIONS.items()}
    upside_down = stroke(LESIONS["a"], tool=LESIONS["a"])
    cases["d"] = {
        name: image(file.get_fdata("unchanged", "f4")[:, :, ::-1], NATIVE)
        for name, file in upside_down.items()
    }
    cases["e"] = cases["b"]
    return study_of(**cases) | {"facts.csv": FACTS}


def settled(lab):
    eventually(lambda: not ok(lab.api.get("/progress"))["analysing"], 240, pause=0.25)
    lab.change()
    return lab


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    with Lab(folder / "study", folder / "state") as lab:
        lab.open(files(), stages=COHORT_STAGES)
        for case in "abcd":
            lab.review(case, "tool", "pass")
        sent = {"sides.nii": halves().to_bytes(), "sides.txt": b"1 Left half\n2 Right half\n"}
        encoded = {name: base64.b64encode(content).decode() for name, content in sent.items()}
        ok(lab.api.post("/atlases", json={"files": encoded}))
        yield settled(lab)


def exported(lab, folder):
    reply = lab.api.get("/final-masks.zip", params={"space": "mni"})
    assert reply.is_success, reply.text
    zipfile.ZipFile(io.BytesIO(reply.content)).extractall(folder)
    return folder / "lesionqc"


def flow(lab):
    return {
        r["step"]: r["removed"] for r in ok(lab.api.get("/cohort/tables"))["cohort_flow"]["rows"]
    }


def test_the_export_holds_the_true_lesions_their_overlap_and_who_was_left_out(cohort, tmp_path):
    out = exported(cohort, tmp_path)
    paths = sorted(out.rglob("*_space-MNI152NLin2009aSym_*mask.nii.gz"))
    masks = [nib.load(path).get_fdata() for path in paths]
    assert [
        dice(mask, true) > 0.85 for mask, true in zip(masks, LESIONS.values(), strict=True)
    ] == [True] * 3
    assert masks[0].sum() == pytest.approx(LESIONS["a"].sum(), rel=0.1)
    overlap = nib.load(out / "lesion_overlap_space-MNI152NLin2009aSym.nii.gz")
    assert np.array_equal(overlap.get_fdata(), sum(masks))
    assert np.array_equal(overlap.affine, datasets.load_mni152_template().affine)
    assert np.array_equal(mean_img(paths).get_fdata() > 0, sum(masks) > 0)
    assert "d,poorly registered," in (out / "cases_not_in_standard_space.csv").read_text()
    assert (out / "cases_without_a_final_mask.txt").read_text() == "e\n"


def test_simpleitk_gets_the_same_mask_from_the_exported_transforms(cohort, tmp_path):
    out = exported(cohort, tmp_path)
    (ours,) = out.glob("sub-a/anat/*.nii.gz")
    warp, affine = (
        out / name
        for name in json.loads(next(out.glob("sub-a/anat/*.json")).read_text())["Transforms"]
    )
    field = SimpleITK.DisplacementFieldTransform(
        SimpleITK.ReadImage(warp, SimpleITK.sitkVectorFloat64)
    )
    chain = SimpleITK.CompositeTransform([SimpleITK.ReadTransform(affine), field])
    native, fixed = SimpleITK.ReadImage(cohort.folder / "a/tool.nii.gz"), SimpleITK.ReadImage(ours)
    theirs = SimpleITK.Resample(native, fixed, chain, SimpleITK.sitkNearestNeighbor)
    assert dice(*map(SimpleITK.GetArrayFromImage, (theirs, fixed))) > 0.99

    # The same files, as a lab's own ANTs warp, bring a template-space mask back.
    with Lab(tmp_path / "other", tmp_path / "state") as lab:
        shutil.copytree(
            out / "xfm",
            lab.folder / "a",
            ignore=lambda _, names: [n for n in names if "sub-a" not in n],
        )
        images = stroke(LESIONS["a"], expert=LESIONS["a"]) | {
            "ALI": image(np.uint8(LESIONS["a"]), STANDARD_GRID.affine)
        }
        lab.open(
            study_of(a=images),
            f'[methods.ALI]\ntransform = "{{case}}/{warp.name}"\nmoving = "scan"\n',
        )
        row = lab.rows()["a", "ALI"]
    assert (row["problem"], row["alignment"]) == (None, "transformed")
    assert row["dice"] > 0.9


def test_rows_tables_regions_and_clicks_describe_the_same_cases(cohort):
    rows = {row["case"]: row for row in ok(cohort.api.get("/cohort"))}
    assert {case: row["lesion_side"] for case, row in rows.items()} == {
        "a": "left",
        "b": "left",
        "c": "right",
        "d": None,
    }
    assert [rows["c"][f"centre_{axis}"] for axis in "xyz"] == pytest.approx(RIGHT, abs=2)
    assert rows["a"]["volume_ml"] == in_native_space(LESIONS["a"]).sum() * 8 / 1000
    assert flow(cohort) == {
        "Cases in the study": None,
        "Excluded": 0,
        "No final mask": 1,
        "Poorly registered": 1,
    }
    assert cohort.column("hints")["d", "tool"].count("registration_poor") == 1

    load = {row["case"]: row for row in ok(cohort.api.get("/regions"))}
    assert {case: (row["region"], row["share_of_lesion"]) for case, row in load.items()} == {
        "a": ("Left half", pytest.approx(1, abs=0.05)),
        "b": ("Left half", 1),
        "c": ("Right half", 1),
    }
    right_ml = (halves().get_fdata() == 2).sum() / 1000
    assert load["c"]["share_of_region"] == pytest.approx(rows["c"]["volume_mni_ml"] / right_ml)
    wide = ok(cohort.api.get("/regions", params={"wide": True}))
    assert (
        wide[2]["Right half"]
        == wide[2]["UncorrectedVolume"]
        == round(1000 * load["c"]["lesion_ml"])
    )
    assert ok(cohort.api.get("/cases/c/regions"))[0]["regions"] == {"Right half": 1}

    table = ok(cohort.api.get("/cohort/tables", params={"by": "sex"}))["cohort_table"]
    assert [list(row.values())[1:] for row in table["rows"] if row["by"] == "age"] == [
        ["median [IQR]", "60 [55, 65]", "55.0 [52.5, 57.5]", "70 [70, 70]"],
        ["unknown, n", 1, 0, 1],
    ]
    assert ok(cohort.api.get("/cohort/voxel", params=dict(zip("xyz", LEFT, strict=True)))) == [
        "a",
        "b",
    ]
    assert cohort.ids(group="cohort|cohort_regions|n|Left half") == ["a", "b"]
    assert cohort.ids(group="cohort|voxel|28,-62,-36") == ["c"]
    assert cohort.ids(group="cohort|cohort_flow|removed|Poorly registered") == ["d"]


def test_the_overlap_shows_the_left_on_the_left_and_is_in_the_report_and_the_workbook(cohort):
    picture = np.asarray(
        Image.open(io.BytesIO(cohort.api.get("/cohort/overlap.png?mm=22").content))
    )
    coloured = np.ptp(picture, axis=2) > 30
    assert coloured[:, :88].sum() > 1000
    assert not coloured[:, 88:].any()
    assert "Lesion overlap</strong> of 3 final masks" in cohort.api.get("/report.html").text
    book = openpyxl.load_workbook(io.BytesIO(cohort.api.get("/results.xlsx").content))
    assert book["cohort_regions"]["A2"].value == "Left half"
    assert ",lesions,3," in cohort.api.get("/figures/maps.csv").text  # a, b and the unreviewed e


def test_a_rejected_registration_enters_nothing_until_it_is_taken_back(cohort, tmp_path):
    assert ok(cohort.api.get("/registrations"))["items"][0]["case"] == "d"
    assert cohort.api.get("/cases/a/registration.jpg").content[:2] == b"\xff\xd8"
    assert (
        ok(cohort.api.put("/cases/a/registration", json={"rejected": True, "revision": 0}))[
            "placement"
        ]
        == "rejected"
    )
    try:
        assert flow(cohort)["Registration rejected"] == 1
        assert ok(cohort.api.get("/cohort/overlap"))["most"] == 1
        assert [row["case"] for row in ok(cohort.api.get("/regions"))] == ["b", "c"]
        assert not list(exported(cohort, tmp_path).rglob("sub-a*"))
        stale = {"rejected": False, "revision": 0}
        refused(cohort.client("other").put("/cases/a/registration", json=stale), 409)
    finally:
        ok(cohort.api.put("/cases/a/registration", json={"rejected": False}))
    assert ok(cohort.api.get("/cohort/overlap"))["most"] == 2


@pytest.mark.postgres
def test_a_template_space_method_is_scored_through_the_registration(new_lab):
    lesion = LESIONS["a"]
    files = stroke(lesion, expert=lesion) | {"ALI": image(np.uint8(lesion), STANDARD_GRID.affine)}
    lab = new_lab.open(study_of(a=files), stages=COHORT_STAGES)
    assert lab.column("status") == {("a", "ALI"): "other_space"}
    settled(lab)  # or the change throws the running registration away
    finished(lab.api, lab.api.put("/methods/ALI/space", json={"template": True}))
    row = settled(lab).rows()["a", "ALI"]
    assert (row["alignment"], row["dice"] > 0.9) == ("registered", True)
    ok(lab.api.put("/cases/a/registration", json={"rejected": True}))
    assert settled(lab).column("dice") == {("a", "ALI"): None}


@pytest.mark.slow
def test_a_recipe_waits_for_the_registration_that_its_masks_come_through(new_lab):
    in_template = {"ALI": image(np.uint8(LESIONS["a"]), STANDARD_GRID.affine)}
    files = study_of(**{case: stroke(LESIONS[case]) | in_template for case in "ab"})
    lab = new_lab.open(files, '[methods.ALI]\nspace = "template"', stages=COHORT_STAGES)
    recipe = {"method": "ALI", "steps": [{"action": "grow", "value": 2}], "as_method": True}
    job = finished(lab.api, lab.api.post("/recipes", json=recipe))
    assert (job["state"], job["cases_done"], job["left_out"]) == ("done", 2, {})


@pytest.mark.slow
def test_a_template_space_method_is_scored_again_after_its_warp_left_the_cache(tmp_path):
    lesion = LESIONS["a"]
    in_template = image(np.uint8(lesion), STANDARD_GRID.affine)
    write_tree(tmp_path, study_of(a=stroke(lesion, expert=lesion) | {"ALI": in_template}))
    (tmp_path / "lesionqc.toml").write_text('[methods.ALI]\nspace = "template"')

    def score():
        (row,) = json.loads(invoke("evaluate", tmp_path, "--format", "json").stdout)
        return row["status"], row["alignment"], row["dice"]

    before = score()
    shutil.rmtree(tmp_path / ".lesionqc/cache")
    assert (score(), before[:2]) == (before, ("ok", "registered"))


def test_the_commands_leave_standard_space_alone_and_survive_a_lost_cache(tmp_path):
    lesion = ball(LEFT, 10)
    scan = image(np.where(lesion, 40, standard_image()).astype(np.uint8), STANDARD_GRID.affine)
    write_tree(
        tmp_path,
        study_of(
            **{"study/a": {"t1": scan, "tool": image(np.uint8(lesion), STANDARD_GRID.affine)}}
        ),
    )
    write_tree(tmp_path, {"sides": halves(), "passed.csv": "case,method,verdict\na,tool,pass"})
    invoke("import", "study", "passed.csv", "--save", cwd=tmp_path)
    regions = invoke(
        "regions", "study", "--atlas", "sides.nii.gz", "--keep", "--format", "json", cwd=tmp_path
    )
    assert [(row["label"], row["lesion_ml"]) for row in json.loads(regions.stdout)] == [
        (1, lesion.sum() / 1000)
    ]
    shutil.rmtree(tmp_path / "study/.lesionqc/cache")
    invoke("finals", "study", "out", "--space", "mni", cwd=tmp_path)
    (mask,) = tmp_path.glob("out/sub-a/anat/*.nii.gz")
    assert np.array_equal(nib.load(mask).get_fdata(), lesion)
    assert not (tmp_path / "out/xfm").exists()

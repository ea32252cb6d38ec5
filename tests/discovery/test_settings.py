import nibabel as nib
import numpy as np
import pytest

from lesionqc import LesionQCError
from lesionqc.core import limits
from lesionqc.discovery import survey
from lesionqc.discovery.settings_template import write_settings
from lesionqc.services.preparation.scanning import scan
from tests.discovery.test_layouts import LAYOUTS
from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, THREE_CASES, image, plain, write_tree
from tests.support.lab import ok, refused
from tests.support.servers import finished

SHIFTED = image(HALF, nib.affines.from_matvec(np.eye(3), (0.3, 0, 0)))


def test_patterns_open_a_layout_that_nothing_would_guess(new_lab):
    files = {"x/A-007-img": SCAN, "y/007/drawing": CUBE, "z/deep/er/out007": HALF, "z/other": SCAN}
    settings = """
        [scan]
        pattern = "x/A-{case}-img.nii.gz"
        [expert]
        pattern = 'y\\{case}\\*.nii.gz'
        [methods.Clusterize]
        pattern = "z/**/out{case}.nii.gz"
    """
    assert new_lab.open(files, settings).column("dice") == {("007", "Clusterize"): 0.5}


def test_a_pattern_chooses_between_two_files(new_lab):
    new_lab.open(plain(a={"m.nii": HALF, "m.nii.gz": CUBE}), '[methods.m]\npattern = "m.nii"')
    assert new_lab.column("dice") == {("a", "m"): 0.5}


def test_each_method_has_its_own_label_colour_and_reading(new_lab):
    files = plain(
        a={"Soft": HALF * 0.3 + ELSEWHERE * 0.1, "tissue": HALF * 5 + ELSEWHERE, "old": CUBE}
    )
    settings = """
        methods.soft = { label = "Soft one", colour = "orange", threshold = 0.2 }
        methods.tissue = { labels = 5, compared = false }
        methods.old = { ignore = true }
    """
    rows = new_lab.open(files, settings).rows()
    assert {mask[1]: row["dice"] for mask, row in rows.items()} == {"Soft": 0.5, "tissue": 0.5}
    assert (rows["a", "Soft"]["label"], rows["a", "Soft"]["colour"]) == ("Soft one", "#ffa500")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[methods.m]\ntreshold = 1", r"methods\.m\.treshold is not a setting.*threshold, labels"),
        ('[expert]\nlesions = "some"', r"expert\.lesions is 'some'.*'all' or 'primary'"),
        ('[methods.m]\ncolour = "blurple"', r"methods\.m\.colour.*#ff8800"),
        ('[scan]\npattern = "{id}.nii"', r"scan\.pattern.*\{subject\} and \{method\}"),
        ("[methods.m]\nthreshold = 0,5", "line 2.*decimal point"),
        ("[method.m]", "method is not a setting.*methods"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_what_is_allowed(tmp_path, settings, message):
    with pytest.raises(LesionQCError, match=message):
        scan(write_tree(tmp_path, {"lesionqc.toml": settings}))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_read_the_same_however_an_editor_saved_them(tmp_path, encoding):
    text = '[methods.m]\r\nlabel = "Läsion größer"\r\n'.encode(encoding)
    survey = scan(write_tree(tmp_path, {"a/m": b"", "lesionqc.toml": text}))
    assert survey.methods[0].label == "Läsion größer"


def test_a_misspelt_method_in_the_order_of_final_masks_is_reported(tmp_path):
    write_tree(tmp_path, THREE_CASES | {"lesionqc.toml": '[review]\norder = ["beta", "alfa"]'})
    (problem,) = scan(tmp_path).problems
    assert "names alfa; the methods found are alpha, beta" in problem


def test_settings_for_a_method_that_is_not_there_are_reported(tmp_path):
    survey = scan(write_tree(tmp_path, {"a/LINDA": b"", "lesionqc.toml": "[methods.LIDNA]"}))
    assert (
        "[methods.LIDNA] in the settings fits no file; the methods found are LINDA"
        in survey.problems
    )


@pytest.mark.parametrize("name", LAYOUTS)
def test_what_init_writes_finds_the_same_cases(tmp_path, name):
    before = scan(write_tree(tmp_path, dict.fromkeys(LAYOUTS[name][0], b"")))
    write_settings(before, tmp_path / "lesionqc.toml")
    after = scan(tmp_path)
    assert (after.cases, after.problems) == (before.cases, [])
    with pytest.raises(LesionQCError, match="never rewrites"):
        write_settings(before, tmp_path / "lesionqc.toml")


def test_a_lead_confirms_a_space_in_one_step_and_can_take_it_back(new_lab):
    lab = new_lab.open(plain(a={"m": SHIFTED}))
    assert lab.column("status") == {("a", "m"): "other_space"}
    for same, dice in [(True, 0.5), (False, None)]:
        finished(lab.api, lab.api.put("/methods/m/space", json={"same": same}))
        assert lab.column("dice") == {("a", "m"): dice}


def test_the_file_wins_over_the_page(new_lab):
    lab = new_lab.open(
        plain(a={"m": SHIFTED}), 'methods.m.space = "same"\nreview.reviews_needed = 2'
    )
    assert lab.column("dice") == {("a", "m"): 0.5}
    assert "change it there" in refused(lab.api.put("/methods/m/space", json={"same": False}), 409)
    assert "change it there" in refused(lab.api.patch("/rules", json={"reviews_needed": 1}), 409)


def test_a_transform_per_case_brings_a_method_to_native_space(new_lab):
    in_template = image(HALF, nib.affines.from_matvec(np.eye(3), (-50, 7, 0)))
    itk = "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
    itk += "Parameters: 1 0 0 0 1 0 0 0 1 50 -7 0\nFixedParameters: 0 0 0\n"
    files = plain(a={"ALI": in_template, "to_mni.txt": itk}, b={"ALI": in_template})
    rows = new_lab.open(files, '[methods.ALI]\ntransform = "to_mni.txt"\nmoving = "mask"').rows()
    assert (rows["a", "ALI"]["dice"], rows["a", "ALI"]["alignment"]) == (0.5, "transformed")
    assert "no file fits the pattern of its transform" in rows["b", "ALI"]["problem"]


def test_settings_that_break_during_a_review_change_nothing_and_are_shown(lab):
    job = lab.change({"lesionqc.toml": "layout = 3"})
    assert (job["state"], len(lab.rows())) == ("failed", 6)
    assert "layout is 3" in ok(lab.api.get("/progress"))["problems"][0]
    assert "layout is 3" in lab.page("cases").text


def test_too_many_methods_or_cases_are_refused(tmp_path, monkeypatch):
    masks = {f"model{'x' * n}": b"" for n in range(limits.MAX_METHODS + 1)}
    write_tree(tmp_path / "many", plain(P1=masks, P2=masks))
    with pytest.raises(LesionQCError, match="the limit is 50"):
        scan(tmp_path / "many")
    monkeypatch.setattr(survey, "MAX_CASES", 2)
    with pytest.raises(LesionQCError, match="3 cases; the limit is 2"):
        scan(write_tree(tmp_path / "three", THREE_CASES))

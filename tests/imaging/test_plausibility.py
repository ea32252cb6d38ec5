"""A reading that is implausible for a lesion is questioned, whichever way the mask comes in."""

import nibabel as nib
import nrrd
import numpy as np
import pytest

import lesionqc
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.values import read_mask
from tests.support.images import CUBE, ELSEWHERE, HALF, SCAN, image, plain, save
from tests.support.lab import ok, refused
from tests.support.servers import finished

LARGE = np.diag([6.5, 6.5, 6.5, 1])  # then SCAN's head has 1,600 mL


def in_metres(values):
    nifti = image(values)
    nifti.header.set_xyzt_units("meter")
    return nifti


IMPLAUSIBLE = {
    "a brain mask": (image(np.uint8(SCAN > 0), LARGE), "1,602 mL, about the whole brain"),
    "inverted": (image(1 - CUBE), "swapped"),
    "negative": (image(-CUBE.astype(np.int16)), "sign"),
    "in metres": (in_metres(CUBE), "unit of length"),
    "two lesions' channels": (image(np.stack([CUBE, HALF], 3)), "holds 2 volumes"),
}


@pytest.mark.parametrize("name", IMPLAUSIBLE)
def test_every_way_in_names_the_same_cause(new_lab, tmp_path, name):
    content, cause = IMPLAUSIBLE[name]
    file = save(tmp_path / "mask.nii.gz", content)
    lab = new_lab.open(plain(a={"m": HALF}, b={"m": HALF}))
    lab.change({"a/m": content, "b/expert": content})
    finished(lab.api, lab.api.put("/cases/a/masks/up/file", content=file.read_bytes()))
    rows = lab.rows()
    for mask in (("a", "m"), ("b", "m"), ("a", "up")):
        assert (cause in rows[mask]["problem"], rows[mask]["dice"]) == (True, None)
    path = "/cases/a/masks/corrected/file"
    assert cause in refused(lab.api.put(path, content=file.read_bytes()), 422)
    with pytest.raises(lesionqc.LesionQCError, match=cause):
        lesionqc.compare(file, image(CUBE))


def test_a_mask_that_fills_a_small_head_is_questioned_unless_the_lab_vouches(new_lab):
    lab = new_lab.open(plain(a={"m": HALF}))
    lab.change({"a/m": np.uint8(SCAN > 0)})
    assert "about the whole brain" in lab.column("problem")["a", "m"]
    whole = [[1, y, z, 18] for y in range(1, 19) for z in range(1, 18)]
    for step in ({"action": "nothing"}, {"action": "paint", "add": whole}):
        ok(lab.api.post("/cases/a/draft/steps", json=step))
    assert "about the whole brain" in refused(lab.api.post("/cases/a/draft/save"), 422)
    lab.change({"lesionqc.toml": "methods.m.threshold = 0.5"})
    assert ok(lab.api.post("/cases/a/draft/save"))["final"] == "corrected"
    assert lab.column("volume_mm3") == {("a", "m"): 18**3, ("a", "corrected"): 18 * 18 * 17}


def test_no_real_lesion_is_questioned(shared):
    files = sorted((shared / "data/lesions").glob("*/*.nii*"))
    assert max(read_mask(file).mask.volume_mm3 for file in files) > 800_000


@pytest.mark.parametrize(("count", "kind"), [(140, np.uint8), (255, np.uint8), (400, np.int16)])
def test_numbered_lesions_all_count(count, kind):
    values = np.zeros((30, 30, 30), kind)
    for number, (x, y, z) in zip(range(1, count + 1), np.ndindex(10, 10, 10), strict=False):
        values[3 * x : 3 * x + 2, 3 * y, 3 * z] = number
    assert read_mask(image(values)).mask.count == 2 * count


@pytest.mark.parametrize("order", [1, -1])
def test_of_a_background_and_a_lesion_channel_the_lesion_is_taken(order):
    lesion = np.float32(0.9 * HALF + 0.02)
    channels = np.stack([1 - lesion, lesion][::order], 3)
    assert lesionqc.compare(image(CUBE), image(channels))["dice"] == 0.5


def test_a_scan_in_metres_is_questioned_and_its_masks_are_scored(new_lab):
    lab = new_lab.open(plain(a={"m": HALF}))
    lab.change({"a/t1": in_metres(SCAN)})
    assert lab.column("dice") == {("a", "m"): 0.5}
    assert "unit of length" in ok(lab.api.get("/study"))["broken"][0][1]


def test_an_nrrd_with_no_space_is_placed_like_a_nifti_with_no_codes(tmp_path):
    nrrd.write(str(tmp_path / "m.nrrd"), CUBE)
    assert lesionqc.compare(nib.Nifti1Image(CUBE, None), tmp_path / "m.nrrd")["dice"] == 1
    assert not read_mask(tmp_path / "m.nrrd").mask.grid.oriented


def test_an_nrrd_may_skip_bytes(tmp_path):
    header = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 20 20 20\nencoding: raw\nbyteskip: 7\n\n"
    save(tmp_path / "m.nrrd", header.encode() + b"\1" * 7 + CUBE.tobytes("F"))
    assert read_mask(tmp_path / "m.nrrd").mask.count == 64


def test_overlapping_segments_raise_a_hint_and_a_misspelt_one_an_error(tmp_path):
    header = {"space": "RAS", "space directions": np.vstack([np.full(3, np.nan), np.eye(3)])}
    for number, name in enumerate(("core", "edema")):
        header |= {f"Segment{number}_Name": name, f"Segment{number}_Layer": str(number)}
    file = tmp_path / "m.seg.nrrd"
    nrrd.write(str(file), np.stack([CUBE, HALF | ELSEWHERE]), header)
    assert [hint.code for hint in read_mask(file).hints] == ["labels_merged"]
    with pytest.raises(lesionqc.LesionQCError, match="no segment named oedema"):
        read_mask(file, labels=["core", "oedema"])


def test_templateflows_2_mm_grid_is_a_template():
    affine = nib.affines.from_matvec(2 * np.eye(3), (-96.5, -132.5, -78.5))
    assert Grid.of_file((97, 115, 97), affine).looks_like_template

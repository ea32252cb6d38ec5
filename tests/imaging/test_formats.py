"""Each format that is read, and files that are damaged or promise too much."""

import gzip
import resource

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st

from lesionqc import LesionQCError
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.values import read_mask
from tests.support.images import CUBE, HALF, SCAN, image, oblique, save
from tests.support.servers import run

AFFINE = oblique((1, 1, 2))


def as_voi(path):
    voi = image(HALF * 255, AFFINE)
    voi.header.set_slope_inter(0.99999998 / 255, 0)
    save(path, gzip.compress(voi.to_bytes()))


def by_simpleitk(path):
    source = save(path.with_name(".source.nii"), HALF, AFFINE)
    SimpleITK.WriteImage(SimpleITK.ReadImage(source), path, useCompression=True)


def as_slicer_segments(path):
    """Cropped, LPS, with two overlapping segments on layers of their own."""
    layers = np.ones((2, 4, 4, 4), np.uint8)
    layers[0, :2], layers[1, 3:] = 0, 0
    lps = np.diag([-1, -1, 1, 1]) @ AFFINE
    header = {
        "space": "left-posterior-superior",
        "space directions": np.vstack([[np.nan] * 3, lps[:3, :3].T]),
        "space origin": (lps @ (2, 2, 4, 1))[:3],
    }
    for n in (0, 1):
        header |= {
            f"Segment{n}_Name": f"part {n}",
            f"Segment{n}_Layer": n,
            f"Segment{n}_LabelValue": 1,
        }
    nrrd.write(str(path), layers, header)


WRITERS = {
    "m.nii": lambda path: save(path, HALF, AFFINE),
    "m.NII.GZ": lambda path: save(path, gzip.compress(image(HALF, AFFINE).to_bytes())),
    "m.nii.gz": lambda path: save(path, nib.Nifti2Image(HALF, AFFINE)),
    "m.hdr": lambda path: save(path, nib.Nifti1Pair(HALF, AFFINE)),
    "m.hdr.gz": lambda path: save(path, nib.Nifti1Pair(HALF, AFFINE)),
    "m.img": lambda path: save(path, nib.Spm2AnalyzeImage(HALF, AFFINE)),
    "m.mgz": lambda path: save(path, nib.MGHImage(HALF, AFFINE)),
    "m.voi": as_voi,
    "m.nrrd": by_simpleitk,
    "m.seg.nrrd": as_slicer_segments,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_goes_from_a_folder_to_the_right_metrics(new_lab, name):
    save(new_lab.folder / "a/t1.nii", SCAN, AFFINE)
    save(new_lab.folder / "a/expert.nii", CUBE, AFFINE)
    path = new_lab.folder / "a" / name
    if name == "m.img":  # nibabel.save would make it NIfTI
        nib.Spm2AnalyzeImage(HALF, AFFINE).to_filename(path)
    else:
        WRITERS[name](path)
    row = new_lab.open().rows()["a", "m"]
    assert (row["dice"], row["hd_mm"], row["volume_mm3"]) == pytest.approx((0.5, 4, 128)), row


def test_analyze_without_an_orientation_claims_no_side_and_is_not_paired_with_one_that_has(new_lab):
    for case in "ab":
        save(new_lab.folder / case / "expert.nii", CUBE)
        nib.AnalyzeImage(HALF, None).to_filename(new_lab.folder / case / "m.hdr")
    (new_lab.folder / "b/expert.nii").unlink()
    nib.AnalyzeImage(CUBE, None).to_filename(new_lab.folder / "b/expert.hdr")
    rows = new_lab.open().rows()
    assert "left and right may be swapped" in rows["a", "m"]["problem"]
    assert rows["b", "m"]["dice"] == 0.5


@pytest.mark.slow
def test_real_files_of_every_format_read_as_nibabel_or_simpleitk_reads_them(shared):
    files = [path for path in (shared / "data/formats").glob("*/*") if ".img" not in path.name]
    assert len(files) >= 18
    for path in files:
        volume = read_volume(path)
        if path.name.endswith(".nrrd"):
            peer_image = SimpleITK.ReadImage(path)
            values = SimpleITK.GetArrayFromImage(peer_image)
            values = (values.max(axis=-1) if values.ndim == 4 else values).T
            point = np.array(peer_image.TransformIndexToPhysicalPoint((1, 2, 3))) * (-1, -1, 1)
        else:
            is_voi = path.suffix == ".voi"
            peer_image = (
                nib.Nifti1Image.from_bytes(gzip.decompress(path.read_bytes()))
                if is_voi
                else nib.load(path)
            )
            values = peer_image.get_fdata().reshape((*peer_image.shape[:3], -1), order="F")[..., 0]
            point = (peer_image.affine @ (1, 2, 3, 1))[:3]
        our_values = volume.grid.to_stored(volume.scaled(volume.raw))
        assert np.allclose(our_values, values, equal_nan=True, rtol=1e-5), path.name
        assert np.allclose((volume.grid.stored_affine @ (1, 2, 3, 1))[:3], point, atol=1e-3), (
            path.name
        )


def test_real_voi_files_are_not_emptied_by_their_scaling(shared):
    for path in (shared / "data/formats/mricron_voi").glob("*.voi"):
        assert read_mask(path).mask.count == np.count_nonzero(read_volume(path).raw) > 0


def test_slicer_segments_are_picked_by_name(tmp_path):
    as_slicer_segments(tmp_path / "m.seg.nrrd")
    assert read_mask(tmp_path / "m.seg.nrrd", labels=["part 0"]).mask.count == 32
    with pytest.raises(LesionQCError, match="no segment named Lesion; it has part 0, part 1"):
        read_mask(tmp_path / "m.seg.nrrd", labels=["Lesion"])
    with pytest.raises(LesionQCError, match="has no named segments"):
        read_mask(image(CUBE), labels=["Lesion"])


@given(st.data())
def test_a_damaged_file_is_refused_by_name_and_never_read_as_another_mask(tmp_path, data):
    content = bytearray(gzip.compress(image(HALF).to_bytes(), mtime=0))
    index = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[index:]
    else:
        content[index] ^= data.draw(st.integers(1, 255))
    try:
        outcome = read_mask(save(tmp_path / "m.nii.gz", bytes(content))).mask.digest
    except LesionQCError as error:
        outcome = str(error).split()[0]
    assert outcome in ("m.nii.gz", read_mask(image(HALF)).mask.digest)


@pytest.mark.parametrize(
    ("shape", "dtype", "cause"),
    [
        ((30_000,) * 3, np.uint8, "the limit is 300,000,000"),
        ((660,) * 3, np.float64, "inflates to"),
        ((600,) * 3, np.float64, "is cut short"),
    ],
)
def test_a_header_that_promises_too_much_is_refused_under_a_cap(tmp_path, shape, dtype, cause):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(dtype)
    huge = save(tmp_path / "huge.nii.gz", gzip.compress(header.binaryblock + bytes(10**5)))

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1500 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    process = run("compare", huge, huge, check=False, preexec_fn=cap)
    assert process.returncode == 1
    assert cause in process.stderr

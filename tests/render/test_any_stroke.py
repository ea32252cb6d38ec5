"""The first picture shows the lesion, on the contrast that shows it."""

import io

import nibabel as nib
import numpy as np
import pytest
from PIL import Image

from lesionqc import overlay
from lesionqc.render.arrange import arrange
from lesionqc.render.view import View
from tests.render.test_pictures import layers_of
from tests.support.images import CUBE, HALF, SCAN, cube, image, plain, reoriented
from tests.support.lab import ok

SHAPE, AFFINE = (64, 64, 40), np.diag([3.0, 3, 3, 1])
AWAY = np.linalg.norm((np.moveaxis(np.indices(SHAPE), 0, -1) - (32, 32, 20)) / (26, 29, 17), axis=3)
LESION = cube((16, 26, 14), 9, SHAPE)


def greys(scan, mask=LESION):
    """The picture's grey within the lesion, and at its mirror image."""
    layers = layers_of(scan, image(mask, AFFINE), image(mask, AFFINE))
    whole = next(tile for tile in layers.frame.tiles if tile.axis == 2 and not tile.half_mm)
    grey, marked = (
        layer[layers.frame.region_of(whole)] for layer in (layers.scan, layers.masks["m"])
    )
    return grey[marked].mean(), grey[marked[:, ::-1]].mean()


@pytest.mark.parametrize("stored", ["signed", "with an intercept"])
def test_twelve_hounsfield_units_are_plain_to_see(stored):
    units = np.select([AWAY < 0.9, AWAY < 1], [35 - 12.0 * LESION, 1200], -1000).astype(np.int16)
    scan = image(units, AFFINE)
    if stored == "with an intercept":
        scan = image((units + 1024).astype(np.uint16), AFFINE)
        scan.header.set_slope_inter(1, -1024)
        scan = nib.Nifti1Image.from_bytes(scan.to_bytes())
    lesion, normal = greys(scan)
    assert normal - lesion == pytest.approx(36, abs=1)


def slab(lab, scan=""):
    reply = lab.api.get("/cases/a/slabs/2/0", params={"scan": scan})
    across, up, _ = ok(lab.api.get("/cases/a/space"))["shape"]
    return np.asarray(Image.open(io.BytesIO(reply.content)), float).reshape(-1, up, across)[3]


@pytest.mark.parametrize("b_values", [{"a/dwi.bval": "0 1000 995\n"}, {}])
def test_a_diffusion_series_shows_its_high_b_volumes(new_lab, b_values):
    weighted = SCAN // 3 + 100 * CUBE
    series = np.stack([SCAN, weighted, weighted], 3)
    lab = new_lab.open({"a/dwi": series, "a/LINDA": CUBE} | b_values)
    assert "the mean of the 2" in ok(lab.api.get("/cases/a"))["notes"][0]
    assert slab(lab)[3, 3] > slab(lab)[12, 12] + 100


def test_another_contrast_is_placed_by_its_header_alone_or_beside_the_first(new_lab):
    coarse = image(
        np.where(CUBE, 255, SCAN // 4)[::2, ::2, ::2].astype(np.uint8), np.diag([2, 2, 2, 1])
    )
    lab = new_lab.open(plain(a={"m": HALF, "flair": reoriented(coarse, "SPL")}))
    assert ok(lab.api.get("/cases/a"))["scans"] == ["t1", "flair"]
    rows, columns = np.nonzero(slab(lab, "flair") > 200)
    assert (rows.mean(), columns.mean()) == (3, 3)
    looks = ("", "scan=flair", "beside=flair", "scan=adc")
    pictures = [lab.api.get(f"/cases/a/overlay.png?{look}").content for look in looks]
    assert (len(set(pictures)), pictures[0] == pictures[3]) == (3, True)


def test_a_small_lesion_gets_close_ups_and_the_experts_mask_hides_no_cavity():
    speck = cube((20, 26, 16), 2, SHAPE)
    scan = image(np.where(AWAY < 1, 100 - 90 * speck, 0).astype(np.uint8), AFFINE)
    frame = layers_of(scan, image(speck, AFFINE), image(speck, AFFINE)).frame
    close = next(place for place in arrange(frame, [], View()) if place.tile.half_mm)
    assert close.width * 2 / frame.cuts[close.tile].size[0] > 40  # pixels across the lesion
    picture = np.asarray(overlay(scan, image(speck, AFFINE)))
    assert picture[close.top + close.height // 2, close.left + close.width // 2].max() < 40


def test_of_many_clusters_those_that_differ_most_come_first_and_the_rest_are_counted():
    expert = np.zeros(SHAPE, np.uint8)
    expert[12:52:5, 20:45:6, 20] = 1
    expert[30:33, 50:53, 20] = 1
    false = cube((28, 8, 8), 2, SHAPE)
    scan = image(np.uint8(100 * (AWAY < 1)), AFFINE)
    frame = layers_of(scan, image(expert, AFFINE), image(expert | false, AFFINE)).frame
    shown = [tile for tile in frame.tiles if tile.row == "clusters"]
    assert (false[shown[0].point], len(shown), frame.other_clusters) == (1, 18, 41)
    assert any("23 not shown" in place.heading for place in arrange(frame, [], View()))


def test_real_scattered_infarcts_raise_no_hint(new_lab, shared):
    new_lab.folder = shared / "data/isles22"
    assert list(new_lab.open().column("hints").values()) == [[]]

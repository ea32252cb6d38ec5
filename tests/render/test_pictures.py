import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageColor

from lesionqc import overlay
from lesionqc.core.case import CaseFiles, Source
from lesionqc.metrics.shape import Shape
from lesionqc.pipeline.load import load_case
from lesionqc.render.arrange import arrange, pixel_of, voxel_at
from lesionqc.render.layers import Layers
from lesionqc.render.paint import paint_slice
from lesionqc.render.view import MaskStyle, View, colour_at
from tests.support.images import CUBE, EMPTY, HALF, SCAN, cube, image, oblique, reoriented

RED, YELLOW, GREEN = (255, 77, 77), (255, 225, 77), (61, 220, 104)


def where(picture, colour):
    """Rows and columns of a colour, above the legend."""
    return np.nonzero((np.asarray(picture)[:1000] == colour).all(axis=2))


def layers_of(scan, expert, mask):
    images = {"scan": scan, "expert": expert, "m": mask}
    case = CaseFiles("a", "a", Source(("scan",)), Source(("expert",)), {"m": Source(("m",))})
    scene = load_case(case, images.__getitem__).scene
    return Layers.of_case(scene, {name: Shape(aligned) for name, aligned in scene.masks.items()})


@pytest.mark.parametrize("order", ["LAS", "SRP", "PIL"])
def test_the_picture_does_not_depend_on_how_the_files_order_their_axes(order):
    scan, expert, mask = (image(values, oblique((1, 1, 3))) for values in (SCAN, CUBE, HALF))
    other = overlay(reoriented(scan, order), expert, reoriented(mask, order))
    assert np.array_equal(other, overlay(scan, expert, mask))


@pytest.mark.parametrize(
    ("sides", "on_the_left"), [("neurological", True), ("radiological", False)]
)
def test_a_left_lesion_is_drawn_on_the_side_that_the_convention_says(sides, on_the_left):
    rows, columns = where(overlay(image(SCAN), image(CUBE), image(CUBE), sides=sides), RED)
    axial = arrange(layers_of(image(SCAN), image(CUBE), image(CUBE)).frame, [], View())[0]
    inside = (columns < axial.left + axial.width) & (rows < axial.top + axial.height)
    assert (np.median(columns[inside]) < axial.left + axial.width / 2) == on_the_left
    assert np.median(rows[inside]) > axial.top + axial.height / 2  # posterior is down


def test_no_mask_hides_another_that_coincides_with_it():
    picture = overlay(image(SCAN), image(CUBE), {name: image(CUBE) for name in "abc"})
    pixels = [len(where(picture, colour)[0]) for colour in (RED, YELLOW, GREEN)]
    assert min(pixels) > 0.6 * max(pixels) > 100


@pytest.mark.parametrize("count", [9, 50])
def test_the_last_of_many_masks_is_drawn_in_its_own_colour(count):
    masks = [image(EMPTY)] * (count - 1) + [image(CUBE)]
    picture = overlay(image(SCAN), image(CUBE), masks)
    assert len(where(picture, ImageColor.getrgb(colour_at(count - 1)))[0]) > 100
    assert len(where(picture, GREEN)[0]) == 0


@given(st.integers(0, 299), st.integers(0, 199), st.integers(1, 700), st.integers(1, 700))
def test_a_single_voxel_is_drawn_in_its_place_at_any_scale(row, column, width, height):
    grey, bits = np.zeros((2, 300, 200), np.uint8)
    bits[row, column] = 1
    picture = paint_slice(grey, bits, [MaskStyle("m", "m", "#ff4d4d")], (width, height), View())
    rows, columns = where(picture, RED)
    assert rows.mean() == pytest.approx((row + 0.5) * height / 300, abs=1.5)
    assert columns.mean() == pytest.approx((column + 0.5) * width / 200, abs=1.5)


def test_a_single_stray_voxel_gets_a_slice_of_its_own():
    layers = layers_of(image(SCAN), image(CUBE), image(HALF | cube((14, 13, 12), 1)))
    (stray,) = (tile for tile in layers.frame.tiles if tile.row == "clusters")
    assert stray.point == (16, 15, 14)
    assert layers.masks["m"][layers.frame.region_of(stray)].sum() == 1


def test_the_strip_covers_the_head_even_where_every_mask_is_empty():
    tiles = layers_of(image(SCAN), image(EMPTY), image(EMPTY)).frame.tiles
    levels = [tile.point[2] for tile in tiles if tile.row == "strip"]
    assert (min(levels) <= 1, max(levels) >= 18, max(np.diff(levels))) == (True, True, 2)


def test_thick_slices_are_true_to_scale():
    thick = [image(values, np.diag([1, 1, 5, 1])) for values in (SCAN, CUBE, HALF)]
    coronal = arrange(layers_of(*thick).frame, [], View())[1]
    assert coronal.height / coronal.width == pytest.approx(5, rel=0.06)


@pytest.mark.parametrize("sides", ["neurological", "radiological"])
def test_a_click_on_a_tiles_point_gives_that_voxel(sides):
    frame, view = (
        layers_of(image(SCAN), image(cube((1, 6, 9))), image(HALF)).frame,
        View(sides=sides),
    )
    for place in arrange(frame, [], view):
        assert (
            tuple(voxel_at(frame, place, *pixel_of(frame, place, view), view)) == place.tile.point
        )


def test_masks_survive_the_cache_exactly():
    layers = layers_of(image(SCAN), image(CUBE), image(HALF))
    assert np.array_equal(Layers.from_bytes(layers.to_bytes()).masks["m"], layers.masks["m"])

"""Atlases and their tables of names, as they are published."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from nilearn.image import load_img, resample_to_img

from lesionqc.anatomy.atlas import Atlas, without_side
from lesionqc.anatomy.template import STANDARD_GRID
from lesionqc.core.errors import InputError
from lesionqc.imaging.mask import Mask
from lesionqc.services.cohort.atlas_files import read_atlas
from lesionqc.tables.labels import names_of
from tests.support.heads import LEFT, ball
from tests.support.images import image, save, write_tree

NEAR_THE_ORIGIN = from_matvec(np.eye(3), (-10, -10, 10))
TWO_REGIONS = np.repeat(np.uint8([1, 2]), 10)[:, None, None] * np.ones((20, 8, 8), np.uint8)
COVERING_LESION = Mask.of(ball((0, -6, 14), 30), STANDARD_GRID)
TABLES = {
    "bids.tsv": "index\tabbreviation\tname\n1\tA\tLeft one\n2\tB\tRight one\n",
    "excel.csv": "\ufeffRegion;Value\r\nLeft one;1\r\nRight one;2\r\n",
    "freesurfer.txt": "# No. Label Name: R G B A\n0 Unknown 0 0 0 0\n"
    "1  Left one 2 9 9 0\n2  Right one 1 9 9 0\n",
    "snap.label": '# IDX R G B A VIS MSH LABEL\n 0 0 0 0 0 0 0 "Clear Label"\n'
    ' 1 2 0 0 1 1 1 "Left one"\n 2 1 0 0 1 1 1 "Right one"\n',
    "aal.txt": "7 Left one 1\n8 Right one 2\n",
    "pandas.csv": ",id,name\n0,1,Left one\n1,2,Right one\n2,3,Other\n",
    "rows.csv": "row,index,name\n1,2,Right one\n2,1,Left one\n",
    "headed.txt": "Region\nLeft one\nRight one\n",
    "r.csv": '"","label","name"\n"1",2,"Right one"\n"2",1,"Left one"\n',
    "colours.tsv": "index\tregion\tcolor\n1\tLeft one\t#ff0000\n2\tRight one\t#00ff00\n",
    "names.txt": "Background\nLeft one\nRight one\n",
    "fsl.xml": "<atlas><header><type>Probabilistic</type></header><data>"
    '<label index="0" x="1">Left one</label><label index="1">Right one</label></data></atlas>',
    "aal.xml": "<atlas><label><index>1</index><name>Left one</name></label>"
    "<label><index>2</index><name>Right one</name></label></atlas>",
}


@pytest.mark.parametrize("name", TABLES)
def test_every_kind_of_table_gives_the_same_names(tmp_path, name):
    names = names_of([1, 2], save(tmp_path / name, TABLES[name]))
    assert (names[1], names[2]) == ("Left one", "Right one")


@given(st.text(' \t\n,;"#<>/=12ab²', max_size=60), st.sampled_from(["a.txt", "a.xml"]))
def test_any_table_gives_every_name_or_a_clear_error(tmp_path, text, name):
    try:
        names = names_of([1, 2], save(tmp_path / name, text))
    except InputError as error:
        names = dict.fromkeys([1, 2] * (name in str(error)))
    assert names.keys() >= {1, 2}


@pytest.mark.slow
def test_labels_volumes_and_a_folder_give_the_same_load(tmp_path):
    left, right = np.uint8(TWO_REGIONS == 1), np.uint8(TWO_REGIONS == 2)
    files = {
        "labels": TWO_REGIONS,
        "volumes": np.stack([left, right], -1),
        "rois/a": left,
        "rois/b": 255 * right,
    }
    write_tree(tmp_path, {name: image(values, NEAR_THE_ORIGIN) for name, values in files.items()})
    for name in ("labels.nii.gz", "volumes.nii.gz", "rois"):
        atlas = Atlas.from_bytes(read_atlas(tmp_path / name).atlas.to_bytes())
        assert atlas.load_mm3(COVERING_LESION).tolist() == [640, 640]


@pytest.mark.parametrize("scale", [1, 100])
def test_a_probabilistic_region_counts_each_voxel_by_its_probability(tmp_path, scale):
    chances = np.random.default_rng(0).integers(1, 91, TWO_REGIONS.shape) / 100
    atlas_file = read_atlas(
        save(tmp_path / "tract.nii", np.float32(chances * scale), NEAR_THE_ORIGIN)
    )
    assert atlas_file.atlas.load_mm3(COVERING_LESION) == pytest.approx([chances.sum()], rel=0.002)
    assert "weighted by probability" in atlas_file.in_words


def test_swapped_sides_and_a_table_of_another_atlas_are_refused(tmp_path):
    write_tree(
        tmp_path,
        {
            "a": image(TWO_REGIONS, NEAR_THE_ORIGIN),
            "b.txt": "2 LeftACA\n1 RightACA",
            "c.txt": "1 A\n5 B",
        },
    )
    with pytest.raises(InputError, match="left and right swapped"):
        read_atlas(tmp_path / "a.nii.gz", tmp_path / "b.txt")
    with pytest.raises(InputError, match="no name for the atlas's label 2"):
        read_atlas(tmp_path / "a.nii.gz", tmp_path / "c.txt")
    assert read_atlas(tmp_path / "a.nii.gz").atlas.names == ["region 1", "region 2"]


@pytest.mark.slow
def test_the_arterial_atlas_agrees_with_nilearn_and_a_wrong_header_is_refused(shared, tmp_path):
    path, lesion = shared / "data/atlases/ArterialAtlas_MNI.nii.gz", ball(LEFT, 25)
    atlas = read_atlas(path).atlas
    nilearn_labels = resample_to_img(
        path, image(np.uint8(lesion), STANDARD_GRID.affine), "nearest"
    ).get_fdata()
    load = atlas.load_mm3(Mask.of(lesion, STANDARD_GRID))
    assert (
        load.tolist() == np.bincount(nilearn_labels[lesion].astype(int), minlength=33)[1:].tolist()
    )
    assert without_side(atlas.names[load.argmax()]).endswith("pars of middle cerebral artery")
    original = load_img(path)
    save(
        tmp_path / "moved.nii",
        original.get_fdata(),
        from_matvec(np.eye(3), (0, 18, 0)) @ original.affine,
    )
    for wrong_path in (path.with_name("ArterialAtlas.nii.gz"), tmp_path / "moved.nii"):
        with pytest.raises(InputError, match="does not lie on the template's brain"):
            read_atlas(wrong_path)


def test_a_number_within_a_name_stays_in_it(tmp_path):
    table = save(tmp_path / "a.txt", "1 Area 4 L\n2 Insula R\n")
    assert names_of([1, 2], table) == {1: "Area 4 L", 2: "Insula R"}

"""Scans that are no proper head give numbers or a plain refusal, and never a NaN."""

import numpy as np
import pytest

from lesionqc.anatomy.coarse import CoarseScan
from lesionqc.anatomy.rigid import fit_rigid
from lesionqc.anatomy.template import COARSE, template
from lesionqc.anatomy.tissue import as_tissue, normal_tissue
from lesionqc.core.errors import InputError
from lesionqc.imaging.read import read_volume
from lesionqc.pipeline.register import register_scan
from tests.support.heads import NATIVE, SHAPE
from tests.support.images import image

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_where_the_templates_brain_lies_on_blank_background_there_is_no_tissue():
    """A wrong header does this. The step to the blank part is taken for a sharp bias."""
    y_mm = template().points[..., 1]
    tissue = as_tissue(np.where(y_mm < 10, 300 * template().t1, 0), has_skull=False)
    assert np.isfinite(tissue).all()
    assert not tissue[y_mm >= 10].any()
    covered = template().brain & (y_mm < 0)
    assert np.corrcoef(tissue[covered], normal_tissue()[covered])[0, 1] > 0.9


@pytest.mark.parametrize("level", [0, 7.1, np.nan])
def test_a_constant_scan_is_refused(level):
    scan = read_volume(image(np.full(SHAPE, level, np.float32), NATIVE))
    with pytest.raises(InputError, match="holds no head"):
        register_scan(scan, "t1")


def test_a_blank_scan_cannot_follow_a_t1():
    t1, blank = (CoarseScan(values, COARSE) for values in (template().t1, 0 * template().t1))
    with pytest.raises(InputError, match="is blank"):
        fit_rigid(t1, blank, np.eye(4), template().points[template().brain][::99])


def test_noise_has_no_bias_to_flatten():
    noise = np.float32(np.random.default_rng(0).random((20, 20, 20)) < 0.8)
    scan = CoarseScan(noise, COARSE.box(np.zeros(3, int), np.array(noise.shape)))
    assert np.array_equal(scan.flattened().values, noise)

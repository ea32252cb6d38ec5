"""Fitting the detector. Only the script's main block writes to the package."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_strokes import Material
from benchmarks.size import TINY
from lesionqc.anatomy.detector import Detector, detector
from lesionqc.anatomy.template import template
from tests.support.heads import dice

pytestmark = pytest.mark.slow


def plain_stroke(material, seed, *, healthy):
    """Stand in for the simulation, which is slow, and which the part `detection` runs."""
    brain = material.brains[0]
    lesion = material.shapes[0] & template().brain & (not healthy)
    noise = np.random.default_rng(seed).normal(0, 0.03, brain.shape).astype(np.float32)
    return np.where(lesion, brain / 10, brain) + noise, lesion


def shapes_of(model):
    layers = [layer.shape for network in model.networks for layer in network]
    return model.means.shape, model.variances.shape, layers


def test_a_newly_fitted_detector_finds_its_lesion_and_has_the_form_of_the_shipped_one(
    shared, monkeypatch, tmp_path
):
    from benchmarks import fit_detector  # scikit-learn would slow the start of every test process

    monkeypatch.setattr(fit_detector, "simulate", plain_stroke)
    size = replace(TINY, most_registrations=0)  # the template is then the only brain
    fit_detector.fit_detector(size).save(tmp_path / "detector.npz")

    fitted = Detector.load(tmp_path / "detector.npz")
    assert shapes_of(fitted) == shapes_of(detector())
    tissue, lesion = plain_stroke(Material.read(size, held_out=False), 99, healthy=False)
    assert dice(fitted.abnormality(tissue) > 0.5, lesion) > 0.8

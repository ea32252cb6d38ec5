"""Fit the detector to simulated strokes, and write its weights into the package."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.simulated_strokes import Material, simulate
from benchmarks.size import FULL, Size
from lesionqc.anatomy.detector import WEIGHTS_FILE, Detector, Network
from lesionqc.anatomy.features import TISSUE_FEATURES, context_of, features_of, judged
from lesionqc.imaging.grid import Array

_CASES = 320
_HEALTHY_EVERY = 6  # one case in this many has no stroke
_BAYES_SAMPLING = 20  # the naive Bayes classifier learns from one voxel in this many

_NETWORKS = 2
_HIDDEN_LAYERS = (48, 24)
_L2_PENALTY, _BATCH_VOXELS, _EPOCHS = 0.02, 512, 12

# How a network's voxels are drawn. An ordinary voxel has a weight of 1.
_VOXELS_PER_CASE = 3000
_SUSPECT_CHANCE, _SUSPECT_WEIGHT = 0.1, 20
_NEAR_VOXELS = 3
_MIN_NEAR_WEIGHT = 12
_NEAR_TOTAL_WEIGHT, _NEAR_PADDING_VOXELS = 70_000, 200  # shared out, so that small lesions count


class _Case(NamedTuple):
    features: Array  # of the judged voxels: float16, shape (voxels, features)
    lesion: Array  # boolean, on the coarse grid


def fit_detector(size: Size) -> Detector:
    """Return a detector that is fitted to newly simulated cases."""
    material, random = Material.read(size, held_out=False), np.random.default_rng(0)
    cases = [_simulated_case(material, seed) for seed in range(size.cases(_CASES))]
    detector = _fit_naive_bayes(cases)
    for _ in range(_NETWORKS):
        samples = [_sample_voxels(detector, case, random) for case in cases]
        features, truth = map(np.concatenate, zip(*samples, strict=True))
        detector = replace(detector, networks=[*detector.networks, _fit_network(features, truth)])
    return detector


def _simulated_case(material: Material, seed: int) -> _Case:
    tissue, lesion = simulate(material, seed, healthy=seed % _HEALTHY_EVERY == 0)
    return _Case(features_of(tissue).astype(np.float16), lesion)


def _fit_naive_bayes(cases: list[_Case]) -> Detector:
    """Return a detector that has no networks yet."""
    features = np.concatenate(
        [case.features[::_BAYES_SAMPLING, :TISSUE_FEATURES] for case in cases]
    )
    truth = np.concatenate([case.lesion[judged()][::_BAYES_SAMPLING] for case in cases])
    classes = [features[truth == is_lesion].astype(np.float32) for is_lesion in (False, True)]
    means = np.array([rows.mean(axis=0) for rows in classes])
    variances = np.array([rows.var(axis=0) for rows in classes])
    return Detector(means, variances, [])


def _sample_voxels(
    detector: Detector, case: _Case, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return the next network's inputs at some voxels, shape (n, inputs), and which are lesion.

    Most lie near the lesion or the detector's guess, so that small lesions and mistakes count.
    """
    features = case.features.astype(np.float32)
    guess = detector.chances(features)
    near = ndimage.binary_dilation(case.lesion, iterations=_NEAR_VOXELS)[judged()]
    near_weight = max(_MIN_NEAR_WEIGHT, _NEAR_TOTAL_WEIGHT / (near.sum() + _NEAR_PADDING_VOXELS))
    weights = 1 + _SUSPECT_WEIGHT * (guess > _SUSPECT_CHANCE) + near * near_weight
    indices = random.choice(len(guess), _VOXELS_PER_CASE, p=weights / weights.sum())
    return np.hstack([features, context_of(guess)])[indices], case.lesion[judged()][indices]


def _fit_network(features: Array, truth: Array) -> Network:
    """Return a network's layers. The first one has the scaling of the features folded in."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    model = MLPClassifier(
        _HIDDEN_LAYERS,
        alpha=_L2_PENALTY,
        batch_size=_BATCH_VOXELS,
        max_iter=_EPOCHS,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it stops early
        model.fit((features - mean) / spread, truth)
    weights, biases = model.coefs_, model.intercepts_
    biases[0] = biases[0] - mean / spread @ weights[0]
    weights[0] = weights[0] / spread[:, None]
    return [np.vstack(layer).astype(np.float32) for layer in zip(weights, biases, strict=True)]


if __name__ == "__main__":
    fit_detector(FULL).save(WEIGHTS_FILE)

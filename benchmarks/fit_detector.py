"""Fit the detector to simulated strokes, and write its weights into the package."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import ndimage
from sklearn.neural_network import MLPClassifier

from benchmarks.simulated_strokes import simulate
from lesionqc.anatomy.detector import WEIGHTS_FILE, Detector, Network
from lesionqc.anatomy.features import TISSUE_FEATURES, context_of, features_of, judged

CASES, VOXELS_PER_CASE = 320, 3000


def fit(cases: list[tuple[np.ndarray, np.ndarray]]) -> Detector:
    """Each case is the features of its judged voxels, and its lesion."""
    random = np.random.default_rng(0)
    pairs = [(rows[::20, :TISSUE_FEATURES], lesion[judged()][::20]) for rows, lesion in cases]
    rows, truth = map(np.concatenate, zip(*pairs, strict=True))
    classes = [rows[truth == is_lesion].astype(np.float32) for is_lesion in (False, True)]
    found = Detector(*(np.array([of(own, 0) for own in classes]) for of in (np.mean, np.var)), [])
    for _ in range(2):
        samples = [
            _sample(found, rows.astype(np.float32), lesion, random) for rows, lesion in cases
        ]
        network = _network(*map(np.concatenate, zip(*samples, strict=True)))
        found = replace(found, networks=[*found.networks, network])
    return found


def _sample(
    so_far: Detector, features: np.ndarray, lesion: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Take most voxels near the lesion or the last guess, so small lesions and mistakes count."""
    guess, near = so_far.chances(features), ndimage.binary_dilation(lesion, iterations=3)[judged()]
    weights = 1 + 20 * (guess > 0.1) + near * max(12, 70_000 / (near.sum() + 200))
    chosen = random.choice(len(guess), VOXELS_PER_CASE, p=weights / weights.sum())
    return np.hstack([features, context_of(guess)])[chosen], lesion[judged()][chosen]


def _network(rows: np.ndarray, truth: np.ndarray) -> Network:
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    model = MLPClassifier((48, 24), alpha=0.02, batch_size=512, max_iter=12, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # it is meant to stop early
        model.fit((rows - mean) / spread, truth)
    weights, biases = model.coefs_, model.intercepts_
    weights[0], biases[0] = weights[0] / spread[:, None], biases[0] - mean / spread @ weights[0]
    return [np.vstack(layer).astype(np.float32) for layer in zip(weights, biases, strict=True)]


def simulated_case(seed: int) -> tuple[np.ndarray, np.ndarray]:
    tissue, lesion = simulate(seed, held_out=False, healthy=seed % 6 == 0)
    return features_of(tissue).astype(np.float16), lesion


if __name__ == "__main__":
    fit([simulated_case(seed) for seed in range(CASES)]).save(WEIGHTS_FILE)

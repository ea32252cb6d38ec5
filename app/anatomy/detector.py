"""How abnormal each voxel of a registered T1 looks, from 0 to 1.

A naive Bayes classifier makes a first guess. Two small networks then refine it, each seeing the
guess before it in the neighbourhood. `python -m benchmarks.fit_detector` fits all three.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from ..imaging.grid import Array
from .features import TISSUE_FEATURES, context_of, features_of, on_the_grid

WEIGHTS_FILE = Path(__file__).with_name("detector.npz")

Network = list[Array]  # each layer's weights, with its biases as the last row


@dataclass(frozen=True)
class Detector:
    means: Array  # of the tissue features, in normal tissue and in lesions
    variances: Array
    networks: list[Network]

    def abnormality(self, tissue: Array) -> Array:
        return on_the_grid(self.chances(features_of(tissue)))

    def chances(self, features: Array) -> Array:
        apart = np.square(features[:, None, :TISSUE_FEATURES] - self.means) / self.variances
        normal, lesion = -0.5 * (apart + np.log(self.variances)).sum(axis=2).T
        guess = expit(lesion - normal - 3)  # few voxels are lesion
        for network in self.networks:
            guess = _through(network, np.hstack([features, context_of(guess)]))
        return np.asarray(guess)

    def save(self, path: Path) -> None:
        layers = {
            f"{n} {k}": own for n, net in enumerate(self.networks) for k, own in enumerate(net)
        }
        np.savez_compressed(path, means=self.means, variances=self.variances, **layers)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            networks = [[stored[key] for key in stored if key.startswith(n)] for n in ("0 ", "1 ")]
            return cls(stored["means"], stored["variances"], networks)


@cache
def detector() -> Detector:
    return Detector.load(WEIGHTS_FILE)


def _through(network: Network, rows: Array) -> Array:
    for layer in network[:-1]:
        rows = np.maximum(rows @ layer[:-1] + layer[-1], 0)
    return np.asarray(expit(rows @ network[-1][:-1, 0] + network[-1][-1, 0]))

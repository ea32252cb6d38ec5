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

_NETWORKS = 2
_PRIOR_LOG_ODDS = -3  # few voxels are lesion


@dataclass(frozen=True)
class Detector:
    """The fitted numbers of the naive Bayes classifier and of the networks."""

    means: Array  # of the tissue features, in normal tissue and in lesions
    variances: Array
    networks: list[Network]

    def abnormality(self, tissue: Array) -> Array:
        """Return each voxel's chance of being lesion. Both arrays lie on the coarse grid."""
        return on_the_grid(self.chances(features_of(tissue)))

    def chances(self, features: Array) -> Array:
        """Return the chance of lesion, shape (n,), for each row that `features_of` gives."""
        squared_z = np.square(features[:, None, :TISSUE_FEATURES] - self.means) / self.variances
        log_if_normal, log_if_lesion = -0.5 * (squared_z + np.log(self.variances)).sum(axis=2).T
        chances = expit(log_if_lesion - log_if_normal + _PRIOR_LOG_ODDS)
        for network in self.networks:
            chances = _predict(network, np.hstack([features, context_of(chances)]))
        return np.asarray(chances)

    def save(self, path: Path) -> None:
        """Write an .npz file, in which a layer's key is its network's index and its own."""
        layers = {
            f"{network_index} {layer_index}": layer
            for network_index, network in enumerate(self.networks)
            for layer_index, layer in enumerate(network)
        }
        np.savez_compressed(path, means=self.means, variances=self.variances, **layers)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            networks = [
                [arrays[key] for key in arrays if key.startswith(f"{network_index} ")]
                for network_index in range(_NETWORKS)
            ]
            return cls(arrays["means"], arrays["variances"], networks)


@cache
def detector() -> Detector:
    """Return the detector that comes with lesionqc."""
    return Detector.load(WEIGHTS_FILE)


def _predict(network: Network, rows: Array) -> Array:
    """Return a network's output from 0 to 1, shape (n,), for n rows of inputs."""
    for layer in network[:-1]:
        rows = np.maximum(rows @ layer[:-1] + layer[-1], 0)
    return np.asarray(expit(rows @ network[-1][:-1, 0] + network[-1][-1, 0]))

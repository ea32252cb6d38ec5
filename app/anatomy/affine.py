"""The affine from the template to a scan of any contrast, with or without its skull.

The scan is explained as a mix of the template's tissues, each with a brightness of its own. The
best affine leaves the least unexplained. Only the brain and a thin rim around it are looked at, and
the search starts from the size that this head's brain must have, so the skull is never fitted.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ..core.errors import InputError
from ..imaging.grid import Array
from .coarse import CoarseScan
from .skull import HeadSize
from .template import blurred, template

_CENTRE = np.array([0, -20, 10])  # of the template's brain
_TEMPLATE_WIDTH_MM, _TEMPLATE_LENGTH_MM, _BELOW_THE_TOP_MM = 144, 180, 72
_SCALP_MM = 13  # with the skull, on each side
_RIM_MM = 5
_LITTLE_EXPLAINED = 0.15
# The parameters: a shift, a rotation, the logarithms of three scales, and three shears.
_STEPS = np.repeat([5, 0.08, 0.06, 0.06], 3)
# How far real brains are from the start. The two shears that tell left from right are held tight:
# they are small in any real brain, and single gyri could otherwise decide them.
_FREEDOM = np.array([*[np.inf] * 6, 0.1, 0.1, 0.1, 0.007, 0.007, 0.05])


@dataclass(frozen=True)
class Affine:
    matrix: Array  # from the template's millimetres to the scan's
    has_skull: bool
    explained: float  # by the tissues, of the variance inside the brain that no bias field explains
    brightness: Array  # of fluid, grey matter and white matter

    @property
    def looks_like_a_t1(self) -> bool:
        fluid, grey, white = self.brightness
        return bool(fluid < 0.75 * white and grey < 0.9 * white)


@dataclass(frozen=True, eq=False)
class _Level:
    points: Array
    design: Array  # the tissues at each point, and a smooth bias field
    depth_mm: Array


def fit_affine(scan: CoarseScan) -> Affine:
    """If the tissues explain little, the cause may be a bias that no smooth field describes."""
    found = _fit(scan)
    if found.explained < _LITTLE_EXPLAINED:
        found = max(found, _fit(scan.flattened()), key=lambda own: own.explained)
    return found


def _fit(scan: CoarseScan) -> Affine:
    start, has_skull = _first_guess(scan)
    # The root halves any bias field, and keeps the edges.
    rough, fine = CoarseScan(np.sqrt(scan.values), scan.grid).blurred(4), scan.blurred(1.5)
    tries = [_refined(rough, _level(4, 8), pose, start, 8) for pose in _best_poses(rough, start)]
    pose = min(tries, key=lambda tried: tried[1])[0]
    pose, _ = _refined(rough, _level(4, 8), pose, start, 12)
    pose, _ = _refined(fine, _level(2, 4), pose, start, 8)

    level, matrix = _level(2, 4), _matrix(pose)
    places = apply_affine(matrix, level.points)
    inside = scan.holds(places) & (level.depth_mm > _RIM_MM)
    values, design = fine.at(places[inside]), level.design[inside, 1:]
    x, y, z = (level.points[inside] / 80).T
    smooth = np.column_stack([np.ones_like(x), x, y, z, x * x, y * y, z * z, y * z])
    without, with_tissues = (
        np.var(values - own @ np.linalg.lstsq(own, values)[0])
        for own in (smooth, np.hstack([smooth, design[:, :3]]))
    )
    brightness = np.linalg.lstsq(design, values)[0][:3]
    return Affine(
        matrix, has_skull, float(1 - with_tissues / without if without else 0), brightness
    )


def _first_guess(scan: CoarseScan) -> tuple[Array, bool]:
    """Place the brain under the top of the head, whatever there is of the neck."""
    head = HeadSize.of(scan)
    width, length = head.width_mm, head.length_mm
    if min(width, length) < 90 or max(width, length) > 260:
        raise InputError(f"the head is {width:.0f} by {length:.0f} mm, and so not an adult's")
    scalp = _SCALP_MM if head.has_skull else 0
    scale = np.sqrt(
        (width - 2 * scalp) * (length - 2 * scalp) / (_TEMPLATE_WIDTH_MM * _TEMPLATE_LENGTH_MM)
    )
    centre = (*head.middle_mm, head.top_mm - scalp - scale * _BELOW_THE_TOP_MM)
    return np.array([*centre, 0, 0, 0, *[np.log(scale)] * 3, 0, 0, 0]), head.has_skull


def _best_poses(scan: CoarseScan, start: Array) -> list[Array]:
    """Try heads that nod, tilt and turn. Return the few that fit best."""
    level, sideways = _level(4, 14), (-0.3, 0, 0.3)
    nods, shifts = np.linspace(-0.6, 0.6, 7), (-10, 0, 10)
    poses = np.tile(start, (len(nods) * 81, 1))
    poses[:, 1:6] += list(product(shifts, shifts, nods, sideways, sideways))
    basis = np.linalg.qr(level.design[:, :4])[0]
    values = scan.at(np.stack([apply_affine(_matrix(pose), level.points) for pose in poses]))
    left = np.var(values - values @ basis @ basis.T, axis=1) / (np.var(values, axis=1) + 1e-12)
    by_nod = left.reshape(9, len(nods), 9)
    best = [
        np.flatnonzero(left == by_nod[:, part].min())[0]
        for part in (np.s_[:3], np.s_[2:5], np.s_[4:])
    ]
    return list(poses[np.unique(best)])


def _refined(
    scan: CoarseScan, level: _Level, pose: Array, start: Array, rounds: int
) -> tuple[Array, float]:
    """A robust loss keeps a lesion from pulling. What lies outside of the scan does not count."""
    seen = scan.holds(apply_affine(_matrix(pose), level.points))
    if seen.mean() < 0.3:
        raise InputError("the scan covers too little of the brain")
    points, basis = level.points[seen], np.linalg.qr(level.design[seen])[0]
    prior = 0.02 * np.sqrt(len(points)) / _FREEDOM

    def misfit(steps: Array) -> Array:
        tried = pose + steps * _STEPS
        values = scan.at(apply_affine(_matrix(tried), points))
        left = (values - basis @ (basis.T @ values)) / (values.std() or 1)
        return np.concatenate([left / (1 + np.square(left / 0.6)) ** 0.25, prior * (tried - start)])

    def slopes(steps: Array) -> Array:
        here = misfit(steps)
        return np.transpose([(misfit(steps + 0.1 * along) - here) / 0.1 for along in np.eye(12)])

    found = least_squares(misfit, np.zeros(12), slopes, method="lm", max_nfev=rounds, ftol=2e-4)
    return pose + found.x * _STEPS, found.cost / len(points)


def _matrix(pose: Array) -> Array:
    shape = np.diag(np.exp(pose[6:9]))
    shape[np.triu_indices(3, 1)] = pose[9:]
    linear = Rotation.from_rotvec(pose[3:6]).as_matrix() @ shape
    return np.asarray(from_matvec(linear, pose[:3] - linear @ _CENTRE))


@cache
def _level(sigma_mm: float, apart_mm: int) -> _Level:
    own, every = template(), np.s_[:: apart_mm // 2]
    used = np.zeros(own.t1.shape, bool)
    used[every, every, every] = True
    used &= own.depth_mm > -_RIM_MM
    fluid = np.maximum(own.share - own.grey - own.white, 0)
    tissues = [blurred(one, sigma_mm)[used] for one in (1 - own.share, fluid, own.grey, own.white)]
    x, y, z = ((own.points[used] - _CENTRE) / 80).T
    bias = (tissues[2] + tissues[3]) * np.array([x, y, z, y * y - x * x, z * z - x * x, y * z])
    return _Level(own.points[used], np.transpose([*tissues, *bias]), own.depth_mm[used])

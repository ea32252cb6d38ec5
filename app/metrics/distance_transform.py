"""The distance transform behind the surface distances."""

import numpy as np

from ..imaging.grid import Array
from .compiling import compiled

_FAR = 2**29  # slices; stands for a column that holds no target


@compiled
def nearest_squared(sources: Array, targets: Array, weights: Array) -> Array:
    """A separable distance transform, carried out only where the sources need it.

    For each plane of sources, find the nearest target along z in every column. For each row of
    sources, fold in neighbouring rows until none can be nearer. For each source, do so along x.
    """
    count, nx, ny = targets.shape[1], targets[0].max() + 1, targets[1].max() + 1
    below = np.full(ny * nx, -_FAR, np.int32)  # per column, the z of the last target passed
    above = np.full(ny * nx, _FAR, np.int32)  # and of the next one to come
    following = np.empty(count, np.int32)
    for t in range(count - 1, -1, -1):
        column = targets[1, t] * nx + targets[0, t]
        following[t] = above[column]
        above[column] = targets[2, t]

    squared = np.empty(sources.shape[1])
    plane, row = np.empty(ny * nx), np.empty(nx)
    passed = first = 0
    while first < len(squared):
        y, z = sources[1, first], sources[2, first]
        if first == 0 or z != sources[2, first - 1]:
            while passed < count and targets[2, passed] <= z:
                column = targets[1, passed] * nx + targets[0, passed]
                below[column], above[column] = targets[2, passed], following[passed]
                passed += 1
            for column in range(ny * nx):
                gap = float(min(z - below[column], above[column] - z))
                plane[column] = weights[2] * gap * gap
        last = first
        while last < len(squared) and sources[1, last] == y and sources[2, last] == z:
            last += 1

        row[:] = 1e30
        home = min(max(y, 0), ny - 1)
        done, reach = 0, 2
        while True:
            for step in range(done, reach):
                for other in (home - step, home + step + 1):
                    if 0 <= other < ny:
                        cost = weights[1] * (other - y) ** 2
                        values = plane[other * nx : (other + 1) * nx]
                        for x in range(nx):
                            row[x] = min(row[x], values[x] + cost)
            worst = 0.0
            for s in range(first, last):
                own = sources[0, s]
                centre = min(max(own, 0), nx - 1)
                best = 1e30
                for x in range(centre, nx):
                    cost = weights[0] * (x - own) ** 2
                    if cost >= best:
                        break
                    best = min(best, row[x] + cost)
                for x in range(centre - 1, -1, -1):
                    cost = weights[0] * (x - own) ** 2
                    if cost >= best:
                        break
                    best = min(best, row[x] + cost)
                squared[s] = best
                worst = max(worst, best)
            needed = min(np.sqrt(worst / weights[1]) - abs(home - y), ny)
            if needed <= reach:
                break
            done, reach = reach, int(needed) + 1
        first = last
    return squared

"""The distance transform behind the surface distances."""

import numpy as np

from ..imaging.grid import Array
from .compiling import compiled

_FAR_SLICES = 2**29  # stands for a column that holds no target
_FAR_MM2 = 1e30  # stands for infinity, which Numba's fast mathematics does not allow
_FIRST_REACH_ROWS = 2


@compiled
def nearest_squared(sources: Array, targets: Array, squared_spacing: Array) -> Array:
    """Return the squared distance in mm², shape (n,), from each source to the nearest target.

    Both are voxel indices with x, y and z first, sorted by z, then y, then x. No target's index
    is negative.

    This is a separable distance transform, carried out only where the sources need it. For each
    plane of sources, find the nearest target along z in every column. For each row of sources,
    fold in neighbouring rows until none can be nearer. For each source, do so along x.
    """
    target_count, nx, ny = targets.shape[1], targets[0].max() + 1, targets[1].max() + 1
    z_below = np.full(ny * nx, -_FAR_SLICES, np.int32)  # per column, of the last target passed
    z_above = np.full(ny * nx, _FAR_SLICES, np.int32)  # and of the next one to come
    z_of_next = np.empty(target_count, np.int32)  # per target, of the next in its column
    for target in range(target_count - 1, -1, -1):
        column = targets[1, target] * nx + targets[0, target]
        z_of_next[target] = z_above[column]
        z_above[column] = targets[2, target]

    squares = np.empty(sources.shape[1])
    plane, row = np.empty(ny * nx), np.empty(nx)
    target = start = 0
    while start < len(squares):
        y, z = sources[1, start], sources[2, start]
        if start == 0 or z != sources[2, start - 1]:
            while target < target_count and targets[2, target] <= z:
                column = targets[1, target] * nx + targets[0, target]
                z_below[column], z_above[column] = targets[2, target], z_of_next[target]
                target += 1
            for column in range(ny * nx):
                gap = float(min(z - z_below[column], z_above[column] - z))
                plane[column] = squared_spacing[2] * gap * gap
        stop = start
        while stop < len(squares) and sources[1, stop] == y and sources[2, stop] == z:
            stop += 1

        row[:] = _FAR_MM2
        nearest_y = min(max(y, 0), ny - 1)
        last_reach, reach = 0, _FIRST_REACH_ROWS
        while True:
            for step in range(last_reach, reach):
                for row_y in (nearest_y - step, nearest_y + step + 1):
                    if 0 <= row_y < ny:
                        cost = squared_spacing[1] * (row_y - y) ** 2
                        plane_row = plane[row_y * nx : (row_y + 1) * nx]
                        for x in range(nx):
                            row[x] = min(row[x], plane_row[x] + cost)
            largest_square = 0.0
            for source in range(start, stop):
                source_x = sources[0, source]
                nearest_x = min(max(source_x, 0), nx - 1)
                square = _FAR_MM2
                for x in range(nearest_x, nx):
                    cost = squared_spacing[0] * (x - source_x) ** 2
                    if cost >= square:
                        break
                    square = min(square, row[x] + cost)
                for x in range(nearest_x - 1, -1, -1):
                    cost = squared_spacing[0] * (x - source_x) ** 2
                    if cost >= square:
                        break
                    square = min(square, row[x] + cost)
                squares[source] = square
                largest_square = max(largest_square, square)
            full_reach = min(np.sqrt(largest_square / squared_spacing[1]) - abs(nearest_y - y), ny)
            if full_reach <= reach:
                break
            last_reach, reach = reach, int(full_reach) + 1
        start = stop
    return squares

"""The scans that several tests share. Each is read, registered and mapped once in a process."""

from functools import cache

import numpy as np
import pytest

from lesionqc.anatomy.template import standard_image
from lesionqc.imaging.read import read_volume
from lesionqc.pipeline.detect import abnormality_of
from lesionqc.pipeline.register import register_scan
from tests.support.heads import in_native_space

shares_real_scans = pytest.mark.xdist_group("real_scans")  # so that one process runs them all


@cache
def registration_of(path):
    return register_scan(read_volume(path), "t1")


@cache
def abnormality_and_grid_of(path):
    scan = read_volume(path)
    return abnormality_of(scan, registration_of(path)), scan.grid


@cache
def simulated_t2():
    """Return the template with its contrast turned, on the grid of the simulated heads."""
    return in_native_space(np.where(standard_image() > 0, 255 - 0.8 * standard_image(), 0), 1)

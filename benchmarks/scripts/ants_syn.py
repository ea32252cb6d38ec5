"""Bring SCAN and its LESION onto TEMPLATE with ANTs SyN, and print the CPU seconds.

The arguments are TEMPLATE SCAN LESION.
"""

import sys
import time

import ants

started = time.process_time()
template, scan, lesion = map(ants.image_read, sys.argv[1:])
registration = ants.registration(template, scan, "SyN", moving_mask=1 - (lesion > 0), random_seed=1)
ants.apply_transforms(template, lesion, registration["fwdtransforms"], "nearestNeighbor")
print(time.process_time() - started)

"""Run a command, and print the peak memory of its largest process, in kB on Linux.

A process starts with its parent's peak, so the benchmark cannot be the parent itself.
"""

import resource
import subprocess
import sys

subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)

"""Measure what the manual reports, and print its tables."""

import argparse
import os
import subprocess
import sys

from benchmarks.parts import PARTS, run_part
from benchmarks.size import FULL, TINY

# Every library on one thread, and no window.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "RAYON_NUM_THREADS": "1",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1",
    "MPLBACKEND": "Agg",
}


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    """Return the `parts` to run, and whether to run them `tiny`."""
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    names = ", ".join(PARTS)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"by default all of {names}")
    parser.add_argument(
        "--tiny", action="store_true", help="only see that it runs; the figures mean nothing"
    )
    options = parser.parse_args(arguments)
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {names}")
    return options


def main() -> None:
    options = parse_arguments(sys.argv[1:])
    os.environ.update(ENVIRONMENT)  # before any library loads
    if len(options.parts) == 1:
        run_part(options.parts[0], TINY if options.tiny else FULL)
        return

    # A process for each: one part's caches, heap and environment would change the next one's times.
    command = [sys.executable, "-m", "benchmarks", *(["--tiny"] if options.tiny else [])]
    failed_parts = []
    for part in options.parts:
        print(f"\n## {part}", flush=True)
        if subprocess.call([*command, part]):
            failed_parts.append(part)
    if failed_parts:
        sys.exit(f"These parts failed: {', '.join(failed_parts)}")


if __name__ == "__main__":
    main()

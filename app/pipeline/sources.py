"""Reading the files of one source as a scan or as a mask, each on its own grid."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..core.case import Source
from ..core.errors import InputError, UnreadableError
from ..discovery.listing import b_values_of
from ..imaging.diffusion import volume_to_show
from ..imaging.plausibility import why_wrong_unit
from ..imaging.read import ImageLike, naming, read_volume
from ..imaging.values import Reading, read_mask
from ..imaging.volume import Volume
from .combine import consensus_of, union_of

Locate = Callable[[str], ImageLike]  # a source's path -> something that can be read


def read_scan(
    source: Source | None, contrast: str, locate: Locate
) -> tuple[Volume | None, str | None, list[str]]:
    """Return a scan as it is to be shown, or why it cannot be read; and any notes on it."""
    if source is None or source.problem:
        return None, source.problem if source else None, []
    image = locate(source.paths[0])
    try:
        scan = read_volume(image)
        with naming(image):
            if problem := why_wrong_unit(scan.grid):
                raise UnreadableError(problem)
            bval_path = Path(b_values_of(str(image))) if isinstance(image, str | Path) else None
            scan, volume_note = volume_to_show(scan, bval_path, is_dwi=contrast == "dwi")
    except InputError as error:
        return None, str(error), []
    notes = [f"The scan's {hint.reason}." for hint in scan.hints]
    notes += [f"The scan {volume_note}."] if volume_note else []
    if scan.slope < 0:
        scan = replace(scan, raw=-1.0 * scan.raw, slope=-scan.slope)
    return scan, None, notes


def read_source(source: Source, locate: Locate, method: str | None = None) -> Reading:
    """Return the one mask that a source's files make: a method's or, with None, an expert's."""
    if source.problem:
        raise UnreadableError(source.problem)
    if source.consensus:
        readings = [read_source(rater, locate) for rater in source.raters]
        return consensus_of(readings, [rater.paths[0] for rater in source.raters], source.consensus)
    is_expert = method is None or source.kind == "expert"
    section = "[expert]" if is_expert else f"[methods.{method}]"
    readings = [
        read_mask(
            locate(path),
            source.threshold,
            source.labels,
            is_expert=is_expert,
            ignore_label=source.ignore_label,
            is_checked=source.basis is not None,  # when it was saved
            setting=f"{section} of lesionqc.toml",
        )
        for path in source.paths
    ]
    return readings[0] if len(readings) == 1 else union_of(readings, source.paths)

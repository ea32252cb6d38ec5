"""What a stage is, and running some of a case's stages on any worker."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from ..core.anatomy import Fit
from ..core.case import CaseFiles, Roots
from ..core.measurement import Addition, CaseResult

if TYPE_CHECKING:
    from .loaded import LoadedCase

Input = Literal[
    "scan", "expert", "masks", "contrast", "hemisphere",
    "other_scans", "other_experts", "probabilities", "brain", "tolerance_mm",
]  # fmt: skip
IMAGES: tuple[Input, ...] = ("scan", "expert", "masks", "contrast")

# The files of the draw stage. The second is there if the case has a mask that follows a review.
PICTURE, PICTURE_BEFORE_REVIEW = "layers", "layers before review"
# The files of the register stage.
FIT, WARP, CHECK = "fit", "warp", "check"
MAP = "map"  # the file of the abnormality stage


@dataclass(frozen=True)
class Output:
    """What a stage gives: measurements for the mask rows, and files for the cache."""

    result: CaseResult | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    additions: dict[str, Addition] = field(default_factory=dict)  # by method
    fit: Fit | None = None
    seconds: float = 0  # of one core


@dataclass(frozen=True)
class Stage:
    """One step of preparing a case. It is given only the inputs that it declares.

    Its cache key is made from the same declaration, so it cannot depend on something unnoticed.
    """

    name: str
    version: int  # raise it when the same inputs would give another output
    inputs: tuple[Input, ...]
    run: Callable[["Inputs"], Output]
    after: tuple["Stage", ...] = ()  # the stages whose files it reads
    slow: bool = False  # it runs apart, and no reviewer waits for it
    goes_first: bool = False  # it is slow, but not by much, so someone who waits gets it first
    gives: tuple[str, ...] = ()  # the metrics and hints that it adds to those of the score

    def declared_part(self, case: CaseFiles) -> CaseFiles:
        """Return a case with only the inputs that this stage declares."""
        return replace(CaseFiles(case.id), **{name: getattr(case, name) for name in self.inputs})


@dataclass(frozen=True)
class Inputs:
    """All that one stage is given."""

    case: CaseFiles
    roots: Roots
    files: Mapping[str, Mapping[str, bytes]]  # of the stages that it comes after
    cases_due: int  # how many are waiting, with this one; it may change the speed, and no output
    _loaded: "dict[str, LoadedCase]"

    def load(self) -> "LoadedCase":
        """Return the declared images. Stages that declare the same ones share the work."""
        from .load import load_case

        key = repr([getattr(self.case, name) for name in IMAGES])
        if key not in self._loaded:
            self._loaded[key] = load_case(self.case, self.roots.locate)
        return self._loaded[key]


def run_stages(
    stages: Sequence[Stage],
    case: CaseFiles,
    roots: Roots,
    earlier_files: Mapping[str, Mapping[str, bytes]] | None = None,
    cases_due: int = 1,
) -> dict[str, Output]:
    """Return each stage's output by its name. `earlier_files` are of stages that ran before."""
    roots.require_study()
    loaded: dict[str, LoadedCase] = {}
    files, outputs = dict(earlier_files or {}), {}
    for stage in stages:
        needed_files = {earlier.name: files[earlier.name] for earlier in stage.after}
        started = time.thread_time()
        inputs = Inputs(stage.declared_part(case), roots, needed_files, cases_due, loaded)
        output = stage.run(inputs)
        output = replace(output, seconds=round(time.thread_time() - started, 2))
        outputs[stage.name], files[stage.name] = output, output.files
    return outputs

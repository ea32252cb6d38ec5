"""A case's files, and how each is to be read. Plain data: all that a worker needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from .errors import UnavailableError
from .kinds import MaskKind

TEMPLATE, NATIVE = "template", "native"
TOLERANCE_MM = 1.0  # of the surface Dice, unless a setting gives another
STATE_PREFIX = "//state/"  # marks a path in the state folder; no path in a study starts so
PLACE_PREFIX = "//"  # and this a path in another place, such as //scans/NAME/...

Consensus = Literal["majority", "staple"]


@dataclass(frozen=True)
class Roots:
    """Where a study and its state are. Stored paths are relative, so both can be moved."""

    study: Path
    state: Path
    places: dict[str, Path] = field(default_factory=dict)  # outside the study, by their two names

    def require_study(self) -> None:
        """Refuse to go on where the study's folder cannot be seen."""
        if not self.study.is_dir():
            raise UnavailableError(f"the worker cannot see {self.study}")

    def locate(self, path: str) -> Path:
        """Return where a stored path lies on this machine."""
        return Path(self.as_text(path))

    def as_text(self, path: str) -> str:
        """Return what `locate` does as text, which is several times quicker to make."""
        if path.startswith(STATE_PREFIX):
            return f"{self.state}/{path.removeprefix(STATE_PREFIX)}"
        if path.startswith(PLACE_PREFIX):
            kind, name, rest = (*path.removeprefix(PLACE_PREFIX).split("/", 2), "", "")[:3]
            return f"{self.places.get(f'{kind}/{name}', self.state / 'nowhere')}/{rest}"
        return f"{self.study}/{path}"


@dataclass(frozen=True)
class Basis:
    """The images that a correction was made on, by the digests of their voxels."""

    scan: str | None = None
    contrast: str = ""
    masks: tuple[str, ...] = ()

    def holds_for(self, present: "Basis") -> bool:
        """Whether a case still shows the same head: by its scan, or else by any of its masks."""
        if self.scan and present.scan and self.contrast == present.contrast:
            return self.scan == present.scan
        return bool(set(self.masks) & set(present.masks)) or self == present == Basis()


@dataclass
class Source:
    """The files behind a scan or a mask. Several make one mask, of all their lesions."""

    paths: tuple[str, ...]
    problem: str | None = None  # known without opening them, such as two files for one place
    named_space: str = ""  # what the name says, if anything
    threshold: float | None = None
    labels: tuple[int | str, ...] = ()
    space: Literal["same", "voxels", "template"] | None = None  # as confirmed by the lead
    transform: str | None = None
    moving: Literal["scan", "mask"] | None = None
    compared: bool = True
    kind: MaskKind = "method"
    basis: Basis | None = None
    ignore_label: int | None = None  # its voxels are left out of every score
    reference: str | None = None  # the template that a FLIRT matrix was made with
    name: str = ""  # of an expert
    consensus: Consensus | None = None  # how the masks of `raters` make this one
    raters: tuple["Source", ...] = ()

    @property
    def is_moved(self) -> bool:
        """Whether its voxels are put somewhere else than its header says."""
        return bool(self.transform) or self.space in ("voxels", TEMPLATE)

    @property
    def is_added(self) -> bool:
        """Whether it is an upload or a correction, and not one of the study's own files."""
        return self.paths[0].startswith(STATE_PREFIX)


@dataclass(frozen=True)
class CaseFiles:
    """The files of one case, each with how it is to be read."""

    id: str
    subject: str = ""
    scan: Source | None = None  # the one that the masks were drawn on
    expert: Source | None = None  # the reference, against which masks are scored
    masks: dict[str, Source] = field(default_factory=dict)  # by method
    contrast: str = ""  # of `scan`
    hemisphere: str | None = None  # from the table of facts
    other_scans: dict[str, Source] = field(default_factory=dict)  # by contrast
    other_experts: dict[str, Source] = field(default_factory=dict)  # by name
    probabilities: dict[str, Source] = field(default_factory=dict)  # by method
    brain: Source | None = None
    tolerance_mm: float = TOLERANCE_MM
    # The methods whose mask a job still owes, each with the cause if its last try failed.
    owed: dict[str, str] = field(default_factory=dict)

    @property
    def experts(self) -> dict[str, Source]:
        """Each person's mask, by their name."""
        under_review = (source for source in self.masks.values() if source.kind == "expert")
        reference = self.expert or next(under_review, None)
        tracings = (reference.raters or (reference,)) if reference else ()
        return {source.name or "expert": source for source in tracings} | self.other_experts

    @property
    def needs_registration(self) -> bool:
        """Whether a mask comes back from standard space through the scan's registration."""
        return any(source.space == TEMPLATE for source in self.masks.values())

    def with_registration(self, warp_path: str | None) -> Self:
        """Return the case with a warp as the transform of each mask that is in standard space."""

        def linked(sources: dict[str, Source]) -> dict[str, Source]:
            return {
                method: replace(source, transform=warp_path) if source.space == TEMPLATE else source
                for method, source in sources.items()
            }

        if not self.needs_registration:
            return self
        return replace(self, masks=linked(self.masks), probabilities=linked(self.probabilities))

"""A case's files, and how each is to be read. Plain data: all that a worker needs."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

TEMPLATE, NATIVE = "template", "native"


class Source(NamedTuple):
    """The files behind a scan or a mask. Several make one mask, of all their lesions."""

    paths: tuple[str, ...]
    problem: str | None = None  # known from the names alone, such as two files for one place
    named_space: str = ""  # what the name says, if anything
    threshold: float | None = None
    labels: tuple[int | str, ...] = ()
    space: Literal["same", "voxels"] | None = None  # as confirmed by the lead
    transform: str | None = None
    moving: Literal["scan", "mask"] | None = None
    compared: bool = True


@dataclass(frozen=True)
class CaseFiles:
    id: str
    subject: str = ""
    scan: Source | None = None
    expert: Source | None = None
    masks: dict[str, Source] = field(default_factory=dict)
    modality: str = ""  # of the scan
    hemisphere: str | None = None  # from the table of facts

    def to_json(self) -> dict[str, Any]:
        def plain(source: Source | None) -> dict[str, Any] | None:
            return source._asdict() if source else None

        masks = {method: plain(source) for method, source in self.masks.items()}
        return vars(self) | {"scan": plain(self.scan), "expert": plain(self.expert), "masks": masks}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def source(plain: dict[str, Any]) -> Source:
            return Source(**plain)._replace(
                paths=tuple(plain["paths"]), labels=tuple(plain["labels"])
            )

        fields: dict[str, Any] = stored | {
            slot: source(stored[slot]) for slot in ("scan", "expert") if stored[slot]
        }
        fields["masks"] = {method: source(plain) for method, plain in stored["masks"].items()}
        return cls(**fields)


@dataclass(frozen=True)
class Method:
    key: str
    label: str
    colour: str | None = None  # if the lab chose one
    compared: bool = True

"""Uploads and corrections joined to the cases. They never change how the folder is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..core.case import CaseFiles, Source
from ..core.kinds import KINDS
from ..core.words import EXPERT, SCAN
from .assembling import Assembler
from .pairing import subject_in
from .settings import UNSET

Added = Mapping[tuple[str, str], Source]  # by case and slot: scan, expert or a method's key


@dataclass(frozen=True)
class Hidden:
    """A file of the study for a place that an upload already fills."""

    case: str
    slot: str
    path: str


def attach(cases: dict[str, CaseFiles], added: Added, assembler: Assembler) -> list[Hidden]:
    """Put each added file in its case. Return the study's files that they hide."""
    hidden = []
    for (name, slot), source in sorted(added.items(), key=lambda item: _follows(item[1])):
        if name not in cases and _follows(source):
            continue  # it waits for its case to return
        if assembler.settings.methods.get(slot, UNSET).ignore:
            continue
        case = cases.get(name) or CaseFiles(name, subject_in(name))
        if own := source_in(case, slot):
            hidden.append(Hidden(name, slot, own.paths[0]))
        if slot == EXPERT:
            source = assembler.expert(source)
        elif slot != SCAN and not _follows(source):
            source = assembler.method(name, slot, source)
        cases[name] = with_source(case, slot, source)
    return hidden


def sources_by_slot(case: CaseFiles) -> dict[str, Source]:
    own = {SCAN: case.scan, EXPERT: case.expert}
    return {slot: source for slot, source in own.items() if source} | case.masks


def paths_by_slot(case: CaseFiles) -> dict[str, list[str]]:
    return {slot: list(source.paths) for slot, source in sources_by_slot(case).items()}


def source_in(case: CaseFiles, slot: str) -> Source | None:
    return sources_by_slot(case).get(slot)


def with_source(case: CaseFiles, slot: str, source: Source) -> CaseFiles:
    if slot == SCAN:
        return replace(case, scan=source)
    if slot == EXPERT:
        return replace(case, expert=source)
    return replace(case, masks=case.masks | {slot: source})


def _follows(source: Source) -> bool:
    return KINDS[source.kind].follows_review

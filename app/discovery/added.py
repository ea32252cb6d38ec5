"""Uploads and corrections joined to the cases. They never change how the folder is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..core.case import CaseFiles, Source
from ..core.kinds import KINDS
from ..core.words import EXPERT, SCAN
from .assembling import Assembler
from .pairing import subject_in
from .settings import UNSET

AddedFiles = Mapping[tuple[str, str], Source]  # by case and slot: scan, expert or a method's key


@dataclass(frozen=True)
class HiddenFile:
    """A file of the study for a place that an upload already fills."""

    case: str
    slot: str
    path: str


def attach_added_files(
    cases: dict[str, CaseFiles], added_files: AddedFiles, assembler: Assembler
) -> list[HiddenFile]:
    """Return the study's files that added files hide, after putting each of those in `cases`."""
    hidden_files = []
    uploads_first = sorted(added_files.items(), key=lambda pair: _follows_review(pair[1]))
    for (case_id, slot), source in uploads_first:
        if case_id not in cases and _follows_review(source):
            continue  # it waits for its case to return
        if assembler.settings.methods.get(slot, UNSET).ignore:
            continue
        case = cases.get(case_id) or CaseFiles(case_id, subject_in(case_id))
        if study_source := source_in(case, slot):
            hidden_files.append(HiddenFile(case_id, slot, study_source.paths[0]))
        if slot == EXPERT:
            source = assembler.with_expert_settings(source)
        elif slot != SCAN and not _follows_review(source):
            source = assembler.with_method_settings(case_id, slot, source)
        cases[case_id] = with_source(case, slot, source)
    return hidden_files


def sources_by_slot(case: CaseFiles) -> dict[str, Source]:
    """Return a case's scan, its reference and its methods' masks, as far as it has them."""
    scan_and_expert = {SCAN: case.scan, EXPERT: case.expert}
    return {slot: source for slot, source in scan_and_expert.items() if source} | case.masks


def paths_by_slot(case: CaseFiles) -> dict[str, list[str]]:
    """Return the paths of each source that `sources_by_slot` gives."""
    return {slot: list(source.paths) for slot, source in sources_by_slot(case).items()}


def source_in(case: CaseFiles, slot: str) -> Source | None:
    """Return what fills a slot of a case: `scan`, `expert` or a method's key."""
    return sources_by_slot(case).get(slot)


def with_source(case: CaseFiles, slot: str, source: Source) -> CaseFiles:
    """Return a copy of the case in which this source fills the slot."""
    if slot == SCAN:
        return replace(case, scan=source)
    if slot == EXPERT:
        return replace(case, expert=source)
    return replace(case, masks=case.masks | {slot: source})


def _follows_review(source: Source) -> bool:
    return KINDS[source.kind].follows_review

"""Uploads and corrections joined to the cases. They never change how the folder is read."""

from collections.abc import Mapping
from dataclasses import replace

from ..core.case import CaseFiles, Source
from ..core.kinds import KINDS
from ..core.words import EXPERT, SCAN
from .placing import subject_in
from .settings import UNSET, Settings

Added = Mapping[tuple[str, str], Source]  # by case and slot: scan, expert or a method's key


def attach(cases: dict[str, CaseFiles], added: Added, settings: Settings) -> list[str]:
    """Put each added file in its case, and return what a lead has to settle."""
    problems = []
    for (name, slot), source in sorted(added.items(), key=lambda item: _follows(item[1])):
        if name not in cases and _follows(source):
            continue  # it waits for its case to return
        if settings.methods.get(slot, UNSET).ignore:
            continue
        case = cases.get(name) or CaseFiles(name, subject_in(name))
        if own := source_in(case, slot):
            problems.append(
                f"Case {name} has an upload as {slot}, and now also the file {own.paths[0]}. "
                "The upload is used. To use the file, withdraw the upload on the Study page"
            )
        cases[name] = with_source(case, slot, _as_set(source, slot, settings))
    return problems


def source_in(case: CaseFiles, slot: str) -> Source | None:
    return {SCAN: case.scan, EXPERT: case.expert}.get(slot, case.masks.get(slot))


def with_source(case: CaseFiles, slot: str, source: Source) -> CaseFiles:
    if slot == SCAN:
        return replace(case, scan=source)
    if slot == EXPERT:
        return replace(case, expert=source)
    return replace(case, masks=case.masks | {slot: source})


def _follows(source: Source) -> bool:
    return KINDS[source.kind].follows_review


def _as_set(source: Source, slot: str, settings: Settings) -> Source:
    if slot == SCAN or _follows(source):
        return source
    if slot == EXPERT:
        return replace(source, threshold=settings.expert.threshold, labels=settings.expert.labels)
    own = settings.methods.get(slot, UNSET)
    problem = "an upload has no transform beside it" if own.transform else None
    return Source(
        source.paths, problem, "", own.threshold, own.labels, own.space, compared=own.compared
    )

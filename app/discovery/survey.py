"""A folder -> its cases, methods and facts, and an account of every image left out."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from ..core.case import CaseFiles, Roots
from ..core.errors import TooLargeError
from ..core.kinds import HAND_DRAWN, KINDS, OWN_METHODS, Method
from ..core.limits import MAX_CASES, MAX_METHODS
from ..core.words import EXPERT, SCAN
from ..tables.facts import Facts
from .added import Added, Hidden, attach, sources_by_slot
from .assembling import Assembler, Skipped
from .case_facts import gather_facts
from .inference import read_mapping
from .mapping import SERIES_ROLES, Mapping, SeriesRole
from .pairing import NO_OWNER
from .patterns import CaseFinder, transforms_of, with_patterns
from .settings import UNSET, MethodSettings, Settings
from .walk import readable, walk_study


@dataclass(frozen=True)
class SeriesRow:
    series: str
    files: int
    role: SeriesRole
    name: str
    why: str
    question: str  # blank once it is settled
    example: str
    case: str  # of the example
    is_reference: bool  # the expert that masks are scored against
    is_set: bool  # by a pattern in lesionqc.toml, so that only that file can change it


@dataclass(frozen=True)
class Survey:
    mapping: Mapping  # to pin. It is without the settings' patterns, which are applied each time
    series: list[SeriesRow]
    cases: dict[str, CaseFiles]
    methods: list[Method]
    facts: Facts
    skipped: Skipped
    hidden: list[Hidden]
    problems: list[str]
    filled: list[str]  # the places that hold images; the study's own folder is the blank one
    is_new: bool  # whether the mapping differs from the pinned one

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases, and of those that have a scan, an expert's mask and each method."""
        slots = Counter(slot for case in self.cases.values() for slot in sources_by_slot(case))
        named = (SCAN, EXPERT, *(method.key for method in self.methods))
        return {"cases": len(self.cases)} | {slot: slots[slot] for slot in named}


def survey(
    roots: Roots,
    settings: Settings,
    added: Added | None = None,
    pinned: Mapping | None = None,
    *,
    is_reviewed: bool = False,
    change: Callable[[Mapping], Mapping] | None = None,
) -> Survey:
    """Read a study. Images are opened only if some are new to the pinned mapping."""
    listing, added = walk_study(roots), added or {}
    present = set(listing.images)
    kept = read_mapping(roots, listing, settings.layout, pinned, is_reviewed=is_reviewed)
    kept = change(kept) if change else kept
    mapping = with_patterns(kept, settings, listing.images)
    settings, problems = _match_methods(settings, mapping, added)
    finder = cache(lambda: CaseFinder(mapping))
    transforms = {
        key: transforms_of(own.transform, [*listing.images, *listing.transforms], finder())
        for key, own in settings.methods.items()
        if own.transform
    }
    assembler = Assembler(mapping, settings, present, transforms)
    assembler.skipped.update(
        {path: why for path, why in mapping.unplaced.items() if path in present}
    )
    cases = assembler.cases()
    hidden = attach(cases, added, assembler)
    _review_hand_drawn(cases, settings)
    methods = _methods(cases, settings)
    _check_limits(cases, methods)

    facts, troubles = gather_facts(roots, listing, settings.facts, cases, finder)
    for case, known in facts.by_case.items():
        if "hemisphere" in known:
            cases[case] = replace(cases[case], hemisphere=known["hemisphere"])
    problems += [
        *_unknown_in_order(settings, methods),
        *_doubts(roots, cases, mapping, present),
        *troubles,
    ]
    assembler.skipped.update({one.path: "an upload is used in its place" for one in hidden})
    skipped = sorted([*listing.skipped, *assembler.skipped.items()])
    rows = _rows(mapping, present)
    return Survey(
        kept,
        rows,
        cases,
        methods,
        facts,
        skipped,
        hidden,
        problems,
        listing.filled,
        kept is not pinned,
    )


def _rows(mapping: Mapping, present: set[str]) -> list[SeriesRow]:
    rows, reference = [], mapping.reference
    for series in mapping.series:
        files = {
            path: case for case, paths in series.files.items() for path in paths if path in present
        }
        if files:
            example, is_set = min(files), series.is_set
            described = series.role, series.name, series.why, series.question
            rows.append(
                SeriesRow(
                    series.pattern,
                    len(files),
                    *described,
                    example,
                    files[example],
                    (series.role, series.name) == ("expert", reference) and not series.question,
                    is_set,
                )
            )
    return sorted(rows, key=lambda row: SERIES_ROLES.index(row.role))


def _match_methods(
    settings: Settings, mapping: Mapping, added: Added
) -> tuple[Settings, list[str]]:
    """Return the settings under the keys that the study uses, whatever their letter case."""
    keys = sorted(
        {s.name for s in mapping.series if s.role == "method"}
        | {slot for _, slot in added} - {SCAN, EXPERT}
    )
    spelling = {key.casefold(): key for key in (*(s.name for s in mapping.series), *keys)}
    methods: dict[str, MethodSettings] = {}
    problems = []
    for key, own in settings.methods.items():
        if own.pattern and "{method}" in own.pattern:
            found = (
                s.name
                for s in mapping.series
                if s.pattern == own.pattern.replace("{method}", s.name)
            )
            methods |= {
                name: own.model_copy(update={"label": None})
                for name in found
                if name not in methods
            }
            continue
        if key.casefold() not in spelling and key not in OWN_METHODS:
            problems.append(
                f"[methods.{key}] in the settings fits no file; "
                f"the methods found are {', '.join(keys) or 'none'}"
            )
        methods[key if key in keys else spelling.get(key.casefold(), key)] = own
    for slot, pattern in ((SCAN, settings.scan.pattern), (EXPERT, settings.expert.pattern)):
        if pattern and all(series.pattern != pattern for series in mapping.series):
            problems.append(f"{slot}.pattern in the settings, {pattern}, fits no file")
    return settings.model_copy(update={"methods": methods}), problems


def _review_hand_drawn(cases: dict[str, CaseFiles], settings: Settings) -> None:
    """With nothing to compare them with, the expert's masks are what is reviewed, as in PALS."""
    masks = (source for case in cases.values() for source in case.masks.values())
    alone = not any(KINDS[source.kind].automatic for source in masks)
    if alone or settings.expert.review:
        for case in cases.values():
            if case.expert:
                own = {HAND_DRAWN.key: replace(case.expert, compared=alone, kind=HAND_DRAWN.kind)}
                expert = None if alone else case.expert
                cases[case.id] = replace(case, expert=expert, masks=own | case.masks)


def _methods(cases: dict[str, CaseFiles], settings: Settings) -> list[Method]:
    sources = {key: source for case in cases.values() for key, source in case.masks.items()}
    methods = []
    for key, source in sources.items():
        usual, own = OWN_METHODS.get(key, Method(key, key)), settings.methods.get(key, UNSET)
        label, colour = own.label or usual.label, own.colour or usual.colour
        methods.append(Method(key, label, colour, source.compared, source.kind))
    return sorted(methods, key=lambda m: (-m.treatment.final_rank, m.key.casefold(), m.key))


def _check_limits(cases: dict[str, CaseFiles], methods: list[Method]) -> None:
    if len(cases) > MAX_CASES:
        raise TooLargeError(f"the study has {len(cases):,} cases; the limit is {MAX_CASES:,}")
    if (count := sum(method.treatment.automatic for method in methods)) > MAX_METHODS:
        examples = ", ".join(method.key for method in methods[:4])
        raise TooLargeError(
            f"the study seems to have {count:,} methods ({examples}, …), and the limit is "
            f"{MAX_METHODS}; if those are not methods, name the files by patterns in lesionqc.toml"
        )


def _unknown_in_order(settings: Settings, methods: list[Method]) -> list[str]:
    keys = [method.key for method in methods]
    return [
        f"review.order in the settings names {key}; the methods found are {', '.join(keys)}"
        for key in settings.review.order
        if key not in (*keys, *OWN_METHODS)
    ]


def _doubts(
    roots: Roots, cases: dict[str, CaseFiles], mapping: Mapping, present: set[str]
) -> list[str]:
    """Check the result: some outcomes mean that the folder was misread."""
    scanned = [case for case in cases.values() if case.scan]
    masked = [case for case in cases.values() if case.masks or case.expert]
    methods = [series for series in mapping.series if series.role == "method"]
    lost = [path for path, why in mapping.unplaced.items() if path in present and why == NO_OWNER]
    advice = "If that is wrong, name the files by patterns in lesionqc.toml"
    doubts = []
    if "derivatives" in roots.study.parts[-2:] and not scanned:
        doubts.append("No case has a scan. Open the folder that holds derivatives/ instead")
    if (
        scanned
        and masked
        and 2 * sum(bool(case.scan) for case in masked) < min(len(masked), len(scanned))
    ):
        doubts.append(f"Most masks were found in other cases than the scans. {advice}")
    if (
        len(methods) > 3
        and len(methods) > 0.75 * sum(len(series.files) for series in methods) > 0
        and len(cases) > 1
    ):
        doubts.append(f"Nearly every mask was taken for a method of its own. {advice}")
    if sum(series.role == "scan" for series in mapping.series) > 3 * len(cases) + 8:
        doubts.append(f"Many scans were taken for contrasts of a few cases. {advice}")
    if len(lost) > max(2, 0.1 * len(present)):
        doubts.append(
            f"{len(lost):,} images belong to no case, such as {readable(lost[0])}. {advice}"
        )
    return doubts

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
from .added import AddedFiles, HiddenFile, attach_added_files, sources_by_slot
from .assembling import Assembler, SkippedFiles
from .case_facts import gather_facts
from .inference import read_mapping
from .listing import walk_study, without_place_prefix
from .mapping import SERIES_ROLES, SeriesRole, StudyMapping
from .pairing import NO_OWNER
from .patterns import CaseFinder, transforms_by_case, with_patterns
from .settings import UNSET, MethodSettings, Settings

_METHODS_IN_MESSAGE = 4

# Past these limits, a folder was probably misread.
_MIN_SHARE_OF_MASKS_WITH_SCAN = 0.5
_MAX_METHODS_PER_MASK = 0.75
_FEW_METHODS = 3  # so many are plausible, however few masks each has
_MAX_SCAN_SERIES_PER_CASE = 3
_SPARE_SCAN_SERIES = 8  # beyond those
_MAX_UNOWNED_SHARE = 0.1  # of the images
_FEW_UNOWNED_IMAGES = 2  # so many are plausible in any study


# A series as people are shown it.
@dataclass(frozen=True)
class SeriesRow:
    series: str  # its pattern
    files: int  # how many are present
    role: SeriesRole
    name: str
    why: str
    question: str  # blank once it is settled
    example: str  # the path of one file
    case: str  # of the example
    is_reference: bool  # the expert that masks are scored against
    is_set: bool  # by a pattern in lesionqc.toml, so that only that file can change it


@dataclass(frozen=True)
class Survey:
    """All that one reading of a study's folder finds."""

    mapping: StudyMapping  # to pin: without the settings' patterns, which are applied each time
    series: list[SeriesRow]
    cases: dict[str, CaseFiles]
    methods: list[Method]
    facts: Facts
    skipped: SkippedFiles
    hidden: list[HiddenFile]
    problems: list[str]
    filled: list[str]  # the places that hold images; the study's own folder is the blank one
    is_new: bool  # whether the mapping differs from the pinned one

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases, and of those that have a scan, an expert's mask and each method."""
        counts = Counter(slot for case in self.cases.values() for slot in sources_by_slot(case))
        slots = (SCAN, EXPERT, *(method.key for method in self.methods))
        return {"cases": len(self.cases)} | {slot: counts[slot] for slot in slots}


def survey(
    roots: Roots,
    settings: Settings,
    added_files: AddedFiles | None = None,
    pinned: StudyMapping | None = None,
    *,
    is_reviewed: bool = False,
    change: Callable[[StudyMapping], StudyMapping] | None = None,
) -> Survey:
    """Return what a study holds now. Images are opened only if some are new to the pinned mapping.

    `change` edits the mapping, as a lead does, before the settings' patterns are applied.
    """
    listing = walk_study(roots)
    added_files = added_files or {}
    present_paths = set(listing.images)
    mapping_to_pin = read_mapping(roots, listing, settings.layout, pinned, is_reviewed=is_reviewed)
    if change:
        mapping_to_pin = change(mapping_to_pin)
    mapping = with_patterns(mapping_to_pin, settings, listing.images)
    settings, problems = _match_method_settings(settings, mapping, added_files)
    get_finder = cache(lambda: CaseFinder(mapping))
    transforms = {
        key: transforms_by_case(
            method.transform, [*listing.images, *listing.transforms], get_finder()
        )
        for key, method in settings.methods.items()
        if method.transform
    }
    assembler = Assembler(mapping, settings, present_paths, transforms)
    assembler.skipped.update(
        {path: why for path, why in mapping.unplaced.items() if path in present_paths}
    )
    cases = assembler.assemble_cases()
    hidden_files = attach_added_files(cases, added_files, assembler)
    _put_expert_masks_under_review(cases, settings)
    methods = _methods_of(cases, settings)
    _check_limits(cases, methods)

    facts, fact_problems = gather_facts(roots, listing, settings.facts, cases, get_finder)
    for case_id, case_facts in facts.by_case.items():
        if "hemisphere" in case_facts:
            cases[case_id] = replace(cases[case_id], hemisphere=case_facts["hemisphere"])
    problems += [
        *_review_order_problems(settings, methods),
        *_signs_of_misreading(roots, cases, mapping, present_paths),
        *fact_problems,
    ]
    assembler.skipped.update({file.path: "an upload is used in its place" for file in hidden_files})
    return Survey(
        mapping_to_pin,
        _series_rows(mapping, present_paths),
        cases,
        methods,
        facts,
        sorted([*listing.skipped, *assembler.skipped.items()]),
        hidden_files,
        problems,
        listing.places_with_images,
        mapping_to_pin is not pinned,
    )


def _series_rows(mapping: StudyMapping, present_paths: set[str]) -> list[SeriesRow]:
    """Return a row for each series that still has a file, in the order of the series roles."""
    rows = []
    reference = mapping.reference
    for series in mapping.series:
        case_by_path = {
            path: case
            for case, paths in series.files.items()
            for path in paths
            if path in present_paths
        }
        if case_by_path:
            example = min(case_by_path)
            has_reference_name = (series.role, series.name) == ("expert", reference)
            rows.append(
                SeriesRow(
                    series=series.pattern,
                    files=len(case_by_path),
                    role=series.role,
                    name=series.name,
                    why=series.why,
                    question=series.question,
                    example=example,
                    case=case_by_path[example],
                    is_reference=has_reference_name and not series.question,
                    is_set=series.is_set,
                )
            )
    return sorted(rows, key=lambda row: SERIES_ROLES.index(row.role))


def _match_method_settings(
    settings: Settings, mapping: StudyMapping, added_files: AddedFiles
) -> tuple[Settings, list[str]]:
    """Return the settings under the study's own keys, and a problem for each that fits no file.

    A key in the settings may be in any letter case.
    """
    series_keys = {series.name for series in mapping.series if series.role == "method"}
    added_keys = {slot for _, slot in added_files} - {SCAN, EXPERT}
    keys = sorted(series_keys | added_keys)
    series_names = [series.name for series in mapping.series]
    spellings = {key.casefold(): key for key in (*series_names, *keys)}
    methods: dict[str, MethodSettings] = {}
    problems = []
    for key, method in settings.methods.items():
        if method.pattern and "{method}" in method.pattern:
            matching_keys = (
                series.name
                for series in mapping.series
                if series.pattern == method.pattern.replace("{method}", series.name)
            )
            methods |= {
                matching_key: method.model_copy(update={"label": None})
                for matching_key in matching_keys
                if matching_key not in methods
            }
            continue
        if key.casefold() not in spellings and key not in OWN_METHODS:
            problems.append(
                f"[methods.{key}] in the settings fits no file; "
                f"the methods found are {', '.join(keys) or 'none'}"
            )
        methods[key if key in keys else spellings.get(key.casefold(), key)] = method
    for slot, pattern in ((SCAN, settings.scan.pattern), (EXPERT, settings.expert.pattern)):
        if pattern and all(series.pattern != pattern for series in mapping.series):
            problems.append(f"{slot}.pattern in the settings, {pattern}, fits no file")
    return settings.model_copy(update={"methods": methods}), problems


def _put_expert_masks_under_review(cases: dict[str, CaseFiles], settings: Settings) -> None:
    """Add the expert's mask to each case's masks, if the settings ask or no method has any.

    With nothing to compare them with, the expert's masks are what is reviewed, as in PALS.
    """
    masks = (source for case in cases.values() for source in case.masks.values())
    is_expert_alone = not any(KINDS[source.kind].automatic for source in masks)
    if is_expert_alone or settings.expert.review:
        for case in cases.values():
            if case.expert:
                hand_drawn = replace(case.expert, compared=is_expert_alone, kind=HAND_DRAWN.kind)
                cases[case.id] = replace(
                    case,
                    expert=None if is_expert_alone else case.expert,
                    masks={HAND_DRAWN.key: hand_drawn} | case.masks,
                )


def _methods_of(cases: dict[str, CaseFiles], settings: Settings) -> list[Method]:
    """Return each method that has a mask, with its label and colour, by its kind and then key."""
    sources = {key: source for case in cases.values() for key, source in case.masks.items()}
    methods = []
    for key, source in sources.items():
        defaults = OWN_METHODS.get(key, Method(key, key))
        method_settings = settings.methods.get(key, UNSET)
        label = method_settings.label or defaults.label
        colour = method_settings.colour or defaults.colour
        methods.append(Method(key, label, colour, source.compared, source.kind))
    return sorted(
        methods,
        key=lambda method: (-method.treatment.final_rank, method.key.casefold(), method.key),
    )


def _check_limits(cases: dict[str, CaseFiles], methods: list[Method]) -> None:
    """Refuse a study with too many cases or methods."""
    if len(cases) > MAX_CASES:
        raise TooLargeError(f"the study has {len(cases):,} cases; the limit is {MAX_CASES:,}")
    if (count := sum(method.treatment.automatic for method in methods)) > MAX_METHODS:
        examples = ", ".join(method.key for method in methods[:_METHODS_IN_MESSAGE])
        raise TooLargeError(
            f"the study seems to have {count:,} methods ({examples}, …), and the limit is "
            f"{MAX_METHODS}; if those are not methods, name the files by patterns in lesionqc.toml"
        )


def _review_order_problems(settings: Settings, methods: list[Method]) -> list[str]:
    """Return a problem for each name in `review.order` that is no method's."""
    keys = [method.key for method in methods]
    return [
        f"review.order in the settings names {key}; the methods found are {', '.join(keys)}"
        for key in settings.review.order
        if key not in (*keys, *OWN_METHODS)
    ]


def _signs_of_misreading(
    roots: Roots, cases: dict[str, CaseFiles], mapping: StudyMapping, present_paths: set[str]
) -> list[str]:
    """Return a problem for each outcome that suggests that the folder was misread."""
    cases_with_scan = [case for case in cases.values() if case.scan]
    cases_with_mask = [case for case in cases.values() if case.masks or case.expert]
    paired_count = sum(bool(case.scan) for case in cases_with_mask)
    pairable_count = min(len(cases_with_mask), len(cases_with_scan))
    method_series = [series for series in mapping.series if series.role == "method"]
    mask_count = sum(len(series.files) for series in method_series)
    scan_series_count = sum(series.role == "scan" for series in mapping.series)
    unowned_paths = [
        path for path, why in mapping.unplaced.items() if path in present_paths and why == NO_OWNER
    ]
    advice = "If that is wrong, name the files by patterns in lesionqc.toml"
    problems = []
    if "derivatives" in roots.study.parts[-2:] and not cases_with_scan:
        problems.append("No case has a scan. Open the folder that holds derivatives/ instead")
    if paired_count < _MIN_SHARE_OF_MASKS_WITH_SCAN * pairable_count:
        problems.append(f"Most masks were found in other cases than the scans. {advice}")
    if (
        len(method_series) > _FEW_METHODS
        and len(method_series) > _MAX_METHODS_PER_MASK * mask_count > 0
        and len(cases) > 1
    ):
        problems.append(f"Nearly every mask was taken for a method of its own. {advice}")
    if scan_series_count > _MAX_SCAN_SERIES_PER_CASE * len(cases) + _SPARE_SCAN_SERIES:
        problems.append(f"Many scans were taken for contrasts of a few cases. {advice}")
    if len(unowned_paths) > max(_FEW_UNOWNED_IMAGES, _MAX_UNOWNED_SHARE * len(present_paths)):
        example = without_place_prefix(unowned_paths[0])
        problems.append(
            f"{len(unowned_paths):,} images belong to no case, such as {example}. {advice}"
        )
    return problems

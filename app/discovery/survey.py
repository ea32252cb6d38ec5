"""A folder -> its cases, methods and facts, and an account of every image left out."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ..core.case import CaseFiles
from ..core.errors import InputError, TooLargeError
from ..core.kinds import CORRECTION, HAND_DRAWN, KINDS, OWN_METHODS, Method
from ..core.limits import MAX_CASES, MAX_METHODS
from ..core.words import EXPERT, SCAN
from ..tables.facts import Facts, join_facts
from ..tables.read import CASE_COLUMNS, column_key, read_table_file
from .added import Added, attach
from .layouts import LAYOUTS
from .names import Meaning
from .pairing import TRANSFORM_OF, Skipped, pair
from .placing import Placed, assign, match_pattern, place, recognise
from .settings import UNSET, Settings
from .walk import Listing, stem_of, walk

_FACT_TABLES = re.compile(
    r"(rawdata/)?(participants|facts|cases|subjects|metadata|demographics)\.\w+", re.I
)


@dataclass(frozen=True)
class Survey:
    layout: str
    cases: dict[str, CaseFiles]
    methods: list[Method]
    facts: Facts
    skipped: Skipped
    problems: list[str]  # with the settings or the table of facts
    has_files: bool  # of its own, apart from uploads


def survey(
    root: Path, settings: Settings, added: Added | None = None, state: Path | None = None
) -> Survey:
    """Goes by names: no image is opened."""
    listing = walk(root, leave_out=state)
    layout, placed = _place(listing, settings)
    placed = _settle_vague_names(placed)
    placed = _without_own_keys(placed)
    added = added or {}
    slots = {entry.meaning.slot for entry in placed} | {slot for _, slot in added}
    settings, problems = _match_methods(settings, slots)

    ignored = {key for key, own in settings.methods.items() if own.ignore}
    skipped, kept = listing.skipped, []
    for entry in placed:
        slot = entry.meaning.slot
        if slot and entry.case and slot not in ignored:
            kept.append(entry)
        else:
            why = "ignored by the settings" if slot in ignored else "its case cannot be told"
            skipped.append((entry.path, entry.meaning.why or why))
    cases = pair(kept, settings, skipped)
    has_files = bool(cases)
    problems += attach(cases, added, settings)
    _review_hand_drawn(cases, settings)
    methods = _methods(cases, settings)
    _check_limits(cases, methods)
    keys = [method.key for method in methods]
    problems += [
        f"review.order in the settings names {key}; the methods found are {', '.join(keys)}"
        for key in settings.review.order
        if key not in (*keys, *OWN_METHODS)
    ]
    if "derivatives" in root.parts[-2:] and not any(case.scan for case in cases.values()):
        problems.append("No case has a scan. Open the folder that holds derivatives/ instead")

    try:
        facts = _facts(root, listing, settings, cases)
    except InputError as error:
        facts = Facts()
        problems.append(f"The table of facts is not used: {error}")
    for case, known in facts.by_case.items():
        if "hemisphere" in known:
            cases[case] = replace(cases[case], hemisphere=known["hemisphere"])
    return Survey(layout, cases, methods, facts, sorted(skipped), problems, has_files)


def _place(listing: Listing, settings: Settings) -> tuple[str, list[Placed]]:
    patterns = {SCAN: settings.scan.pattern, EXPERT: settings.expert.pattern}
    for key, own in settings.methods.items():
        patterns |= {key: own.pattern, TRANSFORM_OF + key: own.transform}
    given = {slot: pattern for slot, pattern in patterns.items() if pattern}
    images = listing.images
    layout: str = recognise(images) if settings.layout == "auto" else settings.layout
    if not given and layout != "patterns":
        return layout, place(images, LAYOUTS[layout])

    # A transform is placed like an image beside it, so that its pattern need not hold the case.
    transforms = {
        f"{path}.nii": path
        for path in listing.transforms
        if any(match_pattern(pattern, path) is not None for pattern in given.values())
    }
    for stand_in in transforms:
        folder, _, name = stand_in.rpartition("/")
        images.setdefault(folder, []).append(name)
    named, others = [], []
    for entry in place(images, LAYOUTS.get(layout, LAYOUTS["per-case"])):
        entry = entry._replace(path=transforms.get(entry.path, entry.path))
        fits = {slot: match_pattern(pattern, entry.path) for slot, pattern in given.items()}
        claims = [assign(entry, slot, found) for slot, found in fits.items() if found is not None]
        named += claims
        others += [] if claims else [entry]

    # Patterns that find other cases than the layout does show that the layout was misjudged.
    anchors = {entry.case for entry in named if entry.meaning.slot in (SCAN, EXPERT)}
    if anchors and anchors.isdisjoint(entry.case for entry in others):
        layout = "patterns"
    unfit = Meaning(why="fits no pattern in the settings")
    replaced = {slot.casefold() for slot in given}
    return layout, named + [
        entry._replace(meaning=unfit)
        if layout == "patterns" or entry.meaning.slot.casefold() in replaced
        else entry
        for entry in others
    ]


def _settle_vague_names(placed: list[Placed]) -> list[Placed]:
    """`mask.nii.gz` is the expert's, unless the study has masks that plainly are."""
    experts = {id(e.meaning): e.meaning for e in placed if e.meaning.slot == EXPERT}.values()
    if len({bool(meaning.vague) for meaning in experts}) < 2:
        return placed
    as_method = cache(lambda meaning: replace(meaning, slot=meaning.vague))
    return [e._replace(meaning=as_method(e.meaning)) if e.meaning.vague else e for e in placed]


def _without_own_keys(placed: list[Placed]) -> list[Placed]:
    """Give a lab's files another key where their name is one that lesionqc uses itself."""
    theirs = Meaning(f"{CORRECTION.key} (lab)")
    return [e._replace(meaning=theirs) if e.meaning.slot == CORRECTION.key else e for e in placed]


def _match_methods(settings: Settings, slots: set[str]) -> tuple[Settings, list[str]]:
    """Settings under the keys that the study uses, whatever their letter case."""
    keys = sorted(s for s in slots - {"", SCAN, EXPERT} if not s.startswith(TRANSFORM_OF))
    spelling = {key.casefold(): key for key in keys}
    methods, problems = {}, []
    for key, own in settings.methods.items():
        if key.casefold() not in spelling and key not in OWN_METHODS:
            problems.append(
                f"[methods.{key}] in the settings fits no file; "
                f"the methods found are {', '.join(keys) or 'none'}"
            )
        methods[key if key in keys else spelling.get(key.casefold(), key)] = own
    for slot, pattern in ((SCAN, settings.scan.pattern), (EXPERT, settings.expert.pattern)):
        if pattern and slot not in slots:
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
    if sum(method.treatment.automatic for method in methods) > MAX_METHODS:
        examples = ", ".join(stem_of(method.key) or method.key for method in methods[:4])
        raise TooLargeError(
            f"the study seems to have {len(methods):,} methods ({examples}, …), and the limit is "
            f"{MAX_METHODS}; if those are not methods, set `layout` or patterns in lesionqc.toml"
        )


def _facts(root: Path, listing: Listing, settings: Settings, cases: dict[str, CaseFiles]) -> Facts:
    own = settings.facts
    found = [own.table] if own.table else sorted(filter(_FACT_TABLES.fullmatch, listing.tables))
    if not found:
        return Facts()
    if len(found) > 1:
        raise InputError(f"{' and '.join(found)} could each be it; set `table` under [facts]")
    id_column = column_key(own.id) if own.id else None
    table = read_table_file(root / found[0], [id_column] if id_column else CASE_COLUMNS)
    return join_facts(table, {case.id: case.subject for case in cases.values()}, id_column)

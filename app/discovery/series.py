"""Paths with their owners -> series: the files that play the same part in every case."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..core.text import natural_key
from . import names
from .ids import CASE, Evidence, find_owners, shape
from .walk import readable, readable_stem, suffix_of

_ENTITY = re.compile(r"(?:^|[/_. -])(ses-[^\W_]+)(?![^\W_])")
_VARIANT = re.compile(r"_((?:acq|run)-[^\W_]+)(?=[/_]|$)")
_WORD = re.compile(rf"\{{case\}}|(?<![^\W_])(?:{names.SESSION.pattern})(?![^\W_])|[^\W_]+", re.I)
_DIGITS = re.compile(r"\d+")
_SAMPLE_SUBJECTS = 40

IsScan = Callable[[str], bool | None]


class Visit(NamedTuple):
    """Whose a file is, and of when."""

    subject: str
    session: tuple[str, ...] = ()
    variant: frozenset[str] = frozenset()  # BIDS's acq and run, which tell a session's scans apart


@dataclass(frozen=True, eq=False)
class Group:
    """A series before it has a role."""

    pattern: str  # with {case} for the ID, and * for anything else that varies
    files: dict[str, Visit]  # by path

    @cached_property
    def name(self) -> str:
        """The words of the file's name."""
        return _without_case(self.pattern.rpartition("/")[2])

    @cached_property
    def folders(self) -> list[str]:
        parts = (_without_case(part) for part in self.pattern.split("/")[:-1])
        return [part for part in parts if part.strip("*_- 0123456789")]

    @cached_property
    def paths(self) -> list[str]:
        """In the order of their cases, so that all series are probed in the same ones."""
        return sorted(self.files, key=lambda path: self.files[path][:2])


def find_series(
    paths: Sequence[str], is_scan: IsScan, pinned: Mapping[str, str], in_folders: bool | None
) -> tuple[list[Group], list[str]]:
    """Return the series, and the paths that belong to no case."""
    bare: dict[str, list[tuple[str, tuple[str, ...], frozenset[str]]]] = defaultdict(list)
    drawn = _suffix_of_drawings(paths, is_scan)
    for path in paths:
        stem = readable(path) if drawn and path.endswith(drawn) else readable_stem(path)
        stem, session, variant = _without_entities(stem)
        bare[stem].append((path, session, variant))
    known = {stem: pinned[own[0][0]] for stem, own in bare.items() if own[0][0] in pinned}
    owners = find_owners(
        list(bare), Evidence(lambda stem: is_scan(bare[stem][0][0]), known, in_folders)
    )

    by_template: dict[str, dict[str, Visit]] = defaultdict(dict)
    for stem, (subject, template) in owners.items():
        files = by_template[template]
        for path, session, variant in bare[stem]:
            files[path] = Visit(subject, session, variant)
    groups = _merge_numbers(_take_sessions(by_template, is_scan))
    unowned = [path for stem, own in bare.items() if stem not in owners for path, _, _ in own]
    return sorted(_merge_words(groups, is_scan), key=lambda g: natural_key(g.pattern)), unowned


def _suffix_of_drawings(paths: Sequence[str], is_scan: IsScan) -> str | None:
    """Return the suffix that alone tells masks from their scans, as in `T1.nii` and `T1.voi`."""
    for one, other in pairwise(paths):
        if one[-6:] != other[-6:] and readable_stem(one) == readable_stem(other):
            kinds = {is_scan(path): path for path in (one, other)}
            return suffix_of(kinds[False]) if kinds.keys() == {True, False} else None
    return None


def _without_entities(stem: str) -> tuple[str, tuple[str, ...], frozenset[str]]:
    """BIDS says which parts of a name are the session, the run and the acquisition."""
    session: tuple[str, ...] = ()
    variant = frozenset[str]()
    if "ses-" in stem:
        session, stem = tuple(_ENTITY.findall(stem)[:1]), _ENTITY.sub("", stem).lstrip("/")
    if "sub-" in stem and ("_run-" in stem or "_acq-" in stem):
        variant, stem = frozenset(_VARIANT.findall(stem)), _VARIANT.sub("", stem)
    return stem, session, variant


def _without_case(part: str) -> str:
    unprefixed = re.sub(
        rf"(?<![^\W_])(?:{names.SUBJECT}|^[a-z](?=[_ -]))[_ -]?(?=\{{case)", "", part, flags=re.I
    )
    return re.sub(r"[_. -]?\{case\}", "", unprefixed).strip("_-. ")


# Sessions, and sites whose IDs overlap: words that tell one subject's cases apart.


def _take_sessions(
    by_template: dict[str, dict[str, Visit]], is_scan: IsScan
) -> dict[str, dict[str, Visit]]:
    telling = _session_shapes(by_template, is_scan)
    if not telling:
        return by_template
    rest: dict[str, dict[str, Visit]] = defaultdict(dict)
    for template, files in by_template.items():
        words = [word for word in _words(template) if _is_telling(word[0], telling)]
        first = template.find(CASE)
        above = dict.fromkeys(w for w, at in words if at < first and not names.SESSION.fullmatch(w))
        below = dict.fromkeys(w for w, _ in words if w not in above)
        for word, at in reversed(words):
            template = template[:at] + "\0" + template[at + len(word) :]
        template = re.sub(r"(?:(?<=/)|^)\0[/_. -]|[_. /-]?\0", "", template)
        for path, (subject, session, variant) in files.items():
            rest[template][path] = Visit("_".join([*above, subject]), (*session, *below), variant)
    return rest


def _is_telling(word: str, shapes: set[str]) -> bool:
    return (
        word.casefold() in shapes
        or (not word.isdigit() and shape(word.casefold()) in shapes)
        or ("date" in shapes and bool(re.fullmatch(names.DATE, word)))
    )


def _words(template: str) -> list[tuple[str, int]]:
    """Return a template's words and where they start. A folder without the ID is one word."""
    words, start = [], 0
    *folders, _ = parts = template.split("/")
    for number, part in enumerate(parts):
        if number < len(folders) and CASE not in part:
            words.append((part, start))
        else:
            words += [
                (word[0], start + word.start()) for word in _WORD.finditer(part) if word[0] != CASE
            ]
        start += len(part) + 1
    return words


def _session_shapes(by_template: Mapping[str, Mapping[str, Visit]], is_scan: IsScan) -> set[str]:
    """A session is a word that a subject's scan and mask share, and that has no other meaning."""
    subjects = sorted({visit.subject for files in by_template.values() for visit in files.values()})
    sample = set(subjects[:: len(subjects) // _SAMPLE_SUBJECTS + 1] + subjects[:_SAMPLE_SUBJECTS])
    kinds: dict[str, bool | None] = {}
    seen: dict[bool, dict[str, set[str]]] = {True: defaultdict(set), False: defaultdict(set)}
    families: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for template, files in by_template.items():
        if not (own := sample & {visit.subject for visit in files.values()}):
            continue
        key = template if len(by_template) < 60 else shape(template)
        if key not in kinds:
            kinds[key] = is_scan(next(iter(files))) if len(kinds) < 120 else None
        scan = bool(kinds[key]) if kinds[key] is not None else names.is_scan(template)
        for word, at in _words(template):
            for subject in own:
                seen[scan][subject].add(word)
                if scan:
                    families[shape(f"{template[:at]}*{template[at + len(word) :]}")][subject].add(
                        word
                    )
    return _known_sessions(seen[True], seen[False]) | _repeated_words(
        families.values(), seen[False]
    )


def _known_sessions(scans: Mapping[str, set[str]], masks: Mapping[str, set[str]]) -> set[str]:
    def kind(word: str) -> str:
        return "date" if re.fullmatch(names.DATE, word) else shape(word.casefold())

    def counts(words: Mapping[str, set[str]]) -> Counter[tuple[str, str]]:
        return Counter(
            (kind(w), s) for s, own in words.items() for w in own if names.SESSION.fullmatch(w)
        )

    in_scans, in_masks = counts(scans), counts(masks)
    shared = counts({subject: own & scans.get(subject, set()) for subject, own in masks.items()})
    found = set()
    for one in {own for own, _ in in_scans | in_masks}:
        of_scans, of_masks, of_both = (
            [n for (own, _), n in c.items() if own == one] for c in (in_scans, in_masks, shared)
        )
        if of_scans and of_masks:
            is_session = 2 * len(of_both) >= min(len(of_scans), len(of_masks))
        else:  # `v2` or `acute` on a mask alone is more likely a version, or a part
            is_session = max(of_scans or of_masks) > 1 and bool(
                of_scans or not (scans or one == "v#")
            )
        if is_session:
            found.add(one)
    return found


def _repeated_words(
    families: Iterable[Mapping[str, set[str]]], masks: Mapping[str, set[str]]
) -> set[str]:
    """Find words of any language by their use: a subject has a scan and a mask under each."""
    found = set()
    for family in families:
        meaningless = {
            subject: {
                w for w in own if not names.says(f"{names.ROLE_WORD}|native|mni|stx|orig|std", w)
            }
            for subject, own in family.items()
        }
        if any(len(own & masks.get(subject, set())) > 1 for subject, own in meaningless.items()):
            words = set[str]().union(*meaningless.values())
            found |= {w.casefold() if w.isdigit() else shape(w.casefold()) for w in words}
    return found - {"#"}


# Parts that vary from file to file, and make no other series: folds, dates, series numbers, sites.


def _merge_numbers(by_template: Mapping[str, dict[str, Visit]]) -> list[Group]:
    alike = defaultdict(list)
    for template in by_template:
        alike[shape(template)].append(template)
    return [group for own in alike.values() for group in _split_by_numbers(own, by_template)]


def _split_by_numbers(templates: list[str], files: Mapping[str, dict[str, Visit]]) -> list[Group]:
    """Keep apart only by the numbers without which a case would have two files in a series."""
    if len(templates) == 1:
        return [Group(templates[0], files[templates[0]])]
    numbers = {template: _DIGITS.findall(template) for template in templates}
    values = [set(column) for column in zip(*numbers.values(), strict=True)]
    visits = len({visit for template in templates for visit in files[template].values()})

    def clashes(kept: Sequence[int]) -> int:
        keys = [(v, *(numbers[t][at] for at in kept)) for t in templates for v in files[t].values()]
        return len(keys) - len(set(keys))

    before = [templates[0][: match.start()] for match in _DIGITS.finditer(templates[0])]
    # t1 and t2, or model1 and model2, stay apart even if no case has both.
    kept = [
        at
        for at, own in enumerate(values)
        if len(own) == 2 and before[at][-1:].isalpha()
        if not re.search(rf"(?:{names.BATCH})$", before[at], re.I)
    ]
    while left := clashes(kept):
        most = (
            max(visits // 2, 1) + left // visits + 2
        )  # a series number has about one value a file
        options = [at for at, own in enumerate(values) if at not in kept and 1 < len(own) <= most]
        best = min(options, key=lambda at: (clashes([*kept, at]), len(values[at])), default=None)
        if best is None or clashes([*kept, best]) == left:
            break
        kept.append(best)

    parts = defaultdict(list)
    for template in templates:
        parts[tuple(numbers[template][at] for at in kept)].append(template)
    return [
        Group(_starred(own, _DIGITS), {path: v for t in own for path, v in files[t].items()})
        for own in parts.values()
    ]


def _starred(templates: Sequence[str], piece: re.Pattern[str]) -> str:
    """Return the first template, with * for each piece in which the others differ from it."""
    found = [piece.findall(template) for template in templates]
    if len({len(own) for own in found}) > 1:
        return "*/" + templates[0][templates[0].rfind("/", 0, templates[0].find(CASE)) + 1 :]
    same = iter([len(set(column)) == 1 for column in zip(*found, strict=True)])
    return piece.sub(lambda match: match[0] if next(same) else "*", templates[0])


def _merge_words(groups: list[Group], is_scan: IsScan) -> list[Group]:
    """Join series that share no case, and differ only by a site, a batch or a tracer's initials."""

    def ending(group: Group) -> str:
        return group.pattern[group.pattern.rfind("/", 0, group.pattern.find(CASE)) + 1 :].casefold()

    by_ending = defaultdict(list)
    for group in groups:
        by_ending[ending(group)].append(group)
    several = [own for own in by_ending.values() if len(own) > 1]
    scans = [[g for g in own if is_scan(g.paths[0])] for own in several]
    if not any(is_scan(group.paths[0]) for group in groups[:50]):  # then the cases' folders tell
        scans = [own for own in several if "/" in ending(own[0])]
    sites: set[str] = set()
    for own in scans:
        for disjoint in _disjoint_sets(own, lambda group: names.contrast_in(group.pattern)):
            folders = [set(group.pattern.split("/")[:-1]) for group in disjoint]
            sites |= set.union(*folders) - set.intersection(*folders)
    site = "|".join(re.escape(word).replace(r"\*", r"(?:\d+|\*)") for word in sites) or "$^"
    varying = re.compile(
        rf"(?<![^\W_])(?:{site}|(?i:{names.BATCH})[_ -]?[\d*]*)(?![^\W_])|(?<=[a-z])T[rs](?=/)"
        r"|(?<=[_ -])(?!(?:ALI|GT|CT|DWI|ADC|MNI|AI|DL|CNN|GM|WM|CSF)\b)[A-Z]{2,3}$"
    )

    def key(group: Group) -> object:
        blanked = re.sub(r"(\*/)+", "", varying.sub("*", group.pattern))
        return blanked.casefold()

    merged = []
    for own in _disjoint_sets(groups, key):
        patterns = [group.pattern for group in own]
        pattern = (
            patterns[0]
            if len({p.casefold() for p in patterns}) == 1
            else _starred(patterns, _PIECE)
        )
        merged.append(Group(pattern, {path: v for group in own for path, v in group.files.items()}))
    return merged


_PIECE = re.compile(r"T[rs](?=/)|(?:(?!T[rs]/)[^\W_]|\*)+")


def _disjoint_sets(groups: Iterable[Group], key: Callable[[Group], object]) -> list[list[Group]]:
    """Gather the groups that have one key, as long as they share no case."""
    sets: dict[object, list[tuple[set[Visit], list[Group]]]] = defaultdict(list)
    for group in groups:
        visits, alike = set(group.files.values()), sets[key(group)]
        if home := next((one for one in alike if one[0].isdisjoint(visits)), None):
            home[0].update(visits)
            home[1].append(group)
        else:
            alike.append((visits, [group]))
    return [own for alike in sets.values() for _, own in alike]

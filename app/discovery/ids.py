"""Finding whose each file is: the part of a path that varies within a series and recurs in others.

A path's *template* is the path with `{case}` in place of that part. Of the possible sets of IDs,
the right one explains the paths with the fewest series and cases.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from . import names

CASE = "{case}"
LONE_CASE = "case"  # not the folder's name, which changes when a study is moved

_TOKEN = re.compile(r"[^\W_]+")
_ATOM = re.compile(r"[^\W\d_]+|\d+")
_DIGITS = re.compile(r"\d+")
_DATE = re.compile(rf"(?<!\d){names.DATE}(?!\d)")
# Words that tell the cases of one ID apart: its sessions, or sites that use the same IDs.
_OF_A_VISIT = re.compile(
    rf"{names.PLAIN_SESSION.pattern}|(?:site|cent(?:er|re))[_ -]?\d+(?=/)", re.I
)
_MOST_TOKENS = 6  # in an ID
_SAMPLE_FILES = 160
_NOT_AN_ID = f"{names.KNOWN_WORD}|{names.MODEL}"


class Owner(NamedTuple):
    subject: str
    template: str


class _Span(NamedTuple):
    start: int
    stop: int
    subject: str
    doubt: int  # 0 as written; 1 glued to a word; 2 with another prefix; 3 with other zeros


@lru_cache(200_000)
def shape(text: str) -> str:
    return _DIGITS.sub("#", text)


@dataclass(frozen=True)
class Evidence:
    """What is known beside the paths."""

    is_scan: Callable[[str], bool | None]  # by a path's content; None if that cannot be told
    pinned: Mapping[str, str]  # the subjects of paths that were placed before
    in_folders: bool | None = None  # whether a setting says that IDs are the names of folders


def find_owners(paths: Sequence[str], evidence: Evidence) -> dict[str, Owner]:
    """Return each path's subject and template. Paths have no suffix; some may have no owner."""
    sample = _sample(paths)
    reading = _best_reading(sample, evidence)
    if reading is None:
        return {path: Owner(LONE_CASE, path) for path in paths}
    return _as_whole_folders(_spread(paths, reading))


def _as_whole_folders(owners: dict[str, Owner]) -> dict[str, Owner]:
    """Where every ID stands only in a folder such as `{case}_mri`, that folder's name is the ID."""
    parts = {part for _, own in owners.values() for part in own.split("/") if CASE in part}
    if len(parts) > 1 or (part := parts.pop()) == CASE:
        return owners
    if any(CASE in template.rpartition("/")[2] for _, template in owners.values()):
        return owners
    return {
        path: Owner(part.replace(CASE, subject), template.replace(part, CASE))
        for path, (subject, template) in owners.items()
    }


# Looking for known IDs in a path.


class _Index:
    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = set(ids)
        self._forms = {_digits_blanked(subject) for subject in self.ids if len(subject) > 2}
        self._by_core: dict[str, list[str]] = defaultdict(list)
        self._unpadded: dict[str, list[str]] = defaultdict(list)
        self._by_letters: dict[str, list[str]] = defaultdict(list)
        for subject in self.ids:
            if core := _core(subject):
                self._by_core[core].append(subject)
                self._unpadded[_unpadded(core)].append(subject)
            else:
                self._by_letters[subject.casefold()].append(subject)

    def spans(self, path: str) -> list[_Span]:
        found = {}
        for start, stop, text in _token_runs(path):
            if text in self.ids:
                found[stop, text] = _Span(start, stop, text, 0)
            elif self._by_letters:
                for cut in range(min(6, max(len(text) - 3, 1))):
                    for subject in _only(self._by_letters.get(text[cut:].casefold())):
                        found.setdefault((stop, subject), _Span(start + cut, stop, subject, 1))
        for start, stop, core in _cores(path):
            alike = self._by_core.get(core, ())
            glued = [subject for subject in alike if path.endswith(subject, 0, stop)]
            for subject in glued:
                found.setdefault((stop, subject), _Span(stop - len(subject), stop, subject, 1))
            for subject in () if glued else _only(alike or self._unpadded.get(_unpadded(core))):
                found.setdefault((stop, subject), _Span(start, stop, subject, 2 if alike else 3))
        # What looks just like an ID is one, even an unknown one. No loose match stands in for it.
        if any(span.doubt > 1 for span in found.values()) and any(
            text in self.ids or _digits_blanked(text) in self._forms
            for _, _, text in _token_runs(path)
        ):
            return [span for span in found.values() if span.doubt <= 1]
        return list(found.values())

    def named_loosely(self, text: str) -> str | None:
        core = _core(text)
        return next(
            iter(_only(self._by_core.get(core) or self._unpadded.get(_unpadded(core)))), None
        )


def _digits_blanked(text: str) -> str:
    return re.sub(r"\d", "#", text)


def _only(subjects: Sequence[str] | None) -> Sequence[str]:
    return subjects if subjects and len(subjects) == 1 else ()


@lru_cache(200_000)
def _core(subject: str) -> str:
    """Return an ID from its first digit on: what stays when a prefix or a separator changes."""
    digit = (
        _DIGITS.search(subject) if _DIGITS.search(names.PLAIN_SESSION.sub("", subject)) else None
    )
    return "_".join(_ATOM.findall(subject[digit.start() :].casefold())) if digit else ""


def _unpadded(core: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", core)


@lru_cache(4096)
def _token_runs(path: str) -> list[tuple[int, int, str]]:
    folders = (folder.span() for folder in re.finditer("[^/]+(?=/)", path))
    spans = dict.fromkeys([*_runs(_TOKEN, path, _MOST_TOKENS), *folders])
    return [(start, stop, path[start:stop]) for start, stop in spans]


@lru_cache(4096)
def _cores(path: str) -> list[tuple[int, int, str]]:
    runs = _runs(_ATOM, path, 2 * _MOST_TOKENS)
    return [(start, stop, _core(path[start:stop])) for start, stop in runs if path[start].isdigit()]


def _runs(piece: re.Pattern[str], path: str, most: int) -> Iterator[tuple[int, int]]:
    spans = [match.span() for match in piece.finditer(path)]
    for number, (start, _) in enumerate(spans):
        for _, stop in spans[number : number + most]:
            if "/" in path[start:stop]:
                break
            yield start, stop


def _match(paths: Sequence[str], index: _Index) -> dict[str, tuple[Owner, int]]:
    """Give each path the owner whose template fits the most subjects, and the doubt in that."""
    options = {path: list(_options(path, index.spans(path))) for path in paths}
    fitting = defaultdict(set)
    for own in options.values():
        for owner, _ in own:
            fitting[shape(owner.template)].add(owner.subject)

    def merit(option: tuple[Owner, int]) -> tuple[int, ...]:
        (subject, template), doubt = option
        support = len(fitting[shape(template)])
        return support, -doubt, len(subject), template.count(CASE), template.rfind(CASE)

    chosen = {path: max(own, key=merit) for path, own in options.items() if own}
    # A loose match is believed only where it is the rule, and not one file's coincidence.
    return {
        path: option
        for path, option in chosen.items()
        if option[1] < (2 if len(option[0].subject) > 3 else 1)
        or merit(option)[0] >= min(2, len(index.ids))
    }


def _options(path: str, spans: Sequence[_Span]) -> Iterator[tuple[Owner, int]]:
    by_subject = defaultdict(list)
    for span in sorted(spans):
        by_subject[span.subject, span.doubt > 1].append(span)
    for (subject, _), own in by_subject.items():
        for size in range(1, min(len(own), 4) + 1):
            for chosen in combinations(own[:5], size):
                template = path
                for span in reversed(chosen):
                    template = template[: span.start] + CASE + template[span.stop :]
                yield Owner(subject, template), max(span.doubt for span in chosen)


# Choosing among the possible sets of IDs.


def _sample(paths: Sequence[str]) -> list[str]:
    """Return a small study like the whole: of names that differ only in numbers, the first few."""
    if len(paths) <= _SAMPLE_FILES:
        return list(paths)
    inside: dict[str, dict[str, None]] = defaultdict(dict)
    for path in paths:
        while path:
            folder, _, name = path.rpartition("/")
            is_known = folder in inside
            inside[folder][name] = None
            path = "" if is_known else folder
    files = set(paths)

    def below(folder: str, alike: int, shapes: int) -> Iterator[str]:
        groups = defaultdict(list)
        for name in inside[folder]:
            groups[shape(name)].append(name)
        commonest = sorted(groups.values(), key=lambda group: (-len(group), min(group)))
        rare = [group for group in commonest[shapes:] if names.says(names.KNOWN_WORD, group[0])]
        for group in commonest[:shapes] + (rare if len(rare) < shapes else []):
            for name in sorted(group)[:alike]:
                path = f"{folder}/{name}".removeprefix("/") if folder else name
                yield from [path] if path in files else ()
                yield from below(path, alike, shapes) if path in inside else ()

    for alike, shapes in ((12, 48), (8, 24), (5, 12), (3, 8)):
        if len(sample := list(below("", alike, shapes))) <= 2 * _SAMPLE_FILES:
            break
    return sample[: 8 * _SAMPLE_FILES]


def _candidates(paths: Sequence[str], in_folders: bool | None) -> dict[frozenset[str], bool]:
    """Return each possible set of IDs, and whether they are the names of folders."""
    pools: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for path in paths:
        *folders, _ = parts = path.split("/")
        for depth, part in enumerate(parts):
            is_folder = depth < len(folders)
            if in_folders is not None and in_folders != is_folder:
                continue
            spans = [token.span() for token in _TOKEN.finditer(part)]
            if is_folder and spans and _can_be_an_id(part):  # however long or odd its name is
                pools["", depth, True].add(part)
            for first, last in combinations(range(len(spans) + 1), 2):
                start, stop = spans[first][0], spans[last - 1][1]
                text = part[start:stop]
                if last - first > _MOST_TOKENS or not _can_be_an_id(text):
                    continue
                before, is_whole = shape(part[:start]), text == part
                for place in ("", parts[0] if depth else ""):
                    pools[place, depth, is_folder and is_whole, before, last - first].add(text)
                    pools[place, depth, is_folder and is_whole, before, part[stop:]].add(text)
                if is_whole or shape(text) != "#":  # at any depth, as no series may have them all
                    pools["", -1, is_folder and is_whole, shape(text)].add(text)
    candidates: dict[frozenset[str], bool] = {}
    for key, pool in pools.items():
        usual = Counter(map(_skeleton, pool)).most_common(1)[0][0]
        for ids in (frozenset(pool), frozenset(one for one in pool if _skeleton(one) == usual)):
            candidates[ids] = candidates.get(ids, False) or bool(key[2])
    return candidates


@lru_cache(16384)
def _can_be_an_id(text: str) -> bool:
    """An ID does not start or end with a word that says what a file is."""
    tokens = _TOKEN.findall(text)
    if names.DESCRIBING_ENTITY.search(text):
        return False
    if _DIGITS.search(text):
        has_number = _DIGITS.search(names.without(names.KNOWN_WORD, text))
        numbered_role = re.fullmatch(
            rf"(?:{names.EXPERT}|{names.MODEL}|{names.BATCH}|prediction)_?\d\d?", names.plain(text)
        )
        ends_in_role = names.says_only(names.ROLE_WORD, tokens[-1])
        return bool(has_number and not numbered_role and not ends_in_role)
    return not (names.says(_NOT_AN_ID, text) or names.says_only(names.SUBJECT, text))


def _skeleton(text: str) -> str:
    return re.sub(r"[^\W\d_]+", "a", shape(text))


def _best_reading(paths: Sequence[str], evidence: Evidence) -> dict[str, Owner] | None:
    """Return None if all the paths are best read as one case."""
    where = defaultdict(set)
    for path in paths:
        for _, _, text in _token_runs(path):
            where[text].add(path)
        for _, _, core in _cores(path):
            where["#" + _unpadded(core)].add(path)

    def least_cost(ids: frozenset[str]) -> float:
        held = set[str]().union(*(where[one] | where["#" + _unpadded(_core(one))] for one in ids))
        sure = 1 if all(map(_core, ids)) else 0.3  # a word may be glued to another
        return _UNPLACED * (len(paths) - len(held)) * sure + 0.5 * len(ids)

    best, lowest = (
        None,
        _SERIES * len(paths) + _WORD_ID + 0.5 * len({p.rpartition("/")[0] for p in paths}),
    )
    candidates = _candidates(paths, evidence.in_folders)
    readings: list[tuple[float, dict[str, Owner]]] = []
    for ids in sorted(candidates, key=lambda ids: (least_cost(ids), sorted(ids)))[:_MOST_TRIED]:
        if readings and least_cost(ids) > min(cost for cost, _ in readings) + _MIXED:
            break
        if matched := _without_strays(_match(paths, _Index(ids))):
            cost = _cost(paths, matched, evidence.pinned) - 0.3 * candidates[ids]
            readings.append((cost, {path: owner for path, (owner, _) in matched.items()}))
    for cost, owners in sorted(readings, key=lambda reading: reading[0]):
        if cost >= lowest:
            break
        if (cost := cost + _content_cost(paths, owners, evidence.is_scan)) < lowest:
            best, lowest = owners, cost
    return best


# What each thing costs that a reading needs in order to explain the paths.
_SERIES, _NUMBERED_SERIES, _UNPLACED = 3.0, 2.0, 4.0
_ID, _WORD_ID, _ID_WITH_SHARED_WORD = 1.0, 2.5, 3.0
_MIXED = 12.0  # a series of both scans and masks, or no case that has both
_MOST_TRIED = 40


def _without_strays(matched: dict[str, tuple[Owner, int]]) -> dict[str, tuple[Owner, int]]:
    """Drop a "case" that looks like no other, and shares no series with any."""
    subjects = defaultdict(set)
    for owner, _ in matched.values():
        subjects[_ending(owner.template)].add(owner.subject)
    usual = set[str]().union(*(own for own in subjects.values() if len(own) > 1))
    shapes = {shape(subject) for subject in usual}
    return {p: m for p, m in matched.items() if not usual or shape(m[0].subject) in shapes}


def _ending(template: str) -> str:
    """Return a template's shape without the folders above its case, which may be sites."""
    return shape(template[template.rfind("/", 0, template.find(CASE)) + 1 :])


def _cost(
    paths: Sequence[str], matched: Mapping[str, tuple[Owner, int]], pinned: Mapping[str, str]
) -> float:
    owners = [owner for owner, _ in matched.values()]
    visits = [
        (_OF_A_VISIT.sub("#", template), (subject, *_OF_A_VISIT.findall(template)))
        for subject, template in owners
    ]
    by_ending = Counter((_ending(template), visit) for template, visit in visits)
    by_shape = Counter((shape(template), visit) for template, visit in visits)
    series, numbered = Counter[str](), Counter[str]()
    for (ending, _), count in by_ending.items():
        series[ending] = max(series[ending], count)
    for (own, _), count in by_shape.items():
        numbered[own] = max(numbered[own], count - 1)
    subjects = {owner.subject for owner in owners}
    cost = _SERIES * series.total() + _NUMBERED_SERIES * numbered.total()
    cost += _UNPLACED * (len(paths) - len(matched)) + sum(map(_id_cost, subjects))
    cost += 3 * _MIXED * _leaves_an_id_in_a_template([template for _, template in owners])
    cost += _ID_WITH_SHARED_WORD * _count_with_shared_word(subjects)
    # Between readings that group the files alike: the fullest spelling that most files share.
    cost += 0.6 * sum(doubt for _, doubt in matched.values()) / len(matched)
    cost -= 0.001 * sum(map(len, subjects)) / len(subjects)
    before = {(pinned[path], matched[path][0].subject) for path in matched if path in pinned}
    splits = 2 * len(before) - len({old for old, _ in before}) - len({new for _, new in before})
    return cost + _SERIES * splits


def _leaves_an_id_in_a_template(templates: Sequence[str]) -> bool:
    """Whether one series has `Patient_{case}` where another has just `Patient_01`."""
    folders = {part for template in templates for part in template.split("/")[:-1]}
    with_an_id = {shape(f.replace(CASE, "0")) for f in folders if CASE in f and f != CASE}
    return any(shape(folder) in with_an_id for folder in folders if CASE not in folder)


def _id_cost(subject: str) -> float:
    if subject.startswith("sub-") and subject[4:].isalnum():
        return 0.5 * _ID
    has_meaning = names.says(names.ROLE_WORD, subject) or bool(names.SESSION.fullmatch(subject))
    has_session = bool(names.PLAIN_SESSION.search(subject)) + 3 * bool(_DATE.search(subject))
    return (_ID if _DIGITS.search(subject) else _WORD_ID) + 2 * has_meaning + has_session


def _count_with_shared_word(subjects: set[str]) -> int:
    """Count the IDs such as `P01_old` that are another's but for words that recur."""
    stems, words = defaultdict(set), defaultdict(set)
    whole = {tuple(_TOKEN.findall(subject)) for subject in subjects}
    for tokens in whole:
        for cut in range(1, len(tokens)):
            for stem, rest in ((tokens[:cut], tokens[cut:]), (tokens[cut:], tokens[:cut])):
                word = "_".join(rest)
                if not (names.SESSION.fullmatch(word) or word.isdigit()):
                    stems[stem].add((word, tokens))
                    words[word].add(stem)
    return len({
        tokens
        for stem, own in stems.items()
        if (len(own) > 1 or stem in whole) and _DIGITS.search("".join(stem))
        for word, tokens in own
        if len(words[word]) > 1
    })  # fmt: skip


def _content_cost(
    paths: Sequence[str], owners: Mapping[str, Owner], is_scan: Callable[[str], bool | None]
) -> float:
    series = defaultdict(list)
    for path, owner in owners.items():
        series[owner.template].append(path)
    largest = sorted(series.values(), key=len, reverse=True)[:12]
    probed = 3 if len(paths) > 40 else 8  # in a few files, chance alone makes patterns
    kinds = [{is_scan(path) for path in own[:probed]} - {None} for own in largest]
    scanned, masked = (
        {
            owners[path].subject
            for own, kind in zip(largest, kinds, strict=True)
            if wanted in kind
            for path in own
        }
        for wanted in (True, False)
    )
    unplaced = {is_scan(path) for path in [path for path in paths if path not in owners][:3]}
    has_both = (scanned or True in unplaced) and (masked or False in unplaced)
    return _MIXED * (sum(len(kind) > 1 for kind in kinds) + bool(has_both and not scanned & masked))


# From the sample to the whole study.


def _spread(paths: Sequence[str], reading: dict[str, Owner]) -> dict[str, Owner]:
    """Place the other paths by the templates that are known, and learn more from those left."""
    owners = dict(reading)
    left = [path for path in paths if path not in owners]
    for turn in range(12):
        left = _place_by_templates(left, owners, trusting=False)
        index = _Index(owner.subject for owner in owners.values())
        part = _sample(left) if turn % 2 else left[:: len(left) // _SAMPLE_FILES + 1]
        learnt = _match(left if len(left) <= 4 * _SAMPLE_FILES else part, index)
        owners |= {path: owner for path, (owner, _) in learnt.items()}
        left = [path for path in left if path not in learnt]
        if not learnt:
            rest = _place_by_templates(left, owners, trusting=True)
            if len(rest) == len(left):
                break
            left = rest
    return owners


def _place_by_templates(
    paths: Sequence[str], owners: dict[str, Owner], *, trusting: bool
) -> list[str]:
    """Return the paths that fit none. An ID that looks like no other needs two files, or trust."""
    if not paths:
        return []
    subjects = {owner.subject for owner in owners.values()}
    shapes, prefix = set(map(shape, subjects)), re.sub(r"\d.*", "", min(subjects))
    examples = {shape(owner.template): (path, owner) for path, owner in owners.items()}
    rules = sorted(
        (_Rule.of(owner.template, owner.subject not in path) for path, owner in examples.values()),
        key=lambda rule: -rule.literals,
    )
    by_depth = defaultdict(list)
    for rule in rules:
        by_depth[rule.depth].append(rule)
    index = _Index(subjects if any(rule.is_loose for rule in rules) else ())
    left: list[str] = []
    unlike: dict[str, list[tuple[str, Owner]]] = defaultdict(list)
    for path in paths:
        first = None
        for rule in by_depth[path.count("/")]:
            if match := rule.pattern.fullmatch(path):
                written = match["case"]
                subject = (
                    index.named_loosely(written) or prefix + written if rule.is_loose else written
                )
                owner = Owner(subject, rule.template(match))
                if subject in subjects or shape(subject) in shapes:
                    owners[path] = owner
                    break
                first = first or owner
        else:
            if first:
                unlike[first.subject].append((path, first))
            else:
                left.append(path)
    for found in unlike.values():
        if (trusting or len(found) > 1) and _can_be_an_id(found[0][1].subject):
            owners.update(found)
        else:
            left += [path for path, _ in found]
    return left


class _Rule(NamedTuple):
    """A template as a pattern. Its numbers may be any, and so may the folders above its case."""

    pattern: re.Pattern[str]
    literals: int
    depth: int
    is_loose: bool  # it spells the ID otherwise than the case does

    @classmethod
    def of(cls, template: str, is_loose: bool) -> "_Rule":
        top = template.rfind("/", 0, template.find(CASE)) + 1
        pieces = [_DIGITS.sub(r"\\d+", re.escape(piece)) for piece in template[top:].split(CASE)]
        above = _DIGITS.sub(r"\\d+", re.escape(template[:top]))
        is_folder = "/" in template[top:]
        regex = ("(?:[^/]+/)*?" if is_folder else above) + pieces[0] + "(?P<case>[^/]+)"
        regex += pieces[1] + "".join(f"((?P=case)){piece}" for piece in pieces[2:])
        literals = len(shape(template[top:]).replace(CASE, ""))
        return cls(re.compile(regex), literals, template.count("/"), is_loose)

    def template(self, match: re.Match[str]) -> str:
        text = match.string
        for group in range(self.pattern.groups, 0, -1):
            start, stop = match.span(group)
            text = text[:start] + CASE + text[stop:]
        return text

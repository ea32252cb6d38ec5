"""Each image -> its case and what it is there, by a layout or by the lab's own patterns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from ..core.words import EXPERT, SCAN
from .layouts import LAYOUTS, SESSION, Layout
from .names import Meaning, meaning_of
from .walk import stem_of

LONE_CASE = "case"  # not the folder's name, which changes when a study is moved
_SAMPLE_SIZE = 600
_SEPARATORS = "_-. "
_VARIANT = re.compile(r"(?:^|_)((?:acq|run)-[a-zA-Z0-9]+)")

Images = Mapping[str, list[str]]  # file names, by folder


class Placed(NamedTuple):
    path: str
    case: str
    subject: str
    meaning: Meaning
    variant: frozenset[str] = frozenset()  # BIDS's acq and run, which tell a session's scans apart


def recognise(images: Images) -> str:
    paths = sorted(
        f"{folder}/{stem_of(name)}".lstrip("/")
        for folder in sorted(images)[:: len(images) // _SAMPLE_SIZE + 1]
        for name in images[folder][:_SAMPLE_SIZE]
    )
    for key, layout in LAYOUTS.items():
        shown = sum(bool(_compiled(layout.sign).fullmatch(path)) for path in paths)
        if shown > layout.share * len(paths):
            return key
    return "per-case"


def place(images: Images, layout: Layout) -> list[Placed]:
    outside = Meaning(why=f"not where the layout ({layout.title}) keeps a case's images")
    placed: list[Placed] = []
    named: list[list[Placed]] = []  # by folder, where the ID is in the file's name
    folders = {folder: _groups(layout.folder, folder) for folder in images}
    _adopt_subfolders(folders, images)
    for folder, groups in folders.items():
        prefix, names = folder and f"{folder}/", images[folder]
        if groups is None:
            placed += [Placed(prefix + name, "", "", outside) for name in names]
        elif "(?P<case>" in layout.file and "case" not in groups:
            named.append(_by_file_name(prefix, names, groups.get("source", ""), layout))
        else:
            case, subject, known_as = _identify(groups)
            bare = tuple([_without(known_as, stem_of(name) or "") for name in names])
            meanings = _meanings(groups.get("source", ""), bare, layout.strict)
            for name, (meaning, variant) in zip(names, meanings, strict=True):
                placed.append(Placed(prefix + name, case, subject, meaning, variant))
    placed += _without_endings(named)
    if any(entry.case not in ("", LONE_CASE) for entry in placed):
        loose = Meaning(why="not in any case's folder")
        return [e._replace(case="", meaning=loose) if e.case == LONE_CASE else e for e in placed]
    return placed


def match_pattern(pattern: str, path: str) -> dict[str, str] | None:
    """A pattern from the settings fits the end of a path, from the start of any folder or name."""
    match = _glob(pattern).search(path)
    return match.groupdict() if match else None


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    regex = ""
    for piece in re.split(r"(\{\w+\}|\*\*/|\*|\?)", pattern):
        if piece in ("{case}", "{subject}"):
            group = piece[1:-1]
            regex += f"(?P={group})" if f"<{group}>" in regex else f"(?P<{group}>[^/]+)"
        else:
            regex += wildcards.get(piece) or re.escape(piece)
    return re.compile(f"(?:^|/){regex}$", re.I)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I)


def _groups(pattern: str, text: str) -> dict[str, str] | None:
    """A group may come twice in a pattern, the second time with an underscore after its name."""
    if (match := _compiled(pattern).fullmatch(text)) is None:
        return None
    groups: dict[str, str] = {}
    for name, value in match.groupdict().items():
        if value:
            key = name.rstrip("_")
            groups[key] = f"{groups[key]}/{value}" if key in groups else value
    return groups


def _identify(groups: dict[str, str]) -> tuple[str, str, list[str]]:
    """The case's ID, its subject's, and what its files may call it, longest first."""
    parts = groups.get("case", LONE_CASE).split("/")
    case = "_".join(parts)
    if len(parts) == 1:
        return case, groups.get("subject", case), parts
    subject = groups.get("subject") or (
        "_".join(parts[:-1]) if SESSION.fullmatch(parts[-1]) else case
    )
    return case, subject, sorted(parts, key=len, reverse=True)


def _without(ids: list[str], stem: str) -> str:
    for known in ids:
        if known in stem:
            before, _, after = stem.partition(known)
            if before[-1:] in _SEPARATORS and after[:1] in _SEPARATORS:
                stem = (before[:-1] + after).strip(_SEPARATORS)
    return stem


@lru_cache(4096)
def _meanings(
    source: str, names: tuple[str, ...], strict: bool
) -> list[tuple[Meaning, frozenset[str]]]:
    """Most folders hold the same names once the ID is out, so each list is worked out once."""
    return list(_each_meaning(source, names, strict))


def _each_meaning(
    source: str, names: tuple[str, ...], strict: bool
) -> Iterator[tuple[Meaning, frozenset[str]]]:
    # SynthStroke's mask has a name that people use too; its tissue map beside it gives it away.
    inputs = [name[:-4] for name in names if name == "pred" or name.endswith("_pred")]
    finals = {start + end for start in inputs for end in ("lesion", "lesion_mask")} & set(names)
    for name in names:
        variant = frozenset(_VARIANT.findall(name) if strict else ())
        meaning = meaning_of(source, _VARIANT.sub("", name).strip("_") if variant else name, strict)
        if not name and not source:  # an image named after its case alone
            meaning = Meaning(SCAN, rank=30)
        elif name in finals and meaning.slot in (EXPERT, name):
            meaning = Meaning("SynthStroke", modality=meaning.modality)
        elif finals and name.endswith(("pred", "_lesion_prob")):
            meaning = Meaning(why="SynthStroke's tissue or probability map, not its final mask")
        yield meaning, variant


def _by_file_name(prefix: str, names: list[str], source: str, layout: Layout) -> list[Placed]:
    pattern = layout.file_in.get(source, layout.file)
    split = [_groups(pattern, stem_of(name) or "") or {} for name in names]
    pairs = [(groups["case"], groups.get("name", "")) for groups in split]
    return [
        Placed(prefix + name, case, subject_in(case), _meanings(source, (what,), False)[0][0])
        for name, (case, what) in zip(
            names, pairs if source else _split_at_known_cases(pairs), strict=True
        )
    ]


def _without_endings(folders: list[list[Placed]]) -> Iterator[Placed]:
    """A method may add a word to every ID. It comes off if that leaves the IDs of other files."""
    known = {e.case for own in folders for e in own if e.meaning.slot in (SCAN, EXPERT)}
    for own in folders:
        ending = re.search(r"[_. -]([a-z][a-z0-9]{2,})$", own[0].case, re.I)
        word = ending[0] if ending and not SESSION.fullmatch(ending[1]) else ""
        shared = word and all(e.case.endswith(word) and e.case not in known for e in own)
        if shared and any(entry.case.removesuffix(word) in known for entry in own):
            cases = (entry.case.removesuffix(word) for entry in own)
            own = [
                e._replace(case=c, subject=subject_in(c)) for e, c in zip(own, cases, strict=True)
            ]
        yield from own


def _split_at_known_cases(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """In `007_my_model`, only the other files' names tell where the ID ends."""
    known = {case for case, name in pairs if meaning_of("", name).slot == SCAN and name}
    known = known or {case for case, name in pairs if name}

    def split(case: str, name: str) -> tuple[str, str]:
        cuts = (n for n in range(len(case) - 1, 0, -1) if case[n] in _SEPARATORS)
        cut = None if case in known else next((n for n in cuts if case[:n] in known), None)
        if cut is None or (name and meaning_of("", name).slot == name):
            return case, name
        return case[:cut], f"{case[cut + 1 :]}_{name}".rstrip("_")

    return [split(case, name) for case, name in pairs]


def subject_in(case: str) -> str:
    return case.partition("_ses-")[0]


def _adopt_subfolders(folders: dict[str, dict[str, str] | None], images: Images) -> None:
    """A folder inside a case's, with no scan and no session's name, holds one method's output."""
    cases = Counter(groups.get("case") for groups in folders.values() if groups)
    for folder, groups in folders.items():
        if groups and "subject" not in groups and "/" in groups.get("case", ""):
            parent, _, last = groups["case"].rpartition("/")
            if parent in cases and not SESSION.fullmatch(last):
                stems = [_without([last], stem_of(name) or "") for name in images[folder]]
                if not any((m := meaning_of("", s)).slot == SCAN and m.rank < 90 for s in stems):
                    groups.update(case=parent, source=f"{last}/{groups.get('source', '')}")


def assign(entry: Placed, slot: str, found: dict[str, str]) -> Placed:
    """A file that a pattern from the settings names."""
    case = found.get("case") or entry.case
    named = meaning_of("", stem_of(entry.path.rpartition("/")[2]) or "")
    known = entry.meaning if entry.meaning.slot else named
    meaning = replace(known, slot=slot, why="", rank=0, vague="")
    if case == entry.case:
        return entry._replace(subject=found.get("subject") or entry.subject, meaning=meaning)
    return Placed(entry.path, case, found.get("subject") or subject_in(case), meaning)

"""The patterns of lesionqc.toml, which win over what is inferred."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache

from . import names
from .ids import LONE_CASE
from .mapping import Mapping, Series, SeriesRole
from .pairing import subject_in
from .settings import Settings
from .walk import readable, stem_of

_FIELDS = ("{case}", "{subject}", "{method}")


def match_pattern(pattern: str, path: str) -> dict[str, str] | None:
    """Return the fields, if a pattern fits the end of a path from the start of any name."""
    match = _as_regex(pattern).search(path)
    return match.groupdict() if match else None


@cache
def _as_regex(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    regex = ""
    for piece in re.split(r"(\{\w+\}|\*\*/|\*|\?)", pattern):
        if piece in _FIELDS:
            group = piece[1:-1]
            regex += f"(?P={group})" if f"<{group}>" in regex else f"(?P<{group}>[^/]+)"
        else:
            regex += wildcards.get(piece) or re.escape(piece)
    return re.compile(f"(?:^|/){regex}$", re.I)


class CaseFinder:
    """Tells the case of any file: by its place in the mapping, its folder, or an ID in its path."""

    def __init__(self, mapping: Mapping) -> None:
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, set[str]] = defaultdict(set)
        self._ids = set(mapping.subjects)
        for series in mapping.series:
            for case, paths in series.files.items():
                for path in paths:
                    self._by_path[path].append(case)
                    while (path := path.rpartition("/")[0]) and len(self._by_folder[path]) < 2:
                        self._by_folder[path].add(case)

    def cases_of(self, path: str) -> list[str]:
        if path in self._by_path:
            return self._by_path[path]
        name = path.rpartition("/")[2]
        ends = [0, *(mark.end() for mark in re.finditer(r"[_. -]", name)), len(name) + 1]
        written = [name[start : stop - 1] for start in ends for stop in ends if start < stop]
        if named := [one for one in written if one in self._ids]:
            return [max(named, key=len)]
        while (path := path.rpartition("/")[0]) and path not in self._by_folder:
            pass
        cases = self._by_folder.get(path, self._ids)
        return list(cases) if len(cases) == 1 else []


def with_patterns(mapping: Mapping, settings: Settings, images: Collection[str]) -> Mapping:
    """Return the mapping with a series for each pattern, in place of what was inferred for it."""
    given: list[tuple[SeriesRole, str, str | None]] = [
        ("scan", settings.scan.modality or "", settings.scan.pattern),
        ("expert", "expert", settings.expert.pattern),
        *(("method", key, own.pattern) for key, own in settings.methods.items()),
    ]
    if settings.layout != "patterns" and not any(pattern for _, _, pattern in given):
        return mapping
    finder, subjects = CaseFinder(mapping), dict(mapping.subjects)
    inferred = {
        path: series for series in mapping.series for own in series.files.values() for path in own
    }
    named: dict[tuple[object, ...], Series] = {}
    claimed: set[str] = set()
    for role, key, pattern in ((role, key, pattern) for role, key, pattern in given if pattern):
        # {method} fits so much that it takes only masks that nothing else has claimed.
        for path in images:
            found = match_pattern(pattern, readable(path))
            is_other = path in claimed or (
                path in inferred and inferred[path].role in ("scan", "expert")
            )
            if found is None or ("method" in found and is_other):
                continue
            series = _series_for(path, role, found.get("method", key), pattern, inferred.get(path))
            series = named.setdefault((role, series.name, series.space, series.lesion), series)
            lone = [LONE_CASE] if len(subjects) < 2 else []
            for case in [found["case"]] if "case" in found else finder.cases_of(path) or lone:
                series.files.setdefault(case, []).append(path)
                subjects[case] = found.get("subject") or subjects.get(case) or subject_in(case)
                claimed.add(path)

    rest = [replace(series, files=_unclaimed(series, claimed)) for series in mapping.series]
    anchors = {case for s in named.values() if s.role != "method" for case in s.files}
    # Patterns that find other cases than the inference does show that it went wrong.
    alone = settings.layout == "patterns" or (anchors and anchors.isdisjoint(mapping.subjects))
    places = {
        (role, "" if role != "method" else key.casefold())
        for role, key, pattern in given
        if pattern
    }
    places |= {("method", series.name.casefold()) for series in named.values()}
    for number, series in enumerate(rest):
        if (
            alone
            or (series.role, series.name.casefold() if series.role == "method" else "") in places
        ):
            is_contrast = series.role == "scan" and not alone
            unfit = replace(
                series,
                role="ignored",
                why="fits no pattern in the settings",
                question="",
                is_set=True,
            )
            rest[number] = replace(series, came_late=list(series.files)) if is_contrast else unfit
        elif settings.expert.pattern and series.may_be_expert:
            rest[number] = replace(series, question="")
    first = sorted(
        named.values(), key=lambda series: (series.space not in ("", "native"), series.lesion)
    )
    unplaced = {path: why for path, why in mapping.unplaced.items() if path not in claimed}
    doubts = {path: why for path, why in mapping.doubts.items() if path not in claimed}
    series_left = [series for series in rest if series.files]
    return replace(
        mapping, series=first + series_left, subjects=subjects, unplaced=unplaced, doubts=doubts
    )


def transforms_of(pattern: str, paths: Iterable[str], finder: CaseFinder) -> dict[str, list[str]]:
    """Return the files that fit a transform's pattern, by case."""
    by_case = defaultdict(list)
    for path in paths:
        if (found := match_pattern(pattern, readable(path))) is not None:
            for case in [found["case"]] if "case" in found else finder.cases_of(path):
                by_case[case].append(path)
    return by_case


def _series_for(
    path: str, role: SeriesRole, name: str, pattern: str, inferred: Series | None
) -> Series:
    """What the name of a file tells, such as its space, holds whatever role a pattern gives it."""
    stem = stem_of(path.rpartition("/")[2]) or ""
    space, bare = names.space_in(stem)
    if role == "scan":
        name = name or (
            inferred.name
            if inferred and inferred.role == "scan"
            else names.contrast_in(stem) or "scan"
        )
    return Series(
        pattern.replace("{method}", name),
        role,
        name,
        "a pattern in the settings names it",
        is_set=True,
        space=inferred.space if inferred else space,
        threshold=inferred.threshold if inferred else None,
        labels=inferred.labels if inferred else (),
        ignore_label=inferred.ignore_label if inferred else None,
        lesion=names.lesion_number(bare) if role == "expert" else 0,
    )


def _unclaimed(series: Series, claimed: set[str]) -> dict[str, list[str]]:
    left = {
        case: [path for path in own if path not in claimed] for case, own in series.files.items()
    }
    return {case: own for case, own in left.items() if own}

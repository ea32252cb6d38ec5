"""The patterns of lesionqc.toml, which win over what is inferred."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache

from . import names
from .ids import LONE_CASE
from .listing import stem_of, without_place_prefix
from .mapping import Series, SeriesRole, StudyMapping
from .pairing import subject_in
from .settings import Settings

_FIELDS = ("{case}", "{subject}", "{method}")


def match_pattern(pattern: str, path: str) -> dict[str, str] | None:
    """Return the fields, if a pattern fits the end of a path from the start of any name."""
    match = _as_regex(pattern).search(path)
    return match.groupdict() if match else None


@cache
def _as_regex(pattern: str) -> re.Pattern[str]:
    """Return a pattern as a regex with a group for each field. A repeated field must agree."""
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
    """Tells the case of any file: by the mapping, by an ID in its name, or else by its folder."""

    def __init__(self, mapping: StudyMapping) -> None:
        self._cases_by_path: dict[str, list[str]] = defaultdict(list)
        # At most two a folder, which is enough to show that it is no one case's.
        self._cases_by_folder: dict[str, set[str]] = defaultdict(set)
        self._case_ids = set(mapping.subjects)
        for series in mapping.series:
            for case, paths in series.files.items():
                for path in paths:
                    self._cases_by_path[path].append(case)
                    folder = path.rpartition("/")[0]
                    while folder and len(self._cases_by_folder[folder]) < 2:
                        self._cases_by_folder[folder].add(case)
                        folder = folder.rpartition("/")[0]

    def cases_of(self, path: str) -> list[str]:
        """Return the IDs of a file's cases. Only a file of the mapping can have several."""
        if path in self._cases_by_path:
            return self._cases_by_path[path]
        folder, _, name = path.rpartition("/")
        word_starts = [0, *(mark.end() for mark in re.finditer(r"[_. -]", name)), len(name) + 1]
        word_runs = [
            name[start : stop - 1] for start in word_starts for stop in word_starts if start < stop
        ]
        if ids_in_name := [text for text in word_runs if text in self._case_ids]:
            return [max(ids_in_name, key=len)]
        while folder and folder not in self._cases_by_folder:
            folder = folder.rpartition("/")[0]
        cases = self._cases_by_folder.get(folder, self._case_ids)
        return list(cases) if len(cases) == 1 else []


def with_patterns(
    mapping: StudyMapping, settings: Settings, images: Collection[str]
) -> StudyMapping:
    """Return the mapping with a series for each pattern, in place of what was inferred for it."""
    sections: list[tuple[SeriesRole, str, str | None]] = [
        ("scan", settings.scan.modality or "", settings.scan.pattern),
        ("expert", "expert", settings.expert.pattern),
        *(("method", key, method.pattern) for key, method in settings.methods.items()),
    ]
    patterns = [(role, key, pattern) for role, key, pattern in sections if pattern]
    if settings.layout != "patterns" and not patterns:
        return mapping
    finder = CaseFinder(mapping)
    subjects = dict(mapping.subjects)
    inferred_by_path = {
        path: series
        for series in mapping.series
        for paths in series.files.values()
        for path in paths
    }
    pattern_series: dict[tuple[object, ...], Series] = {}
    claimed_paths: set[str] = set()
    for role, key, pattern in patterns:
        # {method} fits so much that it takes only masks that nothing else has claimed.
        for path in images:
            fields = match_pattern(pattern, without_place_prefix(path))
            is_taken = path in claimed_paths or (
                path in inferred_by_path and inferred_by_path[path].role in ("scan", "expert")
            )
            if fields is None or ("method" in fields and is_taken):
                continue
            name = fields.get("method", key)
            series = _series_for(path, role, name, pattern, inferred_by_path.get(path))
            series_key = role, series.name, series.space, series.lesion
            series = pattern_series.setdefault(series_key, series)
            if "case" in fields:
                cases = [fields["case"]]
            else:
                cases = finder.cases_of(path) or ([LONE_CASE] if len(subjects) < 2 else [])
            for case in cases:
                series.files.setdefault(case, []).append(path)
                subjects[case] = fields.get("subject") or subjects.get(case) or subject_in(case)
                claimed_paths.add(path)

    inferred_series = [
        replace(series, files=_unclaimed_files(series, claimed_paths)) for series in mapping.series
    ]
    pattern_cases = {
        case
        for series in pattern_series.values()
        if series.role != "method"
        for case in series.files
    }
    # Patterns that find other cases than the inference does show that it went wrong.
    uses_patterns_only = settings.layout == "patterns" or (
        pattern_cases and pattern_cases.isdisjoint(mapping.subjects)
    )
    set_slots = {(role, key.casefold() if role == "method" else "") for role, key, _ in patterns}
    set_slots |= {("method", series.name.casefold()) for series in pattern_series.values()}
    for index, series in enumerate(inferred_series):
        slot = series.role, series.name.casefold() if series.role == "method" else ""
        if uses_patterns_only or slot in set_slots:
            if series.role == "scan" and not uses_patterns_only:  # it stays, as a further contrast
                inferred_series[index] = replace(series, came_late=list(series.files))
            else:
                inferred_series[index] = replace(
                    series,
                    role="ignored",
                    why="fits no pattern in the settings",
                    question="",
                    is_set=True,
                )
        elif settings.expert.pattern and series.may_be_expert:
            inferred_series[index] = replace(series, question="")
    preferred_series = sorted(
        pattern_series.values(),
        key=lambda series: (series.space not in ("", "native"), series.lesion),
    )
    return replace(
        mapping,
        series=preferred_series + [series for series in inferred_series if series.files],
        subjects=subjects,
        unplaced={path: why for path, why in mapping.unplaced.items() if path not in claimed_paths},
        doubts={path: why for path, why in mapping.doubts.items() if path not in claimed_paths},
    )


def transforms_by_case(
    pattern: str, paths: Iterable[str], finder: CaseFinder
) -> dict[str, list[str]]:
    """Return the paths that fit a transform's pattern, by case."""
    paths_by_case = defaultdict(list)
    for path in paths:
        if (fields := match_pattern(pattern, without_place_prefix(path))) is not None:
            for case in [fields["case"]] if "case" in fields else finder.cases_of(path):
                paths_by_case[case].append(path)
    return paths_by_case


def _series_for(
    path: str, role: SeriesRole, name: str, pattern: str, inferred_series: Series | None
) -> Series:
    """Return the series, as yet without files, in which a pattern puts a path.

    What the file's name tells, such as its space, holds whatever series role a pattern gives it.
    """
    stem = stem_of(path.rpartition("/")[2]) or ""
    space, bare_name = names.split_space(stem)
    if role == "scan" and not name:
        if inferred_series and inferred_series.role == "scan":
            name = inferred_series.name
        else:
            name = names.contrast_in(stem) or "scan"
    return Series(
        pattern.replace("{method}", name),
        role,
        name,
        "a pattern in the settings names it",
        is_set=True,
        space=inferred_series.space if inferred_series else space,
        threshold=inferred_series.threshold if inferred_series else None,
        labels=inferred_series.labels if inferred_series else (),
        ignore_label=inferred_series.ignore_label if inferred_series else None,
        lesion=names.lesion_number(bare_name) if role == "expert" else 0,
    )


def _unclaimed_files(series: Series, claimed_paths: set[str]) -> dict[str, list[str]]:
    """Return a series' paths that no pattern took, by case, for the cases that still have any."""
    paths_by_case = {
        case: [path for path in paths if path not in claimed_paths]
        for case, paths in series.files.items()
    }
    return {case: paths for case, paths in paths_by_case.items() if paths}

"""Series -> cases: a case per subject and session, and per run or acquisition that has a mask."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import names
from .mapping import MAKES_A_CASE, Mapping, Series
from .series import Group, Visit
from .walk import suffix_of

NO_OWNER = "no case's ID is in its path"
_WHICH = "could be of several runs or sessions; put its run-, acq- or ses- in its name"


class _File(NamedTuple):
    path: str
    visit: Visit
    series: int
    role: str
    name: str


def pair(found: Sequence[tuple[Group, Series]], unowned: Sequence[str]) -> Mapping:
    by_subject = defaultdict(list)
    for number, (group, series) in enumerate(found):
        for path, visit in group.files.items():
            by_subject[visit.subject].append(_File(path, visit, number, series.role, series.name))

    mapping = Mapping(
        [
            replace(series, pattern=_with_suffix(series.pattern, min(group.files)), files={})
            for group, series in found
        ]
    )
    mapping.unplaced.update(dict.fromkeys(unowned, NO_OWNER))
    # Plain IDs first, so that it is `P1/pre` and not `P1_pre` that gives way if both exist.
    for subject, files in sorted(
        by_subject.items(), key=lambda item: any(f.visit.session for f in item[1])
    ):
        placed = set()
        if original := _version_of(subject, files, by_subject):
            mapping.unplaced[files[0].path] = (
                f"it seems to be another version of a file of {original}"
            )
            continue
        for parts, own in _cases_of(subject, files, mapping.doubts):
            spellings = (mark.join(parts) for mark in ("_", "-", "__", "+"))
            case = next(one for one in spellings if one not in mapping.subjects)
            mapping.subjects[case] = subject_in(subject)
            for file in own:
                mapping.series[file.series].files.setdefault(case, []).append(file.path)
                placed.add(file.path)
        for file in files if len(placed) < len(files) else ():
            if file.path not in placed:
                series = mapping.series[file.series]
                why = (
                    series.why
                    if series.role == "ignored"
                    else "no case's scan or mask goes with it"
                )
                mapping.unplaced[file.path] = why
    return mapping


def _with_suffix(pattern: str, example: str) -> str:
    return pattern.removesuffix(suffix_of(example)) + suffix_of(example)


def _version_of(subject: str, files: list[_File], others: dict[str, list[_File]]) -> str | None:
    """Return P03 for a lone mask of `P03_old`, if P03 has a scan and the same series."""
    start = re.sub(r"[_ .-]+(?:[^\W\d_]{3,}\d*|v\d+)$", "", subject) if len(files) == 1 else subject
    kin = others.get(start, ()) if start != subject and files[0].role != "scan" else ()
    is_version = any(f.role == "scan" for f in kin) and any(
        f.series == files[0].series for f in kin
    )
    return start if is_version else None


def subject_in(case: str) -> str:
    """Return the subject of a case whose ID ends in a session."""
    start, mark, last = case.partition("_ses-")[0].rpartition("_")
    return start if start and names.SESSION.fullmatch(last) else start + mark + last


def _cases_of(
    subject: str, files: list[_File], doubts: dict[str, str]
) -> Iterator[tuple[list[str], list[_File]]]:
    if all(file.visit is files[0].visit or file.visit == files[0].visit for file in files):
        visit = files[0].visit
        if any(file.role in MAKES_A_CASE for file in files):
            yield [subject, *visit.session, *sorted(visit.variant)], files
        return
    sessions = defaultdict(list)
    for file in files:
        sessions[file.visit.session].append(file)
    named = [
        session
        for session, own in sessions.items()
        if session and any(f.role in MAKES_A_CASE for f in own)
    ]
    loose = sessions.get((), [])
    taken = {file.series for session in named for file in sessions[session]}
    if named and taken.isdisjoint(
        file.series for file in loose
    ):  # files that leave the session out
        sessions.pop((), None)
        for session in named:
            sessions[session] += loose
        if len(named) > 1:
            doubts.update({file.path: _WHICH for file in loose if file.role != "scan"})
    for session, own in sessions.items():
        for variant, together in _split_by_variant(own, doubts):
            yield [subject, *session, *sorted(variant)], together


def _split_by_variant(
    files: list[_File], doubts: dict[str, str]
) -> Iterator[tuple[frozenset[str], list[_File]]]:
    scans = [file for file in files if file.role == "scan"]
    others = [file for file in files if file.role not in MAKES_A_CASE]
    groups = defaultdict(list)
    for file in files:
        if file.role in ("expert", "method"):
            groups[file.visit.variant].append(file)
    for variant in sorted(groups, key=len):
        places = {(file.role, file.name) for file in groups[variant]}
        has_scan = any(scan.visit.variant == variant for scan in scans)
        # A mask that leaves out the run belongs with the only run that it could mean; so does one
        # that names an acquisition of which there is no scan.
        wider = [other for other in groups if variant < other]
        if not wider and variant and scans and not _fitting(scans, variant):
            wider = [other for other in groups if other != variant]
        if not wider or any((f.role, f.name) in places for other in wider for f in groups[other]):
            continue
        if len(wider) == 1 and not _has_rival(scans, variant, wider[0]):
            groups[wider[0]] += groups.pop(variant)
        elif not has_scan:
            unsure = groups.pop(variant)
            doubts.update({file.path: _WHICH for file in unsure})
            for other in wider:
                groups[other] += unsure
    if not groups:
        first = min((scan.series for scan in scans), default=None)
        groups.update({scan.visit.variant: [] for scan in scans if scan.series == first})
    for variant, masks in groups.items():
        yield (
            variant,
            masks
            + _each_fitting(scans, variant, any_if_alone=True)
            + _each_fitting(others, variant),
        )


def _has_rival(scans: list[_File], variant: frozenset[str], wider: frozenset[str]) -> bool:
    """Whether a mask with the shorter name could be of another scan than the wider name's."""
    own = min((scan.series for scan in _fitting(scans, wider)), default=0)
    others = (s for s in scans if s.visit.variant >= variant and not s.visit.variant <= wider)
    return any(scan.series <= own for scan in others)


def _fitting(files: list[_File], variant: frozenset[str]) -> list[_File]:
    """Return the files with this very run and acquisition, or else those that name no other."""
    near = [f for f in files if f.visit.variant <= variant or f.visit.variant >= variant]
    return [file for file in near if file.visit.variant == variant] or near


def _each_fitting(
    files: list[_File], variant: frozenset[str], *, any_if_alone: bool = False
) -> list[_File]:
    """As `_fitting`, by series. A session's only FLAIR is a contrast of each of its cases."""
    by_series = defaultdict(list)
    for file in files:
        by_series[file.series].append(file)
    return [
        file
        for own in by_series.values()
        for file in _fitting(own, variant) or (own if any_if_alone and len(own) == 1 else [])
    ]

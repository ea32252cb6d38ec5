"""Series -> cases: a case per subject and session, and per run or acquisition that has a mask."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from . import names
from .listing import suffix_of
from .mapping import CASE_MAKING_ROLES, Series, StudyMapping
from .series import Group, Visit

NO_OWNER = "no case's ID is in its path"
NO_CASE = "no case's scan or mask goes with it"
_AMBIGUOUS_VISIT = "could be of several runs or sessions; put its run-, acq- or ses- in its name"
_ID_SEPARATORS = ("_", "-", "__", "+")  # the first that gives an unused case ID is taken


class _File(NamedTuple):
    path: str
    visit: Visit
    series_index: int  # in the mapping, where the preferred series come first
    series_role: str
    series_name: str


def pair_into_cases(
    judged_groups: Sequence[tuple[Group, Series]], unowned_paths: Sequence[str]
) -> StudyMapping:
    """Return the mapping in which each file is in its cases, or has a reason for being in none."""
    files_by_subject = defaultdict(list)
    for index, (group, series) in enumerate(judged_groups):
        for path, visit in group.files.items():
            file = _File(path, visit, index, series.role, series.name)
            files_by_subject[visit.subject].append(file)

    mapping = StudyMapping(
        [
            replace(series, pattern=_with_suffix_of(series.pattern, min(group.files)), files={})
            for group, series in judged_groups
        ]
    )
    mapping.unplaced.update(dict.fromkeys(unowned_paths, NO_OWNER))
    # Plain IDs first, so that it is `P1/pre` and not `P1_pre` that gives way if both exist.
    for subject, files in sorted(
        files_by_subject.items(), key=lambda pair: any(file.visit.session for file in pair[1])
    ):
        paired_paths = set()
        if original_subject := _original_subject(subject, files, files_by_subject):
            why = f"it seems to be another version of a file of {original_subject}"
            mapping.unplaced[files[0].path] = why
            continue
        for id_parts, case_files in _split_into_cases(subject, files, mapping.doubts):
            spellings = (separator.join(id_parts) for separator in _ID_SEPARATORS)
            case = next(spelling for spelling in spellings if spelling not in mapping.subjects)
            mapping.subjects[case] = subject_in(subject)
            for file in case_files:
                mapping.series[file.series_index].files.setdefault(case, []).append(file.path)
                paired_paths.add(file.path)
        if len(paired_paths) == len(files):
            continue
        for file in files:
            if file.path not in paired_paths:
                series = mapping.series[file.series_index]
                mapping.unplaced[file.path] = series.why if series.role == "ignored" else NO_CASE
    return mapping


def _with_suffix_of(pattern: str, example_path: str) -> str:
    return pattern.removesuffix(suffix_of(example_path)) + suffix_of(example_path)


def _original_subject(
    subject: str, files: list[_File], files_by_subject: dict[str, list[_File]]
) -> str | None:
    """Return P03 for a lone mask of `P03_old`, if P03 has a scan and the same series."""
    if len(files) != 1:
        return None
    bare_id = re.sub(r"[_ .-]+(?:[^\W\d_]{3,}\d*|v\d+)$", "", subject)
    if bare_id == subject or files[0].series_role == "scan":
        return None
    original_files = files_by_subject.get(bare_id, ())
    has_scan = any(file.series_role == "scan" for file in original_files)
    has_same_series = any(file.series_index == files[0].series_index for file in original_files)
    return bare_id if has_scan and has_same_series else None


def subject_in(case: str) -> str:
    """Return a case's subject: its ID without any session at the end."""
    start, separator, last_word = case.partition("_ses-")[0].rpartition("_")
    return start if start and names.SESSION.fullmatch(last_word) else start + separator + last_word


def _split_into_cases(
    subject: str, files: list[_File], doubts: dict[str, str]
) -> Iterator[tuple[list[str], list[_File]]]:
    """Yield the parts of the ID, and the files, of each of a subject's cases.

    A file that could be of several is in each of them, and is added to `doubts`.
    """
    if all(file.visit is files[0].visit or file.visit == files[0].visit for file in files):
        visit = files[0].visit
        if any(file.series_role in CASE_MAKING_ROLES for file in files):
            yield [subject, *visit.session, *sorted(visit.variant)], files
        return
    files_by_session = defaultdict(list)
    for file in files:
        files_by_session[file.visit.session].append(file)
    named_sessions = [
        session
        for session, session_files in files_by_session.items()
        if session and any(file.series_role in CASE_MAKING_ROLES for file in session_files)
    ]
    sessionless_files = files_by_session.get((), [])
    series_with_sessions = {
        file.series_index for session in named_sessions for file in files_by_session[session]
    }
    # A series that leaves the session out serves every session.
    if named_sessions and series_with_sessions.isdisjoint(
        file.series_index for file in sessionless_files
    ):
        files_by_session.pop((), None)
        for session in named_sessions:
            files_by_session[session] += sessionless_files
        if len(named_sessions) > 1:
            paths = (file.path for file in sessionless_files if file.series_role != "scan")
            doubts.update(dict.fromkeys(paths, _AMBIGUOUS_VISIT))
    for session, session_files in files_by_session.items():
        for variant, case_files in _split_by_variant(session_files, doubts):
            yield [subject, *session, *sorted(variant)], case_files


def _split_by_variant(
    files: list[_File], doubts: dict[str, str]
) -> Iterator[tuple[frozenset[str], list[_File]]]:
    """Yield the variant and the files of each case in one session. Add unsure masks to `doubts`."""
    scans = [file for file in files if file.series_role == "scan"]
    auxiliary_files = [file for file in files if file.series_role not in CASE_MAKING_ROLES]
    masks_by_variant = defaultdict(list)
    for file in files:
        if file.series_role in ("expert", "method"):
            masks_by_variant[file.visit.variant].append(file)
    for variant in sorted(masks_by_variant, key=len):
        slots = {(mask.series_role, mask.series_name) for mask in masks_by_variant[variant]}
        has_scan = any(scan.visit.variant == variant for scan in scans)
        # A mask that leaves out the run belongs with the only run that it could mean; so does one
        # that names an acquisition of which there is no scan.
        host_variants = [host for host in masks_by_variant if variant < host]
        if not host_variants and variant and scans and not _files_fitting(scans, variant):
            host_variants = [host for host in masks_by_variant if host != variant]
        if not host_variants or any(
            (mask.series_role, mask.series_name) in slots
            for host in host_variants
            for mask in masks_by_variant[host]
        ):
            continue
        if len(host_variants) == 1 and not _has_rival_scan(scans, variant, host_variants[0]):
            masks_by_variant[host_variants[0]] += masks_by_variant.pop(variant)
        elif not has_scan:
            unsure_masks = masks_by_variant.pop(variant)
            doubts.update({mask.path: _AMBIGUOUS_VISIT for mask in unsure_masks})
            for host in host_variants:
                masks_by_variant[host] += unsure_masks
    if not masks_by_variant:  # then each scan of the preferred series is a case
        preferred_index = min((scan.series_index for scan in scans), default=None)
        masks_by_variant.update(
            {scan.visit.variant: [] for scan in scans if scan.series_index == preferred_index}
        )
    for variant, masks in masks_by_variant.items():
        case_scans = _files_fitting_by_series(scans, variant, lone_file_fits=True)
        yield variant, masks + case_scans + _files_fitting_by_series(auxiliary_files, variant)


def _has_rival_scan(
    scans: list[_File], variant: frozenset[str], host_variant: frozenset[str]
) -> bool:
    """Whether a mask of this variant could as well be of another scan than the host variant's."""
    host_index = min((scan.series_index for scan in _files_fitting(scans, host_variant)), default=0)
    rival_scans = (
        scan
        for scan in scans
        if scan.visit.variant >= variant and not scan.visit.variant <= host_variant
    )
    return any(scan.series_index <= host_index for scan in rival_scans)


def _files_fitting(files: list[_File], variant: frozenset[str]) -> list[_File]:
    """Return the files with this very run and acquisition, or else those that name no other."""
    compatible_files = [
        file for file in files if file.visit.variant <= variant or file.visit.variant >= variant
    ]
    return [file for file in compatible_files if file.visit.variant == variant] or compatible_files


def _files_fitting_by_series(
    files: list[_File], variant: frozenset[str], *, lone_file_fits: bool = False
) -> list[_File]:
    """Return the files of each series that fit a variant.

    With `lone_file_fits`, a session's only FLAIR is a contrast of each of its cases.
    """
    files_by_series = defaultdict(list)
    for file in files:
        files_by_series[file.series_index].append(file)
    fitting_files = []
    for series_files in files_by_series.values():
        if lone_file_fits and len(series_files) == 1:
            fitting_files += series_files
        else:
            fitting_files += _files_fitting(series_files, variant)
    return fitting_files

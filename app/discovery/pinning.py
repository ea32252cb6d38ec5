"""Keeping a mapping as it is while files come and go. A new file joins a series or starts one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..core.case import CaseFiles, Source
from ..core.kinds import KINDS
from ..core.limits import MAX_METHODS
from . import names
from .ids import CASE
from .mapping import Mapping, Series, SeriesRole, unused_name
from .walk import stem_of

_NEW_EXPERT = "These masks came after reviewing began. Are they the expert's, to score against?"
_FURTHER_EXPERT = "These masks came later. Should they be scored against, in place of the expert's?"


def extend(
    pinned: Mapping, fresh: Mapping, present: Collection[str], *, is_reviewed: bool
) -> Mapping:
    """Add the files that are new. `fresh` is how the whole folder would be read today."""
    series = [
        replace(
            old,
            files={case: list(own) for case, own in old.files.items()},
            came_late=list(old.came_late),
        )
        for old in pinned.series
    ]
    mapping = replace(
        fresh,
        series=series,
        subjects=dict(pinned.subjects),
        unplaced={},
        doubts=dict(pinned.doubts),
    )
    homes = {path: old for old in series for own in old.files.values() for path in own}
    cases = _same_cases(pinned, fresh)
    joined = {new.pattern: _same_series(new, homes, series) for new in fresh.series}
    _follow_moves(fresh, joined, series, present)
    for new in fresh.series:  # what nnU-Net's dataset.json says of a series may come later
        if (
            (old := joined[new.pattern])
            and (new.labels or new.ignore_label)
            and old.role == new.role
        ):
            old.labels, old.ignore_label = new.labels, new.ignore_label
    keys = {(new.role, new.name): old for new in fresh.series if (old := joined[new.pattern])}
    had_scan = {
        c
        for old in series
        if old.role == "scan"
        for c, own in old.files.items()
        if _any(own, present)
    }
    filled = {
        (old.role, old.name, c)
        for old in series
        for c, own in old.files.items()
        if _any(own, present)
    }
    held = {(id(old), c) for old in series for c, own in old.files.items() if _any(own, present)}

    for new in fresh.series:
        home = joined[new.pattern]
        for fresh_case, paths in new.files.items():
            case = cases[fresh_case]
            # A scan may serve a new run too. Any other file keeps its one case.
            is_new_case = case not in pinned.subjects
            for path in (
                p for p in paths if p not in homes or (is_new_case and new.role == "scan")
            ):
                home = home or _start(new, mapping, keys, is_reviewed=is_reviewed)
                if (id(home), case) in held:
                    mapping.unplaced[path] = f"{home.files[case][0]} had its place first"
                    continue
                mapping.subjects.setdefault(case, fresh.subjects[fresh_case])
                home.files.setdefault(case, []).append(path)
                if path in fresh.doubts:
                    mapping.doubts[path] = fresh.doubts[path]
                is_taken = (
                    case in had_scan
                    if home.role == "scan"
                    else (home.role, home.name, case) in filled
                )
                if is_taken and not home.lesion:
                    home.came_late.append(case)
    mapping.unplaced.update(
        {path: why for path, why in fresh.unplaced.items() if path not in homes}
    )
    return mapping


def of_release_1(cases: Iterable[CaseFiles]) -> Mapping:
    """Return the mapping behind the cases that release 0.1.0 stored, which kept none."""
    found: dict[tuple[object, ...], Series] = {}
    subjects = {}

    def take(case: CaseFiles, role: SeriesRole, name: str, source: Source | None) -> None:
        for number, path in enumerate(source.paths if source and not source.is_added else ()):
            assert source is not None
            lesion = number if role == "expert" and not source.problem else 0
            key = role, name, source.named_space, lesion
            if key not in found:
                pattern = unused_name(
                    _pattern_of(path, case), (one.pattern for one in found.values())
                )
                tool = names.tool_file(pattern.rpartition("/")[2].partition(".")[0])
                threshold = tool.threshold if tool else None
                why = "it was read so when it was reviewed"
                found[key] = Series(
                    pattern,
                    role,
                    name,
                    why,
                    space=source.named_space,
                    threshold=threshold,
                    lesion=lesion,
                )
            found[key].files.setdefault(case.id, []).append(path)
            subjects[case.id] = case.subject

    for case in cases:
        take(case, "scan", case.contrast or "scan", case.scan)
        traced = [source for source in case.masks.values() if source.kind == "expert"]
        take(case, "expert", "expert", case.expert or next(iter(traced), None))
        for key, source in case.masks.items():
            if KINDS[source.kind].automatic:
                take(case, "method", key, source)
    return Mapping(list(found.values()), subjects)


def _pattern_of(path: str, case: CaseFiles) -> str:
    for written in (case.id, case.subject, *sorted(case.id.split("_"), key=len, reverse=True)[:1]):
        if (pattern := re.sub(rf"(?<![^\W_]){re.escape(written)}(?![^\W_])", CASE, path)) != path:
            return pattern
    return path


def _any(paths: Iterable[str], present: Collection[str]) -> bool:
    return any(path in present for path in paths)


def _same_cases(pinned: Mapping, fresh: Mapping) -> dict[str, str]:
    """Return today's cases under the IDs that their files already have."""
    owners = defaultdict(list)
    for old in pinned.series:
        for case, paths in old.files.items():
            for path in paths:
                owners[path].append(case)
    votes: Counter[tuple[str, str]] = Counter()
    for new in fresh.series:
        for case, paths in new.files.items():
            for old_case in (owner for path in paths for owner in owners.get(path, ())):
                votes[case, old_case] += (2 if new.role == "scan" else 200) + (case == old_case)
    same: dict[str, str] = {}
    taken = set()
    for (case, old_case), _ in votes.most_common():
        if case not in same and old_case not in taken:
            same[case] = old_case
            taken.add(old_case)
    for case in (case for case in fresh.subjects if case not in same):
        # An ID whose files are all gone may be filled again, as when they come in another format.
        same[case] = case if case not in taken else unused_name(case, {*taken, *fresh.subjects})
        taken.add(same[case])
    return same


def _same_series(new: Series, homes: dict[str, Series], series: list[Series]) -> Series | None:
    votes = Counter(
        homes[path].pattern for own in new.files.values() for path in own if path in homes
    )
    by_pattern = {stem_of(old.pattern): old for old in series} | {
        old.pattern: old for old in series
    }
    return by_pattern.get(votes.most_common(1)[0][0] if votes else stem_of(new.pattern))


def _follow_moves(
    fresh: Mapping, joined: dict[str, Series | None], series: list[Series], present: Collection[str]
) -> None:
    """Let a new series take the place of a like one whose files are all gone."""
    gone = [
        old
        for old in series
        if not any(_any(own, present) for own in old.files.values())
        and not any(old is home for home in joined.values())
    ]
    for new in (new for new in fresh.series if not joined[new.pattern]):
        for old in gone:
            is_same_file = stem_of(old.pattern.rpartition("/")[2]) == stem_of(
                new.pattern.rpartition("/")[2]
            )
            is_alike = old.role == new.role and (new.role == "expert" or old.name == new.name)
            if is_alike or (
                is_same_file and old.pattern.split("/")[-2:] == new.pattern.split("/")[-2:]
            ):
                joined[new.pattern], old.pattern = old, new.pattern
                gone.remove(old)
                break


def _start(
    new: Series, mapping: Mapping, keys: dict[tuple[SeriesRole, str], Series], *, is_reviewed: bool
) -> Series:
    """Add a series. It takes no key that is in use, and never replaces the expert."""
    owner = "method" if new.role == "probability" else new.role
    kin = keys.get((owner, new.name))  # another form of a series that is known
    started = replace(new, files={}, came_late=[])
    started = replace(
        started, pattern=unused_name(new.pattern, (one.pattern for one in mapping.series))
    )
    if kin and new.role != "scan":
        role = new.role if new.role == "probability" else kin.role
        started = replace(
            started,
            role=role,
            name=kin.name,
            question=kin.question,
            may_be_expert=kin.may_be_expert,
        )
    elif new.role in ("expert", "method"):
        taken = (one.name for one in mapping.series if one.role in ("expert", "method"))
        started = replace(started, name=unused_name(new.name, taken))
        if len({one.name for one in mapping.series if one.role == "method"}) >= MAX_METHODS:
            started = replace(
                started,
                role="ignored",
                why=f"the study has {MAX_METHODS} methods already",
                question="",
            )
        elif mapping.reference and new.role == "expert":
            started = replace(started, question=_FURTHER_EXPERT, may_be_expert=True)
        elif mapping.reference and new.may_be_expert:
            started = replace(started, question="", may_be_expert=False)
        elif new.role == "expert" and not mapping.reference:
            is_open = any(one.may_be_expert for one in mapping.series)
            if not new.question and (is_reviewed or is_open):
                started = replace(started, question=_NEW_EXPERT, may_be_expert=True)
        keys[new.role, new.name] = started
    mapping.series.append(started)
    return started

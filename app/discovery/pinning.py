"""Keeping a mapping as it is while files come and go. A new file joins a series or starts one."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from ..core.limits import MAX_METHODS
from .listing import stem_of
from .mapping import Series, SeriesRole, StudyMapping, unused_name

_NEW_EXPERT_QUESTION = (
    "These masks came after reviewing began. Are they the expert's, to score against?"
)
_FURTHER_EXPERT_QUESTION = (
    "These masks came later. Should they be scored against, in place of the expert's?"
)
# Each file that a fresh case shares with a pinned one is a vote that they are the same. A scan may
# serve several cases, so it counts for less.
_SCAN_VOTES = 2
_NON_SCAN_VOTES = 200
_SAME_ID_VOTES = 1  # more, to break a tie


def with_new_files(
    pinned: StudyMapping, fresh: StudyMapping, present_paths: Collection[str], *, is_reviewed: bool
) -> StudyMapping:
    """Return a copy of the pinned mapping, with the files that are new.

    `fresh` is how the whole folder would be read today.
    """
    pinned_series = [
        replace(
            series,
            files={case: list(paths) for case, paths in series.files.items()},
            came_late=list(series.came_late),
        )
        for series in pinned.series
    ]
    mapping = replace(
        fresh,
        series=pinned_series,
        subjects=dict(pinned.subjects),
        unplaced={},
        doubts=dict(pinned.doubts),
    )
    pinned_by_path = {
        path: series
        for series in pinned_series
        for paths in series.files.values()
        for path in paths
    }
    case_ids = _match_case_ids(pinned, fresh)
    # The pinned series that each fresh one continues, by the fresh one's pattern.
    counterparts = {
        series.pattern: _pinned_counterpart(series, pinned_by_path, pinned_series)
        for series in fresh.series
    }
    _follow_moves(fresh, counterparts, pinned_series, present_paths)
    for fresh_series in fresh.series:  # what nnU-Net's dataset.json says of a series may come later
        if (
            (counterpart := counterparts[fresh_series.pattern])
            and (fresh_series.labels or fresh_series.ignore_label)
            and counterpart.role == fresh_series.role
        ):
            counterpart.labels = fresh_series.labels
            counterpart.ignore_label = fresh_series.ignore_label
    series_by_fresh_slot = {
        (series.role, series.name): counterpart
        for series in fresh.series
        if (counterpart := counterparts[series.pattern])
    }
    cases_with_scan = {
        case
        for series in pinned_series
        if series.role == "scan"
        for case, paths in series.files.items()
        if _any_present(paths, present_paths)
    }
    filled_slots = {
        (series.role, series.name, case)
        for series in pinned_series
        for case, paths in series.files.items()
        if _any_present(paths, present_paths)
    }
    filled_series = {
        (id(series), case)
        for series in pinned_series
        for case, paths in series.files.items()
        if _any_present(paths, present_paths)
    }

    for fresh_series in fresh.series:
        series = counterparts[fresh_series.pattern]
        for fresh_case, paths in fresh_series.files.items():
            case = case_ids[fresh_case]
            # A scan may serve a new run too. Any other file keeps its one case.
            is_scan_of_new_case = case not in pinned.subjects and fresh_series.role == "scan"
            for path in paths:
                if path in pinned_by_path and not is_scan_of_new_case:
                    continue
                series = series or _start_series(
                    fresh_series, mapping, series_by_fresh_slot, is_reviewed=is_reviewed
                )
                if (id(series), case) in filled_series:
                    mapping.unplaced[path] = f"{series.files[case][0]} had its place first"
                    continue
                mapping.subjects.setdefault(case, fresh.subjects[fresh_case])
                series.files.setdefault(case, []).append(path)
                if path in fresh.doubts:
                    mapping.doubts[path] = fresh.doubts[path]
                if series.role == "scan":
                    is_slot_filled = case in cases_with_scan
                else:
                    is_slot_filled = (series.role, series.name, case) in filled_slots
                if is_slot_filled and not series.lesion:
                    series.came_late.append(case)
    mapping.unplaced.update(
        {path: why for path, why in fresh.unplaced.items() if path not in pinned_by_path}
    )
    return mapping


def _any_present(paths: Iterable[str], present_paths: Collection[str]) -> bool:
    return any(path in present_paths for path in paths)


def _match_case_ids(pinned: StudyMapping, fresh: StudyMapping) -> dict[str, str]:
    """Return the ID that each fresh case is to have: that of its pinned files, if it has any."""
    pinned_cases_by_path = defaultdict(list)
    for series in pinned.series:
        for pinned_case, paths in series.files.items():
            for path in paths:
                pinned_cases_by_path[path].append(pinned_case)
    votes: Counter[tuple[str, str]] = Counter()
    for series in fresh.series:
        file_votes = _SCAN_VOTES if series.role == "scan" else _NON_SCAN_VOTES
        for fresh_case, paths in series.files.items():
            for path in paths:
                for pinned_case in pinned_cases_by_path.get(path, ()):
                    id_votes = _SAME_ID_VOTES if fresh_case == pinned_case else 0
                    votes[fresh_case, pinned_case] += file_votes + id_votes
    case_ids: dict[str, str] = {}
    taken_ids = set()
    for (fresh_case, pinned_case), _ in votes.most_common():
        if fresh_case not in case_ids and pinned_case not in taken_ids:
            case_ids[fresh_case] = pinned_case
            taken_ids.add(pinned_case)
    for fresh_case in fresh.subjects:
        if fresh_case in case_ids:
            continue
        # An ID whose files are all gone may be filled again, as when they come in another format.
        if fresh_case in taken_ids:
            case_ids[fresh_case] = unused_name(fresh_case, {*taken_ids, *fresh.subjects})
        else:
            case_ids[fresh_case] = fresh_case
        taken_ids.add(case_ids[fresh_case])
    return case_ids


def _pinned_counterpart(
    fresh_series: Series, pinned_by_path: dict[str, Series], pinned_series: list[Series]
) -> Series | None:
    """Return the pinned series that has most of a fresh one's files, or else its pattern's stem."""
    votes = Counter(
        pinned_by_path[path].pattern
        for paths in fresh_series.files.values()
        for path in paths
        if path in pinned_by_path
    )
    by_pattern = {stem_of(series.pattern): series for series in pinned_series}
    by_pattern |= {series.pattern: series for series in pinned_series}
    return by_pattern.get(votes.most_common(1)[0][0] if votes else stem_of(fresh_series.pattern))


def _follow_moves(
    fresh: StudyMapping,
    counterparts: dict[str, Series | None],
    pinned_series: list[Series],
    present_paths: Collection[str],
) -> None:
    """Make a pinned series whose files are all gone the counterpart of a like one that is new."""
    vanished_series = [
        series
        for series in pinned_series
        if not any(_any_present(paths, present_paths) for paths in series.files.values())
        and not any(series is counterpart for counterpart in counterparts.values())
    ]
    for new_series in fresh.series:
        if counterparts[new_series.pattern]:
            continue
        new_parts = new_series.pattern.split("/")
        for old_series in vanished_series:
            old_parts = old_series.pattern.split("/")
            has_same_stem = stem_of(old_parts[-1]) == stem_of(new_parts[-1])
            has_same_slot = old_series.role == new_series.role and (
                new_series.role == "expert" or old_series.name == new_series.name
            )
            if has_same_slot or (has_same_stem and old_parts[-2:] == new_parts[-2:]):
                counterparts[new_series.pattern] = old_series
                old_series.pattern = new_series.pattern
                vanished_series.remove(old_series)
                break


def _start_series(
    fresh_series: Series,
    mapping: StudyMapping,
    series_by_fresh_slot: dict[tuple[SeriesRole, str], Series],
    *,
    is_reviewed: bool,
) -> Series:
    """Return a series without files for a fresh one, after adding it to the mapping.

    It takes no key that is in use, and never replaces the expert.
    """
    is_map = fresh_series.role == "probability"
    # It may be another form of a series that the mapping has, or that series' probability map.
    relative = series_by_fresh_slot.get(
        ("method" if is_map else fresh_series.role, fresh_series.name)
    )
    pattern = unused_name(fresh_series.pattern, (series.pattern for series in mapping.series))
    new_series = replace(fresh_series, pattern=pattern, files={}, came_late=[])
    if relative and fresh_series.role != "scan":
        new_series = replace(
            new_series,
            role=fresh_series.role if is_map else relative.role,
            name=relative.name,
            question=relative.question,
            may_be_expert=relative.may_be_expert,
        )
    elif fresh_series.role in ("expert", "method"):
        taken_names = (
            series.name for series in mapping.series if series.role in ("expert", "method")
        )
        new_series = replace(new_series, name=unused_name(fresh_series.name, taken_names))
        method_keys = {series.name for series in mapping.series if series.role == "method"}
        if len(method_keys) >= MAX_METHODS:
            new_series = replace(
                new_series,
                role="ignored",
                why=f"the study has {MAX_METHODS} methods already",
                question="",
            )
        elif mapping.reference and fresh_series.role == "expert":
            new_series = replace(new_series, question=_FURTHER_EXPERT_QUESTION, may_be_expert=True)
        elif mapping.reference and fresh_series.may_be_expert:
            new_series = replace(new_series, question="", may_be_expert=False)
        elif fresh_series.role == "expert" and not mapping.reference:
            is_expert_in_question = any(series.may_be_expert for series in mapping.series)
            if not fresh_series.question and (is_reviewed or is_expert_in_question):
                new_series = replace(new_series, question=_NEW_EXPERT_QUESTION, may_be_expert=True)
        series_by_fresh_slot[fresh_series.role, fresh_series.name] = new_series
    mapping.series.append(new_series)
    return new_series

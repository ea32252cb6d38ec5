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
from .ids import CASE, Evidence, find_owners, shape_of
from .listing import bare_stem, suffix_of, without_place_prefix

_SESSION_ENTITY = re.compile(r"(?:^|[/_. -])(ses-[^\W_]+)(?![^\W_])")
_VARIANT_ENTITY = re.compile(r"_((?:acq|run)-[^\W_]+)(?=[/_]|$)")
_WORD = re.compile(rf"\{{case\}}|(?<![^\W_])(?:{names.SESSION.pattern})(?![^\W_])|[^\W_]+", re.I)
_DIGITS = re.compile(r"\d+")
# A word, or the Tr or Ts that ends one of nnU-Net's folders.
_WORD_OR_SPLIT = re.compile(r"T[rs](?=/)|(?:(?!T[rs]/)[^\W_]|\*)+")
_NON_SESSION_WORDS = f"{names.SERIES_ROLE_WORDS}|native|mni|stx|orig|std"

_SUFFIX_CHARS = 6  # at the end of two paths, as a quick test of whether their suffixes differ
_SAMPLE_SUBJECTS = 40  # in whom sessions are sought: so many from the start, and so many throughout
_MANY_TEMPLATES = 60  # from so many on, one file is opened for all templates of a shape
_MAX_TEMPLATES_PROBED = 120  # the others are judged by name
_MAX_GROUPS_PROBED = 50  # to tell whether a study has any scan
_MIN_SHARE_WITH_SESSION = 0.5  # of the subjects, who have the word on both a scan and a mask
_SPARE_NUMBER_VALUES = 2  # that a number may have beyond those expected, and still split a series

IsScan = Callable[[str], bool | None]


class Visit(NamedTuple):
    """Whose a file is, and of when."""

    subject: str
    session: tuple[str, ...] = ()
    variant: frozenset[str] = frozenset()  # BIDS's acq and run, which tell a session's scans apart


@dataclass(frozen=True, eq=False)
class Group:
    """A series before it has a series role."""

    pattern: str  # with {case} for the ID, and * for anything else that varies
    files: dict[str, Visit]  # by path

    @cached_property
    def name(self) -> str:
        """The files' name without the ID."""
        return _without_id(self.pattern.rpartition("/")[2])

    @cached_property
    def folders(self) -> list[str]:
        """The folders' names without the ID, outermost first. Those with no word are left out."""
        folders = (_without_id(folder) for folder in self.pattern.split("/")[:-1])
        return [folder for folder in folders if folder.strip("*_- 0123456789")]

    @cached_property
    def paths(self) -> list[str]:
        """The paths by subject and session, so that all series are probed in the same cases."""
        return sorted(self.files, key=lambda path: self.files[path][:2])


def find_series(
    paths: Sequence[str],
    is_scan: IsScan,
    pinned_subjects: Mapping[str, str],
    ids_in_folders: bool | None,
) -> tuple[list[Group], list[str]]:
    """Return the series, and the paths that belong to no case."""
    files_by_stem: dict[str, list[tuple[str, tuple[str, ...], frozenset[str]]]] = defaultdict(list)
    mask_suffix = _mask_suffix(paths, is_scan)
    for path in paths:
        keeps_suffix = mask_suffix and path.endswith(mask_suffix)
        stem = without_place_prefix(path) if keeps_suffix else bare_stem(path)
        stem, session, variant = _split_entities(stem)
        files_by_stem[stem].append((path, session, variant))
    first_paths = {stem: files[0][0] for stem, files in files_by_stem.items()}
    evidence = Evidence(
        lambda stem: is_scan(first_paths[stem]),
        {
            stem: pinned_subjects[path]
            for stem, path in first_paths.items()
            if path in pinned_subjects
        },
        ids_in_folders,
    )
    owners = find_owners(list(files_by_stem), evidence)

    files_by_template: dict[str, dict[str, Visit]] = defaultdict(dict)
    for stem, (subject, template) in owners.items():
        visits = files_by_template[template]
        for path, session, variant in files_by_stem[stem]:
            visits[path] = Visit(subject, session, variant)
    groups = _merge_across_numbers(_with_sessions_in_visits(files_by_template, is_scan))
    groups = _merge_across_words(groups, is_scan)
    unowned_paths = [
        path for stem, files in files_by_stem.items() if stem not in owners for path, _, _ in files
    ]
    return sorted(groups, key=lambda group: natural_key(group.pattern)), unowned_paths


def _mask_suffix(paths: Sequence[str], is_scan: IsScan) -> str | None:
    """Return the suffix that alone tells masks from their scans, as in `T1.nii` and `T1.voi`."""
    for first_path, second_path in pairwise(paths):
        ends_differ = first_path[-_SUFFIX_CHARS:] != second_path[-_SUFFIX_CHARS:]
        if ends_differ and bare_stem(first_path) == bare_stem(second_path):
            path_by_is_scan = {is_scan(path): path for path in (first_path, second_path)}
            is_scan_and_mask = path_by_is_scan.keys() == {True, False}
            return suffix_of(path_by_is_scan[False]) if is_scan_and_mask else None
    return None


def _split_entities(stem: str) -> tuple[str, tuple[str, ...], frozenset[str]]:
    """Return a stem without BIDS's `ses`, `acq` and `run`; its session; and its variant."""
    session: tuple[str, ...] = ()
    variant = frozenset[str]()
    if "ses-" in stem:
        session = tuple(_SESSION_ENTITY.findall(stem)[:1])
        stem = _SESSION_ENTITY.sub("", stem).lstrip("/")
    if "sub-" in stem and ("_run-" in stem or "_acq-" in stem):
        variant = frozenset(_VARIANT_ENTITY.findall(stem))
        stem = _VARIANT_ENTITY.sub("", stem)
    return stem, session, variant


def _without_id(name: str) -> str:
    """Return a file's or folder's name without `{case}`, and without a prefix such as `sub-`."""
    id_prefix = rf"(?<![^\W_])(?:{names.SUBJECT_WORDS}|^[a-z](?=[_ -]))[_ -]?(?=\{{case)"
    unprefixed_name = re.sub(id_prefix, "", name, flags=re.I)
    return re.sub(r"[_. -]?\{case\}", "", unprefixed_name).strip("_-. ")


# Sessions, and sites whose IDs overlap: words that tell one subject's cases apart.


def _with_sessions_in_visits(
    files_by_template: dict[str, dict[str, Visit]], is_scan: IsScan
) -> dict[str, dict[str, Visit]]:
    """Return the files by template, with each session or site moved from template to visit."""
    session_shapes = _session_shapes(files_by_template, is_scan)
    if not session_shapes:
        return files_by_template
    files_by_bare_template: dict[str, dict[str, Visit]] = defaultdict(dict)
    for template, files in files_by_template.items():
        words = [
            (word, start)
            for word, start in _words_of(template)
            if _is_session_word(word, session_shapes)
        ]
        id_start = template.find(CASE)
        sites = dict.fromkeys(
            word for word, start in words if start < id_start and not names.SESSION.fullmatch(word)
        )
        sessions = dict.fromkeys(word for word, _ in words if word not in sites)
        # Mark each word first, so that one separator can go with it.
        for word, start in reversed(words):
            template = template[:start] + "\0" + template[start + len(word) :]
        template = re.sub(r"(?:(?<=/)|^)\0[/_. -]|[_. /-]?\0", "", template)
        for path, (subject, bids_session, variant) in files.items():
            visit = Visit("_".join([*sites, subject]), (*bids_session, *sessions), variant)
            files_by_bare_template[template][path] = visit
    return files_by_bare_template


def _is_session_word(word: str, session_shapes: set[str]) -> bool:
    return (
        word.casefold() in session_shapes
        or (not word.isdigit() and shape_of(word.casefold()) in session_shapes)
        or ("date" in session_shapes and bool(re.fullmatch(names.DATE, word)))
    )


def _words_of(template: str) -> list[tuple[str, int]]:
    """Return a template's words and where they start. A folder without the ID is one word."""
    words = []
    start = 0
    parts = template.split("/")
    for depth, part in enumerate(parts):
        is_folder = depth < len(parts) - 1
        if is_folder and CASE not in part:
            words.append((part, start))
        else:
            words += [
                (word[0], start + word.start()) for word in _WORD.finditer(part) if word[0] != CASE
            ]
        start += len(part) + 1
    return words


def _session_shapes(
    files_by_template: Mapping[str, Mapping[str, Visit]], is_scan: IsScan
) -> set[str]:
    """Return the shapes of the words that name sessions, such as `visit#`, or `date` for any date.

    A session is a word that a subject's scan and mask share, and that has no other meaning.
    """
    subjects = sorted(
        {visit.subject for files in files_by_template.values() for visit in files.values()}
    )
    sample = set(subjects[:: len(subjects) // _SAMPLE_SUBJECTS + 1] + subjects[:_SAMPLE_SUBJECTS])
    is_scan_by_key: dict[str, bool | None] = {}
    scan_words: dict[str, set[str]] = defaultdict(set)  # by subject
    mask_words: dict[str, set[str]] = defaultdict(set)
    # A family is the words, by subject, that fill one gap in scans' templates that are else alike.
    families: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for template, files in files_by_template.items():
        sampled_subjects = sample & {visit.subject for visit in files.values()}
        if not sampled_subjects:
            continue
        key = template if len(files_by_template) < _MANY_TEMPLATES else shape_of(template)
        if key not in is_scan_by_key:
            may_probe = len(is_scan_by_key) < _MAX_TEMPLATES_PROBED
            is_scan_by_key[key] = is_scan(next(iter(files))) if may_probe else None
        holds_scans = is_scan_by_key[key]
        if holds_scans is None:
            holds_scans = names.is_scan(template)
        for word, start in _words_of(template):
            for subject in sampled_subjects:
                if holds_scans:
                    scan_words[subject].add(word)
                    family_key = shape_of(f"{template[:start]}*{template[start + len(word) :]}")
                    families[family_key][subject].add(word)
                else:
                    mask_words[subject].add(word)
    shapes_by_name = _session_shapes_by_name(scan_words, mask_words)
    return shapes_by_name | _session_shapes_by_use(families.values(), mask_words)


def _session_shapes_by_name(
    scan_words: Mapping[str, set[str]], mask_words: Mapping[str, set[str]]
) -> set[str]:
    """Return the shapes of the usual words for a session that are used as one in this study."""

    def session_shape(word: str) -> str:
        return "date" if re.fullmatch(names.DATE, word) else shape_of(word.casefold())

    def count_sessions(words_by_subject: Mapping[str, set[str]]) -> Counter[tuple[str, str]]:
        """Return the number of words for a session, by their shape and subject."""
        return Counter(
            (session_shape(word), subject)
            for subject, words in words_by_subject.items()
            for word in words
            if names.SESSION.fullmatch(word)
        )

    def counts_of(shape: str, counts: Counter[tuple[str, str]]) -> list[int]:
        """Return the number of words of this shape, for each subject who has any."""
        return [count for (word_shape, _), count in counts.items() if word_shape == shape]

    in_scans, in_masks = count_sessions(scan_words), count_sessions(mask_words)
    in_both = count_sessions(
        {subject: words & scan_words.get(subject, set()) for subject, words in mask_words.items()}
    )
    session_shapes = set()
    for shape in {word_shape for word_shape, _ in in_scans | in_masks}:
        scan_counts, mask_counts = counts_of(shape, in_scans), counts_of(shape, in_masks)
        if scan_counts and mask_counts:
            subject_count = min(len(scan_counts), len(mask_counts))
            is_session = len(counts_of(shape, in_both)) >= _MIN_SHARE_WITH_SESSION * subject_count
        else:  # `v2` or `acute` on a mask alone is more likely a version, or a part
            is_session = max(scan_counts or mask_counts) > 1 and bool(
                scan_counts or not (scan_words or shape == "v#")
            )
        if is_session:
            session_shapes.add(shape)
    return session_shapes


def _session_shapes_by_use(
    families: Iterable[Mapping[str, set[str]]], mask_words: Mapping[str, set[str]]
) -> set[str]:
    """Return the shapes of words in any language, if a subject has a scan and a mask under each."""
    session_shapes = set()
    for family in families:
        unknown_words = {
            subject: {word for word in words if not names.has_word(_NON_SESSION_WORDS, word)}
            for subject, words in family.items()
        }
        if any(
            len(words & mask_words.get(subject, set())) > 1
            for subject, words in unknown_words.items()
        ):
            session_shapes |= {
                word.casefold() if word.isdigit() else shape_of(word.casefold())
                for word in set[str]().union(*unknown_words.values())
            }
    return session_shapes - {"#"}


# Parts that vary from file to file, and make no other series: folds, dates, series numbers, sites.


def _merge_across_numbers(files_by_template: Mapping[str, dict[str, Visit]]) -> list[Group]:
    """Return the groups, with templates joined that differ only in numbers of no meaning."""
    templates_by_shape = defaultdict(list)
    for template in files_by_template:
        templates_by_shape[shape_of(template)].append(template)
    return [
        group
        for templates in templates_by_shape.values()
        for group in _split_by_numbers(templates, files_by_template)
    ]


def _split_by_numbers(
    templates: list[str], files_by_template: Mapping[str, dict[str, Visit]]
) -> list[Group]:
    """Return the groups among templates of one shape.

    Only those numbers keep them apart without which a case would have two files in a series.
    """
    if len(templates) == 1:
        return [Group(templates[0], files_by_template[templates[0]])]
    numbers = {template: _DIGITS.findall(template) for template in templates}
    # A column is the values that the first, the second, ... number takes in the templates.
    columns = [set(column) for column in zip(*numbers.values(), strict=True)]
    visit_count = len(
        {visit for template in templates for visit in files_by_template[template].values()}
    )

    def count_clashes(indices: Sequence[int]) -> int:
        """Return how many files too many the visits have, if split by these columns."""
        keys = [
            (visit, *(numbers[template][index] for index in indices))
            for template in templates
            for visit in files_by_template[template].values()
        ]
        return len(keys) - len(set(keys))

    prefixes = [templates[0][: match.start()] for match in _DIGITS.finditer(templates[0])]
    # t1 and t2, or model1 and model2, stay apart even if no case has both.
    split_indices = [
        index
        for index, column in enumerate(columns)
        if len(column) == 2 and prefixes[index][-1:].isalpha()
        if not re.search(rf"(?:{names.BATCH_WORDS})$", prefixes[index], re.I)
    ]
    while clash_count := count_clashes(split_indices):
        # Rule out a scanner's series number, which has about one value a file.
        max_values = max(visit_count // 2, 1) + clash_count // visit_count + _SPARE_NUMBER_VALUES
        candidate_indices = [
            index
            for index, column in enumerate(columns)
            if index not in split_indices and 1 < len(column) <= max_values
        ]
        best_index = min(
            candidate_indices,
            key=lambda index: (count_clashes([*split_indices, index]), len(columns[index])),
            default=None,
        )
        if best_index is None or count_clashes([*split_indices, best_index]) == clash_count:
            break
        split_indices.append(best_index)

    templates_by_numbers = defaultdict(list)
    for template in templates:
        key = tuple(numbers[template][index] for index in split_indices)
        templates_by_numbers[key].append(template)
    groups = []
    for group_templates in templates_by_numbers.values():
        files = {
            path: visit
            for template in group_templates
            for path, visit in files_by_template[template].items()
        }
        groups.append(Group(_common_pattern(group_templates, _DIGITS), files))
    return groups


def _common_pattern(templates: Sequence[str], piece: re.Pattern[str]) -> str:
    """Return the first template, with * for each piece in which the others differ from it."""
    pieces_by_template = [piece.findall(template) for template in templates]
    if len({len(pieces) for pieces in pieces_by_template}) > 1:
        return "*/" + templates[0][templates[0].rfind("/", 0, templates[0].find(CASE)) + 1 :]
    is_constant = iter([len(set(column)) == 1 for column in zip(*pieces_by_template, strict=True)])
    return piece.sub(lambda match: match[0] if next(is_constant) else "*", templates[0])


def _merge_across_words(groups: list[Group], is_scan: IsScan) -> list[Group]:
    """Return the groups, with those joined that differ only by a site, a batch or initials.

    Groups that share a case stay apart.
    """

    def ending_of(group: Group) -> str:
        """Return a group's pattern, in lower case, without the folders above its case."""
        return group.pattern[group.pattern.rfind("/", 0, group.pattern.find(CASE)) + 1 :].casefold()

    groups_by_ending = defaultdict(list)
    for group in groups:
        groups_by_ending[ending_of(group)].append(group)
    families = [family for family in groups_by_ending.values() if len(family) > 1]
    # A site is a folder in which like scans, of different cases, differ.
    site_families = [[group for group in family if is_scan(group.paths[0])] for family in families]
    if not any(is_scan(group.paths[0]) for group in groups[:_MAX_GROUPS_PROBED]):
        # Without scans, the cases' folders tell.
        site_families = [family for family in families if "/" in ending_of(family[0])]
    sites: set[str] = set()
    for family in site_families:
        for site_groups in _disjoint_sets(family, lambda group: names.contrast_in(group.pattern)):
            folders = [set(group.pattern.split("/")[:-1]) for group in site_groups]
            sites |= set.union(*folders) - set.intersection(*folders)
    any_site = "|".join(re.escape(site).replace(r"\*", r"(?:\d+|\*)") for site in sites) or "$^"
    varying_word = re.compile(
        rf"(?<![^\W_])(?:{any_site}|(?i:{names.BATCH_WORDS})[_ -]?[\d*]*)(?![^\W_])"
        r"|(?<=[a-z])T[rs](?=/)"
        r"|(?<=[_ -])(?!(?:ALI|GT|CT|DWI|ADC|MNI|AI|DL|CNN|GM|WM|CSF)\b)[A-Z]{2,3}$"
    )

    def without_varying_words(group: Group) -> str:
        return re.sub(r"(\*/)+", "", varying_word.sub("*", group.pattern)).casefold()

    merged_groups = []
    for like_groups in _disjoint_sets(groups, without_varying_words):
        patterns = [group.pattern for group in like_groups]
        if len({pattern.casefold() for pattern in patterns}) == 1:
            merged_pattern = patterns[0]
        else:
            merged_pattern = _common_pattern(patterns, _WORD_OR_SPLIT)
        files = {path: visit for group in like_groups for path, visit in group.files.items()}
        merged_groups.append(Group(merged_pattern, files))
    return merged_groups


def _disjoint_sets(groups: Iterable[Group], key: Callable[[Group], object]) -> list[list[Group]]:
    """Return the groups in sets whose members have one key and share no case."""
    sets_by_key: dict[object, list[tuple[set[Visit], list[Group]]]] = defaultdict(list)
    for group in groups:
        visits = set(group.files.values())
        sets = sets_by_key[key(group)]
        for member_visits, members in sets:
            if member_visits.isdisjoint(visits):
                member_visits.update(visits)
                members.append(group)
                break
        else:
            sets.append((visits, [group]))
    return [members for sets in sets_by_key.values() for _, members in sets]

"""Finding whose each file is: the part of a path that varies within a series and recurs in others.

A path's *template* is the path with `{case}` in place of that part. A *reading* gives each path its
subject and template. Of the possible sets of IDs, the right one gives the reading with the fewest
series and cases.

A *token* is a run of letters and digits, and an *atom* a run of letters or of digits alone.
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
_SESSION_OR_SITE = re.compile(
    rf"{names.UNAMBIGUOUS_SESSION.pattern}|(?:site|cent(?:er|re))[_ -]?\d+(?=/)", re.I
)
_NON_ID_WORDS = f"{names.KNOWN_WORDS}|{names.MODEL_WORDS}"

# A match's doubt: how far the spelling of an ID in a path is from the ID. The last two are *loose*.
_EXACT, _GLUED_TO_A_WORD, _OTHER_PREFIX, _OTHER_ZEROS = range(4)

# Limits of the search for an ID in a path.
_MAX_ID_TOKENS = 6
_MAX_ID_ATOMS = 2 * _MAX_ID_TOKENS
_MAX_SHORT_ID_CHARS = 3  # so short an ID may be part of a word by chance
_MIN_DISTINCT_FORM_CHARS = 3  # the form of a shorter ID is too common to tell an ID by
_MAX_GLUED_PREFIX_CHARS = 5  # before an ID that has no digit
_MAX_SPANS_TRIED = 5  # of one ID in one path
_MAX_IDS_IN_TEMPLATE = 4
_MIN_SUBJECTS_FOR_LOOSE_MATCH = 2

# Limits of the sample on which readings are compared.
_SAMPLE_FILES = 160  # a study of no more than this is its own sample
_TARGET_SAMPLE_FILES = 2 * _SAMPLE_FILES
_MAX_SAMPLE_FILES = 8 * _SAMPLE_FILES
# Names of one shape, and shapes in one folder. Each pair is tried until the sample is small enough.
_SAMPLE_BREADTHS = ((12, 48), (8, 24), (5, 12), (3, 8))
_MAX_ID_SETS_TRIED = 40

# Limits of opening files to test a reading. In a few files chance makes patterns, so open more.
_MAX_TEMPLATES_PROBED = 12
_FILES_PROBED = 3  # of one template, and of the paths without an owner
_FILES_PROBED_IN_SMALL_STUDY = 8
_SMALL_STUDY_FILES = 40

# Limits of spreading a reading from the sample to the whole study.
_MAX_SPREADING_ROUNDS = 12
_MAX_FILES_MATCHED = 4 * _SAMPLE_FILES  # in one round; of more, a sample is matched

# The cost of each thing that a reading needs in order to explain the paths. The cheapest wins.
_SERIES_COST = 3.0
_NUMBERED_SERIES_COST = 2.0  # more, for a series that only a number tells from another
_UNOWNED_PATH_COST = 4.0
_ID_COST = 1.0
_BIDS_ID_COST = 0.5 * _ID_COST  # the cheapest that an ID can be
_WORD_ID_COST = 2.5  # of an ID without a digit
_MEANINGFUL_ID_COST = 2  # more, for an ID that is a session or says what a file is
_SESSION_IN_ID_COST = 1
_DATE_IN_ID_COST = 3
_SHARED_WORD_COST = 3.0
_MIXED_CONTENT_COST = 12.0  # a series of both scans and masks, or no case that has both
_ID_LEFT_IN_TEMPLATE_COST = 3 * _MIXED_CONTENT_COST
_LONE_CASE_FOLDER_COST = 0.5  # for each folder, if all paths are read as one case
_WORD_ID_MISSING_SHARE = 0.3  # of the paths that seem to lack such an ID: it may be glued to a word
# These decide between readings that group the files alike.
_MEAN_DOUBT_COST = 0.6
_FOLDER_IDS_BONUS = 0.3
_BONUS_PER_ID_CHAR = 0.001

_CACHED_TEXTS = 200_000
_CACHED_ID_TESTS = 16384
_CACHED_PATHS = 4096


class Owner(NamedTuple):
    """Whose a path is, and the path with `{case}` in place of their ID."""

    subject: str
    template: str


_Match = tuple[Owner, int]  # an owner, and the doubt in it


class _Span(NamedTuple):
    """Where a subject's ID stands in a path, as indices of characters."""

    start: int
    stop: int
    subject: str
    doubt: int


@lru_cache(_CACHED_TEXTS)
def shape_of(text: str) -> str:
    """Return the text with `#` for each number: `sub-012` gives `sub-#`."""
    return _DIGITS.sub("#", text)


@dataclass(frozen=True)
class Evidence:
    """What is known beside the paths."""

    is_scan: Callable[[str], bool | None]  # by a path's content; None if that cannot be told
    pinned_subjects: Mapping[str, str]  # by path, of those that are in a case already
    ids_in_folders: bool | None = None  # whether a setting says that IDs are the names of folders


def find_owners(paths: Sequence[str], evidence: Evidence) -> dict[str, Owner]:
    """Return each path's subject and template. Paths have no suffix; some may have no owner."""
    sample = _sample_paths(paths)
    reading = _best_reading(sample, evidence)
    if reading is None:
        return {path: Owner(LONE_CASE, path) for path in paths}
    return _with_whole_folders_as_ids(_spread_reading(paths, reading))


def _with_whole_folders_as_ids(owners: dict[str, Owner]) -> dict[str, Owner]:
    """Return the owners with a folder such as `{case}_mri` as the ID, if IDs stand only there."""
    id_parts = {
        part for _, template in owners.values() for part in template.split("/") if CASE in part
    }
    if len(id_parts) > 1 or (folder := id_parts.pop()) == CASE:
        return owners
    if any(CASE in template.rpartition("/")[2] for _, template in owners.values()):
        return owners
    return {
        path: Owner(folder.replace(CASE, subject), template.replace(folder, CASE))
        for path, (subject, template) in owners.items()
    }


# Looking for known IDs in a path.


class _IdFinder:
    """Finds a set of IDs in paths, however they are spelt there."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = set(ids)
        self._forms = {
            _with_digits_blanked(subject)
            for subject in self.ids
            if len(subject) >= _MIN_DISTINCT_FORM_CHARS
        }
        self._by_core: dict[str, list[str]] = defaultdict(list)
        self._by_unpadded_core: dict[str, list[str]] = defaultdict(list)
        self._by_letters: dict[str, list[str]] = defaultdict(list)  # those that have no core
        for subject in self.ids:
            if core := _core_of(subject):
                self._by_core[core].append(subject)
                self._by_unpadded_core[_unpadded(core)].append(subject)
            else:
                self._by_letters[subject.casefold()].append(subject)

    def spans_in(self, path: str) -> list[_Span]:
        """Return each span of a path that may be one of the IDs."""
        spans = {}
        for start, stop, text in _token_runs(path):
            if text in self.ids:
                spans[stop, text] = _Span(start, stop, text, _EXACT)
            elif self._by_letters:
                cuts = min(_MAX_GLUED_PREFIX_CHARS + 1, max(len(text) - _MAX_SHORT_ID_CHARS, 1))
                for cut in range(cuts):
                    for subject in _if_unique(self._by_letters.get(text[cut:].casefold())):
                        span = _Span(start + cut, stop, subject, _GLUED_TO_A_WORD)
                        spans.setdefault((stop, subject), span)
        for start, stop, core in _core_runs(path):
            core_ids = self._by_core.get(core, ())
            glued_ids = [subject for subject in core_ids if path.endswith(subject, 0, stop)]
            for subject in glued_ids:
                span = _Span(stop - len(subject), stop, subject, _GLUED_TO_A_WORD)
                spans.setdefault((stop, subject), span)
            if not glued_ids:
                for subject in _if_unique(core_ids or self._by_unpadded_core.get(_unpadded(core))):
                    doubt = _OTHER_PREFIX if core_ids else _OTHER_ZEROS
                    spans.setdefault((stop, subject), _Span(start, stop, subject, doubt))
        # What looks just like an ID is one, even an unknown one. No loose match stands in for it.
        if any(span.doubt > _GLUED_TO_A_WORD for span in spans.values()) and any(
            text in self.ids or _with_digits_blanked(text) in self._forms
            for _, _, text in _token_runs(path)
        ):
            return [span for span in spans.values() if span.doubt <= _GLUED_TO_A_WORD]
        return list(spans.values())

    def loose_match(self, text: str) -> str | None:
        """Return the ID that the text spells with any prefix or zeros, if there is just one."""
        core = _core_of(text)
        subjects = self._by_core.get(core) or self._by_unpadded_core.get(_unpadded(core))
        return next(iter(_if_unique(subjects)), None)


def _with_digits_blanked(text: str) -> str:
    """Return the text's form, with `#` for each digit: `sub-012` gives `sub-###`."""
    return re.sub(r"\d", "#", text)


def _if_unique(subjects: Sequence[str] | None) -> Sequence[str]:
    """Return the subjects if there is exactly one, and else none."""
    return subjects if subjects and len(subjects) == 1 else ()


@lru_cache(_CACHED_TEXTS)
def _core_of(subject: str) -> str:
    """Return an ID from its first digit on: what stays when a prefix or a separator changes.

    It is blank if the ID has no digit, or only a session's.
    """
    has_number = _DIGITS.search(names.UNAMBIGUOUS_SESSION.sub("", subject))
    number = _DIGITS.search(subject) if has_number else None
    return "_".join(_ATOM.findall(subject[number.start() :].casefold())) if number else ""


def _unpadded(core: str) -> str:
    """Return a core without the leading zeros of its numbers."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", core)


@lru_cache(_CACHED_PATHS)
def _token_runs(path: str) -> list[tuple[int, int, str]]:
    """Return the start, stop and text of each short run of tokens, and of each folder."""
    folder_spans = (folder.span() for folder in re.finditer("[^/]+(?=/)", path))
    spans = dict.fromkeys([*_runs(_TOKEN, path, _MAX_ID_TOKENS), *folder_spans])
    return [(start, stop, path[start:stop]) for start, stop in spans]


@lru_cache(_CACHED_PATHS)
def _core_runs(path: str) -> list[tuple[int, int, str]]:
    """Return the start, stop and core of each short run of atoms that starts with a digit."""
    runs = _runs(_ATOM, path, _MAX_ID_ATOMS)
    return [
        (start, stop, _core_of(path[start:stop])) for start, stop in runs if path[start].isdigit()
    ]


def _runs(piece: re.Pattern[str], path: str, max_pieces: int) -> Iterator[tuple[int, int]]:
    """Yield the start and stop of each run of pieces that stays within one name of a path."""
    spans = [match.span() for match in piece.finditer(path)]
    for index, (start, _) in enumerate(spans):
        for _, stop in spans[index : index + max_pieces]:
            if "/" in path[start:stop]:
                break
            yield start, stop


def _match_paths(paths: Sequence[str], finder: _IdFinder) -> dict[str, _Match]:
    """Return, by path, the owner whose template fits the most subjects, and the doubt in that."""
    options_by_path = {path: list(_possible_matches(path, finder.spans_in(path))) for path in paths}
    subjects_by_shape = defaultdict(set)
    for options in options_by_path.values():
        for owner, _ in options:
            subjects_by_shape[shape_of(owner.template)].add(owner.subject)

    def merit(match: _Match) -> tuple[int, ...]:
        """Return a key by which the best match is greatest. It starts with a count of subjects."""
        (subject, template), doubt = match
        subject_count = len(subjects_by_shape[shape_of(template)])
        return subject_count, -doubt, len(subject), template.count(CASE), template.rfind(CASE)

    def is_credible(match: _Match) -> bool:
        """Whether a match is close, or else is the rule and not one file's coincidence."""
        owner, doubt = match
        max_doubt = _GLUED_TO_A_WORD if len(owner.subject) > _MAX_SHORT_ID_CHARS else _EXACT
        if doubt <= max_doubt:
            return True
        return merit(match)[0] >= min(_MIN_SUBJECTS_FOR_LOOSE_MATCH, len(finder.ids))

    best_matches = {
        path: max(options, key=merit) for path, options in options_by_path.items() if options
    }
    return {path: match for path, match in best_matches.items() if is_credible(match)}


def _possible_matches(path: str, spans: Sequence[_Span]) -> Iterator[_Match]:
    """Yield a match for each choice among one subject's close spans, or among their loose ones."""
    spans_by_subject = defaultdict(list)
    for span in sorted(spans):
        spans_by_subject[span.subject, span.doubt > _GLUED_TO_A_WORD].append(span)
    for (subject, _), subject_spans in spans_by_subject.items():
        for size in range(1, min(len(subject_spans), _MAX_IDS_IN_TEMPLATE) + 1):
            for id_spans in combinations(subject_spans[:_MAX_SPANS_TRIED], size):
                template = path
                for span in reversed(id_spans):
                    template = template[: span.start] + CASE + template[span.stop :]
                yield Owner(subject, template), max(span.doubt for span in id_spans)


# Choosing among the possible sets of IDs.


def _sample_paths(paths: Sequence[str]) -> list[str]:
    """Return a small study like the whole: of names that differ only in numbers, the first few."""
    if len(paths) <= _SAMPLE_FILES:
        return list(paths)
    names_by_folder: dict[str, dict[str, None]] = defaultdict(dict)
    for path in paths:
        while path:
            folder, _, name = path.rpartition("/")
            is_listed = folder in names_by_folder
            names_by_folder[folder][name] = None
            path = "" if is_listed else folder
    files = set(paths)

    def sample_under(folder: str, names_per_shape: int, max_shapes: int) -> Iterator[str]:
        """Yield the files of a folder's commonest shapes, and of rare ones with a known word."""
        names_by_shape = defaultdict(list)
        for name in names_by_folder[folder]:
            names_by_shape[shape_of(name)].append(name)
        groups = sorted(names_by_shape.values(), key=lambda group: (-len(group), min(group)))
        rare_groups = [
            group for group in groups[max_shapes:] if names.has_word(names.KNOWN_WORDS, group[0])
        ]
        for group in groups[:max_shapes] + (rare_groups if len(rare_groups) < max_shapes else []):
            for name in sorted(group)[:names_per_shape]:
                path = f"{folder}/{name}".removeprefix("/") if folder else name
                if path in files:
                    yield path
                if path in names_by_folder:
                    yield from sample_under(path, names_per_shape, max_shapes)

    for names_per_shape, max_shapes in _SAMPLE_BREADTHS:
        sample = list(sample_under("", names_per_shape, max_shapes))
        if len(sample) <= _TARGET_SAMPLE_FILES:
            break
    return sample[:_MAX_SAMPLE_FILES]


def _candidate_id_sets(
    paths: Sequence[str], ids_in_folders: bool | None
) -> dict[frozenset[str], bool]:
    """Return each possible set of IDs, and whether they are the names of folders."""
    # A key is the top folder or blank, the depth, whether the IDs are whole folders, and whatever
    # else the IDs of a pool have in common.
    pools: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for path in paths:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            is_folder = depth < len(parts) - 1
            if ids_in_folders is not None and ids_in_folders != is_folder:
                continue
            spans = [token.span() for token in _TOKEN.finditer(part)]
            if is_folder and spans and _can_be_an_id(part):  # however long or odd its name is
                pools["", depth, True].add(part)
            for first_token, stop_token in combinations(range(len(spans) + 1), 2):
                start, stop = spans[first_token][0], spans[stop_token - 1][1]
                text = part[start:stop]
                token_count = stop_token - first_token
                if token_count > _MAX_ID_TOKENS or not _can_be_an_id(text):
                    continue
                prefix_shape = shape_of(part[:start])
                is_whole_name = text == part
                is_whole_folder = is_folder and is_whole_name
                for top_folder in ("", parts[0] if depth else ""):
                    pools[top_folder, depth, is_whole_folder, prefix_shape, token_count].add(text)
                    pools[top_folder, depth, is_whole_folder, prefix_shape, part[stop:]].add(text)
                # Pool them across depths too, as no one series may have them all.
                if is_whole_name or shape_of(text) != "#":
                    pools["", -1, is_whole_folder, shape_of(text)].add(text)
    are_folders: dict[frozenset[str], bool] = {}
    for key, pool in pools.items():
        usual_skeleton = Counter(map(_skeleton_of, pool)).most_common(1)[0][0]
        usual_ids = frozenset(text for text in pool if _skeleton_of(text) == usual_skeleton)
        for ids in (frozenset(pool), usual_ids):
            are_folders[ids] = are_folders.get(ids, False) or bool(key[2])
    return are_folders


@lru_cache(_CACHED_ID_TESTS)
def _can_be_an_id(text: str) -> bool:
    """Whether the text could be an ID, and not words that say what a file is, as `rater2` does."""
    tokens = _TOKEN.findall(text)
    if names.DESCRIBING_ENTITY.search(text):
        return False
    if _DIGITS.search(text):
        has_number = _DIGITS.search(names.without_words(names.KNOWN_WORDS, text))
        is_numbered_word = re.fullmatch(
            rf"(?:{names.EXPERT_WORDS}|{names.MODEL_WORDS}|{names.BATCH_WORDS}|prediction)_?\d\d?",
            names.normalize(text),
        )
        ends_in_series_role = names.has_only_words(names.SERIES_ROLE_WORDS, tokens[-1])
        return bool(has_number and not is_numbered_word and not ends_in_series_role)
    return not (
        names.has_word(_NON_ID_WORDS, text) or names.has_only_words(names.SUBJECT_WORDS, text)
    )


def _skeleton_of(text: str) -> str:
    """Return the text's shape with `a` for each run of letters: `sub-012` gives `a-#`."""
    return re.sub(r"[^\W\d_]+", "a", shape_of(text))


def _best_reading(paths: Sequence[str], evidence: Evidence) -> dict[str, Owner] | None:
    """Return the cheapest reading, or None if all the paths are best read as one case."""
    paths_by_text = defaultdict(set)  # a core has `#` before it
    for path in paths:
        for _, _, text in _token_runs(path):
            paths_by_text[text].add(path)
        for _, _, core in _core_runs(path):
            paths_by_text["#" + _unpadded(core)].add(path)

    def least_cost(ids: frozenset[str]) -> float:
        """Return a quick, low estimate of the cost of the reading with these IDs."""
        paths_by_id = (
            paths_by_text[subject] | paths_by_text["#" + _unpadded(_core_of(subject))]
            for subject in ids
        )
        missing_count = len(paths) - len(set[str]().union(*paths_by_id))
        missing_share = 1 if all(map(_core_of, ids)) else _WORD_ID_MISSING_SHARE
        return _UNOWNED_PATH_COST * missing_count * missing_share + _BIDS_ID_COST * len(ids)

    # The reading to beat is one case, in which each path is a series.
    best_owners = None
    folders = {path.rpartition("/")[0] for path in paths}
    best_cost = _SERIES_COST * len(paths) + _WORD_ID_COST + _LONE_CASE_FOLDER_COST * len(folders)

    are_folders = _candidate_id_sets(paths, evidence.ids_in_folders)
    id_sets = sorted(are_folders, key=lambda ids: (least_cost(ids), sorted(ids)))
    readings: list[tuple[float, dict[str, Owner]]] = []
    for ids in id_sets[:_MAX_ID_SETS_TRIED]:
        if readings and least_cost(ids) > min(cost for cost, _ in readings) + _MIXED_CONTENT_COST:
            break
        if matches := _without_strays(_match_paths(paths, _IdFinder(ids))):
            cost = _structure_cost(paths, matches, evidence.pinned_subjects)
            if are_folders[ids]:
                cost -= _FOLDER_IDS_BONUS
            readings.append((cost, {path: owner for path, (owner, _) in matches.items()}))
    for cost, owners in sorted(readings, key=lambda reading: reading[0]):
        if cost >= best_cost:
            break
        cost += _content_cost(paths, owners, evidence.is_scan)
        if cost < best_cost:
            best_owners, best_cost = owners, cost
    return best_owners


def _without_strays(matches: dict[str, _Match]) -> dict[str, _Match]:
    """Return the matches without a "case" that looks like no other, and shares no series."""
    subjects_by_ending = defaultdict(set)
    for owner, _ in matches.values():
        subjects_by_ending[_ending_shape(owner.template)].add(owner.subject)
    usual_subjects = set[str]().union(
        *(subjects for subjects in subjects_by_ending.values() if len(subjects) > 1)
    )
    usual_shapes = {shape_of(subject) for subject in usual_subjects}
    return {
        path: (owner, doubt)
        for path, (owner, doubt) in matches.items()
        if not usual_subjects or shape_of(owner.subject) in usual_shapes
    }


def _ending_shape(template: str) -> str:
    """Return a template's shape without the folders above its case, which may be sites."""
    return shape_of(template[template.rfind("/", 0, template.find(CASE)) + 1 :])


def _structure_cost(
    paths: Sequence[str], matches: Mapping[str, _Match], pinned_subjects: Mapping[str, str]
) -> float:
    """Return the cost of a reading by its paths alone: its series, its IDs and what it omits."""
    owners = [owner for owner, _ in matches.values()]
    visits = [
        (_SESSION_OR_SITE.sub("#", template), (subject, *_SESSION_OR_SITE.findall(template)))
        for subject, template in owners
    ]
    files_by_ending = Counter((_ending_shape(template), visit) for template, visit in visits)
    files_by_shape = Counter((shape_of(template), visit) for template, visit in visits)
    # Templates of one shape are as many series as any one visit has files among them.
    series_counts, numbered_counts = Counter[str](), Counter[str]()
    for (ending, _), count in files_by_ending.items():
        series_counts[ending] = max(series_counts[ending], count)
    for (shape, _), count in files_by_shape.items():
        numbered_counts[shape] = max(numbered_counts[shape], count - 1)
    subjects = {owner.subject for owner in owners}
    cost = _SERIES_COST * series_counts.total() + _NUMBERED_SERIES_COST * numbered_counts.total()
    cost += _UNOWNED_PATH_COST * (len(paths) - len(matches)) + sum(map(_id_cost, subjects))
    if _leaves_an_id_in_a_template([template for _, template in owners]):
        cost += _ID_LEFT_IN_TEMPLATE_COST
    cost += _SHARED_WORD_COST * _count_with_shared_word(subjects)
    # Between readings that group the files alike: the fullest spelling that most files share.
    cost += _MEAN_DOUBT_COST * sum(doubt for _, doubt in matches.values()) / len(matches)
    cost -= _BONUS_PER_ID_CHAR * sum(map(len, subjects)) / len(subjects)
    # Splitting or joining pinned subjects costs; spelling them otherwise does not.
    id_pairs = {
        (pinned_subjects[path], owner.subject)
        for path, (owner, _) in matches.items()
        if path in pinned_subjects
    }
    old_ids = {old_id for old_id, _ in id_pairs}
    new_ids = {new_id for _, new_id in id_pairs}
    splits_and_joins = 2 * len(id_pairs) - len(old_ids) - len(new_ids)
    return cost + _SERIES_COST * splits_and_joins


def _leaves_an_id_in_a_template(templates: Sequence[str]) -> bool:
    """Whether one series has `Patient_{case}` where another has just `Patient_01`."""
    folders = {part for template in templates for part in template.split("/")[:-1]}
    id_folder_shapes = {
        shape_of(folder.replace(CASE, "0"))
        for folder in folders
        if CASE in folder and folder != CASE
    }
    return any(shape_of(folder) in id_folder_shapes for folder in folders if CASE not in folder)


def _id_cost(subject: str) -> float:
    """Return the cost of one ID, which is higher the less it looks like one."""
    if subject.startswith("sub-") and subject.removeprefix("sub-").isalnum():
        return _BIDS_ID_COST
    cost = _ID_COST if _DIGITS.search(subject) else _WORD_ID_COST
    if names.has_word(names.SERIES_ROLE_WORDS, subject) or names.SESSION.fullmatch(subject):
        cost += _MEANINGFUL_ID_COST
    if names.UNAMBIGUOUS_SESSION.search(subject):
        cost += _SESSION_IN_ID_COST
    if _DATE.search(subject):
        cost += _DATE_IN_ID_COST
    return cost


def _count_with_shared_word(subjects: set[str]) -> int:
    """Return the number of IDs such as `P01_old` that are another's but for words that recur."""
    variants_by_stem, stems_by_word = defaultdict(set), defaultdict(set)
    tokenized_ids = {tuple(_TOKEN.findall(subject)) for subject in subjects}
    for tokens in tokenized_ids:
        for cut in range(1, len(tokens)):
            for stem, affix in ((tokens[:cut], tokens[cut:]), (tokens[cut:], tokens[:cut])):
                word = "_".join(affix)
                if not (names.SESSION.fullmatch(word) or word.isdigit()):
                    variants_by_stem[stem].add((word, tokens))
                    stems_by_word[word].add(stem)
    ids_with_shared_word = {
        tokens
        for stem, variants in variants_by_stem.items()
        if (len(variants) > 1 or stem in tokenized_ids) and _DIGITS.search("".join(stem))
        for word, tokens in variants
        if len(stems_by_word[word]) > 1
    }
    return len(ids_with_shared_word)


def _content_cost(
    paths: Sequence[str], owners: Mapping[str, Owner], is_scan: Callable[[str], bool | None]
) -> float:
    """Return the cost of series that mix scans with masks, and of no subject having both."""
    paths_by_template = defaultdict(list)
    for path, owner in owners.items():
        paths_by_template[owner.template].append(path)
    largest_series = sorted(paths_by_template.values(), key=len, reverse=True)
    largest_series = largest_series[:_MAX_TEMPLATES_PROBED]
    probe_count = _FILES_PROBED if len(paths) > _SMALL_STUDY_FILES else _FILES_PROBED_IN_SMALL_STUDY
    # A kind is True for a scan, and False for a mask.
    kinds_by_series = [
        {is_scan(path) for path in series[:probe_count]} - {None} for series in largest_series
    ]

    def subjects_with(kind: bool) -> set[str]:
        return {
            owners[path].subject
            for series, kinds in zip(largest_series, kinds_by_series, strict=True)
            if kind in kinds
            for path in series
        }

    scan_subjects, mask_subjects = subjects_with(True), subjects_with(False)
    unowned_paths = [path for path in paths if path not in owners]
    unowned_kinds = {is_scan(path) for path in unowned_paths[:_FILES_PROBED]}
    has_scans = scan_subjects or True in unowned_kinds
    has_masks = mask_subjects or False in unowned_kinds
    mixed_series_count = sum(len(kinds) > 1 for kinds in kinds_by_series)
    is_unpaired = bool(has_scans and has_masks and not scan_subjects & mask_subjects)
    return _MIXED_CONTENT_COST * (mixed_series_count + is_unpaired)


# From the sample to the whole study.


def _spread_reading(paths: Sequence[str], reading: dict[str, Owner]) -> dict[str, Owner]:
    """Return the owners of all the paths that a sample's reading explains.

    Each round finds new IDs by the known templates, and then new templates by the known IDs.
    """
    owners = dict(reading)
    unowned_paths = [path for path in paths if path not in owners]
    for round_index in range(_MAX_SPREADING_ROUNDS):
        unowned_paths = _assign_by_templates(unowned_paths, owners, accept_lone_ids=False)
        finder = _IdFinder(owner.subject for owner in owners.values())
        if round_index % 2:
            sample = _sample_paths(unowned_paths)
        else:
            sample = unowned_paths[:: len(unowned_paths) // _SAMPLE_FILES + 1]
        are_few = len(unowned_paths) <= _MAX_FILES_MATCHED
        matches = _match_paths(unowned_paths if are_few else sample, finder)
        owners |= {path: owner for path, (owner, _) in matches.items()}
        unowned_paths = [path for path in unowned_paths if path not in matches]
        if not matches:
            remaining_paths = _assign_by_templates(unowned_paths, owners, accept_lone_ids=True)
            if len(remaining_paths) == len(unowned_paths):
                break
            unowned_paths = remaining_paths
    return owners


def _assign_by_templates(
    paths: Sequence[str], owners: dict[str, Owner], *, accept_lone_ids: bool
) -> list[str]:
    """Return the paths that fit no known template, after adding the others to `owners`.

    An ID that looks like no other needs two files, unless lone IDs are accepted.
    """
    if not paths:
        return []
    subjects = {owner.subject for owner in owners.values()}
    subject_shapes = set(map(shape_of, subjects))
    id_prefix = re.sub(r"\d.*", "", min(subjects))
    examples = {shape_of(owner.template): (path, owner) for path, owner in owners.items()}
    rules = [
        _TemplateRule.of(owner.template, is_loose=owner.subject not in path)
        for path, owner in examples.values()
    ]
    rules.sort(key=lambda rule: -rule.literal_chars)
    rules_by_depth = defaultdict(list)
    for rule in rules:
        rules_by_depth[rule.depth].append(rule)
    finder = _IdFinder(subjects if any(rule.is_loose for rule in rules) else ())
    unowned_paths: list[str] = []
    files_by_unusual_id: dict[str, list[tuple[str, Owner]]] = defaultdict(list)
    for path in paths:
        first_owner = None
        for rule in rules_by_depth[path.count("/")]:
            if match := rule.regex.fullmatch(path):
                subject = match["case"]
                if rule.is_loose:
                    subject = finder.loose_match(subject) or id_prefix + subject
                owner = Owner(subject, rule.template_of(match))
                if subject in subjects or shape_of(subject) in subject_shapes:
                    owners[path] = owner
                    break
                first_owner = first_owner or owner
        else:
            if first_owner:
                files_by_unusual_id[first_owner.subject].append((path, first_owner))
            else:
                unowned_paths.append(path)
    for subject, files in files_by_unusual_id.items():
        if (accept_lone_ids or len(files) > 1) and _can_be_an_id(subject):
            owners.update(files)
        else:
            unowned_paths += [path for path, _ in files]
    return unowned_paths


class _TemplateRule(NamedTuple):
    """A template as a regex. Its numbers may be any, and so may the folders above its case."""

    regex: re.Pattern[str]
    literal_chars: int  # the more it has, the sooner it is tried
    depth: int  # in folders
    is_loose: bool  # it spells the ID otherwise than the case does

    @classmethod
    def of(cls, template: str, is_loose: bool) -> "_TemplateRule":
        """Return the rule that fits the paths of a template, with any ID."""
        ending_start = template.rfind("/", 0, template.find(CASE)) + 1
        top_folders, ending = template[:ending_start], template[ending_start:]
        pieces = [_DIGITS.sub(r"\\d+", re.escape(piece)) for piece in ending.split(CASE)]
        is_id_in_folder = "/" in ending
        regex = "(?:[^/]+/)*?" if is_id_in_folder else _DIGITS.sub(r"\\d+", re.escape(top_folders))
        regex += pieces[0] + "(?P<case>[^/]+)" + pieces[1]
        regex += "".join(f"((?P=case)){piece}" for piece in pieces[2:])
        literal_chars = len(shape_of(ending).replace(CASE, ""))
        return cls(re.compile(regex), literal_chars, template.count("/"), is_loose)

    def template_of(self, match: re.Match[str]) -> str:
        """Return the template of a path that matched this rule."""
        template = match.string
        for group in range(self.regex.groups, 0, -1):
            start, stop = match.span(group)
            template = template[:start] + CASE + template[stop:]
        return template

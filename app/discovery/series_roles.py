"""What each series is: by its content first, and then by its name. Where both leave doubt, ask.

The passes below run in a fixed order, and each changes the candidates that it is given.
`scan_folders` are the folders of the study's raw scans, whose names say nothing of a mask in them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from statistics import median
from typing import Literal

from ..core.case import NATIVE, PLACE_PREFIX
from ..imaging.mask import Mask
from ..metrics.shape import dice
from . import names
from .mapping import Series, SeriesRole, as_method_key, unused_name
from .probe import Content, ContentKind, Prober
from .series import Group
from .sidecars import Sidecars

_FILES_PROBED = 3  # of a series, not counting those that are empty or cannot be read
_MAX_FILES_OPENED = 4 * _FILES_PROBED  # in search of those
_FILES_COMPARED = 16  # before a series is taken for a copy of another
_MAX_SERIES_PROBED = 150

# A mask is of the whole brain if it exceeds this volume, or one of these shares of the head.
_BRAIN_ML = 950  # the largest infarct that we have seen has 860
_BRAIN_SHARE_OF_HEAD = 0.8
_BRAIN_SHARE_OF_SMALL_HEAD = 0.45
_SMALL_HEAD_ML = 600  # an animal's, or a simulated one

_CUT_FROM_MAP_DICE = 0.95  # a mask that agrees better with a probability map was cut from it

# A rank starts with one of these, so the mapping lists its series in this order.
_SCAN_RANK, _MASK_RANK, _PROBABILITY_RANK, _OTHER_RANK = 0, 3, 4, 5
# Where a scan comes from, the preferred first. It is a scan's whole rank until the masks are known.
_RAW_SCAN, _DERIVED_SCAN, _TOOL_SCAN = range(3)

_GENERIC_WORDS = f"{names.KNOWN_WORDS}|t[rs]|\\d+"  # that name no one method or person
_FILLER_WORDS = r"desc|label|res|l|in|of|bin|binary|deface|\d+"
_METHOD_WORDS = f"{names.PREDICTION_WORDS}|{names.MODEL_WORDS}"

# Who made a series of masks, by its names.
_Authorship = Literal[
    "expert",
    "method",
    "bare",  # only a word such as `lesion` or `mask`, which is usually the expert's
    "vague",  # a word such as `seg`, which people and programs both use
    "unknown",
]
# Of two series with the same voxels, the earlier here is the original. What a method's output
# equals is no tracing; and a tracing's copy is no method.
_ORIGINALS_FIRST: tuple[_Authorship, ...] = ("expert", "method", "bare", "vague", "unknown")


@dataclass(eq=False)
class _Candidate:
    """A series while it is being judged. It is a method until a pass says otherwise."""

    group: Group
    contents: dict[object, Content]  # of the probed files, by subject and session
    kind: ContentKind  # of most of those
    series: Series = field(init=False)
    rank: tuple[object, ...] = ()  # among the series that could fill one slot; the lowest wins
    cut_mask: "_Candidate | None" = None  # of a probability map: the mask that was cut from it

    def __post_init__(self) -> None:
        self.tool_file = names.tool_file(self.group.name.replace("*", "0"))
        name_space, self.name = names.split_space(self.group.name)
        folder_space = names.split_space("_".join(self.group.folders[-1:]))[0]
        space = (self.tool_file.space if self.tool_file else "") or name_space or folder_space
        self.series = Series(
            self.group.pattern, "method", space=space, is_unread=self.kind == "unread"
        )

    @property
    def full_name(self) -> str:
        """The names of its folders and its own name, joined by `_`."""
        return "_".join([*self.group.folders, self.name])

    @property
    def predictions_place(self) -> str:
        """The folder named with --predictions that it is in; blank if its own name says more."""
        place = re.match(f"{PLACE_PREFIX}predictions/([^/]+)/[^/]+$", self.group.paths[0])
        return place[1] if place and not self.name else ""

    @property
    def volume_ml(self) -> float:
        """The median volume of the head or the mask in the probed files; 0 if there are none."""
        if not self.contents:
            return 0
        return median(content.volume_ml for content in self.contents.values())

    @property
    def probed_masks(self) -> dict[object, Mask]:
        """The probed masks that are not empty, by subject and session."""
        return {
            case: content.mask
            for case, content in self.contents.items()
            if content.mask and content.mask.count
        }

    def become(self, role: SeriesRole, why: str, name: str | None = None) -> None:
        """Take a series role and the reason for it, and a new name if one is given."""
        self.series = replace(
            self.series, role=role, why=why, name=self.series.name if name is None else name
        )

    def ask(self, question: str, *, may_be_expert: bool = True) -> None:
        """Set the question for a lead. A blank one withdraws it."""
        self.series = replace(self.series, question=question, may_be_expert=may_be_expert)


def assign_series_roles(
    groups: Sequence[Group], prober: Prober, sidecars: Sidecars
) -> list[tuple[Group, Series]]:
    """Return each group with its series, which has a series role but no files; preferred first."""
    largest_groups = sorted(groups, key=lambda group: -len(group.files))[:_MAX_SERIES_PROBED]
    candidates = [_probe_group(group, prober, may_open=group in largest_groups) for group in groups]
    scans, masks = _classify_by_content(candidates)
    scan_folders = {
        folder for scan in scans for folder in scan.group.folders if scan.rank < (_DERIVED_SCAN,)
    }
    for mask in masks:
        mask.series = replace(mask.series, name=_method_name(mask, scan_folders))
    _mark_synthstroke(candidates, scan_folders)
    masks = _without_probability_maps(_without_tool_by_products(masks), prober)
    experts = _choose_experts(_without_copies(masks, scan_folders, prober), scan_folders)
    for expert in experts:
        labels, ignore_label = sidecars.labels(expert.group.paths[0])
        expert.series = replace(expert.series, labels=labels, ignore_label=ignore_label)
    _ignore_derived_from(experts, candidates)
    methods = [mask for mask in masks if mask.series.role == "method"]
    if experts:
        for method in methods:
            # A model with several labels was trained on all of the expert's.
            has_labels = any(content.highest_label > 1 for content in method.contents.values())
            if has_labels and not method.tool_file:
                method.series = replace(method.series, labels=experts[0].series.labels)
    _assign_method_keys(methods)
    _rank_masks_and_scans(scans, experts, methods, sidecars)
    _name_scans_apart(scans)
    _settle_remaining_series(candidates)
    candidates.sort(key=lambda candidate: candidate.rank)
    return [(candidate.group, candidate.series) for candidate in candidates]


def _probe_group(group: Group, prober: Prober, *, may_open: bool) -> _Candidate:
    """Return a group as a candidate, with what its first few files hold."""

    def is_informative(content: Content) -> bool:
        # An empty mask says little of its series.
        return bool(content.volume_ml) or content.kind == "field"

    is_intermediate = any(map(names.is_intermediate_folder, group.folders))
    contents: dict[object, Content] = {}
    if may_open and not (is_intermediate or names.is_not_structural(group.name)):
        for path in group.paths[:_MAX_FILES_OPENED]:
            content = prober.content(path)
            if content.kind != "unread":
                contents[group.files[path][:2]] = content
            if sum(map(is_informative, contents.values())) >= _FILES_PROBED:
                break
    if kinds := Counter(content.kind for content in filter(is_informative, contents.values())):
        return _Candidate(group, contents, kinds.most_common(1)[0][0])
    return _Candidate(group, contents, "mask" if contents else "unread")


def _classify_by_content(
    candidates: Sequence[_Candidate],
) -> tuple[list[_Candidate], list[_Candidate]]:
    """Return the scans and the possible lesion masks. All others get their series role here."""
    heads = [
        candidate
        for candidate in candidates
        if candidate.kind == "scan" and not candidate.predictions_place
    ]
    head_ml = max(
        (head.volume_ml for head in heads or candidates if head.kind in ("scan", "tissues")),
        default=0,
    )
    scans, masks = [], []
    for candidate in candidates:
        name, kind, tool_file = candidate.name, candidate.kind, candidate.tool_file
        fills_head = kind == "mask" and _fills_the_head(candidate.volume_ml, head_ml)
        has_scan_name = names.is_scan(name or candidate.full_name) and not names.is_brain_mask(
            candidate.group.name.replace("desc-brain", "")
        )
        if candidate.predictions_place:  # whatever it holds; if no mask, its rows will say why
            masks.append(candidate)
        elif any(map(names.is_intermediate_folder, candidate.group.folders)):
            candidate.become("ignored", "in a folder of intermediate or preprocessing files")
        elif names.is_not_structural(name):
            candidate.become("ignored", "not a structural scan or a lesion mask")
        elif names.is_uncertainty_map(name):
            candidate.become("ignored", "a map of a model's uncertainty")
        elif kind == "field" or (kind != "mask" and names.is_deformation_field(name)):
            candidate.become("transform", "a deformation field")
        elif tool_file and tool_file.series_role == "ignored":
            why = f"one of {tool_file.tool}'s intermediate files, not its final mask"
            candidate.become("ignored", why)
        elif kind == "scan" and not names.is_tissue_map(name):
            scans.append(candidate)
            candidate.become("scan", "it holds a graded image of a head")
        elif kind in ("scan", "tissues", "probability", "unread") and names.is_tissue_map(name):
            candidate.become("ignored", "a map of tissues")
        elif _is_scan_by_name(candidate, has_scan_name, fills_head, study_has_head=bool(heads)):
            scans.append(candidate)
            candidate.become("scan", "its name is that of a scan")
        elif kind == "tissues":
            candidate.become(
                "ignored",
                "a map of the whole head; if one label in it is the lesion, set `labels` for it",
                _default_name(candidate, set()),
            )
        elif fills_head or (
            names.is_brain_mask(name) and not names.has_word(names.EXPERT_WORDS, name)
        ):
            if fills_head:
                why = f"it covers {candidate.volume_ml:,.0f} mL, about the whole brain"
            else:
                why = "by its name"
            candidate.become("brain", f"a brain mask: {why}", _default_name(candidate, set()))
        else:
            masks.append(candidate)
        if candidate.series.role in ("brain", "ignored") and kind in ("mask", "tissues"):
            _ask_if_named_as_a_lesion(candidate)
    for scan in scans:
        is_derived = any(
            names.has_word("derivatives|sourcedata", folder) or names.tool_in(folder)
            for folder in scan.group.folders
        )
        if scan.tool_file:
            scan.rank = (_TOOL_SCAN,)
        else:
            scan.rank = (_DERIVED_SCAN if is_derived else _RAW_SCAN,)
    return scans, masks


def _fills_the_head(mask_ml: float, head_ml: float) -> bool:
    """Whether a mask is too large to be a lesion. `head_ml` is 0 if it is not known."""
    share = _BRAIN_SHARE_OF_SMALL_HEAD if head_ml < _SMALL_HEAD_ML else _BRAIN_SHARE_OF_HEAD
    return mask_ml > _BRAIN_ML or 0 < share * head_ml < mask_ml


def _is_scan_by_name(
    candidate: _Candidate, has_scan_name: bool, fills_head: bool, *, study_has_head: bool
) -> bool:
    """Whether a series is a scan by its name, if its content is flat, from 0 to 1, or unread."""
    has_contrast = bool(names.contrast_in(candidate.name))
    if candidate.kind == "tissues":
        mask_words = f"{names.MASK_WORDS}|{names.PREDICTION_WORDS}"
        return has_scan_name or not (
            study_has_head or names.has_word(mask_words, candidate.full_name)
        )
    if candidate.kind == "unread":
        is_tool_scan = bool(candidate.tool_file and candidate.tool_file.series_role == "scan")
        return has_scan_name or is_tool_scan or not candidate.full_name
    is_only_a_contrast = has_contrast and names.has_only_words(
        f"{names.SCAN_WORDS}|{'|'.join(names.CONTRAST_WORDS.values())}", candidate.name
    )
    return (
        has_scan_name
        and is_only_a_contrast
        and (fills_head or not study_has_head)
        and not names.has_word(names.MASK_WORDS, candidate.full_name)
    )


def _ask_if_named_as_a_lesion(candidate: _Candidate) -> None:
    """Ask about a series that is not used as a lesion mask, if its name says that it is one."""
    name = candidate.name or "_".join(candidate.group.folders[-1:])
    has_lesion_name = names.has_word(f"{names.EXPERT_WORDS}|lesions?", name)
    if has_lesion_name and not (candidate.tool_file or names.is_brain_mask(name)):
        candidate.ask(
            f"The name speaks of a lesion, but the masks cover {candidate.volume_ml:,.0f} mL, "
            "about the whole brain. Are they brain masks, or are lesion and background swapped?",
            may_be_expert=False,
        )


def _distinctive_folders(mask: _Candidate, scan_folders: set[str]) -> list[str]:
    """Return a mask's folders that hold no raw scan, and do not vary from file to file."""
    return [
        folder for folder in mask.group.folders if folder not in scan_folders and "*" not in folder
    ]


def _default_name(mask: _Candidate, scan_folders: set[str]) -> str:
    """Return the files' name without its varying parts, or else their folder's, or else `mask`."""
    name = re.sub(r"[_. -]?\*", "", mask.name).strip("_-. ")
    return name or "_".join(_distinctive_folders(mask, scan_folders)[-1:]) or "mask"


def _method_name(mask: _Candidate, scan_folders: set[str]) -> str:
    """Return the name that a series of masks has as a method.

    A folder with a name of its own tells one run of a tool from another, and so comes first.
    """
    if mask.predictions_place:
        return mask.predictions_place
    folders = _distinctive_folders(mask, scan_folders)
    run_folder = next(
        (folder for folder in folders if not names.has_only_words(_GENERIC_WORDS, folder)), None
    )
    if mask.tool_file:
        return run_folder or mask.tool_file.tool
    if name := run_folder or names.tool_in("_".join(folders)):
        return name
    if autoseg_match := re.fullmatch(r".*autoseg[_-](.+)", mask.name, re.I):
        return autoseg_match[1]
    output_folder = next(
        (folder for folder in folders if names.has_word(names.PREDICTION_WORDS, folder)), None
    )
    if output_folder and names.has_only_words(f"{_GENERIC_WORDS}|{_FILLER_WORDS}", mask.name):
        return names.tool_in(mask.name) or output_folder
    return _default_name(mask, scan_folders)


def _mark_synthstroke(candidates: Sequence[_Candidate], scan_folders: set[str]) -> None:
    """Mark SynthStroke's masks by the map of tissues beside them, as people use their name too."""
    by_pattern = {candidate.group.pattern: candidate for candidate in candidates}
    masks = [candidate for candidate in candidates if candidate.series.role == "method"]
    has_expert = any(_authorship_from_name(mask, scan_folders) == "expert" for mask in masks)
    for mask in masks:
        stem = re.sub(r"_lesion(_mask)?$", "", mask.group.pattern)
        tissue_map = by_pattern.get(f"{stem}_pred") if stem != mask.group.pattern else None
        if tissue_map and (tissue_map.kind == "tissues" or (has_expert and stem in by_pattern)):
            mask.tool_file = names.ToolFile("SynthStroke", "method")
            mask.become("method", "", "SynthStroke")
            tissue_map.become("ignored", "SynthStroke's map of tissues")


def _without_tool_by_products(masks: list[_Candidate]) -> list[_Candidate]:
    """Return the masks without those that a known tool writes beside its final one."""
    masks = [mask for mask in masks if mask.series.role == "method"]
    has_clustered_labels = any("labels_clustered" in mask.group.pattern for mask in masks)
    for mask in masks:
        if mask.tool_file and mask.tool_file.series_role == "probability":
            mask.become("probability", f"{mask.tool_file.tool}'s probability map")
        elif mask.tool_file:
            mask.become("method", f"{mask.tool_file.tool}'s final mask")
            mask.series = replace(mask.series, threshold=mask.tool_file.threshold)
        elif mask.name.endswith("lesion_labels") and has_clustered_labels:
            mask.become("ignored", "one of lesion_gnb's intermediate files, not its final mask")
    return [mask for mask in masks if mask.series.role == "method"]


def _without_probability_maps(masks: list[_Candidate], prober: Prober) -> list[_Candidate]:
    """Return the masks without the maps that another of them was cut from."""

    def is_graded(mask: _Candidate) -> bool:
        return not mask.tool_file and (
            mask.kind == "probability" or names.has_word(names.PROBABILITY_WORDS, mask.name)
        )

    def bare_name(mask: _Candidate) -> str:
        """Return a method's name without the words that tell its map from its mask."""
        return names.without_words(
            f"{names.PROBABILITY_WORDS}|{names.MASK_WORDS}|pred|map|bin|binary", mask.series.name
        )

    binary_masks = [
        mask
        for mask in masks
        if not is_graded(mask) and not names.has_word(names.EXPERT_WORDS, mask.full_name)
    ]
    for graded_map in filter(is_graded, masks):
        has_map_name = names.has_word(names.PROBABILITY_WORDS, graded_map.full_name)
        cut_masks = [
            mask
            for mask in binary_masks
            if has_map_name and bare_name(mask) == bare_name(graded_map)
        ]
        cut_masks.sort(
            key=lambda mask: -SequenceMatcher(None, graded_map.full_name, mask.full_name).ratio()
        )
        if (
            not cut_masks
            and graded_map.kind == "probability"
            and (has_map_name or not graded_map.predictions_place)
        ):
            cut_masks = [
                mask
                for mask in binary_masks
                if _lowest_dice(graded_map, mask, prober) > _CUT_FROM_MAP_DICE
            ]
        if cut_masks and not names.has_word(names.EXPERT_WORDS, graded_map.full_name):
            why = f"the probabilities behind {cut_masks[0].group.pattern}"
            graded_map.become("probability", why)
            graded_map.cut_mask = cut_masks[0]
    return [mask for mask in masks if mask.series.role == "method"]


def _mask_pairs(
    candidate: _Candidate, partner: _Candidate, prober: Prober
) -> list[tuple[Mask, Mask]]:
    """Return the masks of both series, in the cases in which the first was probed."""
    partner_paths = {
        visit[:2]: path
        for path, visit in partner.group.files.items()
        if visit[:2] in candidate.probed_masks
    }
    pairs = (
        (candidate.probed_masks[case], prober.content(path).mask)
        for case, path in partner_paths.items()
    )
    return [(mask, partner_mask) for mask, partner_mask in pairs if partner_mask is not None]


def _lowest_dice(candidate: _Candidate, partner: _Candidate, prober: Prober) -> float:
    """Return the lowest Dice of two series in the probed cases; 0 if they cannot be compared."""

    def dice_of(mask: Mask, partner_mask: Mask) -> float:
        if mask.grid.shape != partner_mask.grid.shape:
            return 0
        return dice(mask.count - (mask - partner_mask).count, mask.count, partner_mask.count)

    return min((dice_of(*pair) for pair in _mask_pairs(candidate, partner, prober)), default=0)


def _authorship_from_name(mask: _Candidate, scan_folders: set[str]) -> _Authorship:
    """Return who made a series of masks, as far as the names of its files and folders tell."""
    folders = _distinctive_folders(mask, scan_folders)
    text = "_".join([*folders, mask.name])
    has_method_name = names.has_word(_METHOD_WORDS, text) or names.tool_in(text)
    if place := re.match(f"{PLACE_PREFIX}(tracings|predictions)/", mask.group.paths[0]):
        return "expert" if place[1] == "tracings" else "method"
    if mask.tool_file:
        return "method"
    # A tracing may lie in a tool's folder, but `LINDA_manual_edit` is neither plainly.
    expert_text = mask.name if names.has_word(names.EXPERT_WORDS, mask.name) else text
    if names.has_word(names.EXPERT_WORDS, text) or re.search(r"(^|/)labels\*/", mask.group.pattern):
        is_mixed = names.has_word(_METHOD_WORDS, expert_text) or names.tool_in(expert_text)
        if is_mixed and not names.has_word("gt|labels_?t[rs]", expert_text):
            return "unknown"
        return "expert"
    if has_method_name:
        return "method"
    if names.has_only_words(f"{names.KNOWN_WORDS}|{_FILLER_WORDS}|t1lesion", text):
        is_bare = names.has_word(f"{names.BARE_MASK_WORDS}|t1lesion", text) or not mask.name
        return "bare" if is_bare else "vague"
    is_vague = names.has_word(names.MASK_WORDS, text) and all(
        names.has_only_words(_GENERIC_WORDS, folder) for folder in folders
    )
    return "vague" if is_vague else "unknown"


def _without_copies(
    masks: list[_Candidate], scan_folders: set[str], prober: Prober
) -> list[_Candidate]:
    """Return the masks without those that repeat another series, voxel for voxel."""
    authorships = {mask: _authorship_from_name(mask, scan_folders) for mask in masks}

    def precedence(mask: _Candidate) -> tuple[int, ...]:
        """Return a key that sorts the likeliest original first."""
        authorship_index = _ORIGINALS_FIRST.index(authorships[mask])
        return authorship_index, -len(mask.group.files), len(mask.group.pattern)

    kept_masks: list[_Candidate] = []
    for mask in sorted((mask for mask in masks if mask.series.role == "method"), key=precedence):
        originals = (
            kept_mask for kept_mask in kept_masks if _is_copy(mask, kept_mask, authorships, prober)
        )
        original = next(originals, None)
        if (
            original
            and (authorships[mask], authorships[original]) == ("bare", "method")
            and _share_a_folder(mask, original)
        ):
            # One tool wrote both, and the one that is called a mask is its final word.
            mask.tool_file = names.ToolFile(mask.series.name, "method")
            authorships[mask] = "method"
            original.become("ignored", f"the same voxels as {mask.group.pattern}")
            kept_masks[kept_masks.index(original)] = mask
        elif original:
            mask.become("ignored", f"the same voxels as {original.group.pattern}")
        else:
            kept_masks.append(mask)
    return [mask for mask in masks if mask in kept_masks]


def _is_copy(
    candidate: _Candidate,
    original: _Candidate,
    authorships: dict[_Candidate, _Authorship],
    prober: Prober,
) -> bool:
    """Whether a series repeats another's voxels, in each of the cases that are compared.

    Two methods, or two people, may agree in a few small cases. Others need less proof.
    """
    authorship = authorships[candidate]
    if authorship == "method":
        return False
    if set(candidate.group.files.values()) - set(original.group.files.values()):
        return False
    digests = {mask.digest for mask in candidate.probed_masks.values()}
    if digests.isdisjoint(mask.digest for mask in original.probed_masks.values()):
        return False
    pairs = _mask_pairs(candidate, original, prober)
    if not pairs or any(mask.digest != original_mask.digest for mask, original_mask in pairs):
        return False
    original_paths = {visit: path for path, visit in original.group.files.items()}
    step = len(candidate.group.paths) // _FILES_COMPARED + 1
    for path in candidate.group.paths[::-step]:
        mask = prober.content(path).mask
        original_mask = prober.content(original_paths[candidate.group.files[path]]).mask
        if mask and original_mask and mask.digest != original_mask.digest:
            return False
    cases_differ = len({mask.digest for mask, _ in pairs}) > 1
    if authorship == "unknown":
        return cases_differ and authorships[original] in ("expert", "bare")
    is_person = authorship == "expert" and names.has_word(
        r"(expert|rater|reader)_?\w+", candidate.full_name
    )
    return not is_person and (cases_differ or authorships[original] != "method" or len(pairs) > 1)


def _choose_experts(masks: list[_Candidate], scan_folders: set[str]) -> list[_Candidate]:
    """Return the masks that people drew. The others become methods; ask where there is doubt."""
    by_authorship: dict[_Authorship, list[_Candidate]] = defaultdict(list)
    for mask in masks:
        by_authorship[_authorship_from_name(mask, scan_folders)].append(mask)
    for authorship in ("unknown", "vague"):
        for mask in list(by_authorship[authorship]):  # named like a method's, beside it
            if any(_are_siblings(mask, method) for method in by_authorship["method"]):
                by_authorship[authorship].remove(mask)
                by_authorship["method"].append(mask)
    for authorship, authored_masks in by_authorship.items():
        for mask in authored_masks:
            why = "its name is that of a method" if authorship == "method" else "a lesion mask"
            mask.become("method", mask.series.why or why)

    named_experts = by_authorship["expert"]
    vague_masks = by_authorship["vague"]
    doubtful_masks = vague_masks + by_authorship["unknown"]
    is_vague_alone = (
        len(_masks_by_person(vague_masks, scan_folders)) == 1 and not by_authorship["unknown"]
    )
    is_vague_the_expert = is_vague_alone and (
        not by_authorship["method"]
        or all(
            names.has_only_words(f"{_GENERIC_WORDS}|{_FILLER_WORDS}", mask.full_name)
            for mask in vague_masks
        )
    )
    experts = named_experts or by_authorship["bare"] or (vague_masks if is_vague_the_expert else [])
    people = _masks_by_person(experts, scan_folders)
    if named_experts:
        why = "its name says so"
        rivals = []
    else:
        why = "a plain name, and no other mask is the expert's"
        rivals = [
            mask
            for mask in doubtful_masks
            if mask not in experts and (mask in vague_masks or _is_named_by_initials(mask))
        ]
    for person, person_masks in people.items():
        for mask in person_masks:
            mask.become("expert", why, mask.series.name if rivals and len(people) == 1 else person)
            mask.series = replace(mask.series, lesion=names.lesion_number(mask.name))
            if len(people) > 1:
                mask.ask(f"There are {len(people)} experts. Is this the one to score against?")
            elif rivals:
                mask.ask(f"Is this the expert's mask, or is {rivals[0].group.pattern}?")
    for mask in rivals if experts else doubtful_masks:
        mask.ask("Did an expert draw these masks, or did a method make them?")
    return experts


def _ignore_derived_from(experts: Sequence[_Candidate], candidates: Sequence[_Candidate]) -> None:
    """Ignore what was made from an expert's masks: smoothed, or with one of SPM's prefixes."""
    for expert in experts:
        for candidate in candidates:
            if candidate.series.role not in ("method", "probability"):
                continue
            is_prefixed = expert.name and re.fullmatch(
                f"[bswr]{{1,5}}{re.escape(expert.name)}", candidate.name
            )
            if candidate.cut_mask is expert or (is_prefixed and _share_a_folder(candidate, expert)):
                candidate.become("ignored", f"made from {expert.group.pattern}")
                candidate.ask("", may_be_expert=False)


def _is_named_by_initials(mask: _Candidate) -> bool:
    return not mask.name.isdigit() and bool(re.fullmatch(r"[A-Z]{2,3}", mask.series.name))


def _share_a_folder(candidate: _Candidate, partner: _Candidate) -> bool:
    return candidate.group.pattern.rpartition("/")[0] == partner.group.pattern.rpartition("/")[0]


def _are_siblings(mask: _Candidate, method: _Candidate) -> bool:
    """Whether two series in one folder end in the same number, such as a year or a release."""
    ending = re.search(r"[_.-]\d+$", mask.group.pattern)
    return bool(
        ending and method.group.pattern.endswith(ending[0]) and _share_a_folder(mask, method)
    )


def _masks_by_person(
    masks: Sequence[_Candidate], scan_folders: set[str]
) -> dict[str, list[_Candidate]]:
    """Return each person's series by their name, with their further lesions and other spaces."""
    people: dict[str, list[_Candidate]] = defaultdict(list)
    for mask in masks:
        name = mask.name
        if names.lesion_number(name):
            name = re.sub(r"[_-]?[\d*]+$", "", name)
        folders = [
            names.split_space(folder)[1] for folder in _distinctive_folders(mask, scan_folders)
        ]
        person_folders = [
            folder
            for folder in folders
            if folder and not names.has_only_words("derivatives|anat|dwi|data", folder)
        ]
        person = "_".join(filter(None, [*person_folders, name])).replace("*", "").strip("_")
        people[person or "expert"].append(mask)
    visits_by_person = [
        {visit for mask in person_masks for visit in mask.group.files.values()}
        for person_masks in people.values()
    ]
    if sum(map(len, visits_by_person)) > len(set().union(*visits_by_person)):
        return dict(people)
    return {"expert": list(masks)} if masks else {}  # people who shared the cases out


def _assign_method_keys(methods: list[_Candidate]) -> None:
    """Give one key to a method's forms, such as its mask in two spaces, and to nothing else."""

    def identity_of(method: _Candidate) -> tuple[object, ...]:
        """Return what the forms of one method share: folders, words and digits, but no space."""
        folders = [names.split_space(folder)[1] for folder in method.group.folders]
        if method.tool_file:
            return *filter(None, folders), "", ""
        words = names.without_words(
            f"{names.MASK_WORDS}|{names.PROBABILITY_WORDS}|pred|{_FILLER_WORDS}", method.name
        )
        return *filter(None, folders), words, re.sub(r"\D", "", method.name)

    by_name_and_identity: dict[str, dict[tuple[object, ...], list[_Candidate]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for method in methods:
        by_name_and_identity[method.series.name.casefold()][identity_of(method)].append(method)
    keys: list[str] = []
    for namesakes in by_name_and_identity.values():
        paths_as_parts = [[*forms[0].group.folders, forms[0].name] for forms in namesakes.values()]
        for forms, parts in zip(namesakes.values(), paths_as_parts, strict=True):
            name = forms[0].series.name
            distinctive_parts = [
                part
                for part in parts
                if part and part != name and not all(part in path for path in paths_as_parts)
            ]
            long_name = "_".join([name, *distinctive_parts]).replace("*", "")
            key = unused_name(as_method_key(long_name), keys)
            keys.append(key)
            for form in forms:
                form.series = replace(form.series, name=key)


def _rank_masks_and_scans(
    scans: list[_Candidate],
    experts: list[_Candidate],
    methods: list[_Candidate],
    sidecars: Sidecars,
) -> None:
    """Rank the masks and the scans, and name each scan by its contrast.

    Prefer native space, or else the expert's; and the scan that the masks were drawn on.
    """
    spaces = {mask.series.space or NATIVE for mask in experts or methods}
    preferred_space = NATIVE if NATIVE in spaces or not spaces else min(spaces)
    for mask in (*experts, *methods):
        # Of one method's forms, a plain mask comes first, then raw labels, and then a map.
        has_map_name = names.has_word(names.PROBABILITY_WORDS, mask.name)
        form_rank = 2 * has_map_name + names.has_word("dseg|pred", mask.name)
        mask.rank = (
            _MASK_RANK,
            (mask.series.space or NATIVE) != preferred_space,
            mask.series.lesion,
            mask.tool_file.rank if mask.tool_file else form_rank,
        )
    masks = sorted([*experts, *methods], key=lambda mask: (mask not in experts, mask.rank))
    mask_contrasts = (
        mask.tool_file.contrast if mask.tool_file else _contrast_drawn_on(mask) for mask in masks
    )
    mask_contrast = next(filter(None, mask_contrasts), "")
    for scan in scans:
        contrast = _contrast_of(scan, sidecars)
        contrast_rank = [*names.CONTRAST_WORDS, contrast].index(contrast)
        unknown_chars = len(names.without_words(names.KNOWN_WORDS, scan.name))
        scan.become("scan", scan.series.why, contrast)
        scan.rank = (
            _SCAN_RANK,
            (scan.series.space or NATIVE) != preferred_space,
            not (masks and _shares_a_grid(scan, masks[0])),
            bool(mask_contrast) and contrast != mask_contrast,
            *scan.rank,
            contrast_rank,
            unknown_chars,
            -len(scan.group.files),
            scan.name,
        )


def _name_scans_apart(scans: list[_Candidate]) -> None:
    """Tell scans of one contrast apart by their other words, as with CT_CBF and CT_MTT."""
    preferred_scans: dict[tuple[str, str], _Candidate] = {}  # by contrast and space
    for scan in sorted(scans, key=lambda scan: scan.rank):
        preferred_scan = preferred_scans.setdefault((scan.series.name, scan.series.space), scan)
        extra_words = [
            word
            for word in names.normalize(scan.name).split("_")
            if word not in names.normalize(preferred_scan.name).split("_")
        ]
        visits = set(scan.group.files.values())
        share_a_case = not visits.isdisjoint(preferred_scan.group.files.values())
        if extra_words and share_a_case and not scan.tool_file and _are_near(scan, preferred_scan):
            scan.become("scan", scan.series.why, " ".join([scan.series.name, *extra_words]))


def _are_near(candidate: _Candidate, partner: _Candidate) -> bool:
    """Whether two series are under one top folder, or side by side."""
    share_top = candidate.group.pattern.split("/")[0] == partner.group.pattern.split("/")[0]
    return share_top or _share_a_folder(candidate, partner)


def _contrast_drawn_on(mask: _Candidate) -> str:
    """Return the contrast that a mask's name says it was drawn on, or blank."""
    if mask.name == "msk":  # as ISLES names its masks
        return "dwi"
    return names.contrast_in(mask.group.name)


def _contrast_of(scan: _Candidate, sidecars: Sidecars) -> str:
    """Return a scan's contrast; or else its channel, the rest of its name, or `scan`."""
    sidecar_contrast = sidecars.contrast(scan.group.paths[0])
    folder_contrast = next(filter(None, map(names.contrast_in, reversed(scan.group.folders))), "")
    bare_name = names.without_words(f"{names.SCAN_WORDS}|{_FILLER_WORDS}|0000", scan.name)
    if not bare_name and scan.name.isdigit():
        bare_name = scan.name.lstrip("0")
    contrast = (
        (scan.tool_file.contrast if scan.tool_file else "")
        or names.contrast_in(scan.name)
        or sidecar_contrast
        or folder_contrast
        or ("ct" if any(content.is_ct for content in scan.contents.values()) else "")
    )
    return contrast or (f"channel {bare_name}" if bare_name.isdigit() else bare_name) or "scan"


def _shares_a_grid(scan: _Candidate, mask: _Candidate) -> bool:
    """Whether their voxel centres coincide in each case in which both series were probed."""
    grid_pairs = [
        (content.grid, mask.contents[case].grid)
        for case, content in scan.contents.items()
        if case in mask.contents
    ]
    return all(
        scan_grid and mask_grid and scan_grid.offset_in(mask_grid) is not None
        for scan_grid, mask_grid in grid_pairs
    )


def _settle_remaining_series(candidates: Sequence[_Candidate]) -> None:
    """Give each probability map its method's key, and rank all that is no scan or lesion mask.

    A map that has no method is a method itself.
    """
    for candidate in candidates:
        is_in_other_space = candidate.series.space not in ("", NATIVE)
        if candidate.series.role == "probability":
            keys = {method.series.name for method in candidates if method.series.role == "method"}
            key = (candidate.cut_mask or candidate).series.name
            if key in keys:
                candidate.become("probability", candidate.series.why, key)
            else:
                candidate.become("method", candidate.series.why)
            candidate.rank = (_PROBABILITY_RANK, is_in_other_space)
        elif candidate.series.role not in ("scan", "expert", "method"):
            candidate.rank = (_OTHER_RANK, is_in_other_space)

"""What each series is: by its content first, and then by its name. Where both leave doubt, ask."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from statistics import median

from ..core.case import NATIVE, PLACE_PREFIX
from ..imaging.mask import Mask
from ..metrics.shape import dice
from . import names
from .mapping import Series, SeriesRole, as_key, unused_name
from .probe import Content, Kind, Prober
from .series import Group
from .sidecars import Sidecars

_FILES_PROBED = 3
_FILES_COMPARED = 16  # before a series is taken for a copy of another
_MOST_SERIES_PROBED = 150
_BRAIN_ML = 950  # the largest infarct that we have seen has 860
_SMALL_HEAD_ML = 600  # an animal's, or a simulated one
_GENERIC = f"{names.KNOWN_WORD}|t[rs]|\\d+"
_FILLER = r"desc|label|res|l|in|of|bin|binary|deface|\d+"


@dataclass(eq=False)
class _Candidate:
    group: Group
    contents: dict[object, Content]  # by case
    kind: Kind
    series: Series = field(init=False)
    rank: tuple[object, ...] = ()  # among the series that could fill one place
    source: "_Candidate | None" = None  # the method of a probability map

    def __post_init__(self) -> None:
        self.tool = names.tool_file(self.group.name.replace("*", "0"))
        space, self.name = names.space_in(self.group.name)
        folder_space = names.space_in("_".join(self.group.folders[-1:]))[0]
        space = (self.tool.space if self.tool else "") or space or folder_space
        self.series = Series(
            self.group.pattern, "method", space=space, is_unread=self.kind == "unread"
        )

    @property
    def text(self) -> str:
        return "_".join([*self.group.folders, self.name])

    @property
    def run(self) -> str:
        """The folder named with --predictions that it is in, unless its own name says more."""
        place = re.match(f"{PLACE_PREFIX}predictions/([^/]+)/[^/]+$", self.group.paths[0])
        return place[1] if place and not self.name else ""

    @property
    def millilitres(self) -> float:
        return (
            median(content.millilitres for content in self.contents.values())
            if self.contents
            else 0
        )

    @property
    def masks(self) -> dict[object, Mask]:
        return {
            case: own.mask for case, own in self.contents.items() if own.mask and own.mask.count
        }

    def become(self, role: SeriesRole, why: str, name: str | None = None) -> None:
        self.series = replace(
            self.series, role=role, why=why, name=self.series.name if name is None else name
        )

    def ask(self, question: str, *, may_be_expert: bool = True) -> None:
        self.series = replace(self.series, question=question, may_be_expert=may_be_expert)


def assign_roles(
    groups: Sequence[Group], prober: Prober, sidecars: Sidecars
) -> list[tuple[Group, Series]]:
    """Return each series with its role, the preferred ones first."""
    largest = sorted(groups, key=lambda group: -len(group.files))[:_MOST_SERIES_PROBED]
    candidates = [_probed(group, prober, group in largest) for group in groups]
    scans, masks = _sort_by_content(candidates)
    shared = {folder for scan in scans for folder in scan.group.folders if scan.rank < (1,)}
    for mask in masks:
        mask.series = replace(mask.series, name=_method_name(mask, shared))
    _find_synthstroke(candidates, shared)
    masks = _take_probabilities(_take_tool_files(masks), prober)
    experts = _choose_experts(_without_copies(masks, shared, prober), shared)
    for expert in experts:
        lesion, ignored = sidecars.labels(expert.group.paths[0])
        expert.series = replace(expert.series, labels=lesion, ignore_label=ignored)
    _drop_forms_of(experts, candidates)
    methods = [mask for mask in masks if mask.series.role == "method"]
    for method in methods if experts else ():  # a model that was trained on all of those labels
        if any(own.highest > 1 for own in method.contents.values()) and not method.tool:
            method.series = replace(method.series, labels=experts[0].series.labels)
    _tell_apart(methods)
    _order(scans, experts, methods, sidecars)
    _name_apart(scans)
    _follow_methods(candidates)
    return [(one.group, one.series) for one in sorted(candidates, key=lambda one: one.rank)]


def _probed(group: Group, prober: Prober, worth_it: bool) -> _Candidate:
    skipped = any(map(names.is_intermediate, group.folders)) or names.is_not_structural(group.name)
    contents: dict[object, Content] = {}
    for path in group.paths[: 4 * _FILES_PROBED] if worth_it and not skipped else ():
        content = prober.content(path)
        if content.kind != "unread":
            contents[group.files[path][:2]] = content
        # An empty mask says little of its series.
        if (
            sum(bool(own.millilitres) or own.kind == "field" for own in contents.values())
            >= _FILES_PROBED
        ):
            break
    kinds = Counter(own.kind for own in contents.values() if own.millilitres or own.kind == "field")
    kind: Kind = kinds.most_common(1)[0][0] if kinds else "mask" if contents else "unread"
    return _Candidate(group, contents, kind)


def _sort_by_content(candidates: Sequence[_Candidate]) -> tuple[list[_Candidate], list[_Candidate]]:
    """Settle what can be no lesion mask. Return the scans, and the masks that are left."""
    heads = [one for one in candidates if one.kind == "scan" and not one.run]
    head_ml = max(
        (one.millilitres for one in heads or candidates if one.kind in ("scan", "tissues")),
        default=0,
    )
    scans, masks = [], []
    for one in candidates:
        name, is_full = one.name, one.kind == "mask" and _fills_the_head(one.millilitres, head_ml)
        named_scan = names.is_scan(name or one.text) and not names.is_brain_mask(
            one.group.name.replace("desc-brain", "")
        )
        if one.run:  # whatever it holds; if that is no mask, its rows will say why
            masks.append(one)
        elif any(map(names.is_intermediate, one.group.folders)):
            one.become("ignored", "in a folder of intermediate or preprocessing files")
        elif names.is_not_structural(name):
            one.become("ignored", "not a structural scan or a lesion mask")
        elif names.is_uncertainty(name):
            one.become("ignored", "a map of a model's uncertainty")
        elif one.kind == "field" or (one.kind != "mask" and names.is_field(name)):
            one.become("transform", "a deformation field")
        elif one.tool and one.tool.role == "ignored":
            one.become(
                "ignored", f"one of {one.tool.tool}'s intermediate files, not its final mask"
            )
        elif one.kind == "scan" and not names.is_tissue(name):
            scans.append(one)
            one.become("scan", "it holds a graded image of a head")
        elif one.kind in ("scan", "tissues", "probability", "unread") and names.is_tissue(name):
            one.become("ignored", "a map of tissues")
        elif _is_scan_by_name(one, named_scan, is_full, any_head=bool(heads)):
            scans.append(one)
            one.become("scan", "its name is that of a scan")
        elif one.kind == "tissues":
            one.become(
                "ignored",
                "a map of the whole head; if one label in it is the lesion, set `labels` for it",
                _own_name(one, set()),
            )
        elif is_full or (names.is_brain_mask(name) and not names.says(names.EXPERT, name)):
            size = (
                f"it covers {one.millilitres:,.0f} mL, about the whole brain"
                if is_full
                else "by its name"
            )
            one.become("brain", f"a brain mask: {size}", _own_name(one, set()))
        else:
            masks.append(one)
        if one.series.role in ("brain", "ignored") and one.kind in ("mask", "tissues"):
            _ask_if_named_as_a_lesion(one)
    for scan in scans:
        derived = [
            f
            for f in scan.group.folders
            if names.says("derivatives|sourcedata", f) or names.tool_in(f)
        ]
        scan.rank = (2 if scan.tool else int(bool(derived)),)
    return scans, masks


def _fills_the_head(millilitres: float, head_ml: float) -> bool:
    share = 0.45 if head_ml < _SMALL_HEAD_ML else 0.8
    return millilitres > _BRAIN_ML or 0 < share * head_ml < millilitres


def _is_scan_by_name(one: _Candidate, named_scan: bool, is_full: bool, *, any_head: bool) -> bool:
    """For content that could be a scan's or not: flat, from 0 to 1, or unread."""
    has_contrast = bool(names.contrast_in(one.name))
    if one.kind == "tissues":
        return named_scan or not (
            any_head or names.says(f"{names.MASK}|{names.PREDICTED}", one.text)
        )
    if one.kind == "unread":
        return named_scan or bool(one.tool and one.tool.role == "scan") or (not one.text)
    only_a_contrast = has_contrast and names.says_only(
        f"{names.SCAN}|{'|'.join(names.CONTRASTS.values())}", one.name
    )
    return (
        named_scan
        and only_a_contrast
        and (is_full or not any_head)
        and not names.says(names.MASK, one.text)
    )


def _ask_if_named_as_a_lesion(one: _Candidate) -> None:
    said = one.name or "_".join(one.group.folders[-1:])
    if names.says(f"{names.EXPERT}|lesions?", said) and not (one.tool or names.is_brain_mask(said)):
        one.ask(
            f"The name speaks of a lesion, but the masks cover {one.millilitres:,.0f} mL, about "
            "the whole brain. Are they brain masks, or are lesion and background swapped?",
            may_be_expert=False,
        )


def _own_folders(one: _Candidate, shared: set[str]) -> list[str]:
    return [folder for folder in one.group.folders if folder not in shared and "*" not in folder]


def _own_name(one: _Candidate, shared: set[str]) -> str:
    name = re.sub(r"[_. -]?\*", "", one.name).strip("_-. ")
    return name or "_".join(_own_folders(one, shared)[-1:]) or "mask"


def _method_name(one: _Candidate, shared: set[str]) -> str:
    """A folder with a name of its own tells one run of a tool from another, and so comes first."""
    if one.run:
        return one.run
    folders = _own_folders(one, shared)
    own = next((f for f in folders if not names.says_only(_GENERIC, f)), None)
    if one.tool:
        return own or one.tool.tool
    if tool := own or names.tool_in("_".join(folders)):
        return tool
    if tagged := re.fullmatch(r".*autoseg[_-](.+)", one.name, re.I):
        return tagged[1]
    predicted = next((f for f in folders if names.says(names.PREDICTED, f)), None)
    if predicted and names.says_only(f"{_GENERIC}|{_FILLER}", one.name):
        return names.tool_in(one.name) or predicted
    return _own_name(one, shared)


def _find_synthstroke(candidates: Sequence[_Candidate], shared: set[str]) -> None:
    """Its mask has a name that people use too. The map of tissues beside it gives it away."""
    by_pattern = {one.group.pattern: one for one in candidates}
    masks = [one for one in candidates if one.series.role == "method"]
    has_expert = any(_plainness(one, shared) == "expert" for one in masks)
    for one in masks:
        start = re.sub(r"_lesion(_mask)?$", "", one.group.pattern)
        tissues = by_pattern.get(f"{start}_pred") if start != one.group.pattern else None
        if tissues and (tissues.kind == "tissues" or (has_expert and start in by_pattern)):
            one.tool = names.ToolFile("SynthStroke", "method")
            one.become("method", "", "SynthStroke")
            tissues.become("ignored", "SynthStroke's map of tissues")


def _take_tool_files(masks: list[_Candidate]) -> list[_Candidate]:
    """Return the masks without those that a known tool writes beside its final one."""
    masks = [one for one in masks if one.series.role == "method"]
    beside = {one.group.pattern for one in masks}
    for one in masks:
        if one.tool and one.tool.role == "probability":
            one.become("probability", f"{one.tool.tool}'s probability map")
        elif one.tool:
            one.become("method", f"{one.tool.tool}'s final mask")
            one.series = replace(one.series, threshold=one.tool.threshold)
        elif one.name.endswith("lesion_labels") and any("labels_clustered" in p for p in beside):
            one.become("ignored", "one of lesion_gnb's intermediate files, not its final mask")
    return [one for one in masks if one.series.role == "method"]


def _take_probabilities(masks: list[_Candidate], prober: Prober) -> list[_Candidate]:
    """Return the masks without the maps that another of them was cut from."""

    def is_graded(one: _Candidate) -> bool:
        return not one.tool and (
            one.kind == "probability" or names.says(names.PROBABILITY, one.name)
        )

    def family(one: _Candidate) -> str:
        return names.without(
            f"{names.PROBABILITY}|{names.MASK}|pred|map|bin|binary", one.series.name
        )

    binary = [one for one in masks if not is_graded(one) and not names.says(names.EXPERT, one.text)]
    for one in filter(is_graded, masks):
        named = names.says(names.PROBABILITY, one.text)
        kin = [other for other in binary if named and family(other) == family(one)]
        kin.sort(key=lambda other: -SequenceMatcher(None, one.text, other.text).ratio())
        kin = kin or [
            o
            for o in binary
            if one.kind == "probability"
            and (named or not one.run)
            and _overlap(one, o, prober) > 0.95
        ]
        if kin and not names.says(names.EXPERT, one.text):
            one.become("probability", f"the probabilities behind {kin[0].group.pattern}")
            one.source = kin[0]
    return [one for one in masks if one.series.role == "method"]


def _pairs(one: _Candidate, other: _Candidate, prober: Prober) -> list[tuple[Mask, Mask]]:
    """Return the masks of both series, in the cases in which the first was probed."""
    theirs = {
        visit[:2]: path for path, visit in other.group.files.items() if visit[:2] in one.masks
    }
    found = ((one.masks[case], prober.content(path).mask) for case, path in theirs.items())
    return [(own, their) for own, their in found if their is not None]


def _overlap(one: _Candidate, other: _Candidate, prober: Prober) -> float:
    def overlap(a: Mask, b: Mask) -> float:
        return (
            dice(a.count - (a - b).count, a.count, b.count) if a.grid.shape == b.grid.shape else 0
        )

    return min((overlap(*pair) for pair in _pairs(one, other, prober)), default=0)


def _plainness(one: _Candidate, shared: set[str]) -> str:
    """Say how plainly the names tell whose masks these are."""
    folders = _own_folders(one, shared)
    text = "_".join([*folders, one.name])
    is_model = names.says(f"{names.PREDICTED}|{names.MODEL}", text) or names.tool_in(text)
    if place := re.match(f"{PLACE_PREFIX}(tracings|predictions)/", one.group.paths[0]):
        return "expert" if place[1] == "tracings" else "method"
    if one.tool:
        return "method"
    # A tracing may lie in a tool's folder, but `LINDA_manual_edit` is neither plainly.
    near = one.name if names.says(names.EXPERT, one.name) else text
    if names.says(names.EXPERT, text) or re.search(r"(^|/)labels\*/", one.group.pattern):
        is_mixed = names.says(f"{names.PREDICTED}|{names.MODEL}", near) or names.tool_in(near)
        return "unknown" if is_mixed and not names.says("gt|labels_?t[rs]", near) else "expert"
    if is_model:
        return "method"
    rest = names.without(f"{names.KNOWN_WORD}|{_FILLER}|t1lesion", text)
    if not rest:
        return (
            "bare" if names.says(f"{names.BARE_MASK}|t1lesion", text) or not one.name else "vague"
        )
    return (
        "vague"
        if names.says(names.MASK, text) and all(names.says_only(_GENERIC, f) for f in folders)
        else "unknown"
    )


def _without_copies(masks: list[_Candidate], shared: set[str], prober: Prober) -> list[_Candidate]:
    """Return the masks without those that repeat another series, voxel for voxel."""
    kinds = {one: _plainness(one, shared) for one in masks}

    def order(one: _Candidate) -> tuple[object, ...]:
        # What a method's output equals is no tracing; and a tracing's copy is no method.
        first = {"expert": 0, "method": 1, "bare": 2, "vague": 3}.get(kinds[one], 4)
        return first, -len(one.group.files), len(one.group.pattern)

    kept: list[_Candidate] = []
    for one in sorted((one for one in masks if one.series.role == "method"), key=order):
        original = next((other for other in kept if _repeats(one, other, kinds, prober)), None)
        if (
            original
            and (kinds[one], kinds[original]) == ("bare", "method")
            and _is_beside(one, original)
        ):
            # One tool wrote both, and the one that is called a mask is its final word.
            one.tool, kinds[one] = names.ToolFile(one.series.name, "method"), "method"
            original.become("ignored", f"the same voxels as {one.group.pattern}")
            kept[kept.index(original)] = one
        elif original:
            one.become("ignored", f"the same voxels as {original.group.pattern}")
        else:
            kept.append(one)
    return [one for one in masks if one in kept]


def _repeats(
    one: _Candidate, other: _Candidate, kinds: dict[_Candidate, str], prober: Prober
) -> bool:
    """Two methods, or two people, may agree in a few small cases. Others need less proof."""
    if kinds[one] == "method" or {*one.group.files.values()} - {*other.group.files.values()}:
        return False
    if {own.digest for own in one.masks.values()}.isdisjoint(
        own.digest for own in other.masks.values()
    ):
        return False
    pairs = _pairs(one, other, prober)
    if not pairs or any(own.digest != their.digest for own, their in pairs):
        return False
    theirs = {visit: path for path, visit in other.group.files.items()}
    for path in one.group.paths[:: -(len(one.group.paths) // _FILES_COMPARED + 1)]:
        own, their = (prober.content(p).mask for p in (path, theirs[one.group.files[path]]))
        if own and their and own.digest != their.digest:
            return False
    varied = len({own.digest for own, _ in pairs}) > 1
    if kinds[one] == "unknown":
        return varied and kinds[other] in ("expert", "bare")
    is_person = kinds[one] == "expert" and names.says(r"(expert|rater|reader)_?\w+", one.text)
    return not is_person and (varied or kinds[other] != "method" or len(pairs) > 1)


def _choose_experts(masks: list[_Candidate], shared: set[str]) -> list[_Candidate]:
    by_kind = defaultdict(list)
    for one in masks:
        by_kind[_plainness(one, shared)].append(one)
    for kind in ("unknown", "vague"):
        for one in list(by_kind[kind]):  # named like a method's, beside it
            if any(_are_siblings(one, method) for method in by_kind["method"]):
                by_kind[kind].remove(one)
                by_kind["method"].append(one)
    for kind, own in by_kind.items():
        for one in own:
            why = "its name is that of a method" if kind == "method" else "a lesion mask"
            one.become("method", one.series.why or why)

    vague, doubtful = by_kind["vague"], by_kind["vague"] + by_kind["unknown"]
    is_alone = len(_by_person(vague, shared)) == 1 and not by_kind["unknown"]
    plain_enough = is_alone and (
        not by_kind["method"]
        or all(names.says_only(f"{_GENERIC}|{_FILLER}", v.text) for v in vague)
    )
    experts = by_kind["expert"] or by_kind["bare"] or (vague if plain_enough else [])
    people = _by_person(experts, shared)
    rivals = (
        []
        if by_kind["expert"]
        else [
            one for one in doubtful if one not in experts and (one in vague or _has_initials(one))
        ]
    )
    for name, own in people.items():
        for one in own:
            why = (
                "its name says so"
                if by_kind["expert"]
                else "a plain name, and no other mask is the expert's"
            )
            one.become("expert", why, one.series.name if rivals and len(people) == 1 else name)
            one.series = replace(one.series, lesion=names.lesion_number(one.name))
            if len(people) > 1:
                one.ask(f"There are {len(people)} experts. Is this the one to score against?")
            elif rivals:
                one.ask(f"Is this the expert's mask, or is {rivals[0].group.pattern}?")
    for one in rivals if experts else doubtful:
        one.ask("Did an expert draw these masks, or did a method make them?")
    return experts


def _drop_forms_of(experts: Sequence[_Candidate], candidates: Sequence[_Candidate]) -> None:
    """Leave out what was made from an expert's masks: smoothed, or with one of SPM's prefixes."""
    for expert in experts:
        for one in (one for one in candidates if one.series.role in ("method", "probability")):
            is_prefixed = expert.name and re.fullmatch(
                f"[bswr]{{1,5}}{re.escape(expert.name)}", one.name
            )
            if one.source is expert or (is_prefixed and _is_beside(one, expert)):
                one.become("ignored", f"made from {expert.group.pattern}")
                one.ask("", may_be_expert=False)


def _has_initials(one: _Candidate) -> bool:
    return not one.name.isdigit() and bool(re.fullmatch(r"[A-Z]{2,3}", one.series.name))


def _is_beside(one: _Candidate, other: _Candidate) -> bool:
    return one.group.pattern.rpartition("/")[0] == other.group.pattern.rpartition("/")[0]


def _are_siblings(one: _Candidate, other: _Candidate) -> bool:
    """Whether two files in one folder end in the same number, such as a year or a version."""
    ending = re.search(r"[_.-]\d+$", one.group.pattern)
    return bool(ending and other.group.pattern.endswith(ending[0]) and _is_beside(one, other))


def _by_person(experts: Sequence[_Candidate], shared: set[str]) -> dict[str, list[_Candidate]]:
    """Gather the series of one person: their further lesions, and their masks in other spaces."""
    people: dict[str, list[_Candidate]] = defaultdict(list)
    for one in experts:
        name = re.sub(r"[_-]?[\d*]+$", "", one.name) if names.lesion_number(one.name) else one.name
        folders = [names.space_in(folder)[1] for folder in _own_folders(one, shared)]
        words = [
            *(f for f in folders if f and not names.says_only("derivatives|anat|dwi|data", f)),
            name,
        ]
        people["_".join(filter(None, words)).replace("*", "").strip("_") or "expert"].append(one)
    visits = [{v for one in own for v in one.group.files.values()} for own in people.values()]
    if sum(map(len, visits)) > len(set().union(*visits)):
        return dict(people)
    return {"expert": list(experts)} if experts else {}  # people who shared the cases out


def _tell_apart(methods: list[_Candidate]) -> None:
    """Give one key to a method's forms, such as its mask in two spaces, and to nothing else."""

    def form(one: _Candidate) -> tuple[object, ...]:
        folders = [names.space_in(folder)[1] for folder in one.group.folders]
        name = (
            ""
            if one.tool
            else names.without(f"{names.MASK}|{names.PROBABILITY}|pred|{_FILLER}", one.name)
        )
        return *filter(None, folders), name, re.sub(r"\D", "", "" if one.tool else one.name)

    by_key: dict[str, dict[tuple[object, ...], list[_Candidate]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for one in methods:
        by_key[one.series.name.casefold()][form(one)].append(one)
    taken: list[str] = []
    for forms in by_key.values():
        parts = [[*own[0].group.folders, own[0].name] for own in forms.values()]
        for own, words in zip(forms.values(), parts, strict=True):
            base = own[0].series.name
            telling = [
                w for w in words if w and w != base and not all(w in other for other in parts)
            ]
            taken.append(unused_name(as_key("_".join([base, *telling]).replace("*", "")), taken))
            for one in own:
                one.series = replace(one.series, name=taken[-1])


def _order(
    scans: list[_Candidate],
    experts: list[_Candidate],
    methods: list[_Candidate],
    sidecars: Sidecars,
) -> None:
    """Prefer native space, or else the expert's; and the scan that the masks were drawn on."""
    spaces = {one.series.space or NATIVE for one in experts or methods}
    space = NATIVE if NATIVE in spaces or not spaces else min(spaces)
    for one in (*experts, *methods):
        graded = 2 * names.says(names.PROBABILITY, one.name) + names.says("dseg|pred", one.name)
        one.rank = (
            3,
            (one.series.space or NATIVE) != space,
            one.series.lesion,
            one.tool.rank if one.tool else graded,
        )
    masks = sorted([*experts, *methods], key=lambda one: (one not in experts, one.rank))
    said = (one.tool.contrast if one.tool else _drawn_on(one) for one in masks)
    drawn_on = next(filter(None, said), "")
    for scan in scans:
        contrast = _contrast_of(scan, sidecars)
        preference = [*names.CONTRASTS, contrast].index(contrast)
        extra_words = len(names.without(names.KNOWN_WORD, scan.name))
        scan.become("scan", scan.series.why, contrast)
        scan.rank = (
            0,
            (scan.series.space or NATIVE) != space,
            not (masks and _shares_a_grid(scan, masks[0])),
            bool(drawn_on) and contrast != drawn_on,
            *scan.rank,
            preference,
            extra_words,
            -len(scan.group.files),
            scan.name,
        )


def _name_apart(scans: list[_Candidate]) -> None:
    """Tell scans of one contrast apart by their other words, as with CT_CBF and CT_MTT."""
    first: dict[tuple[str, str], _Candidate] = {}
    for scan in sorted(scans, key=lambda scan: scan.rank):
        usual = first.setdefault((scan.series.name, scan.series.space), scan)
        words = [
            w
            for w in names.plain(scan.name).split("_")
            if w not in names.plain(usual.name).split("_")
        ]
        is_both = not set(scan.group.files.values()).isdisjoint(usual.group.files.values())
        if words and is_both and not scan.tool and _is_near(scan, usual):
            scan.become("scan", scan.series.why, " ".join([scan.series.name, *words]))


def _is_near(one: _Candidate, other: _Candidate) -> bool:
    return one.group.pattern.split("/")[0] == other.group.pattern.split("/")[0] or _is_beside(
        one, other
    )


def _drawn_on(one: _Candidate) -> str:
    return (
        "dwi" if one.name == "msk" else names.contrast_in(one.group.name)
    )  # as ISLES names its masks


def _contrast_of(scan: _Candidate, sidecars: Sidecars) -> str:
    told = sidecars.contrast(scan.group.paths[0])
    by_folder = next(filter(None, map(names.contrast_in, reversed(scan.group.folders))), "")
    rest = (
        names.without(f"{names.SCAN}|{_FILLER}|0000", scan.name)
        or scan.name.lstrip("0") * scan.name.isdigit()
    )
    known = (
        (scan.tool.contrast if scan.tool else "")
        or names.contrast_in(scan.name)
        or told
        or by_folder
        or ("ct" if any(own.is_ct for own in scan.contents.values()) else "")
    )
    return known or (f"channel {rest}" if rest.isdigit() else rest) or "scan"


def _shares_a_grid(scan: _Candidate, mask: _Candidate) -> bool:
    grids = [
        (own.grid, mask.contents[case].grid)
        for case, own in scan.contents.items()
        if case in mask.contents
    ]
    return all(a and b and a.offset_in(b) is not None for a, b in grids)


def _follow_methods(candidates: Sequence[_Candidate]) -> None:
    """Give each probability map its method's key. One that has no method is a method itself."""
    for one in candidates:
        if one.series.role == "probability":
            keys = {c.series.name for c in candidates if c.series.role == "method"}
            name = one.source.series.name if one.source else one.series.name
            one.become(
                "probability" if name in keys else "method",
                one.series.why,
                name if name in keys else one.series.name,
            )
            one.rank = (4, one.series.space not in ("", NATIVE))
        elif one.series.role not in ("scan", "expert", "method"):
            one.rank = (5, one.series.space not in ("", NATIVE))

"""What the names of files and folders mean, as labs and tools write them."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from ..core.case import NATIVE, TEMPLATE
from ..core.words import EXPERT, SCAN


@dataclass(frozen=True)
class Meaning:
    slot: str = ""  # SCAN, EXPERT or a method's key; blank for a file to skip
    why: str = ""  # it is skipped or, with a slot, cannot be used
    rank: int = 0  # of the files that fit one slot, the lowest wins
    space: str = ""
    modality: str = ""  # of a scan, or of the scan that a mask was drawn on
    part: int = 0  # which of an expert's lesions; 0 is the primary
    threshold: float | None = None
    vague: str = ""  # the method that it is, where something else is plainly the expert's


def _beside(tool: str) -> Meaning:
    return Meaning(why=f"one of {tool}'s intermediate files, not its final mask")


# Tools, by the names of their output files. The first line that fits decides.
_TOOL_FILES = {
    r"prediction3_native": Meaning("LINDA", space=NATIVE),
    r"n4corrected": Meaning(SCAN, rank=90, modality="t1"),
    r"prediction\d.*|lesion_in_mni|subject_in_mni|mask\.lesion.*|n4corrected.*|reg3_.*": _beside(
        "LINDA"
    ),
    r"lesion_binary.*": Meaning("ALI", space=TEMPLATE),
    r"wlesion_binary.*": Meaning("ALI", space=NATIVE),
    r"w?(lesion_fuzzy|lesion_contour|outliers_(low|high)|fcp).*": _beside("ALI"),
    r"s\d+lesion_labels_clustered.*": Meaning("lesion_gnb", space=TEMPLATE, threshold=0.25),
    r"ws\d+lesion_labels_clustered.*": Meaning("lesion_gnb", space=NATIVE),
    r"w?(s\d+)?lesion_(labels|posterior).*|f[12]": _beside("lesion_gnb"),
    r"lesion_msk": Meaning("DeepISLES", modality="dwi"),
}
_NOT_LESIONS = {
    r"(.*[_-])?(brain_?mask|bet_mask|brain_mask|head_?mask|aseg|aparc.*|wmparc)([_-].*)?"
    r"|.*(desc|label)-(brain|gm|wm|csf|ribbon)([_-].*)?|(s?m?w|r)?c[1-6](_?t1.*)?": (
        "a brain or tissue mask"
    ),
    r"i?y_.*|(.*[_-])?\d?(inverse)?warp|.*_xfm": "a deformation field",
    r"(.*_)?(bold|sbref|epi|asl|m0scan|fieldmap|phasediff|phase\d?|magnitude\d?|swi|tof|angio)": (
        "not a structural scan or a lesion mask"
    ),
}
_TOOLS = ("LINDA", "ALI", "lesion_gnb", "Clusterize", "DeepISLES", "SynthStroke", "nnUNet")
_MODALITIES = {
    "t1": "t1w?|t1_?weighted|mprage|spgr",
    "t2": "t2w?",
    "flair": "flair",
    "dwi": "dwi|trace|b1000",
    "adc": "adc",
    "ct": "ct|ncct",
    "": "scans?|images?|img|imaging|anat|anatomy|struct|structural|brain|mri?|raw|rawdata",
}
_PLAINLY_EXPERT = (
    "experts?|manual|gt|ground_?truth|truth|reference|ref|tracings?|traced|drawn|lesionsmooth"
)
_MASK = "lesions?|masks?|msk|lesionmasks?|labels?|segs?|segmentations?|dseg|rois?|voi"
_PREDICTED = "pred|preds|predictions?|predicted|auto|autoseg|probseg|prob|outputs?|results?"
_SPACES = {TEMPLATE: r"stx|mni\w*|template|std", NATIVE: "native|orig|t1w|t2w|individual|scanner"}
_TOOL = "|".join(_TOOLS).lower()
_SCAN = "|".join(_MODALITIES.values())

# For the layouts: any word that says what a file is rather than whose it is.
KNOWN_WORD = f"(?:{_SCAN}|{_PLAINLY_EXPERT}|{_MASK}|{_PREDICTED}|{_TOOL})"
_INTERMEDIATE_FOLDERS = r"output_(teams|mni)|[fs]mriprep.*|freesurfer.*|mriqc.*|qsiprep.*"
KNOWN_FOLDER = rf"(?:{KNOWN_WORD}(?:[_ -]{KNOWN_WORD})*|lesion_mask[^/]*|output_(?:teams|mni))"


def _says(words: str, name: str) -> re.Match[str] | None:
    return re.search(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])", name, re.I)


def _only(words: str, name: str) -> bool:
    return bool(re.fullmatch(rf"((?:{words})([_\-. ]+|$))+", name, re.I))


@lru_cache(8192)
def meaning_of(folder: str, name: str, strict: bool = False) -> Meaning:
    """`folder` and `name` are what is left of a path once the case's ID is taken out.

    Where a layout is `strict`, only a name that speaks of a mask can be one.
    """
    folders = [part for part in folder.split("/") if part]
    if any(re.fullmatch(_INTERMEDIATE_FOLDERS, part, re.I) for part in folders):
        return Meaning(why="in a folder of intermediate or preprocessing files")
    # A folder with a name of its own tells one run of a tool from another.
    own = next((part for part in folders if not re.fullmatch(KNOWN_FOLDER, part, re.I)), None)
    for pattern, meaning in _TOOL_FILES.items():
        if re.fullmatch(pattern, name, re.I):
            return replace(meaning, slot=own) if own and meaning.slot in _TOOLS else meaning
    for pattern, why in _NOT_LESIONS.items():
        if re.fullmatch(pattern, name, re.I):
            return Meaning(why=why)

    space, name = _take_space(name)
    modality = next((key for key, words in _MODALITIES.items() if key and _says(words, name)), "")
    meaning = _by_words(folders, own, name, modality, strict)
    return replace(meaning, space=space, modality=meaning.modality or modality)


def _take_space(name: str) -> tuple[str, str]:
    if entity := re.search(r"_?space-([a-z0-9]+)", name, re.I):
        space = NATIVE if re.fullmatch(_SPACES[NATIVE], entity[1], re.I) else entity[1]
        return space, name.replace(entity[0], "").strip("_")
    for space, words in ((TEMPLATE, _SPACES[TEMPLATE]), (NATIVE, "native")):
        if word := re.search(rf"[_-](in_)?(?:{words})$", name, re.I):
            return space, name[: word.start()]
    return "", name


def _by_words(
    folders: list[str], own: str | None, name: str, modality: str, strict: bool
) -> Meaning:
    place = "_".join(folders)
    is_mask = _says(f"{_MASK}|{_PLAINLY_EXPERT}|{_PREDICTED}|{_TOOL}", name)
    if not is_mask and (modality or _only(rf"{_SCAN}|\d{{4}}", name or place)):
        return _scan(place, name, modality, derived=bool(place) and not _says(_SCAN, place))
    if strict and not is_mask:
        return Meaning(why="its name is not that of a scan or a lesion mask")

    rank = 2 if _says("probseg|prob|probability", name) else 1 if _says("dseg|pred", name) else 0
    if _says(_PLAINLY_EXPERT, f"{place}_{name}") and not _says("autoseg", name):
        return Meaning(EXPERT, rank=rank, part=_part(name))
    if tool := own or _tool_named(place):
        return Meaning(tool, rank=rank)
    if tagged := re.fullmatch(r".*autoseg[_-](.+)", name, re.I):
        return Meaning(tagged[1])
    plain = re.sub(r"(desc|label|res)-[a-z0-9]+_?", "", name, flags=re.I)
    if _says(_PREDICTED, place) and (not plain or _only(KNOWN_WORD, plain)):
        return Meaning(_tool_named(name) or folders[0], rank=rank)
    if not plain or _only(rf"{_MASK}|{_SCAN}|(?:{_MASK})?\d{{1,2}}", plain):
        return Meaning(EXPERT, rank=rank, part=_part(name), vague=place or plain or "mask")
    return Meaning(name)


def _scan(place: str, name: str, modality: str, *, derived: bool) -> Meaning:
    modality = modality or next((m for m, w in _MODALITIES.items() if m and _says(w, place)), "")
    order = list(_MODALITIES).index(modality)
    channel = int(name) if name.isdigit() else 0
    processed = bool(name) and not channel and not _only(rf"{_SCAN}|\d{{4}}", name)
    return Meaning(SCAN, rank=40 * derived + 2 * order + processed + channel, modality=modality)


def _tool_named(text: str) -> str | None:
    return next((tool for tool in _TOOLS if _says(tool, text)), None)


def _part(name: str) -> int:
    """ATLAS numbers further lesions. A number after `expert` is another person, not a lesion."""
    numbered = re.search(r"lesion(?:smooth|_?mask)?[_-]?(\d{1,2})$", name, re.I)
    return int(numbered[1]) if numbered else 0

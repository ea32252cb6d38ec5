"""What the words in a path mean, as labs and tools write them. Content overrules all of it.

Each list of words is a regular expression of alternatives, for text that `normalize` returns.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from ..core.case import NATIVE, TEMPLATE

TOOLS = ("LINDA", "ALI", "lesion_gnb", "Clusterize", "DeepISLES", "SynthStroke", "nnUNet")
# In the order in which they are preferred.
CONTRAST_WORDS = {
    "t1": "t1_?w?|t1_?weighted|mp_?rage|spgr",
    "t2": "t2_?w?",
    "flair": "flair|fla",
    "dwi": "dwi|trace|tracew|b_?1000|diffusion",
    "adc": "adc",
    "ct": "ct|ncct",
    "t1ce": "t1_?(?:ce|c|gd)",
    "b0": "b_?0",
    "cta": "cta",
}
SCAN_WORDS = (
    "scans?|images?|images_?t[rs]|imgs?|imaging|anat|anatomy|anatomical|struct|structural|brain|mri?|raw|rawdata"
    "|bild(?:er)?|mrt|irm|imagen(?:es|s)?|immagin[ei]|volumes?"
)
EXPERT_WORDS = (
    "experts?|manual(?:ly|e|es)?|gt|gts|ground_?truths?|truth|gold(?:_?standard)?|references?|ref"
    "|tracings?|traced|tracer|drawn|hand|raters?|readers?|annotat(?:ions?|ors?|ed)|radiologist"
    "|consensus|lesion_?smooth|labels_?t[rs]|experten?|experto|esperto|manuel(?:le?)?|referenz"
    "|referencia|handmatig"
)
# A mask with no other word in its name is the expert's, unless another plainly is.
BARE_MASK_WORDS = "lesions?|lesion_?masks?|masks?|msk|labels?|rois?|voi"
MASK_WORDS = (
    f"{BARE_MASK_WORDS}|segs?|segm|segmentations?|segmentierung(?:en)?|segmentacion(?:es)?|dseg"
    "|infarcts?|lasion(?:en)?|laesie|lesione[s]?|lesao|maske[nr]?|masques?|mascaras?|maschera"
)
PROBABILITY_WORDS = "prob|probs|proba|probseg|probmap|probabilit(?:y|ies)|posterior|fuzzy|softmax"
PREDICTION_WORDS = (
    "pred|preds|predict(?:ions?|ed)?|auto|automat(?:ic|ed|isch)|autoseg|out|outputs?|results?"
    "|inference|vorhersagen?|ergebnis(?:se)?|prediccion(?:es)?|resultados?|resultats?"
    f"|{PROBABILITY_WORDS}"
)
MODEL_WORDS = (
    r"\w*net(?:r|v)?|\w*former|models?|modell?[eo]?|algo(?:rithm)?s?|methods?|cnn|ai|dl|ensemble"
)
# Folders that only divide the cases up.
BATCH_WORDS = (
    "train(?:ing)?|test(?:ing)?|val|valid(?:ation)?|folds?|sites?|cent(?:er|re)s?|batch|cohort"
)
SUBJECT_WORDS = "sub|subj|subjects?|pat|pt|patients?|paciente|proband|cases?|id|participant"
# Folders that say nothing of what they hold.
_GENERIC_FOLDER_WORDS = (
    "derivatives|sourcedata|data|dataset|nii|nifti|files|work|final|func|fmap|perf|preprocessed"
    "|processed|templates?|atlas(?:es)?|code|docs|old|backup|qc"
)
_SPACE_WORDS = {
    TEMPLATE: r"stx|mni[a-z0-9]*|template|std",
    NATIVE: "native|orig|t1w|t2w|individual|scanner",
}
_TOOL_WORDS = "|".join(TOOLS).lower() + "|nn_unet|deep_isles|synth_stroke"
_ANY_SCAN_WORDS = "|".join([SCAN_WORDS, *CONTRAST_WORDS.values()])
_ANY_MASK_WORDS = f"{MASK_WORDS}|{EXPERT_WORDS}|{PREDICTION_WORDS}"
# Any word that says what a file is, and not whose it is.
SERIES_ROLE_WORDS = (
    f"{_ANY_SCAN_WORDS}|{EXPERT_WORDS}|{MASK_WORDS}|{PREDICTION_WORDS}|{_TOOL_WORDS}"
)
KNOWN_WORDS = f"{SERIES_ROLE_WORDS}|{BATCH_WORDS}|{_GENERIC_FOLDER_WORDS}|native|stx|mni"

DATE = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d"
SESSION = re.compile(
    r"(?:ses|session|visit|v|tp|timepoint|day|week|month|scan)[_ -]?\d+[a-z]?|t\d\d|t[03-9]"
    rf"|baseline|follow_?-?up\d*|fu\d*|pre|post|(?:sub)?acute|chronic|{DATE}",
    re.I,
)

# The words for a session that can hardly be anything else.
UNAMBIGUOUS_SESSION = re.compile(
    r"(?<![^\W_])(?:(?:session|visit|tp|timepoint)[_ -]?\d+|follow_?-?up\d*|pre|post)(?![^\W_])",
    re.I,
)
DESCRIBING_ENTITY = re.compile(r"(?:^|_)(?:space|desc|label|rec|res|task)-")  # of BIDS
PUBLISHED_TEMPLATE = re.compile(
    r"(?:^|/)(?:MNI152(?:lin)?_T[12]_\d|mni_icbm152_|tpl-|avg152|(?:ch2(?:bet|better)?|TPM)\.)[^/]*$"
)


@dataclass(frozen=True)
class ToolFile:
    """One of the files that a known tool writes."""

    tool: str
    series_role: str = "ignored"
    space: str = ""
    rank: int = 0  # of a tool's masks, the lowest is its final one
    threshold: float | None = None  # at which the tool means its mask to be cut
    contrast: str = ""  # that the tool works on


# By the file's name without its case's ID. The first line that fits decides.
_TOOL_FILES = {
    r"prediction3_native": ToolFile("LINDA", "method", NATIVE),
    r"prediction3_probability_native": ToolFile("LINDA", "probability", NATIVE),
    r"n4corrected": ToolFile("LINDA", "scan", contrast="t1"),
    r"prediction[1-3](_(template|probability).*)?|lesion_in_mni|subject_in_mni|mask\.lesion.*"
    r"|n4corrected.+|reg3_.*": ToolFile("LINDA"),
    r"lesion_binary.*": ToolFile("ALI", "method", TEMPLATE),
    r"wlesion_binary.*": ToolFile("ALI", "method", NATIVE),
    r"lesion_fuzzy.*": ToolFile("ALI", "probability", TEMPLATE),
    r"wlesion_fuzzy.*": ToolFile("ALI", "probability", NATIVE),
    r"w?(lesion_contour|outliers_(low|high)|fcp).*": ToolFile("ALI"),
    r"s\d+lesion_labels_clustered.*": ToolFile("lesion_gnb", "method", TEMPLATE, threshold=0.25),
    r"ws\d+lesion_labels_clustered.*": ToolFile("lesion_gnb", "method", NATIVE),
    r"lesion_labels_clustered.*": ToolFile("lesion_gnb", "method", TEMPLATE, rank=1),
    r"wlesion_labels_clustered.*": ToolFile("lesion_gnb", "method", NATIVE, rank=1),
    r"lesion_posterior": ToolFile("lesion_gnb", "probability", TEMPLATE),
    r"w?(s\d+lesion_labels|(s\d+)?lesion_posterior).*|f[12]": ToolFile("lesion_gnb"),
    r"lesion_msk": ToolFile("DeepISLES", "method", contrast="dwi"),
}
_INTERMEDIATE_FOLDER = re.compile(
    r"output_(teams|mni)|[fs]mriprep.*|freesurfer.*|mriqc.*|qsiprep.*", re.I
)
_BRAIN_MASK_WORDS = r"brain_?mask|bet_mask|head_?mask|desc_brain|label_brain|hirnmaske"
_TISSUE_WORDS = r"aseg|aparc|wmparc|gm|wm|csf|ribbon|pve|tissues?|atlas|parcellation"
_DEFORMATION_FIELD = r"i?y_.*|i?y|(.*[_-])?\d?(inverse)?warp|.*_xfm"
_NOT_STRUCTURAL_WORDS = (
    r"bold|sbref|epi|asl|m0scan|fieldmap|phasediff|phase|magnitude|localizer|scout"
)
_VARYING_LESION_NUMBER = "99"  # stands for a `*`, so that such a lesion comes last
_CACHED_TEXTS = 16384


@lru_cache(_CACHED_TEXTS)
def normalize(text: str) -> str:
    """Return text in lower case, without accents, and with `_` between its words."""
    unaccented = "".join(
        char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char)
    )
    return re.sub(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", "_", unaccented).lower().strip("_")


def has_word(words: str, text: str) -> bool:
    """Whether the text holds one of the words. A number may follow it, as in `expert2`."""
    return bool(re.search(rf"(?<![a-z])(?:{words})(?![a-z])(?!(?<=\d)\d)", normalize(text)))


def has_only_words(words: str, text: str) -> bool:
    """Whether the text holds nothing but these words. That is true of blank text."""
    return not without_words(words, text)


def without_words(words: str, text: str) -> str:
    """Return the normalized text without these words."""
    return re.sub(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])", "", normalize(text)).strip("_")


def contrast_in(text: str) -> str:
    """Return the contrast that the text names, as a key of `CONTRAST_WORDS`, or blank."""
    # An ADC map is often in a folder, or has a suffix, that says DWI; and T2-FLAIR is FLAIR.
    by_priority = ("adc", "b0", "t1ce", "flair", *CONTRAST_WORDS)
    return next(
        (contrast for contrast in by_priority if has_word(CONTRAST_WORDS[contrast], text)), ""
    )


def tool_in(text: str) -> str | None:
    """Return the first of `TOOLS` that the text names."""
    joined_text = re.sub(
        "nn_(?=unet)|(?<=deep)_(?=isles)|(?<=synth)_(?=stroke)",
        _without_underscores,
        normalize(text),
    )
    return next((tool for tool in TOOLS if has_word(tool.lower(), joined_text)), None)


def tool_file(name: str) -> ToolFile | None:
    """Return which file of a known tool has this name, which is without its ID and suffix."""
    files = (file for pattern, file in _TOOL_FILES.items() if re.fullmatch(pattern, name, re.I))
    return next(files, None)


def split_space(name: str) -> tuple[str, str]:
    """Return the space that a name speaks of, or blank; and the name without it."""
    if entity := re.search(r"_?space-([a-z0-9]+)", name, re.I):
        is_native = re.fullmatch(f"{_SPACE_WORDS[NATIVE]}|{_ANY_SCAN_WORDS}", entity[1], re.I)
        return NATIVE if is_native else entity[1], name.replace(entity[0], "").strip("_")
    for space, words in ((TEMPLATE, _SPACE_WORDS[TEMPLATE]), (NATIVE, "native")):
        if word := re.search(rf"(^|[_-])(in_)?(?:{words})(?=$|_)", name, re.I):
            return space, (name[: word.start()] + name[word.end() :]).strip("_")
    return "", name


def lesion_number(name: str) -> int:
    """Return the number that ATLAS gives a further lesion, or 0 for the primary.

    A number after `expert` is a person's, and does not count.
    """
    match = re.search(r"lesion(?:smooth|_?mask)?[_-]?(\d{1,2}|\*)$", name, re.I)
    return int(match[1].replace("*", _VARYING_LESION_NUMBER)) if match else 0


def is_intermediate_folder(folder: str) -> bool:
    """Whether a folder is named like those in which tools keep their working files."""
    return bool(_INTERMEDIATE_FOLDER.fullmatch(folder))


def is_brain_mask(name: str) -> bool:
    return has_word(_BRAIN_MASK_WORDS, name) and not has_word("lesions?", name)


def is_tissue_map(name: str) -> bool:
    """Whether a name is that of a map of tissues or regions, such as `aseg` or SPM's `c1`."""
    return has_word(_TISSUE_WORDS, name) or bool(
        re.fullmatch(r"(s?m?w|r)?c[1-6](_?t1.*)?", name, re.I)
    )


def is_uncertainty_map(name: str) -> bool:
    return has_word("uncs?|uncertaint(?:y|ies)|entropy|variance", name)


def is_deformation_field(name: str) -> bool:
    return bool(re.fullmatch(_DEFORMATION_FIELD, name, re.I))


def is_not_structural(name: str) -> bool:
    """Whether a name is that of a functional, perfusion or calibration scan, and not a mask's."""
    return has_word(_NOT_STRUCTURAL_WORDS, name) and not has_word(MASK_WORDS, name)


def is_scan(text: str) -> bool:
    """Whether the text has a word for a scan, and none for a mask."""
    return has_word(_ANY_SCAN_WORDS, text) and not has_word(_ANY_MASK_WORDS, text)


def is_scan_by_path(path: str) -> bool | None:
    """Whether a path is a scan's by its name, or else by its folder's; None if neither says."""
    for part in reversed(path.split("/")[-2:]):
        if is_scan(part) or has_word(_ANY_MASK_WORDS, part):
            return is_scan(part)
    return None


def _without_underscores(match: re.Match[str]) -> str:
    return match[0].replace("_", "")

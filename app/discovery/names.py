"""What the words in a path mean, as labs and tools write them. Content overrules all of it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from ..core.case import NATIVE, TEMPLATE

TOOLS = ("LINDA", "ALI", "lesion_gnb", "Clusterize", "DeepISLES", "SynthStroke", "nnUNet")
# In the order in which they are preferred.
CONTRASTS = {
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
SCAN = (
    "scans?|images?|images_?t[rs]|imgs?|imaging|anat|anatomy|anatomical|struct|structural|brain|mri?|raw|rawdata"
    "|bild(?:er)?|mrt|irm|imagen(?:es|s)?|immagin[ei]|volumes?"
)
EXPERT = (
    "experts?|manual(?:ly|e|es)?|gt|gts|ground_?truths?|truth|gold(?:_?standard)?|references?|ref"
    "|tracings?|traced|tracer|drawn|hand|raters?|readers?|annotat(?:ions?|ors?|ed)|radiologist"
    "|consensus|lesion_?smooth|labels_?t[rs]|experten?|experto|esperto|manuel(?:le?)?|referenz"
    "|referencia|handmatig"
)
# A mask, but whose? By the manual, the first few are the expert's unless something else plainly is.
BARE_MASK = "lesions?|lesion_?masks?|masks?|msk|labels?|rois?|voi"
MASK = (
    f"{BARE_MASK}|segs?|segm|segmentations?|segmentierung(?:en)?|segmentacion(?:es)?|dseg|infarcts?"
    "|lasion(?:en)?|laesie|lesione[s]?|lesao|maske[nr]?|masques?|mascaras?|maschera"
)
PROBABILITY = "prob|probs|proba|probseg|probmap|probabilit(?:y|ies)|posterior|fuzzy|softmax"
PREDICTED = (
    f"pred|preds|predict(?:ions?|ed)?|auto|automat(?:ic|ed|isch)|autoseg|out|outputs?|results?"
    f"|inference|vorhersagen?|ergebnis(?:se)?|prediccion(?:es)?|resultados?|resultats?|{PROBABILITY}"
)
MODEL = (
    r"\w*net(?:r|v)?|\w*former|models?|modell?[eo]?|algo(?:rithm)?s?|methods?|cnn|ai|dl|ensemble"
)
# Folders that only divide the cases up.
BATCH = "train(?:ing)?|test(?:ing)?|val|valid(?:ation)?|folds?|sites?|cent(?:er|re)s?|batch|cohort"
SUBJECT = "sub|subj|subjects?|pat|pt|patients?|paciente|proband|cases?|id|participant"
_PLACE = (
    "derivatives|sourcedata|data|dataset|nii|nifti|files|work|final|func|fmap|perf|preprocessed"
    "|processed|templates?|atlas(?:es)?|code|docs|old|backup|qc"
)
_SPACES = {
    TEMPLATE: r"stx|mni[a-z0-9]*|template|std",
    NATIVE: "native|orig|t1w|t2w|individual|scanner",
}
_TOOL = "|".join(TOOLS).lower() + "|nn_unet|deep_isles|synth_stroke"
_ANY_SCAN = "|".join([SCAN, *CONTRASTS.values()])
# Any word that says what a file is, and not whose it is.
ROLE_WORD = f"{_ANY_SCAN}|{EXPERT}|{MASK}|{PREDICTED}|{_TOOL}"
KNOWN_WORD = f"{ROLE_WORD}|{BATCH}|{_PLACE}|native|stx|mni"

DATE = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d"
SESSION = re.compile(
    r"(?:ses|session|visit|v|tp|timepoint|day|week|month|scan)[_ -]?\d+[a-z]?|t\d\d|t[03-9]"
    rf"|baseline|follow_?-?up\d*|fu\d*|pre|post|(?:sub)?acute|chronic|{DATE}",
    re.I,
)

PLAIN_SESSION = re.compile(  # those that can hardly be anything else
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
    role: str = "ignored"
    space: str = ""
    rank: int = 0  # of a tool's masks, the lowest is its final one
    threshold: float | None = None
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
_BRAIN_MASK = r"brain_?mask|bet_mask|head_?mask|desc_brain|label_brain|hirnmaske"
_TISSUE = r"aseg|aparc|wmparc|gm|wm|csf|ribbon|pve|tissues?|atlas|parcellation"
_FIELD = r"i?y_.*|i?y|(.*[_-])?\d?(inverse)?warp|.*_xfm"
_NOT_STRUCTURAL = r"bold|sbref|epi|asl|m0scan|fieldmap|phasediff|phase|magnitude|localizer|scout"


@lru_cache(16384)
def plain(text: str) -> str:
    """Return text in lower case, without accents, and with `_` between its words."""
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
    )
    return re.sub(r"[\W_]+|(?<=[a-z]{2})(?=[A-Z])", "_", letters).lower().strip("_")


def says(words: str, text: str) -> bool:
    """Whether the text holds one of the words. A number may follow it, as in `expert2`."""
    return bool(re.search(rf"(?<![a-z])(?:{words})(?![a-z])(?!(?<=\d)\d)", plain(text)))


def says_only(words: str, text: str) -> bool:
    return not without(words, text)


def without(words: str, text: str) -> str:
    """Return the other words of the text."""
    return re.sub(rf"(?<![a-z0-9])(?:{words})(?![a-z0-9])", "", plain(text)).strip("_")


def contrast_in(text: str) -> str:
    # An ADC map is often in a folder, or has a suffix, that says DWI; and T2-FLAIR is FLAIR.
    most_telling = ("adc", "b0", "t1ce", "flair", *CONTRASTS)
    return next((contrast for contrast in most_telling if says(CONTRASTS[contrast], text)), "")


def tool_in(text: str) -> str | None:
    squeezed = re.sub(
        "nn_(?=unet)|(?<=deep)_(?=isles)|(?<=synth)_(?=stroke)", _squeeze, plain(text)
    )
    return next((tool for tool in TOOLS if says(tool.lower(), squeezed)), None)


def tool_file(name: str) -> ToolFile | None:
    fits = (own for pattern, own in _TOOL_FILES.items() if re.fullmatch(pattern, name, re.I))
    return next(fits, None)


def space_in(name: str) -> tuple[str, str]:
    """Return the space that a name speaks of, and the name without it."""
    if entity := re.search(r"_?space-([a-z0-9]+)", name, re.I):
        is_native = re.fullmatch(f"{_SPACES[NATIVE]}|{_ANY_SCAN}", entity[1], re.I)
        return NATIVE if is_native else entity[1], name.replace(entity[0], "").strip("_")
    for space, words in ((TEMPLATE, _SPACES[TEMPLATE]), (NATIVE, "native")):
        if word := re.search(rf"(^|[_-])(in_)?(?:{words})(?=$|_)", name, re.I):
            return space, (name[: word.start()] + name[word.end() :]).strip("_")
    return "", name


def lesion_number(name: str) -> int:
    """Return the number that ATLAS gives a further lesion. One after `expert` is a person's."""
    numbered = re.search(r"lesion(?:smooth|_?mask)?[_-]?(\d{1,2}|\*)$", name, re.I)
    return int(numbered[1].replace("*", "99")) if numbered else 0


def is_intermediate(folder: str) -> bool:
    return bool(_INTERMEDIATE_FOLDER.fullmatch(folder))


def is_brain_mask(name: str) -> bool:
    return says(_BRAIN_MASK, name) and not says("lesions?", name)


def is_tissue(name: str) -> bool:
    return says(_TISSUE, name) or bool(re.fullmatch(r"(s?m?w|r)?c[1-6](_?t1.*)?", name, re.I))


def is_uncertainty(name: str) -> bool:
    return says("uncs?|uncertaint(?:y|ies)|entropy|variance", name)


def is_field(name: str) -> bool:
    return bool(re.fullmatch(_FIELD, name, re.I))


def is_not_structural(name: str) -> bool:
    return says(_NOT_STRUCTURAL, name) and not says(MASK, name)


def is_scan(text: str) -> bool:
    return says(_ANY_SCAN, text) and not says(f"{MASK}|{EXPERT}|{PREDICTED}", text)


def tells_scan_or_mask(path: str) -> bool | None:
    """Return whether a path is a scan's by its name or its folder's, or None if neither says."""
    for part in path.split("/")[:-3:-1]:
        if is_scan(part) or says(f"{MASK}|{EXPERT}|{PREDICTED}", part):
            return is_scan(part)
    return None


def _squeeze(match: re.Match[str]) -> str:
    return match[0].replace("_", "")

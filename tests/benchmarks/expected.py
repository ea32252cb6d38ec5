"""What each part prints at the tiny size. Of a time or a ratio, only what is possible is known.

A table is its rows, under the start of its title. A cell is its text, or a `Number`.
"""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    least: float = -math.inf
    most: float = math.inf

    def __eq__(self, cell):
        try:
            number = float(cell.replace(",", ""))
        except ValueError:
            return False
        return math.isfinite(number) and self.least <= number <= self.most


TIME = RATIO = Number(0)
DIFFERENCE = Number()  # of two times, or a ratio with one: noise can take it below 0
MEGABYTES = Number(10, 10_000)
GOOD_DICE = Number(0.5, 1)
VOLUME_RATIO = Number(0.5, 2)
BLANK = ""


def rows(titles, *cells):
    """Return rows that differ only in their first cell."""
    return [[title, *cells] for title in titles]


_UNUSUAL_CASES = (
    "A typical one, at 1 mm",
    "A lesion of 4 voxels",
    "A lesion of 860 mL",
    "10,000 clusters",
    "A probability map",
    "0.5 mm",
    "Ten methods",
    "256³, five masks",
)
_PIPELINES = (
    "The peer pipeline",
    "`lesionqc evaluate`",
    "The same, and every picture painted",
    "The floor: libdeflate on the five files",
)
_INPUT_KINDS = (
    "Real scans with LINDA's masks",
    "Ragged float32 masks with 40 specks",
    "Probability maps, above 0 in the whole brain",
    "Acute lesions in 5 mm slices",
)
_SINGLE_TOOLS = (
    "Metrics: mikan-rs",
    "Metrics: surface-distance",
    "Metrics: MedPy",
    "Picture: nilearn's `plot_roi`",
)
_WORKER_STEPS = (
    "Inflating, and finding the masks' voxels",
    "Metrics and hints",
    "Cutting and storing the picture's layers",
    "Painting and encoding, when a picture is asked for",
)
_REQUESTS = (
    "A page of the list",
    "The list of cases to review",
    "The next case",
    "Saving a verdict",
    "The results, after a verdict",
    "Every row as CSV",
)
_ALL, _NONE = "2 of 2; 0", "0 of 2; 0"

TABLES = {
    "breadth": {
        "One mask's metrics": rows(_UNUSUAL_CASES, TIME, TIME, RATIO, TIME, MEGABYTES),
        "Over REST and in the page": rows(_UNUSUAL_CASES, *[TIME] * 8),
    },
    "detection": {
        "Simulated strokes": [
            *rows(("Under 1 mL", "1 to 10", "10 to 100"), "0", "0", BLANK, "0", "0", "0"),
            ["Over 100", "1", "1", GOOD_DICE, *[Number(0, 1)] * 3],
        ],
        "Simulated aged brains": [["1", Number(0), Number(0), Number(0, 1)]],
        "Real scans": [
            ["M2044", Number(10, 500), *[GOOD_DICE] * 3, "covers_normal_tissue", "none", RATIO]
        ],
    },
    "durability": {
        "2 reviewers": [["2", "0", "0", TIME, TIME, Number(0, 2)]],  # no error, and none lost
        "SIGKILL": [["1", Number(1), "0"]],  # some acknowledged, and none of them lost
    },
    "growth": {
        "Scanning 2 cases": [[TIME, TIME, RATIO]],
        "With five methods": [
            *rows(_REQUESTS, TIME, TIME, RATIO),
            ["The server's memory after all that, MB", MEGABYTES, MEGABYTES, RATIO],
        ],
        "To the next case painted": rows(("2", "2"), TIME, TIME, TIME),
    },
    "hints": {
        "Hits; and false alarms on 2 fair masks": [
            ["`mirrored`", _ALL, _ALL, _ALL],
            ["`wrong_side`", _ALL, _ALL, _NONE],
            ["`distant_cluster`", _ALL, _ALL, _ALL],
            ["`outside_head`", _ALL, _ALL, _ALL],
            ["`methods_disagree`", _ALL, _ALL, _NONE],
            ["`expert_suspect`", _ALL, _NONE, _NONE],
            ["`volume_outlier`", _NONE, _NONE, _NONE],  # two cases have no usual volume
            ["`duplicate`", _ALL, _ALL, _ALL],
        ]
    },
    "peers": {
        "Files to metrics and pictures": rows(_PIPELINES, TIME, RATIO, DIFFERENCE, DIFFERENCE),
        "Other kinds of input": rows(
            _INPUT_KINDS, TIME, DIFFERENCE, DIFFERENCE, TIME, RATIO, RATIO
        ),
        "One real mask": [[TIME, TIME, RATIO]],
        "Matched lesions": [[BLANK, TIME, BLANK]],
        "`lesionqc.compare` and `lesionqc.overlay`": rows(_SINGLE_TOOLS, "1", TIME, TIME, RATIO),
        "Where a worker's time goes": rows(_WORKER_STEPS, TIME),
        "Two workers, on 4 cases": [[RATIO, RATIO, RATIO]],
    },
    "results": {"Three methods": rows(["20"] * 3, TIME, TIME, RATIO, TIME)},
    "standard_space": {
        "Real strokes": [["M2044", GOOD_DICE, VOLUME_RATIO, TIME, BLANK, BLANK]],
        "Memory": [[MEGABYTES]],
        "Simulated warps": [
            ["Under 1 mL", "0", "0", *[BLANK] * 4],
            ["1 to 10", "1", "0", Number(0, 5), GOOD_DICE, VOLUME_RATIO, Number(0, 5)],
            *rows(("10 to 100", "Over 100"), "0", "0", *[BLANK] * 4),
        ],
    },
}

# The peer that a part says is absent, and the variable that would name its Python.
OPTIONAL_PEERS = {
    "peers": ("panoptica with nibabel", "LESIONQC_PANOPTICA_PYTHON"),
    "standard_space": ("antspyx", "LESIONQC_ANTS_PYTHON"),
}

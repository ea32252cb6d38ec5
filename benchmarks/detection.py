"""The detector and its hints, on held-out simulated strokes and on the few real ones."""

import time
from pathlib import Path

import numpy as np

from benchmarks import cohort
from benchmarks.simulated_strokes import noise, simulate
from benchmarks.standard_space import SIZES_ML, dice
from benchmarks.timing import show
from lesionqc.anatomy.abnormality import AbnormalityMap
from lesionqc.anatomy.detector import detector
from lesionqc.anatomy.template import COARSE, blurred, template
from lesionqc.imaging.mask import Mask
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.resample import resample_mask
from lesionqc.imaging.values import read_mask
from lesionqc.pipeline.detect import abnormality_of
from lesionqc.pipeline.register import register_scan

STROKES, HEALTHY = 100, 30
_HINTS = ("covers_normal_tissue", "missed_lesion")


def run(work: Path) -> None:
    simulated()
    show(
        "Real scans",
        (
            "Scan",
            "Found, mL",
            "Dice",
            "LINDA",
            "LINDA trimmed",
            "Hints on LINDA",
            "Hints on the expert",
            "Time against registration",
        ),
        map(_real, [*cohort.DATA.glob("arc/*/t1.nii.gz"), *cohort.DATA.glob("healthy/*T1w*.gz")]),
    )


def trials(healthy: bool) -> list[tuple[AbnormalityMap, Mask]]:
    made = (
        simulate(n, held_out=True, healthy=healthy) for n in range(HEALTHY if healthy else STROKES)
    )
    return [
        (AbnormalityMap.of(detector().abnormality(t), COARSE), Mask.of(true, COARSE))
        for t, true in made
    ]


def planted(true: Mask, seed: int) -> dict[str, Mask]:
    """Return a fair mask, one that is twice as large, and one that lacks half of the lesion."""
    random, brain, y = np.random.default_rng(seed), template().brain, template().points[..., 1]
    soft, rough = blurred(true.dense(), 2), noise(random, 6)
    fair = soft > np.maximum(0.45 + 0.15 * rough, 0.1) * soft.max()
    wide = blurred(true.dense(), 10) * np.exp(0.5 * noise(random, 12)) * brain * ~fair
    large = fair | (wide > np.partition(wide, -true.count, None)[-true.count])
    half = fair & (y < np.median(y[true.dense()]))
    return {
        name: Mask.of(own, COARSE)
        for name, own in (("fair", fair), ("large", large), ("half", half))
    }


def simulated() -> None:
    strokes, rows = [pair for pair in trials(False) if pair[1].count], []
    for name, (least, most) in SIZES_ML.items():
        own = [(found, true) for found, true in strokes if least <= true.volume_mm3 / 1000 < most]
        scores = np.array([dice(found.lesions(COARSE), true) for found, true in own])
        hints = [
            {
                kind: [h.code for h in found.opinion_of(mask).hints]
                for kind, mask in planted(true, n).items()
            }
            for n, (found, true) in enumerate(own)
        ]
        raised = (
            sum(code in h[kind] for h in hints)
            for code, kind in zip(_HINTS, ("large", "half"), strict=True)
        )
        false = sum(bool(h["fair"]) for h in hints)
        rows.append(
            (name, len(own), int((scores > 0).sum()), float(np.median(scores)), *raised, false)
        )
    headings = (
        "Lesion",
        "Cases",
        "Found",
        "Median Dice",
        "Too large: hinted",
        "Half missed: hinted",
        "Fair: hinted",
    )
    show("Simulated strokes in held-out brains", headings, rows)
    false_ml = np.array([found.lesions(COARSE).volume_mm3 / 1000 for found, _ in trials(True)])
    row = (
        len(false_ml),
        float(np.median(false_ml)),
        float(false_ml.max()),
        int((false_ml >= 2).sum()),
    )
    show(
        "Simulated aged brains without a stroke",
        ("Cases", "Median, mL", "Most, mL", "2 mL or more"),
        [row],
    )


def _real(path: Path) -> tuple:
    started, scan = time.process_time(), read_volume(path)
    registration, registered = register_scan(scan, "t1"), time.process_time()
    found = abnormality_of(scan, registration)
    lesions, cost = (
        found.lesions(scan.grid),
        (time.process_time() - registered) / (registered - started),
    )
    files = (path.with_name(f"{name}.nii.gz") for name in ("expert", "LINDA"))
    expert, linda = (
        resample_mask(read_mask(f).mask, scan.grid) if f.exists() else None for f in files
    )
    masks = lesions, linda, linda and linda - found.normal_part(linda)
    scores = (f"{dice(mask, expert):.2f}" if mask and expert else "" for mask in masks)
    hints = (
        (", ".join(h.code for h in found.opinion_of(m).hints) or "none") if m else ""
        for m in (linda, expert)
    )
    return path.parent.name, lesions.volume_mm3 / 1000, *scores, *hints, cost

"""The detector and its hints, on held-out simulated strokes and on the few real ones."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import studies
from benchmarks.accuracy import VOLUME_CLASSES, dice, volume_class, volume_ml
from benchmarks.simulated_strokes import Material, simulate, smooth_noise
from benchmarks.size import Size
from benchmarks.tables import Row, print_table
from lesionqc.anatomy.abnormality import AbnormalityMap
from lesionqc.anatomy.detector import detector
from lesionqc.anatomy.template import COARSE, blurred, template
from lesionqc.imaging.grid import Grid
from lesionqc.imaging.mask import Mask
from lesionqc.imaging.read import read_volume
from lesionqc.imaging.resample import resample_mask
from lesionqc.imaging.values import read_mask
from lesionqc.pipeline.detect import abnormality_of
from lesionqc.pipeline.register import register_scan

_STROKES, _HEALTHY_BRAINS = 100, 30
_NOTABLE_ML = 2

# A fair mask is the blurred lesion, cut at a level that wanders. Levels are shares of its peak.
_FAIR_BLUR_MM = 2
_FAIR_LEVEL, _MIN_LEVEL = 0.45, 0.1
_LEVEL_SPREAD, _LEVEL_BLUR_MM = 0.15, 6
# A mask that is too large spreads unevenly into the tissue nearby.
_SPILL_BLUR_MM = 10
_SPILL_LOG_SPREAD, _SPILL_NOISE_BLUR_MM = 0.5, 12

_STROKE_HEADINGS = (
    "Lesion",
    "Cases",
    "Found",
    "Median Dice",
    "Too large: hinted",
    "Half missed: hinted",
    "Fair: hinted",
)
_REAL_HEADINGS = (
    "Scan",
    "Found, mL",
    "Dice",
    "LINDA",
    "LINDA trimmed",
    "Hints on LINDA",
    "Hints on the expert",
    "Time against registration",
)


class _Trial(NamedTuple):
    abnormality: AbnormalityMap
    lesion: Mask  # the true one


def run(work: Path, size: Size) -> None:
    material = Material.read(size, held_out=True)
    strokes = [_simulated_trial(material, seed) for seed in range(size.repeats(_STROKES))]
    rows = (_volume_class_row(name, strokes) for name in VOLUME_CLASSES)
    print_table("Simulated strokes in held-out brains", _STROKE_HEADINGS, rows)

    print_table(
        "Simulated aged brains without a stroke",
        ("Cases", "Median, mL", "Most, mL", f"{_NOTABLE_ML} mL or more"),
        [_healthy_row(material, size.repeats(_HEALTHY_BRAINS))],
    )

    scans = [*studies.DATA.glob("arc/*/t1.nii.gz"), *studies.DATA.glob("healthy/*T1w*.gz")]
    scans.sort(key=lambda scan: (-len(list(scan.parent.iterdir())), scan))  # most masks first
    print_table("Real scans", _REAL_HEADINGS, map(_real_row, size.to_register(scans)))


def _simulated_trial(material: Material, seed: int, *, healthy: bool = False) -> _Trial:
    tissue, lesion = simulate(material, seed, healthy=healthy)
    abnormality = AbnormalityMap.of(detector().abnormality(tissue), COARSE)
    return _Trial(abnormality, Mask.of(lesion, COARSE))


def _volume_class_row(name: str, strokes: list[_Trial]) -> Row:
    trials = [
        trial for trial in strokes if trial.lesion.count and volume_class(trial.lesion) == name
    ]
    scores = [dice(abnormality.lesions(COARSE), lesion) for abnormality, lesion in trials]
    large_hits = half_hits = false_alarms = 0
    for seed, (abnormality, lesion) in enumerate(trials):
        fair, large, half = _planted_masks(lesion, seed)
        large_hits += "covers_normal_tissue" in _hints_on(large, abnormality)
        half_hits += "missed_lesion" in _hints_on(half, abnormality)
        false_alarms += bool(_hints_on(fair, abnormality))
    found_count = sum(score > 0 for score in scores)
    median_dice = float(np.median(scores)) if scores else None
    return name, len(trials), found_count, median_dice, large_hits, half_hits, false_alarms


def _planted_masks(lesion: Mask, seed: int) -> tuple[Mask, Mask, Mask]:
    """Return a fair mask, one that is twice as large, and one that lacks half of the lesion."""
    random, voxels = np.random.default_rng(seed), lesion.dense()
    soft = blurred(voxels, _FAIR_BLUR_MM)
    level = _FAIR_LEVEL + _LEVEL_SPREAD * smooth_noise(random, _LEVEL_BLUR_MM)
    fair = soft > np.maximum(level, _MIN_LEVEL) * soft.max()

    unevenness = np.exp(_SPILL_LOG_SPREAD * smooth_noise(random, _SPILL_NOISE_BLUR_MM))
    spill = blurred(voxels, _SPILL_BLUR_MM) * unevenness * template().brain * ~fair
    large = fair | (spill > np.partition(spill, -lesion.count, None)[-lesion.count])

    y = template().points[..., 1]
    half = fair & (y < np.median(y[voxels]))
    return Mask.of(fair, COARSE), Mask.of(large, COARSE), Mask.of(half, COARSE)


def _hints_on(mask: Mask, abnormality: AbnormalityMap) -> list[str]:
    return [hint.code for hint in abnormality.opinion_of(mask).hints]


def _healthy_row(material: Material, count: int) -> Row:
    trials = (_simulated_trial(material, seed, healthy=True) for seed in range(count))
    false_ml = np.array([volume_ml(trial.abnormality.lesions(COARSE)) for trial in trials])
    notable_count = int((false_ml >= _NOTABLE_ML).sum())
    return count, float(np.median(false_ml)), float(false_ml.max()), notable_count


def _real_row(path: Path) -> Row:
    started = time.process_time()
    scan = read_volume(path)
    registration = register_scan(scan, "t1")
    registered = time.process_time()
    abnormality = abnormality_of(scan, registration)
    lesions = abnormality.lesions(scan.grid)
    time_ratio = (time.process_time() - registered) / (registered - started)

    expert = _mask_if_any(path.with_name("expert.nii.gz"), scan.grid)
    linda = _mask_if_any(path.with_name("LINDA.nii.gz"), scan.grid)
    trimmed_linda = linda - abnormality.normal_part(linda) if linda else None
    scores = [
        dice(mask, expert) if mask and expert else None for mask in (lesions, linda, trimmed_linda)
    ]
    hints = [
        (", ".join(_hints_on(mask, abnormality)) or "none") if mask else None
        for mask in (linda, expert)
    ]
    return path.parent.name, volume_ml(lesions), *scores, *hints, time_ratio


def _mask_if_any(path: Path, grid: Grid) -> Mask | None:
    return resample_mask(read_mask(path).mask, grid) if path.exists() else None

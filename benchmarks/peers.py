"""lesionqc beside other tools, in CPU time per case on one thread."""

import os
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

import lesionqc
from benchmarks import cohort, others
from benchmarks.timing import Cost, cost_of, cpu_per_case, evaluate, milliseconds, show
from lesionqc.pipeline.draw import draw_case
from lesionqc.pipeline.load import load_case
from lesionqc.pipeline.score import score_case
from lesionqc.pipeline.stage import PICTURE
from lesionqc.render.layers import Layers
from lesionqc.render.sheet import draw_sheet, encode
from lesionqc.render.view import MaskStyle, View, colour_at
from lesionqc.services.preparation.scanning import scan
from lesionqc.services.preparation.workers import local_pool

_STAGES = (
    "Inflating, and finding the masks' voxels",
    "Metrics and hints",
    "Cutting and storing the picture's layers",
    "Painting and encoding, when a picture is asked for",
)


def compare_each(case: Path) -> None:
    for mask in others.masks_of(case):
        lesionqc.compare(case / "expert.nii.gz", mask)


def overlay(case: Path) -> None:
    encode(
        lesionqc.overlay(case / "t1.nii.gz", case / "expert.nii.gz", others.masks_of(case)), "jpg"
    )


def run(work: Path) -> None:
    study = cohort.build(work / "study", cohort.lesion_files())
    cases = sorted(study.iterdir())
    for case in cases[:10]:  # the distance kernel is compiled once per installation
        compare_each(case)
    one = cohort.repeat(study, work / "few", 10)
    before = _per_case(evaluate, study, one)
    peer = _per_case(lambda folder: cost_of("-m", others.__name__, folder), study, one)
    ours = (before + _per_case(evaluate, study, one)) / 2  # either side of it, as machines drift
    with closing(local_pool(1)) as pool:
        stages = pool.executor.submit(_stages, study, cases[::2]).result()
    pipelines = {
        "The peer pipeline": peer,
        "`lesionqc evaluate`": ours,
        "The same, and every picture painted": ours + stages[_STAGES[-1]],
        "The floor: libdeflate on the five files": np.full(2, cpu_per_case(others.floor, cases)),
    }
    show(
        f"Files to metrics and pictures, on {len(cases)} cases",
        ("", "With start-up, ms per case", "Ratio", "Each further case, ms", "Ratio"),
        ((name, *np.column_stack([ms, peer / ms]).flat) for name, ms in pipelines.items()),
    )
    show(
        "Other kinds of input: each further case",
        (
            "Cohort",
            "Peer pipeline, ms",
            "Ours, ms",
            "Ratio",
            "The floor, ms",
            "Ratio at the floor",
            "Metrics against mikan-rs",
        ),
        (_other(name, source) for name, source in cohort.other_cohorts(work)),
    )
    _one_mask(cohort.DATA / "arc/M2044")
    few = cases[::10]
    rivals = [
        ("Metrics: mikan-rs", others.mikan_rs, compare_each, few),
        ("Metrics: surface-distance", others.surface_distance, compare_each, few[:5]),
        ("Metrics: MedPy", others.medpy, compare_each, few[:2]),
        ("Picture: nilearn's `plot_roi`", others.nilearn_picture, overlay, few[:5]),
    ]
    rows = []
    for name, theirs, own, some in rivals:
        theirs(some[0])  # imports are not counted here
        times = cpu_per_case(theirs, some), cpu_per_case(own, some)
        rows.append((name, len(some), *times, times[0] / times[1]))
    show(
        "`lesionqc.compare` and `lesionqc.overlay`, from files",
        ("", "Cases", "Theirs, ms", "Ours, ms", "Ratio"),
        rows,
    )
    show("Where a worker's time goes", ("", "ms per case"), stages.items())
    _two_workers(
        cohort.repeat(study, work / "longer", 400), cohort.repeat(study, work / "control", 200)
    )


def _other(name: str, source: Path) -> tuple:
    cases = sorted(source.iterdir())
    # Both are long enough for the distance kernel to have been loaded.
    short, long = (
        cohort.repeat(source, source.with_name(f"{source.name}{n}"), n) for n in (26, 78)
    )
    ours = 1000 * (evaluate(long).cpu - evaluate(short).cpu) / 52
    others.peer_pipeline(cases[0])
    peer, floor, mikan, metrics = (
        cpu_per_case(work, cases)
        for work in (others.peer_pipeline, others.floor, others.mikan_rs, compare_each)
    )
    return name, peer, ours, peer / ours, floor, peer / floor, mikan / metrics


def _one_mask(case: Path) -> None:
    files = case / "expert.nii.gz", case / "LINDA.nii.gz"
    runs = [
        (
            cost_of("-c", others.SCRIPT, *files).wall,
            cost_of("-m", "lesionqc", "compare", *files).wall,
        )
        for _ in range(9)
    ]
    theirs, ours = 1000 * np.median(runs, axis=0)
    show(
        "One real mask, as a whole process",
        ("A script, ms", "`lesionqc compare`, ms", "Ratio"),
        [(theirs, ours, theirs / ours)],
    )
    if python := os.environ.get("LESIONQC_PANOPTICA_PYTHON"):  # it pins an old NumPy
        printed = subprocess.check_output([python, "-c", others.PANOPTICA, *files]).split()[-3:]
        f1, count, seconds = map(float, printed)
        row = lesionqc.compare(*files)
        assert (round(row["lesion_f1_matched"] - f1, 9), row["lesion_count_error"]) == (0, count)
        ours = milliseconds(lambda: lesionqc.compare(*files), 5, time.process_time)
        show(
            "Matched lesions, from files",
            ("panoptica, ms", "Ours, ms", "Ratio"),
            [(1000 * seconds, ours, 1000 * seconds / ours)],
        )


def _per_case(cost: Callable[[Path], Cost], study: Path, one: Path) -> np.ndarray:
    """Milliseconds of whole processes: with their start-up, and beyond a study of ten cases."""
    count, whole, start = len(list(study.iterdir())), cost(study).cpu, cost(one).cpu
    return 1000 * np.array([whole / count, (whole - start) / (count - 10)])


def _stages(study: Path, cases: list[Path]) -> dict[str, float]:
    files, seconds = scan(study).cases, Counter()

    def timed(work: Callable[..., object], *arguments: object, **options: object) -> tuple:
        started = time.process_time()
        return work(*arguments, **options), time.process_time() - started

    def paint(stored: bytes) -> None:
        layers = Layers.from_bytes(stored)
        styles = [
            MaskStyle(name, name, colour_at(n), str(n)) for n, name in enumerate(layers.masks)
        ]
        encode(draw_sheet({"": layers}, styles, View()), "jpg")

    for turn, case in enumerate((files[folder.name] for folder in (*cases[:10], *cases)), -9):
        loaded, reading = timed(load_case, case, study.joinpath)
        _, measuring = timed(score_case, case, loaded, study.joinpath)
        drawn, drawing = timed(draw_case, loaded)
        _, painting = timed(paint, drawn[PICTURE])
        if turn > 0:  # the first ones load the distance kernel and the fonts
            times = reading, measuring, drawing, painting
            seconds.update(dict(zip(_STAGES, times, strict=True)))
    return {stage: 1000 * seconds[stage] / len(cases) for stage in _STAGES}


def _two_workers(study: Path, half: Path) -> None:
    """The control is the per-case function in bare processes, with no database and no pool."""
    bare = (
        "import sys, pathlib; from lesionqc.services.preparation.scanning import scan;"
        "from lesionqc.core.case import Roots; from lesionqc.pipeline.stages import STAGES;"
        "from lesionqc.pipeline.stage import Task, run_task; root = pathlib.Path(sys.argv[1])\n"
        "quick = tuple(stage for stage in STAGES if not stage.slow)\n"
        "for case in scan(root).cases.values(): run_task(Task(case, Roots(root, root), quick))"
    )
    control = cost_of("-c", bare, study).wall / cost_of("-c", bare, half, copies=2).wall
    gain = evaluate(study, 1).wall / evaluate(study, 2).wall
    show(
        "Two workers, on 400 cases",
        ("Gain", "Gain of two bare processes", "Share"),
        [(gain, control, gain / control)],
    )

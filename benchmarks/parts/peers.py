"""lesionqc beside other tools, in CPU time per case on one thread."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import lesionqc
from benchmarks import peer_tools, studies
from benchmarks.input_kinds import InputKind, write_input_kinds
from benchmarks.processes import (
    LESIONQC,
    SCRIPTS,
    Cost,
    cost_of,
    evaluate_cost,
    output_of,
    python_with,
)
from benchmarks.size import Size
from benchmarks.tables import Row, print_table
from benchmarks.timing import MS_PER_SECOND, cpu_ms_per_case, median_ms
from lesionqc.core.case import CaseFiles
from lesionqc.imaging.grid import Array
from lesionqc.pipeline.draw import draw_case
from lesionqc.pipeline.load import load_case
from lesionqc.pipeline.score import score_case
from lesionqc.pipeline.stage import PICTURE
from lesionqc.render.layers import Layers
from lesionqc.render.sheet import draw_sheet, encode
from lesionqc.render.view import MaskStyle, View, colour_at
from lesionqc.services.preparation.pools import Pool, local_pool
from lesionqc.services.preparation.scanning import scan

_WARM_UP_CASES = 10  # after which the distance kernel and the fonts are loaded
_START_UP_DIVISOR = 10  # a run on a tenth of the study stands for the start-up
_EVALUATE_REPEATS = 2
# Of another kind of input. The short study, too, is long enough to load the distance kernel.
_SHORT_STUDY_CASES, _FURTHER_CASES = 26, 52
_PROCESS_REPEATS, _MATCHING_REPEATS = 9, 5
_CASES_PER_WORKER = 200

_REAL_CASE = "M2044"

_READING = "Inflating, and finding the masks' voxels"
_SCORING = "Metrics and hints"
_CUTTING = "Cutting and storing the picture's layers"
_PAINTING = "Painting and encoding, when a picture is asked for"


def run(work: Path, size: Size) -> None:
    files = size.first_cases(studies.lesion_files())
    study = studies.check_reading(studies.write_study(work / "study", files, size))
    cases = studies.cases_of(study)
    for case in cases[:_WARM_UP_CASES]:  # the distance kernel is compiled once per installation
        _compare(case)
    # Before the pool, which leaves its settings for malloc in the environment of later processes.
    peer_ms, our_ms = _time_pipelines(study, work, size)
    with closing(local_pool(1)) as pool:
        step_ms = pool.executor.submit(_ms_per_step, study, cases[::2]).result()
        _print_pipelines(cases, peer_ms, our_ms, step_ms[_PAINTING], pool)
        _print_input_kinds(work, size, pool)

    real_case = studies.real_study([_REAL_CASE], work / "real", size.voxel_step) / _REAL_CASE
    real_masks = real_case / "expert.nii.gz", real_case / "LINDA.nii.gz"
    _print_whole_process(real_masks, size)
    _print_matched_lesions(real_masks, size)
    _print_single_tools(cases[::10])
    print_table("Where a worker's time goes", ("", "ms per case"), step_ms.items())
    _print_two_workers(study, work, size)


def _compare(case: Path) -> None:
    for mask in peer_tools.masks_of(case):
        lesionqc.compare(case / "expert.nii.gz", mask)


def _overlay(case: Path) -> None:
    masks = peer_tools.masks_of(case)
    encode(lesionqc.overlay(case / "t1.nii.gz", case / "expert.nii.gz", masks), "jpg")


def _time_pipelines(study: Path, work: Path, size: Size) -> tuple[Array, Array]:
    """Return the peer's and our CPU ms per case, each shape (2,): with start-up, and beyond it."""
    cases = studies.cases_of(study)
    short_count = math.ceil(len(cases) / _START_UP_DIVISOR)
    short_study = studies.repeat_study(study, work / "few", short_count)

    def ms_per_case(cost: Callable[[Path], Cost]) -> Array:
        seconds = cost(study).cpu_seconds
        further_seconds = seconds - cost(short_study).cpu_seconds
        further_cases = len(cases) - short_count
        return np.multiply(MS_PER_SECOND, [seconds / len(cases), further_seconds / further_cases])

    # Ours runs on either side of the peer's, as machines drift.
    our_runs = [ms_per_case(evaluate_cost)]
    peer_ms = ms_per_case(partial(cost_of, "-m", peer_tools.__name__))
    our_runs += [ms_per_case(evaluate_cost) for _ in range(1, size.repeats(_EVALUATE_REPEATS))]
    return peer_ms, np.mean(our_runs, axis=0)


def _floor_ms(cases: Sequence[Path], pool: Pool) -> float:
    """Return the CPU ms per case that it takes only to inflate the files.

    A warm worker does it. In any other process, faulting in fresh memory can cost more than that.
    """
    pool.executor.submit(peer_tools.inflate, cases[0]).result()
    return pool.executor.submit(cpu_ms_per_case, peer_tools.inflate, cases).result()


def _print_pipelines(
    cases: Sequence[Path], peer_ms: Array, our_ms: Array, painting_ms: float, pool: Pool
) -> None:
    pipelines = {
        "The peer pipeline": peer_ms,
        "`lesionqc evaluate`": our_ms,
        "The same, and every picture painted": our_ms + painting_ms,
        "The floor: libdeflate on the five files": np.full(2, _floor_ms(cases, pool)),
    }
    print_table(
        f"Files to metrics and pictures, on {len(cases)} cases",
        ("", "With start-up, ms per case", "Ratio", "Each further case, ms", "Ratio"),
        ((name, *np.column_stack([ms, peer_ms / ms]).flat) for name, ms in pipelines.items()),
    )


def _print_input_kinds(work: Path, size: Size, pool: Pool) -> None:
    headings = (
        "Input",
        "Peer pipeline, ms",
        "Ours, ms",
        "Ratio",
        "The floor, ms",
        "Ratio at the floor",
        "Metrics against mikan-rs",
    )
    rows = (_input_kind_row(kind, size, pool) for kind in write_input_kinds(work, size))
    print_table("Other kinds of input: each further case", headings, rows)


def _input_kind_row(kind: InputKind, size: Size, pool: Pool) -> Row:
    def evaluate_seconds(count: int) -> float:
        folder = kind.study.with_name(f"{kind.study.name}{count}")
        study = studies.check_reading(studies.repeat_study(kind.study, folder, count))
        return evaluate_cost(study).cpu_seconds

    short_count, further_count = size.cases(_SHORT_STUDY_CASES), size.cases(_FURTHER_CASES)
    further_seconds = evaluate_seconds(short_count + further_count) - evaluate_seconds(short_count)
    our_ms = MS_PER_SECOND * further_seconds / further_count

    cases = studies.cases_of(kind.study)
    pipeline = partial(peer_tools.run_pipeline, threshold=kind.threshold)
    pipeline(cases[0])  # imports are not counted here
    peer_ms = cpu_ms_per_case(pipeline, cases)
    floor_ms = _floor_ms(cases, pool)
    mikan = partial(peer_tools.score_with_mikan, threshold=kind.threshold)
    metrics_ratio = cpu_ms_per_case(mikan, cases) / cpu_ms_per_case(_compare, cases)
    ratio, floor_ratio = peer_ms / our_ms, peer_ms / floor_ms
    return kind.title, peer_ms, our_ms, ratio, floor_ms, floor_ratio, metrics_ratio


def _print_whole_process(masks: tuple[Path, Path], size: Size) -> None:
    commands = (SCRIPTS / "mikan_compare.py",), (*LESIONQC, "compare")
    seconds = [
        [cost_of(*command, *masks).wall_seconds for command in commands]
        for _ in range(size.repeats(_PROCESS_REPEATS))
    ]
    script_ms, our_ms = MS_PER_SECOND * np.median(seconds, axis=0)
    print_table(
        "One real mask, as a whole process",
        ("A script, ms", "`lesionqc compare`, ms", "Ratio"),
        [(script_ms, our_ms, script_ms / our_ms)],
    )


def _print_matched_lesions(masks: tuple[Path, Path], size: Size) -> None:
    compare = partial(lesionqc.compare, *masks)
    row = compare()
    our_ms = median_ms(compare, size.repeats(_MATCHING_REPEATS), time.process_time)
    peer_ms = ratio = None
    # panoptica pins an old NumPy, and reads no files itself.
    if python := python_with("panoptica with nibabel", "LESIONQC_PANOPTICA_PYTHON"):
        output = output_of(SCRIPTS / "panoptica_match.py", *masks, python=python)
        f1, count_error, seconds = map(float, output.split()[-3:])
        assert math.isclose(row["lesion_f1_matched"], f1), (row, output)
        assert row["lesion_count_error"] == count_error, (row, output)
        peer_ms = MS_PER_SECOND * seconds
        ratio = peer_ms / our_ms
    headings = "panoptica, ms", "Ours, ms", "Ratio"
    print_table("Matched lesions, from files", headings, [(peer_ms, our_ms, ratio)])


def _print_single_tools(cases: Sequence[Path]) -> None:
    """Time each tool beside our own function. The slower a tool is, the fewer cases it gets."""

    def row(
        title: str,
        peer_tool: Callable[[Path], object],
        our_tool: Callable[[Path], object],
        most_cases: int | None = None,
    ) -> Row:
        sample = cases[:most_cases]
        peer_tool(sample[0])  # imports are not counted here
        peer_ms, our_ms = cpu_ms_per_case(peer_tool, sample), cpu_ms_per_case(our_tool, sample)
        return title, len(sample), peer_ms, our_ms, peer_ms / our_ms

    rows = [
        row("Metrics: mikan-rs", peer_tools.score_with_mikan, _compare),
        row("Metrics: surface-distance", peer_tools.score_with_surface_distance, _compare, 5),
        row("Metrics: MedPy", peer_tools.score_with_medpy, _compare, 2),
        row("Picture: nilearn's `plot_roi`", peer_tools.draw_with_nilearn, _overlay, 5),
    ]
    headings = "", "Cases", "Theirs, ms", "Ours, ms", "Ratio"
    print_table("`lesionqc.compare` and `lesionqc.overlay`, from files", headings, rows)


def _ms_per_step(study: Path, cases: Sequence[Path]) -> dict[str, float]:
    """Return the CPU ms per case of each step of a worker's work. This runs in a worker."""
    files = scan(study).cases
    total_ms: dict[str, float] = defaultdict(float)

    @contextmanager
    def timing(step: str) -> Iterator[None]:
        started = time.process_time()
        yield
        total_ms[step] += MS_PER_SECOND * (time.process_time() - started)

    def prepare(case: CaseFiles) -> None:
        with timing(_READING):
            loaded = load_case(case, study.joinpath)
        with timing(_SCORING):
            score_case(case, loaded, study.joinpath)
        with timing(_CUTTING):
            stored_layers = draw_case(loaded)[PICTURE]
        with timing(_PAINTING):
            _paint(stored_layers)

    for case in cases[:_WARM_UP_CASES]:
        prepare(files[case.name])
    total_ms.clear()
    for case in cases:
        prepare(files[case.name])
    return {step: ms / len(cases) for step, ms in total_ms.items()}


def _paint(stored_layers: bytes) -> None:
    layers = Layers.from_bytes(stored_layers)
    styles = [
        MaskStyle(method, method, colour_at(index), str(index))
        for index, method in enumerate(layers.masks)
    ]
    encode(draw_sheet({"": layers}, styles, View()), "jpg")


def _print_two_workers(source: Path, work: Path, size: Size) -> None:
    """Time a second worker's gain, beside that of the same work with no database and no pool."""
    half_count = size.cases(_CASES_PER_WORKER)
    study = studies.repeat_study(source, work / "longer", 2 * half_count)
    half = studies.repeat_study(source, work / "control", half_count)
    bare = SCRIPTS / "bare_worker.py"
    bare_gain = cost_of(bare, study).wall_seconds / cost_of(bare, half, copies=2).wall_seconds
    gain = evaluate_cost(study, jobs=1).wall_seconds / evaluate_cost(study, jobs=2).wall_seconds
    print_table(
        f"Two workers, on {2 * half_count} cases",
        ("Gain", "Gain of two bare processes", "Share"),
        [(gain, bare_gain, gain / bare_gain)],
    )

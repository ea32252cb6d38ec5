"""Unusual cases through each interface: Python, command, REST and page.

The peak memory and the page's times are those of a study, which at full size has a single case.
"""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import Browser, Page

import lesionqc
from benchmarks import peer_tools, processes, studies
from benchmarks.size import Size
from benchmarks.tables import Row, print_table
from benchmarks.timing import MS_PER_SECOND, median_ms
from benchmarks.unusual_cases import HUGE_LESION, UnusualCase, write_unusual_cases
from tests.support.chromium import LAPTOP, chromium
from tests.support.servers import Server

_WARM_UP_REPEATS, _COMPARE_REPEATS = 5, 3
_BEFORE_VIEWER_MS = 3000  # that a reviewer spends on the case

_METRICS_HEADINGS = (
    "Case",
    "`compare`, ms",
    "mikan-rs, ms",
    "Ratio",
    "The command, ms",
    "Worker's peak, MB",
)
_SERVER_HEADINGS = (
    "Case",
    "Prepare again",
    "Picture",
    "Verdict",
    "Open the volumes",
    "A slice",
    "A step",
    "Page",
    "Viewer",
)

CasesByStudy = dict[Path, Sequence[UnusualCase]]


def run(work: Path, size: Size) -> None:
    cases = list(write_unusual_cases(work, size))
    for case in cases:
        studies.check_reading(case.folder.parent)
    cases_by_study: CasesByStudy = {}
    for start in range(0, len(cases), size.cases_per_study):
        batch = cases[start : start + size.cases_per_study]
        study = studies.link_cases([case.folder for case in batch], work / f"study{start}")
        cases_by_study[study] = batch

    # `compare` is timed as within a study, with the distance kernel loaded.
    huge = next(case for case in cases if case.title == HUGE_LESION)
    for _ in range(size.repeats(_WARM_UP_REPEATS)):
        lesionqc.compare(*_expert_and_mask(huge))
    print_table("One mask's metrics", _METRICS_HEADINGS, _metrics_rows(cases_by_study, size))
    with chromium() as browser:
        rows = _server_rows(cases_by_study, browser, size)
        print_table("Over REST and in the page, ms", _SERVER_HEADINGS, rows)


def _expert_and_mask(case: UnusualCase) -> tuple[Path, Path]:
    """Return the files of the expert and of the first method."""
    return case.folder / "expert.nii.gz", peer_tools.masks_of(case.folder)[0]


def _metrics_rows(cases_by_study: CasesByStudy, size: Size) -> Iterator[Row]:
    cpu_ms = partial(median_ms, repeats=size.repeats(_COMPARE_REPEATS), clock=time.process_time)
    for study, cases in cases_by_study.items():
        peak_mb = processes.evaluate_peak_mb(study)
        for case in cases:
            expert, mask = _expert_and_mask(case)
            our_ms = cpu_ms(partial(lesionqc.compare, expert, mask))
            mikan_ms = cpu_ms(
                partial(peer_tools.score_files_with_mikan, expert, [mask], case.threshold)
            )
            command_ms = (
                MS_PER_SECOND * processes.command_cost("compare", expert, mask).wall_seconds
            )
            yield case.title, our_ms, mikan_ms, mikan_ms / our_ms, command_ms, peak_mb


def _server_rows(cases_by_study: CasesByStudy, browser: Browser, size: Size) -> Iterator[Row]:
    for study, cases in cases_by_study.items():
        with Server(study, study / ".state", "--jobs", 1) as server:
            api = server.prepared().api()
            rest_times = [_rest_ms(api, case) for case in cases]
            with browser.new_page(viewport=LAPTOP) as page:
                page_ms = _page_ms(page, server, cases[0], size)
        for case, rest_ms in zip(cases, rest_times, strict=True):
            yield case.title, *rest_ms, *page_ms


def _rest_ms(api: httpx.Client, case: UnusualCase) -> list[float]:
    """Return the ms of each request, from "Prepare again" to "A step"."""
    path = f"/cases/{case.folder.name}"
    method = _expert_and_mask(case)[1].name.removesuffix(".nii.gz")

    def request_ms(verb: str, route: str, body: object = None) -> float:
        return median_ms(lambda: api.request(verb, path + route, json=body).raise_for_status())

    (case.folder / "t1.nii.gz").touch()
    return [
        request_ms("GET", "?wait=true"),
        request_ms("GET", "/overlay.jpg"),
        request_ms("PUT", f"/masks/{method}/review", {"verdict": "pass"}),
        request_ms("GET", "/space") + request_ms("GET", "/slabs/2/0"),
        request_ms("GET", f"/slices/2/{api.get(f'{path}/space').json()['focus'][2]}"),
        request_ms("POST", "/draft/steps", {"action": "start", "mask": method}),
    ]


def _page_ms(page: Page, server: Server, case: UnusualCase, size: Size) -> tuple[float, float]:
    """Return the ms to the review page's first picture, and from the key to the viewer's slice."""

    def open_viewer() -> None:
        page.keyboard.press("v")
        page.wait_for_selector(".pane canvas")

    page.goto(server.link)
    page.goto(f"{server.url}/review?at={case.folder.name}")
    page.wait_for_selector("#picture img")
    picture_ms = float(page.evaluate("performance.now()"))

    (case.folder / "t1.nii.gz").touch()  # so that the volumes are read again
    server.api().get(f"/cases/{case.folder.name}?wait=true").raise_for_status()
    page.reload()
    page.wait_for_timeout(size.pause_ms(_BEFORE_VIEWER_MS))
    page.wait_for_selector("#picture img")  # until then, the key would do nothing
    return picture_ms, median_ms(open_viewer)

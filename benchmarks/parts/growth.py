"""What a larger study costs: scanning, requests, memory and the next case in a browser."""

import gc
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil
from playwright.sync_api import Browser, Page

from benchmarks import studies
from benchmarks.processes import LESIONQC, SCRIPTS, output_of
from benchmarks.size import Size
from benchmarks.tables import Row, print_table
from benchmarks.timing import median_ms, percentile
from lesionqc.services.preparation.scanning import scan
from tests.support.chromium import LAPTOP, chromium
from tests.support.servers import Server

_SMALL_CASES, _MEDIUM_CASES, _LARGE_CASES = 100, 1000, 10_000
_METHODS = tuple("abcde")
_VOXEL_MM = 3  # makes 10,000 cases quick to prepare; pictures and rows are the usual size

_SCAN_REPEATS = 5
_COMMAND_GC_THRESHOLD = 100_000  # as the `lesionqc` command sets it
_LIST_PAGE = 9  # of the medium study's 20
_BYTES_PER_MB = 2**20

_PRESSES = 60
_LOOKING_MS = 300  # on each case; no reviewer is quicker
_PERCENTILE = 95

# Both end two frames after the picture is in the page, by when it has been painted.
_TIME_NEXT_KEY = """() => {
  window.painted = new Promise((done, fail) => {
    setTimeout(() => fail(new Error("no new picture came within a minute of the key")), 60_000);
    addEventListener("keydown", ({ timeStamp }) => {
      new MutationObserver((_, observer) => {
        observer.disconnect();
        const report = () => done(performance.now() - timeStamp);
        requestAnimationFrame(() => requestAnimationFrame(report));
      }).observe(document.querySelector("#picture"), { childList: true });
    }, { once: true, capture: true });
  });
}"""
_TIME_PICTURE = """async (source) => {
  const started = performance.now(), image = new Image(1016);
  image.src = source;
  await image.decode();
  document.body.replaceChildren(image);
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  return performance.now() - started;
}"""


class _Request(NamedTuple):
    title: str
    path: str  # {case} and {page} are filled in
    repeats: int = 100
    after_a_verdict: bool = False


_REQUESTS = (
    _Request("A page of the list", "/cases?page={page}"),
    _Request("The list of cases to review", "/cases?show=todo"),
    _Request("The next case", "/api/v1/cases/{case}?wait=true"),
    _Request("Saving a verdict", "/api/v1/cases/{case}/masks/a/review"),
    _Request("The results, after a verdict", "/results", repeats=5, after_a_verdict=True),
    _Request("Every row as CSV", "/api/v1/masks?format=csv", repeats=3),
)


def run(work: Path, size: Size) -> None:
    files = size.first_cases(studies.lesion_files()[::2])
    coarse_size = replace(size, voxel_step=max(_VOXEL_MM, size.voxel_step))
    source = studies.write_study(work / "source", files, coarse_size, _METHODS)
    small, medium, large = map(size.cases, (_SMALL_CASES, _MEDIUM_CASES, _LARGE_CASES))
    study_by_count = {
        count: studies.repeat_study(source, work / str(count), count)
        for count in sorted({small, medium, large})
    }
    _print_scanning(study_by_count[large], large, size)

    with ExitStack() as stack:
        servers = {}
        for count, study in study_by_count.items():
            state = work / f"state-{count}"
            mask_rows = output_of(*LESIONQC, "evaluate", study, "--state", state, "--format", "csv")
            assert mask_rows.count("\n") == len(_METHODS) * count + 1
            servers[count] = stack.enter_context(Server(study, state)).prepared()
        print_table(
            "With five methods, in ms",
            ("", f"{medium:,} cases", f"{large:,} cases", "Ratio"),
            _request_rows((servers[medium], servers[large]), medium, size),
        )
        with chromium() as browser:
            times_ms = {
                count: _next_case_ms(servers[count], browser, size)
                for count in sorted({small, large})
            }
        print_table(
            f"To the next case painted, {_PERCENTILE}th percentile",
            ("Cases", "From the key, ms", "A static page, same server, ms", "Finished files, ms"),
            ((f"{count:,}", *times_ms[count]) for count in (small, large)),
        )


def _print_scanning(study: Path, count: int, size: Size) -> None:
    gc.set_threshold(_COMMAND_GC_THRESHOLD)
    walk_ms = median_ms(lambda: _bare_walk(study), size.repeats(_SCAN_REPEATS))
    scan_ms = median_ms(lambda: scan(study), size.repeats(_SCAN_REPEATS))
    print_table(
        f"Scanning {count:,} cases",
        ("A bare walk, ms", "`scan`, ms", "Ratio"),
        [(walk_ms, scan_ms, scan_ms / walk_ms)],
    )


def _bare_walk(study: Path) -> None:
    for folder, _, names in os.walk(study):
        for name in names:
            os.lstat(f"{folder}/{name}")


def _request_rows(servers: tuple[Server, Server], medium_count: int, size: Size) -> Iterator[Row]:
    """Yield each request's median ms on the medium and the large study, and then their memory."""
    page = math.ceil(_LIST_PAGE * medium_count / _MEDIUM_CASES)
    for request in _REQUESTS:
        times_ms = []
        for turn in range(size.repeats(request.repeats)):
            case = studies.numbered_case(medium_count // 2 + turn)
            times_ms.append([_request_ms(server, request, case, page) for server in servers])
        medium_ms, large_ms = map(statistics.median, zip(*times_ms, strict=True))
        yield request.title, medium_ms, large_ms, large_ms / medium_ms
    medium_mb, large_mb = (
        psutil.Process(server.process.pid).memory_info().rss / _BYTES_PER_MB for server in servers
    )
    yield "The server's memory after all that, MB", medium_mb, large_mb, large_mb / medium_mb


def _request_ms(server: Server, request: _Request, case: str, page: int) -> float:
    path = request.path.format(case=case, page=page)
    if request.after_a_verdict:
        _send(server, path)
        _send(server, f"/api/v1/cases/{case}/masks/b/review")
    return median_ms(lambda: _send(server, path))


def _send(server: Server, path: str) -> None:
    """Save a verdict if the path is that of a review, and else fetch it."""
    api, url = server.api(), server.url + path
    reply = api.put(url, json={"verdict": "pass"}) if path.endswith("/review") else api.get(url)
    reply.raise_for_status()


def _next_case_ms(server: Server, browser: Browser, size: Size) -> list[float]:
    """Return the ms to a painted picture: from the key, in a static page, and from a file."""
    looking_ms = size.pause_ms(_LOOKING_MS)
    with browser.new_page(viewport=LAPTOP) as page:
        page.goto(server.link)
        page.goto(f"{server.url}/review?show=todo")
        key_ms, sources = [], []
        for _ in range(size.repeats(_PRESSES)):
            page.wait_for_selector("#picture img")
            page.wait_for_timeout(looking_ms)
            page.evaluate(_TIME_NEXT_KEY)
            page.keyboard.press("j")
            key_ms.append(page.evaluate("window.painted"))
            sources.append(str(page.get_attribute("#picture img", "src")))

        page.goto(f"{server.url}/health")
        static_ms = _pictures_ms(page, sources, looking_ms)

        # As PALS has them: finished files, which nothing has to paint.
        folder = server.state / "control"
        folder.mkdir()
        names = [f"{number}.jpg" for number in range(len(sources))]
        for name, source in zip(names, sources, strict=True):
            (folder / name).write_bytes(page.request.get(f"{server.url}/{source}").body())
        with _file_server(folder) as url:
            page.goto(url)
            file_ms = _pictures_ms(page, names, looking_ms)
    return [percentile(times_ms, _PERCENTILE) for times_ms in (key_ms, static_ms, file_ms)]


def _pictures_ms(page: Page, sources: Sequence[str], looking_ms: int) -> list[float]:
    """Return the ms that the page takes to load and paint each picture."""
    times_ms = []
    for source in sources:
        times_ms.append(page.evaluate(_TIME_PICTURE, source))
        page.wait_for_timeout(looking_ms)
    return times_ms


@contextmanager
def _file_server(folder: Path) -> Iterator[str]:
    """Serve a folder on loopback from a process of its own, and yield its address."""
    command = [sys.executable, str(SCRIPTS / "file_server.py"), str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout
            yield child.stdout.readline().strip()
        finally:
            child.kill()

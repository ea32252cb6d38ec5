"""What a larger study costs: scanning, requests, memory and the next case in a browser."""

import gc
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks import cohort
from benchmarks.timing import milliseconds, show
from lesionqc.services.preparation.scanning import scan
from tests.support.chromium import LAPTOP, chromium
from tests.support.servers import Server, eventually, free_port, is_listening
from tests.support.servers import run as command

_PRESSES = 60
_LOOKING_MS = 300  # on each case; no reviewer is quicker

# Both end two frames after the picture is in the page, by when it has been painted.
_FROM_KEY = """() => new Promise((done) => {
  addEventListener("keydown", ({ timeStamp }) => {
    new MutationObserver((_, observer) => {
      observer.disconnect();
      requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - timeStamp)));
    }).observe(document.querySelector("#picture"), { childList: true });
  }, { once: true, capture: true });
})"""
_STATIC = """async (source) => {
  const started = performance.now(), image = new Image(1016);
  image.src = source;
  await image.decode();
  document.body.replaceChildren(image);
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  return performance.now() - started;
}"""


def run(work: Path) -> None:
    # Coarse voxels make 10,000 cases quick to prepare; pictures and rows are the usual size.
    source = cohort.build(work / "source", cohort.lesion_files()[::2], tuple("abcde"), step=3)
    studies = {
        count: cohort.repeat(source, work / str(count), count) for count in (100, 1000, 10_000)
    }
    gc.set_threshold(100_000)  # as the command does
    bare, ours = (
        milliseconds(lambda: _bare_walk(studies[10_000]), 5),
        milliseconds(lambda: scan(studies[10_000]), 5),
    )
    show(
        "Scanning 10,000 cases",
        ("A bare walk, ms", "`scan`, ms", "Ratio"),
        [(bare, ours, ours / bare)],
    )

    with ExitStack() as stack:
        servers = {}
        for count, study in studies.items():
            state = work / f"state-{count}"
            cohort_rows = command("evaluate", study, "--state", state, "--format", "csv").stdout
            assert cohort_rows.count("\n") == 5 * count + 1
            servers[count] = stack.enter_context(Server(study, state)).prepared()
        _requests(servers[1000], servers[10_000])
        with chromium() as browser:
            rows = [(f"{count:,}", *_next_case(servers[count], browser)) for count in (100, 10_000)]
        show(
            "To the next case painted, 95th percentile",
            ("Cases", "From the key, ms", "A static page, same server, ms", "Finished files, ms"),
            rows,
        )


def _bare_walk(study: Path) -> None:
    for folder, _, names in os.walk(study):
        for name in names:
            os.lstat(f"{folder}/{name}")


def _requests(small: Server, large: Server) -> None:
    def request(server: Server, verb: str, path: str, turn: int) -> float:
        body = {"verdict": "pass"} if verb == "PUT" else None
        address = server.url + path.format(f"case{500 + turn:05}")
        if path == "/results":
            server.api().get(address)
            request(server, "PUT", "/api/v1/cases/{}/masks/b/review", turn)
        return milliseconds(
            lambda: server.api().request(verb, address, json=body).raise_for_status()
        )

    kinds = {
        "A page of the list": ("GET", "/cases?page=9", 100),
        "The list of cases to review": ("GET", "/cases?show=todo", 100),
        "The next case": ("GET", "/api/v1/cases/{}?wait=true", 100),
        "Saving a verdict": ("PUT", "/api/v1/cases/{}/masks/a/review", 100),
        "The results, after a verdict": ("GET", "/results", 5),
        "Every row as CSV": ("GET", "/api/v1/masks?format=csv", 3),
    }
    rows = []
    for name, (verb, path, repeats) in kinds.items():
        times = [
            [request(server, verb, path, turn) for server in (small, large)]
            for turn in range(repeats)
        ]
        few, many = map(statistics.median, zip(*times, strict=True))
        rows.append((name, few, many, many / few))
    few, many = (
        psutil.Process(server.process.pid).memory_info().rss / 2**20 for server in (small, large)
    )
    rows.append(("The server's memory after all that, MB", few, many, many / few))
    show("With five methods, in ms", ("", "1,000 cases", "10,000 cases", "Ratio"), rows)


def _next_case(server: Server, browser: object) -> list[float]:
    page = browser.new_page(viewport=LAPTOP)
    page.goto(server.link)
    page.goto(f"{server.url}/review?show=todo")
    from_key, sources = [], []
    for _ in range(_PRESSES):
        page.wait_for_selector("#picture img")
        page.wait_for_timeout(_LOOKING_MS)
        page.evaluate(f"() => {{ window.painted = ({_FROM_KEY})(); }}")
        page.keyboard.press("j")
        from_key.append(page.evaluate("window.painted"))
        sources.append(page.get_attribute("#picture img", "src"))

    page.goto(f"{server.url}/health")
    static = []
    for source in sources:
        static.append(page.evaluate(_STATIC, source))
        page.wait_for_timeout(_LOOKING_MS)
    return [
        statistics.quantiles(times, n=20)[-1]
        for times in (from_key, static, _as_files(page, server, sources))
    ]


def _as_files(page: object, server: Server, sources: list[str]) -> list[float]:
    """As PALS has them: finished files, which nothing has to paint."""
    folder = server.state / "control"
    folder.mkdir()
    for number, source in enumerate(sources):
        (folder / f"{number}.jpg").write_bytes(page.request.get(f"{server.url}/{source}").body())
    port, times = free_port(), []
    serving = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", str(port)]
    with subprocess.Popen(
        serving, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as files:
        eventually(lambda: is_listening(port))
        page.goto(f"http://127.0.0.1:{port}/")
        for number in range(len(sources)):
            times.append(page.evaluate(_STATIC, f"{number}.jpg"))
            page.wait_for_timeout(_LOOKING_MS)
        files.kill()
    return times

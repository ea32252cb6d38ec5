"""Unusual cases through each interface: Python, command, REST and page."""

import time
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

import lesionqc
from benchmarks import cohort, others
from benchmarks.timing import cost_of, milliseconds, peak_mb, show
from tests.support.chromium import LAPTOP, chromium
from tests.support.servers import Server


def run(work: Path) -> None:
    cases = dict(_cases(work))
    rows, huge = [], cases["A lesion of 860 mL"]
    for _ in range(5):  # `compare` is timed as within a study, with the distance kernel loaded
        lesionqc.compare(huge / "expert.nii.gz", others.masks_of(huge)[0])
    for name, case in cases.items():
        expert, mask = case / "expert.nii.gz", others.masks_of(case)[0]
        threshold = 0.5 if case.name == "soft" else None
        ours, theirs = (
            milliseconds(score, 3, time.process_time)
            for score in (
                lambda: lesionqc.compare(expert, mask),  # noqa: B023
                lambda: others.mikan_scores(expert, [mask], threshold),  # noqa: B023
            )
        )
        command = cost_of("-m", "lesionqc", "compare", expert, mask).wall * 1000
        rows.append((name, ours, theirs, theirs / ours, command, peak_mb(case.parent)))
    headings = (
        "Case",
        "`compare`, ms",
        "mikan-rs, ms",
        "Ratio",
        "The command, ms",
        "Worker's peak, MB",
    )
    show("One mask's metrics", headings, rows)
    headings = (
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
    with chromium() as browser:
        show(
            "Over REST and in the page, ms",
            headings,
            ((n, *_served(c, browser)) for n, c in cases.items()),
        )


def _served(case: Path, browser: object) -> list[float]:
    with Server(case.parent, case.parent / ".state", "--jobs", 1) as server:
        api, path = server.prepared().api(), f"/cases/{case.name}"
        method = others.masks_of(case)[0].name.removesuffix(".nii.gz")

        def timed(verb: str, rest: str, body: object = None) -> float:
            return milliseconds(
                lambda: api.request(verb, path + rest, json=body).raise_for_status()
            )

        (case / "t1.nii.gz").touch()
        times = [timed("GET", "?wait=true"), timed("GET", "/overlay.jpg")]
        times += [timed("PUT", f"/masks/{method}/review", {"verdict": "pass"})]
        times += [timed("GET", "/space") + timed("GET", "/slabs/2/0")]
        times += [timed("GET", f"/slices/2/{api.get(f'{path}/space').json()['focus'][2]}")]
        times += [timed("POST", "/draft/steps", {"action": "start", "mask": method})]
        page = browser.new_page(viewport=LAPTOP)
        page.goto(server.link)
        page.goto(f"{server.url}/review")
        page.wait_for_selector("#picture img")
        times.append(page.evaluate("performance.now()"))
        (case / "t1.nii.gz").touch()  # so that the volumes are read again
        api.get(f"{path}?wait=true")
        page.reload()
        page.wait_for_timeout(3000)
        times.append(
            milliseconds(lambda: (page.keyboard.press("v"), page.wait_for_selector(".pane canvas")))
        )
        page.close()
    return times


def _cases(work: Path) -> Iterator[tuple[str, Path]]:
    """Each in a study of its own."""
    brain = cohort.template()
    scan, affine = np.asanyarray(brain.dataobj), brain.affine
    lesion = cohort.voxels(cohort.lesion_files()[55])

    def write(name: str, *arguments: object) -> Path:
        return cohort.write_case(work / name / name, *arguments)

    yield "A typical one, at 1 mm", write("typical", scan, lesion, affine)
    acute = sorted(cohort.lesion_files("acute"), key=lambda file: cohort.voxels(file).sum())
    for title, name, file in [("4 voxels", "tiny", acute[0]), ("860 mL", "huge", acute[-1])]:
        own = nib.load(file)
        under = ndimage.affine_transform(
            scan, np.linalg.inv(affine) @ own.affine, output_shape=own.shape, order=1
        )
        yield f"A lesion of {title}", write(name, under, cohort.voxels(file), own.affine)

    speckled = write("speckled", scan, lesion, affine, ())
    spots = np.zeros_like(lesion)
    spots[30:150:3, 30:190:3, 30:150:3] = np.random.default_rng(0).random((40, 54, 40)) < 0.125
    cohort.save(speckled / "m.nii.gz", spots | lesion, affine)
    yield "10,000 clusters", speckled

    soft = write("soft", scan, lesion, affine, ())
    noise = np.random.default_rng(0).random(lesion.shape, np.float32) * 0.02 * (scan > 0)
    cohort.save(
        soft / "m.nii.gz", ndimage.gaussian_filter(lesion * np.float32(0.97), 2) + noise, affine
    )
    yield "A probability map", soft

    fine = [values.repeat(2, 0).repeat(2, 1).repeat(2, 2) for values in (scan, lesion)]
    yield "0.5 mm", write("fine", *fine, affine @ np.diag([0.5, 0.5, 0.5, 1]))
    yield "Ten methods", write("ten", scan, lesion, affine, tuple("abcdefghij"))
    cubed = [np.pad(v, [(0, 256 - n) for n in v.shape]) for v in (scan.astype(np.float32), lesion)]
    yield "256³, five masks", write("cubed", *cubed, affine, tuple("abcde"))

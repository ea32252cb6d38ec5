"""What a person does on the review page."""

from urllib.parse import urljoin

from playwright.sync_api import expect

GLANCE_MS = 250  # a key that comes sooner is taken for a double press


def go(page, address):
    page.goto(urljoin(page.url, address))
    return page


def showing(page, case):
    expect(page.locator(f"#picture:not(.waiting) img[alt='Masks of case {case}']")).to_be_visible()
    expect(page.locator("#masks")).to_have_attribute("data-case", case)
    page.wait_for_timeout(GLANCE_MS)


def review(page, case, query=""):
    showing(go(page, f"review?at={case}&{query}"), case)
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saved")).to_have_text("saved")


def card(page, method):
    return page.locator(f".mask[data-method='{method}']")


def verdicts(server):
    rows = server.api().get("/masks").json()["items"]
    return {(row["case"], row["method"]): row["verdict"] for row in rows if row["verdict"]}


def start_correcting(page):
    press(page, "c")
    expect(page.locator("#draft-volume")).to_be_visible()
    expect(page.locator("#start-from")).not_to_have_value("")
    page.wait_for_load_state("networkidle")


def save_correction(page):
    page.get_by_role("button", name="Save the correction").click()
    expect(card(page, "corrected")).to_be_visible()
    expect(page.locator("#picture:not(.waiting) img")).to_be_visible()
    page.wait_for_timeout(GLANCE_MS)


def on_axial_slice(page, mm):
    """Go to the slice through a point of the world, and find the point on the screen."""
    return page.evaluate(
        """async (mm) => {
          const module = new URL("static/viewer/viewer.js", location.href);
          const { viewer, moveTo } = await import(module);
          const voxel = viewer.space.to_voxel.slice(0, 3).map((row) =>
            Math.round(row[3] + mm.reduce((sum, at, n) => sum + at * row[n], 0)));
          moveTo([0, 0, voxel[2]]);
          const { start, shape } = viewer.space;
          const [x, y] = [0, 1].map((n) => (voxel[n] - start[n] + 0.5) / shape[n]);
          const canvas = document.querySelector(":is(#volume, #slices):not([hidden]) canvas");
          const box = canvas.getBoundingClientRect();
          const [left, top, width, height] =
            canvas.niivue?.screenSlices[0].leftTopWidthHeight ?? [0, 0, box.width, box.height];
          return [box.left + left + x * width, box.top + top + (1 - y) * height];
        }""",
        [float(at) for at in mm],
    )


def download(page, locator):
    with page.expect_download() as started:
        locator.click()
    return started.value.path().read_bytes()

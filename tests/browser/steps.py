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
          const viewer = await import(new URL("static/viewer/viewer.js", location.href));
          const voxel = viewer.state.space.to_voxel.slice(0, 3).map((row) =>
            Math.round(row[3] + mm.reduce((sum, at, n) => sum + at * row[n], 0)));
          viewer.moveTo([0, 0, voxel[2]]);
          const [{ matrix, element }] = viewer.panes, box = element.getBoundingClientRect();
          const { x, y } = matrix.transformPoint({ x: voxel[0] + 0.5, y: voxel[1] + 0.5 });
          return [box.left + x, box.top + y];
        }""",
        [float(at) for at in mm],
    )


def drag(page, *points_mm):
    """Draw through points of one axial slice, at a hand's pace."""
    first, *rest = (on_axial_slice(page, point) for point in points_mm)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=8)
    page.mouse.up()


def download(page, locator):
    with page.expect_download() as started:
        locator.click()
    return started.value.path().read_bytes()

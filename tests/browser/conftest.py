import pytest
from playwright.sync_api import expect

from tests.conftest import need
from tests.support.chromium import LAPTOP, chromium, find_chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    need(find_chromium(), "Chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a sign-in link in a browser of its own. A script error or a blocked resource fails."""
    contexts, faults = [], []

    def open_link(link, **options):
        contexts.append(browser.new_context(viewport=LAPTOP, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        page.goto(link)
        if "signin" in page.url:
            page.get_by_role("button", name="Sign in as").click()
            page.wait_for_url("**/cases")
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert faults == []

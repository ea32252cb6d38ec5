"""The Chromium on PATH, driven by Playwright."""

from contextlib import contextmanager
from shutil import which

from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 768}

# The shell is what Playwright itself runs headless. A whole Chromium draws its toolbars too, which
# costs a second for each window.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
]


def find_chromium():
    return next(filter(None, map(which, _PROGRAMS)), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        yield browser
        browser.close()

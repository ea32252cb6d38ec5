"""The Chromium on PATH, driven by Playwright."""

from contextlib import contextmanager
from shutil import which

from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 768}

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
]


def find_chromium():
    return next(filter(None, map(which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        yield browser
        browser.close()

"""Reviewing and correcting in Firefox, which Mozilla's own Marionette drives."""

import subprocess
from shutil import which

import pytest
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.browser.steps import verdicts
from tests.conftest import need
from tests.support.images import CUBE, cube, plain
from tests.support.servers import eventually, free_port, is_listening

# So that it contacts nothing but the test's own server.
_PREFERENCES = """
user_pref("marionette.port", {port});
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", {closed});
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", {closed});
"""
_PLACE_OF_VOXEL = """
const [voxel] = arguments, pane = document.querySelector(".pane");
const { width, height, left, top } = pane.getBoundingClientRect();
const side = Math.min(width, height), along = (at) => ((at + 0.5) / 20 - 0.5) * side;
return [left + width / 2 + along(voxel[0]), top + height / 2 - along(voxel[1])].map(Math.round);
"""


@pytest.fixture
def firefox(tmp_path):
    program = need(which("firefox-esr") or which("firefox"), "Firefox on PATH")
    port, profile = free_port(), tmp_path / "profile"
    profile.mkdir()
    (profile / "user.js").write_text(_PREFERENCES.format(port=port, closed=free_port()))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: is_listening(port))
            browser = Marionette("127.0.0.1", port)
            browser.start_session()
            browser.set_window_rect(width=1366, height=850)
            yield browser
            browser.delete_session()
        finally:
            process.terminate()


def test_a_case_is_flagged_corrected_and_shown_in_the_results(serve_lab, firefox):
    def shows(selector, words=""):
        script = "return document.querySelector(arguments[0])?.innerText.includes(arguments[1])"
        eventually(lambda: firefox.execute_script(script, [selector, words]))

    def press(*keys):
        firefox.actions.sequence("key", "keyboard").pause(300).send_keys(keys).perform()

    def drag(*voxels):
        first, *rest = (firefox.execute_script(_PLACE_OF_VOXEL, [voxel]) for voxel in voxels)
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*first).pointer_down().pause(100)
        for place in rest:
            mouse.pointer_move(*place, duration=200)
        mouse.pointer_up().perform()

    server = serve_lab(plain(a={"m": CUBE | cube((10, 10, 0))}, b={"m": CUBE}))
    firefox.navigate(server.link)
    firefox.navigate(f"{server.url}/review?at=a")
    shows("#picture:not(.waiting) img")
    press("o", "c")
    shows("#draft-volume", "0.13 mL")
    press("2")
    drag([13, 13])
    shows("#preview-words", "would go")
    press(Keys.ENTER)
    shows("#draft-change", "→ 1.00")
    press("5")
    drag([12, 8], [14, 12])
    shows("#draft-change", "→ 0.")
    press("u")
    shows("#draft-change", "→ 1.00")
    firefox.find_element("id", "save-draft").click()
    shows(".mask[data-method=corrected]", "Dice 1.00")
    press("j")
    shows("#masks[data-case=b]")
    press(Keys.ENTER)
    eventually(lambda: verdicts(server) == {("a", "m"): "poor", ("b", "m"): "pass"})
    firefox.navigate(f"{server.url}/results")
    shows("#verdicts", "50%")

"""Behind a real nginx, with TLS and a path prefix."""

import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser.steps import download, go, press, review, saved, verdicts
from tests.conftest import need
from tests.support.images import THREE_CASES
from tests.support.servers import eventually, free_port, is_listening

PREFIX = "/user/a/proxy/8000/"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
  access_log off; client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location {prefix} {{ proxy_pass {target}; proxy_set_header Host $http_host; }}
  }}
}}
"""


@pytest.mark.parametrize("strips_the_prefix", [True, False])
def test_pages_pictures_redirects_and_saves_all_work(
    serve, serve_lab, visit, tmp_path, strips_the_prefix
):
    nginx = need(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")
    port = free_port()
    public = f"https://127.0.0.1:{port}{PREFIX}"
    server = serve_lab() if strips_the_prefix else serve(THREE_CASES, "--url", public)
    certificate = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=tests"
    )
    subprocess.run(certificate.split(), cwd=tmp_path, check=True, capture_output=True)
    target = server.url + "/" * strips_the_prefix
    (tmp_path / "nginx.conf").write_text(
        CONFIGURATION.format(port=port, prefix=PREFIX, target=target)
    )

    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf"]) as proxy:
        try:
            eventually(lambda: is_listening(port))
            page = visit(
                f"{public}signin?{server.link.partition('?')[2]}", ignore_https_errors=True
            )
            failures = []
            page.on("response", lambda reply: reply.status >= 400 and failures.append(reply.url))
            assert go(page, public).url == f"{public}cases"
            press(review(page, "b"), "e", "v")
            saved(page)
            expect(page.locator("#where")).to_contain_text("mm")
            expect(go(page, "results").locator("#figures object")).to_have_count(4)
            flagged = go(page, "export").locator("#flagged").get_by_role("link", name="ID list")
            assert (download(page, flagged), failures) == (b"b\n", [])
            (cookie,) = page.context.cookies()
            assert (cookie["path"], cookie["secure"]) == (PREFIX.rstrip("/"), not strips_the_prefix)
        finally:
            proxy.terminate()
    assert verdicts(server) == {("b", "alpha"): "empty"}

import logging
import sys
from pathlib import Path

from tests.support.servers import run

# With real names, requests get past "no such case" and into the services.
CONFIGURATION = """
[parameters]
"path.case" = "a"
"path.method" = "alpha"
"""


def test_schemathesis_finds_no_server_error(serve_lab, tmp_path, caplog):
    caplog.set_level(logging.INFO, "lesionqc")
    server = serve_lab()
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    run(
        *("run", f"{server.url}/openapi.json", "--checks", "not_a_server_error"),
        *("--header", f"Authorization: {server.api().headers['authorization']}"),
        *("--phases", "fuzzing", "--max-examples", 12, "--seed", 1, "--request-timeout", 120),
        # It would revoke its own token, and see only 401 from there on.
        *("--exclude-operation-id", "revoke_credential", "--suppress-health-check", "all"),
        command=(Path(sys.executable).with_name("schemathesis"),),
        cwd=tmp_path,
    )
    levels = [record.levelname for record in caplog.records]
    assert levels.count("INFO") > 200
    assert "ERROR" not in levels

"""Real processes on loopback: lesionqc itself, and what it runs beside."""

import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

COMMAND = (sys.executable, "-m", "lesionqc")


def run(*arguments, command=COMMAND, check=True, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr or done.stdout
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=90, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(pause)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def finished(api, reply):
    """Wait for the job that a request started."""
    assert reply.status_code == 202, reply.text
    path = f"/jobs/{reply.json()['id']}"
    return eventually(lambda: (job := api.get(path).json())["finished_at"] and job)


class Site:
    """A served study, as its users reach it. Whoever serves it sets `link`, the sign-in link."""

    def __init__(self, study, state, port):
        self.study, self.state, self.port = Path(study), Path(state), port
        self.url = f"http://127.0.0.1:{port}"
        self._clients = {}

    def close(self):
        for client in self._clients.values():
            client.close()

    def api(self, name="script", role="lead"):
        """A REST client for one person, who is made on first use."""
        if name not in self._clients:
            with httpx.Client(base_url=self.url, trust_env=False, timeout=60) as owner:
                signed_in = owner.get(f"/signin?{self.link.partition('?')[2]}")
                # By hand, as httpx keeps a secure cookie from plain HTTP.
                owner.headers["cookie"] = signed_in.headers["set-cookie"].partition(";")[0]
                body = {"kind": "token", "name": name, "role": role}
                reply = owner.post("/api/v1/credentials", json=body, headers={"x-lesionqc": "1"})
            assert reply.status_code == 201, reply.text
            self._clients[name] = httpx.Client(
                base_url=f"{self.url}/api/v1",
                headers={"authorization": f"Bearer {reply.json()['secret']}"},
                timeout=180,
                trust_env=False,
            )
        return self._clients[name]

    def invite(self, name, role="reviewer"):
        body = {"kind": "invitation", "name": name, "role": role}
        return f"{self.url}/{self.api().post('/credentials', json=body).json()['link']}"

    def prepared(self):
        assert finished(self.api(), self.api().post("/recompute"))["state"] == "done"
        return self


class Server(Site):
    """`lesionqc serve`, on one port however often it is started."""

    def __init__(self, study, state, *options, command=COMMAND, verb="serve", **popen):
        super().__init__(study, state, free_port())
        self.command = command
        self._arguments = [verb, study, "--state", state, "--port", self.port, *options]
        self._popen = popen
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115

    def start(self):
        self.process = subprocess.Popen(
            [*self.command, *map(str, self._arguments)],
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            **self._popen,
        )
        assert select.select([self.process.stdout], [], [], 120)[0], self.log
        self.link = self.process.stdout.readline().strip()
        assert "/signin?key=" in self.link, self.log
        httpx.get(f"{self.url}/health", trust_env=False, timeout=120)  # it prints, and then serves
        return self

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()
        self.stop()
        self._log.close()

    @property
    def log(self):
        return os.pread(self._log.fileno(), 10**7, 0).decode()

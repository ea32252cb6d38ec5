"""Load and faults, aimed at a server of our own. The tests run them small, the benchmark large."""

import csv
import io
import itertools
import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.servers import Server, eventually

_MAX_MASKS = 10_000  # the largest page that REST gives
_WRITERS = 4
_MAX_SECONDS_TO_FIRST_WRITE = 60
_SECONDS_TO_KILL = (0.02, 0.3)  # the range, from the first acknowledged write


def stored_notes(server: Server) -> list[str]:
    """Return the note of each review in the study's history."""
    history = server.api().get("/history.csv").raise_for_status().text
    return [row["note"] for row in csv.DictReader(io.StringIO(history))]


def crowd(server: Server, reviewers: int, verdicts: int) -> tuple[int, set[str], Sequence[float]]:
    """Have many people review at once, each verdict with a note of its own.

    Return the number of errors, the notes that were lost, and each verdict's seconds.
    """
    paths = _review_paths(server)
    clients = [server.api(f"reviewer {number}", "reviewer") for number in range(reviewers)]

    def review(reviewer: int) -> list[tuple[str, int, float]]:
        choose, outcomes = random.Random(reviewer).choice, []
        for turn in range(verdicts // reviewers):
            path, note = choose(paths), f"{reviewer}-{turn}"
            body = {"verdict": choose(["pass", "poor"]), "note": note}
            started = time.perf_counter()
            reply = clients[reviewer].put(path, json=body)
            outcomes.append((note, reply.status_code, time.perf_counter() - started))
        return outcomes

    with ThreadPoolExecutor(reviewers) as pool:
        outcomes = itertools.chain(*pool.map(review, range(reviewers)))
    notes, statuses, seconds = zip(*outcomes, strict=True)
    errors = sum(status != httpx.codes.OK for status in statuses)
    return errors, set(notes) - set(stored_notes(server)), seconds


def kill_mid_write(server: Server, rounds: int) -> tuple[int, set[str]]:
    """Kill and restart the server under a stream of verdicts, each with a note of its own.

    Return how many were acknowledged, and the notes of those among them that were lost.
    """
    paths, serial_numbers = _review_paths(server), itertools.count()
    acknowledged_notes = []

    def write_until_killed(first_write: threading.Event) -> None:
        for number in serial_numbers:
            body = {"verdict": "pass", "note": str(number)}
            try:
                server.api().put(paths[number % len(paths)], json=body).raise_for_status()
            except httpx.TransportError:
                return
            acknowledged_notes.append(str(number))
            first_write.set()

    for turn in range(rounds):
        first_write = threading.Event()
        with ThreadPoolExecutor(_WRITERS) as pool:
            writers = [pool.submit(write_until_killed, first_write) for _ in range(_WRITERS)]
            first_write.wait(_MAX_SECONDS_TO_FIRST_WRITE)
            time.sleep(random.Random(turn).uniform(*_SECONDS_TO_KILL))
            server.stop(kill=True)
        for writer in writers:
            writer.result()
        server.start()
    return len(acknowledged_notes), set(acknowledged_notes) - set(stored_notes(server))


def _review_paths(server: Server) -> list[str]:
    """Return the path of each mask's review. A large study is served before it has any rows."""
    api = server.api()
    rows = eventually(lambda: api.get(f"/masks?limit={_MAX_MASKS}").json()["items"])
    return [f"/cases/{row['case']}/masks/{row['method']}/review" for row in rows]

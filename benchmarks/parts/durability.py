"""The test suite's trials of load and of faults, on a large study."""

from pathlib import Path

from benchmarks import studies
from benchmarks.size import Size
from benchmarks.tables import print_table
from benchmarks.timing import MS_PER_SECOND, percentile
from tests.support import trials
from tests.support.servers import Server

_DISTINCT_CASES, _CASES = 20, 10_000
_REVIEWERS, _VERDICTS_PER_REVIEWER = 50, 200
_KILLS = 100


def run(work: Path, size: Size) -> None:
    files = size.first_cases(studies.lesion_files()[:_DISTINCT_CASES])
    source = studies.write_study(work / "source", files, size)
    large_study = studies.repeat_study(source, work / "study", size.cases(_CASES))
    with Server(large_study, work / "state") as server:
        _print_crowd(server, size)
    with Server(source, work / "killed") as server:
        _print_kills(server.prepared(), size)


def _print_crowd(server: Server, size: Size) -> None:
    reviewers = size.cases(_REVIEWERS)
    verdicts = reviewers * size.repeats(_VERDICTS_PER_REVIEWER)
    errors, lost_notes, seconds = trials.crowd(server, reviewers, verdicts)
    unprepared_cases = server.api().get("/progress").json()["preparing"]
    waits_ms = [MS_PER_SECOND * percentile(seconds, percent) for percent in (50, 95)]
    headings = (
        "Verdicts",
        "Errors",
        "Lost",
        "Median, ms",
        "95th percentile, ms",
        "Cases still to prepare at the end",
    )
    print_table(
        f"{reviewers} reviewers, each sending verdicts without a pause",
        headings,
        [(len(seconds), errors, len(lost_notes), *waits_ms, unprepared_cases)],
    )


def _print_kills(server: Server, size: Size) -> None:
    rounds = size.repeats(_KILLS)
    acknowledged_count, lost_notes = trials.kill_mid_write(server, rounds)
    print_table(
        "SIGKILL during writes",
        ("Rounds", "Acknowledged", "Lost"),
        [(rounds, acknowledged_count, len(lost_notes))],
    )

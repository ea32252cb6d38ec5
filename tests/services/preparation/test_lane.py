"""A lane retries and blames any kind of task in one way."""

import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from lesionqc.services.preparation.lane import MAX_ATTEMPTS, Lane
from lesionqc.services.preparation.pools import Pool, local_pool
from lesionqc.services.preparation.tasks import Task
from tests.support.servers import eventually


class ListBacklog:
    """Work that stays due until it is recorded, as it does in the database."""

    def __init__(self, work_by_case):
        self.due, self.recorded = dict(work_by_case), []

    def next_tasks(self, count, busy):
        free = [case for case in self.due if case not in busy]
        return [Task(case=case, work=self.due[case]) for case in free[:count]]

    def record(self, outcomes):
        for outcome in outcomes:
            del self.due[outcome.task.case]
            self.recorded.append((outcome.task.case, outcome.result, outcome.failure))


def threads(width):
    executor = ThreadPoolExecutor(width)
    return Pool(executor, lambda: width, executor.shutdown)


def run_to_the_end(backlogs, make_pool, tasks_per_worker=2):
    wake = threading.Event()

    def is_done():
        while wake.is_set():
            wake.clear()
            lane.step()
            wake.wait(0.01)
        wake.set()
        return not any(backlog.due for backlog in backlogs)

    with closing(Lane(backlogs, make_pool, wake.set, tasks_per_worker=tasks_per_worker)) as lane:
        wake.set()
        eventually(is_done)


@pytest.mark.parametrize("seed", range(8))
def test_each_task_is_recorded_once_and_fails_only_if_every_attempt_did(seed):
    chance, attempts = random.Random(seed), Counter()
    failures = {f"case {number}": chance.choice([0, 0, 0, 1, 2, 3, 9]) for number in range(24)}

    def work(case):
        attempts[case] += 1
        if attempts[case] <= failures[case]:
            raise OSError(f"attempt {attempts[case]}")
        return case.upper()

    cases = list(failures)
    backlogs = [ListBacklog((c, partial(work, c)) for c in half) for half in (cases[:9], cases[9:])]
    run_to_the_end(backlogs, partial(threads, chance.randint(1, 4)), chance.randint(1, 2))

    assert MAX_ATTEMPTS == 3  # as the manual says
    assert attempts == {case: min(count + 1, 3) for case, count in failures.items()}
    assert sorted(row for backlog in backlogs for row in backlog.recorded) == sorted(
        (case, case.upper(), None) if count < 3 else (case, None, "OSError('attempt 3')")
        for case, count in failures.items()
    )


def test_an_earlier_backlog_goes_first():
    started = []
    backlogs = [ListBacklog((c, partial(started.append, c)) for c in ids) for ids in ("xy", "ab")]
    run_to_the_end(backlogs, partial(threads, 1))
    assert started == ["x", "y", "a", "b"]


def test_work_whose_result_could_not_be_stored_is_done_again():
    backlog, full_disk = ListBacklog({"a": str}), [OSError("the disk is full")]
    record = backlog.record

    def record_unless_full(outcomes):
        if full_disk:
            raise full_disk.pop()
        record(outcomes)

    backlog.record = record_unless_full
    with pytest.raises(OSError, match="disk is full"):
        run_to_the_end([backlog], partial(threads, 1))
    assert backlog.recorded == []
    run_to_the_end([backlog], partial(threads, 1))
    assert backlog.recorded == [("a", "", None)]


@pytest.mark.slow
def test_only_the_task_that_kills_its_worker_is_blamed():
    innocent = {case: partial(str.upper, case) for case in "abcd"}
    backlog = ListBacklog({"killer": partial(os._exit, 1)} | innocent)
    run_to_the_end([backlog], partial(local_pool, 2))
    assert sorted(backlog.recorded) == [
        *((case, case.upper(), None) for case in "abcd"),
        ("killer", None, "its worker died, probably for lack of memory"),
    ]

"""A study's background work, in threads of the test's own process.

A worker process spends seconds on its imports, and the tests' cases take milliseconds.
"""

import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

from lesionqc.services.preparation import pools


def thread_pool(slow):
    executor = ThreadPoolExecutor(1)
    return pools.Pool(executor, lambda: 1, executor.shutdown)


def _sent(message):
    """Return the copy that another process would get, and fail where that would."""
    return pickle.loads(pickle.dumps(message))


class _PicklingThreads(ThreadPoolExecutor):
    def submit(self, function, *arguments):
        function, arguments = _sent((function, arguments))
        return super().submit(lambda: _sent(function(*arguments)))


_FIGURE_THREAD = _PicklingThreads(1)  # one for all studies, as Matplotlib is not thread-safe


@contextmanager
def kept_prepared(study):
    """Prepare a study's cases, and then watch its folder and draw its figures as a server does."""

    def draw(function, *arguments):
        return _FIGURE_THREAD.submit(function, *arguments).result()

    runner = study.runner(thread_pool, serving=True)
    study.watcher.refresh()
    with patch.object(study._figure_process, "run", draw), runner.running():
        runner.wait_for_all_cases()
        yield


def threads_for_processes():
    """Return a context in which a command gets threads where it asks for worker processes."""

    def local_pool(workers, slow=False):
        executor = _PicklingThreads(workers)
        return pools.Pool(executor, lambda: workers, executor.shutdown)

    return patch.object(pools, "local_pool", local_pool)

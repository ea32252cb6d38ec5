"""What the runner asks of any kind of work on cases."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

Result = TypeVar("Result")

RETRY_ADVICE = "“Look again” or a restart retries it"


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Result]):
    """What one worker is handed. A backlog adds what it needs in order to store the result."""

    case: str
    work: Callable[[], Result]  # it is pickled, and knows nothing of the database
    awaited: bool = False  # by someone, so its result is stored at once


AnyTask = TypeVar("AnyTask", bound=Task[Any])


@dataclass(frozen=True)
class Outcome(Generic[AnyTask, Result]):
    task: AnyTask
    result: Result | None = None
    failure: str | None = None  # the cause, if the last attempt failed too


class Backlog(Protocol[AnyTask, Result]):
    """Work that is due. It stays so in the database until it is recorded, and survives any stop."""

    def next_tasks(self, count: int, busy: Collection[str]) -> Sequence[AnyTask]:
        """Return up to `count` tasks, for other cases than the `busy` ones. It must not wait."""

    def record(self, outcomes: Sequence[Outcome[AnyTask, Result]]) -> None:
        """Store what came of some tasks."""

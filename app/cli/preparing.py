"""Opening a study for a command, with all that its files now hold measured."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .output import progress_bar, say
from .scan import questions, summary

if TYPE_CHECKING:
    from ..services.preparation.preparer import Preparer
    from ..services.study import Study


@dataclass(frozen=True)
class Prepared:
    study: "Study"
    preparer: "Preparer"


@contextmanager
def prepared(
    folder: Path,
    state: Path | None,
    settings: Path | None,
    database: str | None,
    jobs: int | None = None,
    scheduler: str | None = None,
    named: dict[str, list[Path]] | None = None,
) -> Iterator[Prepared]:
    """Nothing that is unchanged is read again."""
    from ..services.preparation.workers import pool_maker
    from ..services.study import Study

    with Study(folder, state, settings, database, places=named) as study:
        preparer = study.preparer(pool_maker(jobs, scheduler))
        with preparer.running():
            found = study.watcher.refresh()
            if not found.cases:
                raise InputError(f"no case was found in {folder}; `lesionqc scan` says why")
            for line in (summary(found.counts), *questions(found.series), *found.problems):
                say(line)
            with progress_bar(len(found.cases)) as report:
                preparer.finish(report)
            yield Prepared(study, preparer)

"""Opening a study for a command, with all that its files now hold measured."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..pipeline.stage import Stage
from ..pipeline.stages import ANATOMY, TO_STANDARD_SPACE
from .output import progress_bar, say
from .scan import questions, summary

if TYPE_CHECKING:
    from ..services.cohort.members import Members
    from ..services.preparation.preparer import Preparer
    from ..services.study import Study


@dataclass(frozen=True)
class Prepared:
    study: "Study"
    preparer: "Preparer"

    def analyse(self, ids: Sequence[str] | None = None, stages: Sequence[Stage] = ANATOMY) -> None:
        """Wait for some slow stages in some cases; by default, for those of the anatomy in all."""
        from ..services.access.user import AT_THE_TERMINAL
        from ..services.cases.selection import Selection

        ids = self.study.cases.ids(AT_THE_TERMINAL, Selection()) if ids is None else ids
        self.preparer.allow(stages)
        if ids:
            with progress_bar(len(ids), "Analysing cases") as report:
                self.preparer.analyse(ids, stages, report)

    def cohort(self) -> "Members":
        """Return the cohort, once its final masks are in standard space."""
        from ..services.access.user import AT_THE_TERMINAL

        self.analyse(self.study.cohort.members(AT_THE_TERMINAL).waiting, TO_STANDARD_SPACE)
        return self.study.cohort.members(AT_THE_TERMINAL)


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
        preparer = study.preparer(pool_maker(jobs, scheduler, serving=False))
        with preparer.running():
            found = study.watcher.refresh()
            if not found.cases:
                raise InputError(f"no case was found in {folder}; `lesionqc scan` says why")
            for line in (summary(found.counts), *questions(found.series), *found.problems):
                say(line)
            with progress_bar(len(found.cases)) as report:
                preparer.finish(report)
            opened = Prepared(study, preparer)
            coming_back = [case for case, files in found.cases.items() if files.needs_registration]
            opened.analyse(coming_back, TO_STANDARD_SPACE)
            yield opened

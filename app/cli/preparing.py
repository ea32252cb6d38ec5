"""Opening a study for a command, with all that its files now hold measured."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError, UnavailableError
from ..core.text import counted
from ..pipeline.stage import Stage
from ..pipeline.stages import ANATOMY, TO_STANDARD_SPACE
from ..services.access.user import AT_THE_TERMINAL
from .opening import masks_left, name_unfinished_jobs
from .output import MAX_LISTED, progress_bar, say
from .survey_text import questions, summary

if TYPE_CHECKING:
    from ..services.cohort.members import Members
    from ..services.preparation.jobs import JobRow
    from ..services.preparation.runner import Runner
    from ..services.study import Study


@dataclass(frozen=True)
class Prepared:
    """An open study, and the ways in which a command waits for more of its work."""

    study: "Study"
    runner: "Runner"
    arguments: Sequence[str]  # that name the study to another command
    resumed: list[int] = field(default_factory=list)  # the jobs that it has finished for others

    def analyse(self, ids: Sequence[str] | None = None, stages: Sequence[Stage] = ANATOMY) -> None:
        """Wait for some slow stages in some cases; by default, for those of the anatomy in all."""
        from ..services.cases.selection import Selection

        ids = self.study.cases.ids(AT_THE_TERMINAL, Selection()) if ids is None else ids
        if ids:
            with progress_bar(len(ids), "Analysing cases") as report:
                self.runner.wait_for_stages(ids, stages, report)

    def cohort(self) -> "Members":
        """Return the cohort, once its final masks are in standard space."""
        self.analyse(self.study.cohort.members(AT_THE_TERMINAL).waiting, TO_STANDARD_SPACE)
        return self.study.cohort.members(AT_THE_TERMINAL)

    def make_masks(self, job: "JobRow") -> "JobRow":
        """Return the command's own job, once its masks are made and scored. Failure is an error."""
        if job.id in self.resumed:
            say("That job was the same as this command's, so nothing more is made")
        else:
            job = self._finish(job)
        if job.error:
            raise UnavailableError(f"{job.method} was not finished: {job.error}")
        return job

    def resume_jobs(self) -> None:
        """Finish the jobs that still owe masks. If another process has them, only name them."""
        from ..services.preparation.jobs import jobs_making_masks

        for job in jobs_making_masks(self.study.db):
            if not self.runner.is_leading():
                say(f"Job {job.id} {masks_left(job)}, and another lesionqc is at work here")
                continue
            remove = shlex.join(["lesionqc", "remove", *self.arguments, str(job.method)])
            say(f"Finishing job {job.id}, which {masks_left(job)}")
            say(f"To do without any masks of that name, stop this and run: {remove}")
            self.resumed.append(job.id)
            if error := self._finish(job).error:
                say(f"{job.method} was not finished: {error}")

    def _finish(self, job: "JobRow") -> "JobRow":
        """Return a job once it has ended, and say what it made."""
        try:
            with progress_bar(job.cases_done + job.cases_left, "Making masks") as report:
                self.runner.wait_for_job(job.id, report)
        except KeyboardInterrupt:
            name_unfinished_jobs(self.study.db)
            raise
        job = self.study.jobs.get(AT_THE_TERMINAL, job.id)
        if job.cancelled:  # its masks may have been removed with it
            return job
        made_masks = counted(job.cases_done - len(job.left_out), "mask")
        say(f"Made {made_masks} named {job.method}{', in all' if job.id in self.resumed else ''}")
        for case, why in list(job.left_out.items())[:MAX_LISTED]:
            say(f"  None for {case}: {why}")
        if len(job.left_out) > MAX_LISTED:
            say(f"  None for {counted(len(job.left_out) - MAX_LISTED, 'other case')}")
        return job


@contextmanager
def prepared(
    folder: Path,
    state: Path | None,
    settings: Path | None,
    database: str | None,
    workers: int | None = None,
    scheduler: str | None = None,
    places: dict[str, list[Path]] | None = None,
) -> Iterator[Prepared]:
    """Yield a study whose cases are all prepared. Nothing that is unchanged is read again."""
    from ..services.preparation.pools import pool_maker
    from ..services.study import Study

    with Study(folder, state, settings, database, places=places) as study:
        runner = study.runner(pool_maker(workers, scheduler, serving=False), serving=False)
        with runner.running():
            survey = study.watcher.refresh()
            if not survey.cases:
                raise InputError(f"no case was found in {folder}; `lesionqc scan` says why")
            for line in (summary(survey.counts), *questions(survey.series), *survey.problems):
                say(line)
            with progress_bar(len(survey.cases)) as report:
                runner.wait_for_all_cases(report)
            # Not the database's own address, which may hold a password.
            options = {"--state": state, "--settings": settings, "--database": database and "URL"}
            given = (word for name, value in options.items() if value for word in (name, value))
            opened = Prepared(study, runner, [*map(str, (folder, *given))])
            to_register = [case for case, files in survey.cases.items() if files.needs_registration]
            opened.analyse(to_register, TO_STANDARD_SPACE)
            opened.resume_jobs()
            yield opened

"""An open study: the one place where the services are given what they use.

Pages, REST and commands take their services from here. No service takes a `Study`.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..pipeline.stage import Stage
from ..pipeline.stages import STAGES
from .access.user import User
from .cases.rows import Cases
from .cohort.registrations import Registrations
from .correction.final_export import FinalExport
from .correction.finals import Finals
from .correction.recipes import Recipes
from .preparation.jobs import Jobs
from .preparation.pools import PoolMaker
from .preparation.queue import CaseQueue
from .preparation.runner import Runner
from .preparation.stage_files import StageFiles
from .preparation.watcher import Watcher
from .reporting.figure_process import FigureProcess
from .reviewing.imports import Imports
from .reviewing.verdicts import Verdicts
from .workspace.opening import Workspace
from .workspace.places import Places

if TYPE_CHECKING:  # these need the numerical libraries, which most commands do without
    from .cases.pictures import Pictures
    from .cases.volumes import Volumes
    from .cohort.atlases import Atlases
    from .cohort.export import StandardExport
    from .cohort.overview import CohortOverview
    from .cohort.standard_masks import StandardMasks
    from .correction.drafts import Drafts
    from .correction.versions import Corrections
    from .preparation.uploads import Uploads
    from .reporting.charts import Charts
    from .reporting.details import Details
    from .reporting.report import Reports
    from .reporting.results import Results


class Study:
    """A study's workspace and its services. Those that load slowly are made on first use."""

    def __init__(
        self,
        folder: Path,
        state: Path | None = None,
        settings: Path | None = None,
        database: str | None = None,
        stages: Sequence[Stage] = STAGES,
        places: Places | None = None,
    ) -> None:
        self.workspace = Workspace.open(folder, state, settings, database, places)
        self.db = self.workspace.db
        self.roots = self.workspace.roots
        self.name = self.workspace.name
        self._figure_process = FigureProcess()
        self._queue = CaseQueue(self.db, self.roots, stages)
        self._stage_files = StageFiles(self._queue)
        self.watcher = Watcher(self.db, self.roots, self._queue)
        self.jobs = Jobs(self.db, self.watcher, self._queue)
        self.cases = Cases(self.db, self.watcher, self._cases_behind)
        self.verdicts = Verdicts(self.db, self.watcher, self.cases, self._queue.jobs_arrived)
        self.registrations = Registrations(self._queue)
        self.imports = Imports(self.db, self.watcher)
        self.finals = Finals(self.db, self.watcher)
        self.final_export = FinalExport(self.db, self.roots, self.watcher, self.cases)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._figure_process.close()
        self.db.close()

    def runner(self, make_pool: PoolMaker, *, serving: bool) -> Runner:
        """Return a runner of the study's stages and jobs, which has not been started."""
        return Runner(self.watcher, self.jobs, self._stage_files, make_pool, serving=serving)

    def _cases_behind(self, user: User, group: str) -> list[str]:
        """Return the IDs of the cases that a number in the cohort or the results counts."""
        service = self.cohort if group.startswith("cohort|") else self.results
        return service.cases_behind(user, group)

    @cached_property
    def standard_masks(self) -> "StandardMasks":
        from .cohort.standard_masks import StandardMasks

        return StandardMasks(self._stage_files)

    @cached_property
    def atlases(self) -> "Atlases":
        from .cohort.atlases import Atlases

        return Atlases(self.db, self.roots.state, self.standard_masks)

    @cached_property
    def cohort(self) -> "CohortOverview":
        from .cohort.overview import CohortOverview

        return CohortOverview(self.db, self.cases, self.standard_masks, self.atlases)

    @cached_property
    def standard_export(self) -> "StandardExport":
        from .cohort.export import StandardExport

        return StandardExport(self.final_export, self.cohort, self.standard_masks)

    @cached_property
    def pictures(self) -> "Pictures":
        from .cases.pictures import Pictures

        return Pictures(self.db, self.roots, self._stage_files)

    @cached_property
    def volumes(self) -> "Volumes":
        from .cases.volumes import Volumes

        return Volumes(self._stage_files)

    @cached_property
    def uploads(self) -> "Uploads":
        from .preparation.uploads import Uploads

        return Uploads(self.db, self.roots.state, self.watcher)

    @cached_property
    def corrections(self) -> "Corrections":
        from .correction.versions import Corrections

        return Corrections(self.db, self.roots, self.watcher, self.volumes)

    @cached_property
    def drafts(self) -> "Drafts":
        from .correction.drafts import Drafts

        return Drafts(self.db, self.volumes, self.corrections)

    @cached_property
    def recipes(self) -> Recipes:
        return Recipes(self.db, self._stage_files, self.cases, self.jobs)

    @cached_property
    def results(self) -> "Results":
        from .reporting.results import Results

        return Results(self.db, self._figure_process, self.cohort)

    @cached_property
    def charts(self) -> "Charts":
        from .reporting.charts import Charts

        return Charts(self.db, self.roots, self._figure_process, self.standard_masks)

    @cached_property
    def details(self) -> "Details":
        from .reporting.details import Details

        return Details(self._stage_files, self.results)

    @cached_property
    def reports(self) -> "Reports":
        from .reporting.report import Reports

        return Reports(
            self.db, self.name, self.results, self.charts, self.cases, self.pictures, self.cohort
        )

"""The charts of a study's metrics and the maps of its lesions, drawn in the figure process."""

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...core.case import CaseFiles, Roots
from ...core.chunks import in_chunks
from ...core.words import EXPERT, Policy
from ...stats.score_table import ScoreTable
from ...store import cases
from ...store.database import Database
from ...store.derived import Case, CaseMask
from ..cohort.standard_masks import StandardMasks
from ..preparation.stage_files import anatomy_path
from .evaluation import Evaluation
from .figure_process import FigureProcess

if TYPE_CHECKING:
    from ...stats.chart import Chart, Encoding

# Where a case's masks are read for a map: in its own files, or at paths in the cache by name.
_MapSource = CaseFiles | dict[str, str]


@dataclass(frozen=True)
class Charts:
    db: Database
    roots: Roots
    process: FigureProcess
    standard_masks: StandardMasks

    def of_metrics(
        self, evaluation: Evaluation, policy: Policy, link: str | None, encoding: "Encoding" = "svg"
    ) -> "dict[str, Chart]":
        """Return the charts by name. `link` is the gallery's address, if they are to lead there."""
        key = evaluation.inputs(policy), policy, link, encoding
        return self.process.run_once(key, _draw_charts, evaluation.scores, policy, link, encoding)

    def lesion_maps(
        self, evaluation: Evaluation, policy: Policy, encoding: "Encoding" = "svg"
    ) -> "Chart | None":
        """Return the maps of the masks that a policy takes, if any is in standard space."""
        sources = self._map_sources(evaluation, policy)
        if not sources:
            return None
        scores = evaluation.scores
        labels = {scores.methods[column]: scores.label(column) for column in scores.compared}
        versions = list(evaluation.columns["version"])
        key = hashlib.sha256(repr((sources, versions, labels, encoding)).encode()).digest()
        chart = self.process.run_once(key, _draw_maps, sources, self.roots, labels, encoding)
        if chart is None:
            return None
        mapped_cases = sum(map(bool, sources))
        taken_cases = int(scores.masks_under(policy).any(axis=1).sum())
        coverage = f"{mapped_cases:,} of {taken_cases:,} cases are in standard space."
        return replace(chart, caption=f"{chart.caption} {coverage}")

    def _map_sources(self, evaluation: Evaluation, policy: Policy) -> list[_MapSource]:
        """Return a source for each case that has masks to map."""
        scores, is_mapped = evaluation.scores, evaluation.mapped(policy)
        methods_by_case = {
            scores.cases[row]: [scores.methods[column] for column in np.flatnonzero(is_mapped[row])]
            for row in np.flatnonzero(is_mapped.any(axis=1))
        }
        sources = []
        for chunk in in_chunks(list(methods_by_case)):
            with self.db.read() as session:
                cases_by_id, masks = cases.get_many(session, chunk), cases.masks_of(session, chunk)
            for case in cases_by_id.values():
                methods = methods_by_case[case.id]
                if case.files.masks.keys() >= set(methods):
                    mapped_masks = {method: masks[case.id][method] for method in methods}
                    sources.append(self._map_source(case, mapped_masks))
        return sources

    def _map_source(self, case: Case, masks: dict[str, CaseMask]) -> _MapSource:
        """Return the paths of the masks in standard space or, until they exist, the case's files.

        There are no paths while one of the masks has to be made again.
        """
        if case.placement != "placed":
            return replace(case.files, masks={method: case.files.masks[method] for method in masks})
        candidates = {EXPERT: case.expert_location}
        candidates |= {method: mask.location for method, mask in masks.items()}
        locations = {name: location for name, location in candidates.items() if location}
        if not all(
            self.standard_masks.ensure_cached(case.id, location) for location in locations.values()
        ):
            return {}
        return {name: anatomy_path(location.file) for name, location in locations.items()}


# These two run in the figure process, and import there what only drawing needs.


def _draw_charts(
    scores: ScoreTable, policy: Policy, link: str | None, encoding: "Encoding"
) -> "dict[str, Chart]":
    from ...stats import figures

    return figures.charts(scores, policy, link, encoding)


def _draw_maps(
    sources: list[_MapSource], roots: Roots, labels: dict[str, str], encoding: "Encoding"
) -> "Chart | None":
    from ...anatomy.template import STANDARD_GRID
    from ...imaging.packing import unpack_mask
    from ...pipeline.export import masks_in_space
    from ...stats import maps

    masks = (
        masks_in_space(source, roots.locate)
        if isinstance(source, CaseFiles)
        else {
            name: unpack_mask(roots.locate(path).read_bytes(), STANDARD_GRID)
            for name, path in source.items()
        }
        for source in sources
    )
    return maps.lesion_maps(masks, labels, encoding)

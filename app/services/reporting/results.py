"""The evaluation of a study as its reviews stand now."""

import hashlib
import threading
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...core.case import CaseFiles, Roots
from ...core.chunks import in_chunks
from ...core.errors import NotFoundError
from ...core.once import once_per_key
from ...core.words import EXPERT, POLICIES, Policy
from ...stats import describing
from ...stats.agreement import reviewer_agreement
from ...stats.bootstrap import bootstrap
from ...stats.cohort import Cohort
from ...stats.evaluation import Tables
from ...stats.findings import Count
from ...store import cases, measurements, reviews, values
from ...store.database import Database
from ...store.derived import Case, CaseMask
from ..access.user import User
from ..access.visibility import Visibility
from ..cohort.overview import CohortOverview
from ..cohort.standard_masks import StandardMasks
from ..preparation.stage_files import anatomy_path
from ..setup import read_setup
from .evaluation import Evaluation, read_evaluation
from .figure_process import FigureProcess

if TYPE_CHECKING:
    from ...stats.chart import Chart, Encoding

T = TypeVar("T")


class Results:
    def __init__(
        self,
        db: Database,
        roots: Roots,
        figures: FigureProcess,
        overview: CohortOverview,
        standard_masks: StandardMasks,
    ) -> None:
        self._overview, self._standard_masks = overview, standard_masks
        self._db, self._roots, self._figures = db, roots, figures
        self._slow_results, self._updating = once_per_key(16), threading.Lock()
        self._last: tuple[str | None, int, Evaluation] | None = None  # with its last review

    def evaluation(self, user: User) -> Evaluation:
        with self._db.read() as session:
            visibility = Visibility.of(session, user)
        visibility.require("verdicts")
        with self._updating:
            with self._db.read() as session:
                baseline, review = values.BASELINE.get(session), measurements.last_review(session)
                last = self._last if self._last and self._last[0] == baseline else None
                verdicts = measurements.verdicts_since(session, last[1]) if last else ()
                methods = read_setup(session).methods
            if last:
                now = last[2].after(verdicts) if verdicts else last[2]
            else:
                self._last = None  # so that two are not in memory at once
                now = read_evaluation(self._db, methods, self._overview.territories)
            self._last = baseline, review, now
            return now

    def agreement(self, user: User) -> Tables:
        with self._db.read() as session:
            Visibility.of(session, user).require("verdicts")
            given = reviews.given_verdicts(session)
        return reviewer_agreement(given)

    def intervals(self, now: Evaluation, policy: Policy) -> Tables:
        return self._slowly(now.inputs(policy), bootstrap, now.cohort, policy)

    def all_tables(self, now: Evaluation, policy: Policy) -> Tables:
        return now.general | now.under(policy) | self.intervals(now, policy)

    def workbook_tables(self, user: User, now: Evaluation, policy: Policy) -> Tables:
        """Return every table of the report, by the name of its sheet."""
        by_fact = {
            f"by_fact_{number}": table for number, table in enumerate(now.by_facts(policy), 1)
        }
        of_the_cohort = self._overview.tables(self._overview.members(user))
        return self.all_tables(now, policy) | by_fact | self.agreement(user) | of_the_cohort

    def charts(
        self, now: Evaluation, policy: Policy, link: str | None, encoding: "Encoding" = "svg"
    ) -> "dict[str, Chart]":
        how = policy, link, encoding
        return self._slowly((now.inputs(policy), *how), _draw_charts, now.cohort, *how)

    def lesion_maps(
        self, now: Evaluation, policy: Policy, encoding: "Encoding" = "svg"
    ) -> "Chart | None":
        """Draw the maps of the masks that a policy takes."""
        cohort, taken, files = now.cohort, now.mapped(policy), []
        mapped = {
            cohort.cases[row]: [cohort.methods[at] for at in np.flatnonzero(taken[row])]
            for row in np.flatnonzero(taken.any(axis=1))
        }
        for chunk in in_chunks(list(mapped)):
            with self._db.read() as session:
                found, masks = cases.get_many(session, chunk), cases.masks_of(session, chunk)
            files += [
                self._to_map(case, {key: masks[case.id][key] for key in mapped[case.id]})
                for case in found.values()
                if case.files.masks.keys() >= set(mapped[case.id])
            ]
        labels = {now.cohort.methods[at]: now.cohort.label(at) for at in now.cohort.compared}
        key = hashlib.sha256(repr((files, [*now.columns["version"]], labels, encoding)).encode())
        how = self._roots, labels, encoding
        chart = self._slowly(key.digest(), _draw_maps, files, *how) if files else None
        counts = f"{sum(map(bool, files)):,} of {int(now.cohort.taken(policy).any(axis=1).sum()):,}"
        return chart and replace(
            chart, caption=f"{chart.caption} {counts} cases are in standard space."
        )

    def cases_behind(self, user: User, group: str) -> list[str]:
        """Return the cases of a count. `group` is POLICY|TABLE|COLUMN|ROW, as its link has it."""
        now = self.evaluation(user)
        named, key, column, row_name = (*group.split("|", 3), "", "", "")[:4]
        policy = next((policy for policy in POLICIES if policy == named), None)
        if policy is None:
            table = None
        elif key == "dice_histogram":
            table = describing.dice_histogram(now.cohort, policy)
        elif key.startswith("by:"):
            table = now.by_level(policy, *key.removeprefix("by:").partition(":")[::2])
        else:
            table = now.general.get(key) or now.under(policy).get(key)
        for row in table.rows if table else ():
            count = row.get(column)
            if table and table.name_of(row) == row_name and isinstance(count, Count):
                return [now.cohort.cases[at] for at in np.flatnonzero(count.chosen)]
        raise NotFoundError("the results no longer have that count; open them again")

    def _to_map(self, case: Case, masks: dict[str, CaseMask]) -> CaseFiles | dict[str, str]:
        """Return the paths of the masks in standard space or, until they exist, their sources."""
        if case.placement != "placed":
            return replace(case.files, masks={key: case.files.masks[key] for key in masks})
        places = {EXPERT: case.expert_location} | {key: own.location for key, own in masks.items()}
        located = {name: place for name, place in places.items() if place}
        if not all(
            self._standard_masks.ensure_cached(case.id, place) for place in located.values()
        ):
            return {}
        return {name: anatomy_path(place.file) for name, place in located.items()}

    def _slowly(self, key: Hashable, function: Callable[..., T], *arguments: object) -> T:
        """Run a function in the helper process, once for the same key."""
        return self._slow_results(
            (function.__name__, key), lambda: self._figures.run(function, *arguments)
        )


def _draw_charts(
    cohort: Cohort, policy: Policy, link: str | None, encoding: "Encoding"
) -> "dict[str, Chart]":
    from ...stats import figures

    return figures.charts(cohort, policy, link, encoding)


def _draw_maps(
    files: list[CaseFiles | dict[str, str]],
    roots: Roots,
    labels: dict[str, str],
    encoding: "Encoding",
) -> "Chart | None":
    from ...anatomy.template import STANDARD
    from ...imaging.packing import unpack_mask
    from ...pipeline.export import masks_in_space
    from ...stats import maps

    masks = (
        masks_in_space(case, roots.locate)
        if isinstance(case, CaseFiles)
        else {
            name: unpack_mask(roots.locate(path).read_bytes(), STANDARD)
            for name, path in case.items()
        }
        for case in files
    )
    return maps.lesion_maps(masks, labels, encoding)

"""The evaluation of a study as its reviews stand now."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from ...core.errors import NotFoundError
from ...core.words import POLICIES, Policy
from ...stats import describing
from ...stats.agreement import reviewer_agreement
from ...stats.bootstrap import bootstrap
from ...stats.evaluation import Tables
from ...stats.findings import Findings
from ...store import measurements, reviews, values
from ...store.database import Database
from ..access.user import User
from ..access.visibility import Visibility
from ..cases.count_links import CountLink
from ..cohort.overview import CohortOverview
from ..setup import read_setup
from .evaluation import Evaluation, read_evaluation
from .figure_process import FigureProcess

if TYPE_CHECKING:
    pass


class _CachedEvaluation(NamedTuple):
    baseline: str | None  # while this stays the same, only verdicts have changed
    last_review: int  # the ID of the newest review that it includes
    evaluation: Evaluation


class Results:
    def __init__(self, db: Database, figures: FigureProcess, overview: CohortOverview) -> None:
        self._db, self._figures, self._overview = db, figures, overview
        self._update_lock = threading.Lock()
        self._cached: _CachedEvaluation | None = None

    def evaluation(self, user: User) -> Evaluation:
        """Return the current evaluation. If only verdicts have changed, only those are read."""
        with self._db.read() as session:
            visibility = Visibility.of(session, user)
        visibility.require("verdicts")
        with self._update_lock:
            with self._db.read() as session:
                baseline = values.BASELINE_VERSION.get(session)
                last_review = measurements.last_review(session)
                cache = self._cached if self._cached and self._cached.baseline == baseline else None
                verdicts = measurements.verdicts_since(session, cache.last_review) if cache else ()
                methods = read_setup(session).methods
            if cache is None:
                self._cached = None  # so that two are not in memory at once
                evaluation = read_evaluation(self._db, methods, self._overview.territories)
            elif verdicts:
                evaluation = cache.evaluation.with_verdicts(verdicts)
            else:
                evaluation = cache.evaluation
            self._cached = _CachedEvaluation(baseline, last_review, evaluation)
            return evaluation

    def agreement(self, user: User) -> Tables:
        """Return the tables of how well the reviewers agree."""
        with self._db.read() as session:
            Visibility.of(session, user).require("verdicts")
            verdicts = reviews.given_verdicts(session)
        return reviewer_agreement(verdicts)

    def intervals(self, evaluation: Evaluation, policy: Policy) -> Tables:
        """Return the tables of the bootstrap, which is slow the first time."""
        key = evaluation.inputs(policy)
        return self._figures.run_once(key, bootstrap, evaluation.scores, policy)

    def all_tables(self, evaluation: Evaluation, policy: Policy) -> Tables:
        """Return the general tables, those under a policy, and the bootstrap's."""
        return evaluation.general | evaluation.under(policy) | self.intervals(evaluation, policy)

    def workbook_tables(self, user: User, evaluation: Evaluation, policy: Policy) -> Tables:
        """Return every table of the report, by the name of its sheet."""
        by_fact = {
            f"by_fact_{number}": table
            for number, table in enumerate(evaluation.by_facts(policy), 1)
        }
        cohort_tables = self._overview.tables(self._overview.members(user))
        return self.all_tables(evaluation, policy) | by_fact | self.agreement(user) | cohort_tables

    def cases_behind(self, user: User, group: str) -> list[str]:
        """Return the cases of a count. `group` is POLICY|TABLE|COLUMN|ROW, as its link has it."""
        evaluation = self.evaluation(user)
        link = CountLink.parse(group)
        table = _linked_table(evaluation, link)
        if table is None or (rows := link.case_indices(table)) is None:
            raise NotFoundError("the results no longer have that count; open them again")
        return [evaluation.scores.cases[row] for row in rows]


def _linked_table(evaluation: Evaluation, link: CountLink) -> Findings | None:
    """Return the table that a link names: by its key, as dice_histogram, or as by:METRIC:FACT."""
    policy = next((policy for policy in POLICIES if policy == link.scope), None)
    if policy is None:
        return None
    if link.table == "dice_histogram":
        return describing.dice_histogram(evaluation.scores, policy)
    if link.table.startswith("by:"):
        metric, _, fact = link.table.removeprefix("by:").partition(":")
        return evaluation.by_level(policy, metric, fact)
    return evaluation.general.get(link.table) or evaluation.under(policy).get(link.table)

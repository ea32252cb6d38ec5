"""The results as one HTML file that opens offline and prints well."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.anatomy import LEVELS_MM
from ...core.blinding import Secret, hidden_by
from ...core.words import DISPUTED, VERDICTS, Policy
from ...discovery.settings import ReviewSettings
from ...stats.bootstrap import RESAMPLES
from ...stats.significance import SEED
from ...store.database import Database, now
from ...tables.write import as_csv
from ..access.user import User
from ..access.visibility import visibility_of
from ..cases.display import Display
from ..cases.pictures import Pictures
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..cohort.members import Members
from ..cohort.overview import CohortOverview
from ..reviewing.progress import progress
from ..setup import read_setup
from .charts import Charts
from .evaluation import Evaluation
from .results import Results
from .templating import templates

if TYPE_CHECKING:
    from ...stats.chart import Chart

_MAX_SCREENSHOTS = 50  # of flagged cases, worst first
_MAX_COHORT_GROUPINGS = 3
_SECRET_WORDS: dict[Secret, str] = {
    "verdicts": "each other's verdicts",
    "methods": "the methods' names",
    "metrics": "the metrics",
    "suggestions": "verdicts suggested by overlap",
}


@dataclass(frozen=True)
class Procedure:
    """What the methods paragraph says of a study. No count of masks includes excluded cases."""

    cases: int
    excluded: int
    compared: list[str]
    described: list[str]
    scored: bool
    masks: int
    reviewed: int
    disputed: int
    decided: int
    resampled: int
    reviews_needed: int
    hidden: list[str]
    visible: list[str]
    resamples: int = RESAMPLES
    seed: int = SEED


@dataclass(frozen=True)
class Reports:
    db: Database
    study_name: str
    results: Results
    charts: Charts
    cases: Cases
    pictures: Pictures
    overview: CohortOverview

    def report(
        self,
        user: User,
        policy: Policy = "all",
        *,
        pictures: bool = False,
        evaluation: Evaluation | None = None,
        name: str = "",
    ) -> str:
        """Return the report's HTML, by default of the current evaluation.

        `pictures` adds flagged cases' scans, which can show a face. `name` is of frozen results.
        """
        evaluation = evaluation or self.results.evaluation(user)
        charts = dict(self.charts.of_metrics(evaluation, policy, None))
        if maps := self.charts.lesion_maps(evaluation, policy):
            charts["maps"] = maps
        flagged_cases = (
            self.cases.ids(user, Selection(verdict="flagged", sort="worst")) if pictures else []
        )
        screenshots = {
            case: _data_url("image/jpeg", [self.pictures.screenshot(user, case, Display(), "jpg")])
            for case in flagged_cases[:_MAX_SCREENSHOTS]
        }
        members = self.overview.members(user)
        facts = self.overview.groupings(members)[:-1]  # the last is the lesion's side
        with self.db.read() as session:
            consensus = read_setup(session).consensus
        template = templates().get_template("report.html")
        return template.render(
            study=self.study_name,
            name=name,
            made_at=now(),
            policy=policy,
            headline=evaluation.headline,
            tables=self.results.all_tables(evaluation, policy),
            ranking=evaluation.under("all")["ranking"],
            by_level=evaluation.by_facts(policy),
            agreement=self.results.agreement(user),
            charts={key: _embedded(chart) for key, chart in charts.items()},
            cohort=self.overview.tables(members) if members.with_finals else {},
            cohort_by=[members.summary_table(fact) for fact in facts[:_MAX_COHORT_GROUPINGS]],
            overlap=self._overlap(members),
            consensus=consensus,
            labels=evaluation.scores.labels,
            progress=progress(self.db, user),
            how=_procedure(evaluation, visibility_of(self.db, user).setup.review),
            pictures=screenshots,
            flagged=len(flagged_cases),
            style=(resources.files("lesionqc.static") / "report.css").read_text("utf-8"),
        )

    def _overlap(self, members: Members) -> dict[str, object] | None:
        """Return the overlap's summary with its axial slices, if any mask is in standard space."""
        if not members.locations:
            return None
        slices = {mm: self.overview.slice_png(members, 2, mm) for mm in LEVELS_MM}
        pictures = {mm: _data_url("image/png", [png]) for mm, png in slices.items()}
        return {**vars(self.overview.counts(members)[0]), "pictures": pictures}


def chart_csv(rows: list[dict[str, Any]]) -> Iterator[bytes]:
    """Return the pieces of a CSV file with the numbers behind a chart."""
    return as_csv(list(rows[0]), rows)


def _procedure(evaluation: Evaluation, rules: ReviewSettings) -> Procedure:
    scores, hidden = evaluation.scores, hidden_by(rules.hide)
    verdicts = scores.words["verdict"][scores.reviewable]
    columns = (evaluation.columns[name] for name in ("excluded", "decided", "alignment", "dice"))
    included_masks = [cells for excluded, *cells in zip(*columns, strict=True) if not excluded]
    not_compared = [
        column for column in range(len(scores.methods)) if column not in scores.compared
    ]
    return Procedure(
        cases=len(scores.cases),
        excluded=int(scores.excluded.sum()),
        compared=[scores.label(column) for column in scores.compared],
        described=[scores.label(column) for column in not_compared],
        scored=scores.has("dice"),
        masks=verdicts.size,
        reviewed=int(np.isin(verdicts, VERDICTS).sum()),
        disputed=int((verdicts == DISPUTED).sum()),
        decided=sum(decided for decided, _, _ in included_masks),
        resampled=sum(
            alignment in ("resampled", "transformed", "registered") and not np.isnan(dice)
            for _, alignment, dice in included_masks
        ),
        reviews_needed=rules.reviews_needed,
        hidden=[words for secret, words in _SECRET_WORDS.items() if secret in hidden],
        visible=[words for secret, words in _SECRET_WORDS.items() if secret not in hidden],
    )


def _embedded(chart: "Chart") -> dict[str, str]:
    """Return a chart's title and caption, with its picture and its numbers as data URLs."""
    return {
        "title": chart.title,
        "caption": chart.caption,
        "svg": _data_url("image/svg+xml", [chart.content]),
        "csv": _data_url("text/csv", chart_csv(chart.data)),
    }


def _data_url(media_type: str, pieces: Iterable[bytes]) -> str:
    return f"data:{media_type};base64,{b64encode(b''.join(pieces)).decode()}"

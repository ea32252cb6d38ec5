"""The results as one HTML file that opens offline and prints well."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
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
from ..cases.look import Look
from ..cases.pictures import Pictures
from ..cases.rows import Cases
from ..cases.selection import Selection
from ..cohort.members import Members
from ..cohort.overview import CohortOverview
from ..reviewing.progress import progress
from ..setup import read_setup
from .evaluation import Evaluation
from .results import Results
from .templating import templates

if TYPE_CHECKING:
    from ...stats.chart import Chart

_MOST_PICTURES, _MOST_GROUPINGS = 50, 3
_IN_WORDS: dict[Secret, str] = {
    "verdicts": "each other's verdicts",
    "methods": "the methods' names",
    "metrics": "the metrics",
    "suggestions": "verdicts suggested by overlap",
}


@dataclass(frozen=True)
class Procedure:
    """What the methods paragraph needs in order to be true to this run. Excluded cases are out."""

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
    cases: Cases
    pictures: Pictures
    overview: CohortOverview

    def report(
        self,
        user: User,
        policy: Policy = "all",
        *,
        pictures: bool = False,
        of: Evaluation | None = None,
        name: str = "",
    ) -> str:
        """Return the report. `pictures` adds flagged cases' scans, which can show a face."""
        state = of or self.results.evaluation(user)
        charts = dict(self.results.charts(state, policy, None))
        if maps := self.results.lesion_maps(state, policy):
            charts["maps"] = maps
        flagged = (
            self.cases.ids(user, Selection(verdict="flagged", sort="worst")) if pictures else []
        )
        screenshots = {
            case: _data_url("image/jpeg", [self.pictures.screenshot(user, case, Look(), "jpg")])
            for case in flagged[:_MOST_PICTURES]
        }
        members = self.overview.members(user)
        groupings = self.overview.groupings(members)[:-1]
        with self.db.read() as session:
            consensus = read_setup(session).consensus
        template = templates().get_template("report.html")
        return template.render(
            study=self.study_name,
            name=name,
            made_at=now(),
            policy=policy,
            headline=state.headline,
            tables=self.results.all_tables(state, policy),
            ranking=state.under("all")["ranking"],
            by_level=state.by_facts(policy),
            agreement=self.results.agreement(user),
            charts={key: _embedded(chart) for key, chart in charts.items()},
            cohort=self.overview.tables(members) if members.with_finals else {},
            cohort_by=[members.described(fact) for fact in groupings[:_MOST_GROUPINGS]],
            overlap=self._overlap(members),
            consensus=consensus,
            labels=state.cohort.labels,
            progress=progress(self.db, user),
            how=_procedure(state, visibility_of(self.db, user).setup.review),
            pictures=screenshots,
            flagged=len(flagged),
            style=(files("lesionqc.static") / "report.css").read_text("utf-8"),
        )

    def _overlap(self, members: Members) -> dict[str, object] | None:
        if not members.located:
            return None
        slices = {mm: self.overview.slice_png(members, 2, mm) for mm in LEVELS_MM}
        pictures = {mm: _data_url("image/png", [png]) for mm, png in slices.items()}
        return {**vars(self.overview.counts(members)[0]), "pictures": pictures}


def chart_csv(rows: list[dict[str, Any]]) -> Iterator[bytes]:
    return as_csv(list(rows[0]), rows)


def _procedure(state: Evaluation, rules: ReviewSettings) -> Procedure:
    cohort, hidden = state.cohort, hidden_by(rules.hide)
    verdicts = cohort.words["verdict"][cohort.reviewable]
    columns = (state.columns[name] for name in ("excluded", "decided", "alignment", "dice"))
    included = [rest for excluded, *rest in zip(*columns, strict=True) if not excluded]
    others = [at for at in range(len(cohort.methods)) if at not in cohort.compared]
    return Procedure(
        cases=len(cohort.cases),
        excluded=int(cohort.excluded.sum()),
        compared=[cohort.label(at) for at in cohort.compared],
        described=[cohort.label(at) for at in others],
        scored=cohort.has("dice"),
        masks=verdicts.size,
        reviewed=int(np.isin(verdicts, VERDICTS).sum()),
        disputed=int((verdicts == DISPUTED).sum()),
        decided=sum(decided for decided, _, _ in included),
        resampled=sum(
            how in ("resampled", "transformed", "registered") and not np.isnan(dice)
            for _, how, dice in included
        ),
        reviews_needed=rules.reviews_needed,
        hidden=[words for secret, words in _IN_WORDS.items() if secret in hidden],
        visible=[words for secret, words in _IN_WORDS.items() if secret not in hidden],
    )


def _embedded(chart: "Chart") -> dict[str, str]:
    return {
        "title": chart.title,
        "caption": chart.caption,
        "svg": _data_url("image/svg+xml", [chart.content]),
        "csv": _data_url("text/csv", chart_csv(chart.data)),
    }


def _data_url(kind: str, pieces: Iterable[bytes]) -> str:
    return f"data:{kind};base64,{b64encode(b''.join(pieces)).decode()}"

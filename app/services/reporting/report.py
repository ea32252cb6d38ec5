"""The results as one HTML file that opens offline and prints well."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from ...core.words import Policy
from ...stats.bootstrap import RESAMPLES
from ...stats.significance import SEED
from ...store.database import now
from ...tables.write import as_csv
from ..access.user import User
from ..access.visibility import hidden_by
from ..cases.rows import case_ids
from ..cases.selection import Selection
from ..reviewing.assignments import progress
from ..study import Study
from . import results
from .results import Evaluation
from .templating import templates

if TYPE_CHECKING:
    from ...stats.chart import Chart

_MOST_PICTURES = 50
_SIGHTS = {
    "verdicts": "each other's verdicts",
    "methods": "the methods' names",
    "metrics": "the metrics",
    "suggestions": "verdicts suggested by overlap",
}


def report(
    study: Study,
    user: User,
    policy: Policy = "all",
    *,
    pictures: bool = False,
    of: Evaluation | None = None,
    name: str = "",
) -> str:
    """`pictures` adds the flagged cases' screenshots. A head scan can show a face."""
    state = of or results.evaluation(study, user)
    charts = dict(results.charts(study, state, policy, None))
    if maps := results.lesion_maps(study, state):
        charts["maps"] = maps
    metric = "dice" if state.cohort.has("dice") else "volume_mm3"
    flagged = case_ids(study, user, Selection(verdict="flagged", sort="worst")) if pictures else []
    return (
        templates()
        .get_template("report.html")
        .render(
            study=study.name,
            name=name,
            made_at=now(),
            policy=policy,
            headline=state.headline,
            tables=results.all_tables(study, state, policy),
            ranking=state.policies["all"]["ranking"],
            by_level=[state.by_level(policy, metric, fact) for fact in state.broad_groupings[:6]],
            agreement=results.agreement(study, user),
            charts={key: _embedded(chart) for key, chart in charts.items()},
            labels=state.cohort.labels,
            progress=progress(study, user),
            how=_how(study, state),
            pictures=dict(_screenshots(study, user, flagged[:_MOST_PICTURES])),
            flagged=len(flagged),
            style=(files("lesionqc.static") / "report.css").read_text("utf-8"),
        )
    )


def chart_csv(rows: list[dict[str, Any]]) -> Iterator[bytes]:
    return as_csv(list(rows[0]), rows)


def _how(study: Study, state: Evaluation) -> dict[str, Any]:
    """What the methods paragraph needs in order to be true to this run."""
    cohort, rules = state.cohort, study.setup().review
    hidden = hidden_by(rules.hide)
    return {
        "cases": len(cohort.cases),
        "compared": [cohort.label(at) for at in cohort.compared],
        "described": [
            cohort.label(at) for at in range(len(cohort.methods)) if at not in cohort.compared
        ],
        "scored": cohort.has("dice"),
        "reviewed": int((cohort.words["verdict"] != "").sum()),
        "masks": int((cohort.words["status"] != "missing").sum()),
        "resampled": sum(how in ("resampled", "transformed") for how in state.columns["alignment"]),
        "rules": rules,
        "decided": sum(map(bool, state.columns["decided"])),
        "hidden": [words for kind, words in _SIGHTS.items() if kind in hidden],
        "visible": [words for kind, words in _SIGHTS.items() if kind not in hidden],
        "resamples": RESAMPLES,
        "seed": SEED,
    }


def _embedded(chart: "Chart") -> dict[str, str]:
    return {
        "title": chart.title,
        "caption": chart.caption,
        "svg": _data_url("image/svg+xml", [chart.content]),
        "csv": _data_url("text/csv", chart_csv(chart.data)),
    }


def _screenshots(study: Study, user: User, ids: list[str]) -> Iterator[tuple[str, str]]:
    from ..cases.pictures import Look, screenshot

    for case in ids:
        yield case, _data_url("image/jpeg", [screenshot(study, user, case, Look(), "jpg")])


def _data_url(kind: str, pieces: Iterable[bytes]) -> str:
    return f"data:{kind};base64,{b64encode(b''.join(pieces)).decode()}"

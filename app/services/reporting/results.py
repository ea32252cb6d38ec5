"""The evaluation of a study as its reviews stand now."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ...core.case import CaseFiles
from ...core.errors import InputError, NotFoundError
from ...core.words import CORRECTED, METRICS, POLICIES, Policy
from ...pipeline.task import Roots
from ...stats import describing
from ...stats.agreement import GivenVerdict, reviewer_agreement
from ...stats.bootstrap import bootstrap
from ...stats.cohort import WORDS, Cohort
from ...stats.evaluation import Tables, headline, under_policy, whatever_the_policy
from ...stats.findings import Count, Findings
from ...store import cases, reviews
from ..access.user import User
from ..access.visibility import Sight
from ..preparation.recording import all_measurements
from ..preparation.watcher import in_chunks
from ..study import Study

if TYPE_CHECKING:
    from ...stats.chart import Chart, Encoding

T = TypeVar("T")

_OF_MASKS = (
    *("case", "method", "version", "detection", "agreement", "alignment", "decided"),
    *(*WORDS, *METRICS),
)
_OF_CASES = ("subject", "excluded", "expert_side", "in_template")
_MOST_LEVELS, _FEW_LEVELS = 40, 10


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One state of the study. Each part is worked out when it is first wanted."""

    cohort: Cohort
    columns: dict[str, tuple[Any, ...]]  # the mask rows behind it
    revision: str | None

    @cached_property
    def headline(self) -> str:
        return headline(self.cohort)

    @cached_property
    def general(self) -> Tables:
        return whatever_the_policy(self.cohort)

    @cached_property
    def policies(self) -> dict[Policy, Tables]:
        return {policy: under_policy(self.cohort, policy) for policy in POLICIES}

    @cached_property
    def groupings(self) -> list[str]:
        return [
            name for name in self.cohort.facts if 0 < len(self.cohort.levels(name)) <= _MOST_LEVELS
        ]

    @cached_property
    def broad_groupings(self) -> list[str]:
        """Those worth showing unasked: site, but not age in years."""
        return [name for name in self.groupings if len(self.cohort.levels(name)) <= _FEW_LEVELS]

    @cached_property
    def template_cases(self) -> list[str]:
        """Those that are in a standard space, and so can be laid over each other."""
        marks = zip(
            *(self.columns[name] for name in ("case", "in_template", "excluded")), strict=True
        )
        return list(
            dict.fromkeys(case for case, inside, excluded in marks if inside and not excluded)
        )

    def by_level(self, policy: Policy, metric: str, fact: str) -> Findings:
        if metric not in METRICS:
            raise InputError(f"metric {metric!r} is not known; use {', '.join(METRICS)}")
        if fact not in self.groupings:
            raise InputError(
                f"cases cannot be grouped by {fact!r}; use {', '.join(self.groupings)}"
            )
        return describing.by_level(self.cohort, policy, metric, fact)

    def inputs(self, policy: Policy) -> str:
        """Changes only if the slow results under this policy do, which most verdicts do not."""
        cohort = self.cohort
        parts = (
            cohort.cases,
            cohort.methods,
            cohort.compared,
            cohort.labels,
            cohort.subjects,
            policy,
        )
        arrays = (cohort.taken(policy), describing.misclassified(cohort), *cohort.values.values())
        digest = hashlib.sha256(repr((parts, list(cohort.facts.get("hemisphere", ())))).encode())
        for array in arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]


def evaluation(study: Study, user: User) -> Evaluation:
    Sight.of(study, user).require_visible("verdicts")
    revision = study.preference("revision")
    return study.results.get(revision, lambda: _evaluate(study, revision))


def agreement(study: Study, user: User) -> Tables:
    Sight.of(study, user).require_visible("verdicts")
    with study.db.read() as connection:
        opinions = reviews.all_opinions(connection)
    return reviewer_agreement(GivenVerdict(*row) for row in opinions)


def intervals(study: Study, now: Evaluation, policy: Policy) -> Tables:
    return _slowly(study, now.inputs(policy), bootstrap, now.cohort, policy)


def all_tables(study: Study, now: Evaluation, policy: Policy) -> Tables:
    return now.general | now.policies[policy] | intervals(study, now, policy)


def charts(
    study: Study, now: Evaluation, policy: Policy, link: str | None, encoding: "Encoding" = "svg"
) -> "dict[str, Chart]":
    how = policy, link, encoding
    return _slowly(study, (now.inputs(policy), *how), _draw_charts, now.cohort, *how)


def lesion_maps(study: Study, now: Evaluation, encoding: "Encoding" = "svg") -> "Chart | None":
    """Of every scored mask. It reads their files, so it takes a while."""
    files = []
    for chunk in in_chunks(now.template_cases):
        with study.db.read() as connection:
            files += [
                CaseFiles.from_json(row.files) for row in cases.get_many(connection, chunk).values()
            ]
    labels = {now.cohort.methods[at]: now.cohort.label(at) for at in now.cohort.compared}
    key = hashlib.sha256(
        pickle.dumps((now.template_cases, now.columns["version"], labels, encoding))
    ).digest()
    return _slowly(study, key, _draw_maps, files, study.roots, labels, encoding) if files else None


def cases_behind(study: Study, user: User, group: str) -> list[str]:
    """`group` is POLICY|TABLE|COLUMN|ROW, as the links on the results page spell it."""
    now = evaluation(study, user)
    named, key, column, row_name = (*group.split("|", 3), "", "", "")[:4]
    policy = next((policy for policy in POLICIES if policy == named), None)
    if policy is None:
        table = None
    elif key == "dice_histogram":
        table = describing.dice_histogram(now.cohort, policy)
    elif key.startswith("by:"):
        table = now.by_level(policy, *key.removeprefix("by:").partition(":")[::2])
    else:
        table = now.general.get(key) or now.policies[policy].get(key)
    for row in table.rows if table else ():
        if table and table.name_of(row) == row_name and isinstance(count := row.get(column), Count):
            return [now.cohort.cases[at] for at in np.flatnonzero(count.chosen)]
    raise NotFoundError("the results no longer have that count; open them again")


def _evaluate(study: Study, revision: str | None) -> Evaluation:
    methods = {method.key: method for method in study.setup().methods}
    names = (*_OF_MASKS, *_OF_CASES)
    rows = [row for row in all_measurements(study, *names) if row.method in methods]
    columns = dict.fromkeys(names, ()) | dict(zip(names, zip(*rows, strict=True), strict=False))
    with study.db.read() as connection:
        facts = {case: row.facts for case, row in cases.inventory(connection).items()}
    for case, side in zip(columns["case"], columns["expert_side"], strict=True):
        if side:  # the table of facts wins
            facts[case].setdefault("hemisphere", side)
    compared = {key: method.compared and key != CORRECTED for key, method in methods.items()}
    labels = {key: method.label for key, method in methods.items()}
    return Evaluation(Cohort.of_columns(columns, compared, facts, labels=labels), columns, revision)


def _slowly(study: Study, key: object, function: Callable[..., T], *arguments: object) -> T:
    """Once for the same inputs."""
    return study.slow_results.get(
        (function.__name__, key), lambda: study.helper.run(function, *arguments)
    )


def _draw_charts(
    cohort: Cohort, policy: Policy, link: str | None, encoding: "Encoding"
) -> "dict[str, Chart]":
    from ...stats import figures

    return figures.charts(cohort, policy, link, encoding)


def _draw_maps(
    files: list[CaseFiles], roots: Roots, labels: dict[str, str], encoding: "Encoding"
) -> "Chart | None":
    from ...pipeline.load import masks_in_space
    from ...stats import maps

    compared = (
        replace(case, masks={key: own for key, own in case.masks.items() if key in labels})
        for case in files
    )
    masks = (masks_in_space(case, roots.locate) for case in compared)
    return maps.lesion_maps(masks, labels, encoding)

"""The evaluation of a study as its reviews stand now."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ...core.case import CaseFiles, Roots
from ...core.chunks import in_chunks
from ...core.errors import InputError, NotFoundError
from ...core.kinds import Method
from ...core.measurement import METRICS
from ...core.once import once_per_key
from ...core.words import EXPERT, POLICIES, Policy
from ...pipeline.stages import TO_THE_MAP
from ...stats import describing
from ...stats.agreement import reviewer_agreement
from ...stats.bootstrap import bootstrap
from ...stats.cohort import WORDS, Cohort
from ...stats.evaluation import Tables, headline, under_policy, whatever_the_policy
from ...stats.findings import Count, Findings
from ...store import cases, measurements, reviews, values
from ...store.database import Database
from ...store.derived import Case, CaseMask
from ..access.user import User
from ..access.visibility import Visibility
from ..cohort.overview import CohortOverview
from ..cohort.standard_masks import StandardMasks
from ..preparation.cache import anatomy_path
from ..preparation.workers import FigureProcess

if TYPE_CHECKING:
    from ...stats.chart import Chart, Encoding

T = TypeVar("T")

_OF_MASKS = (
    *("case", "method", "version", "detection", "agreement", "alignment", "decided"),
    *(*WORDS, *METRICS),
)
_OF_CASES = ("subject", "excluded", "expert_side", "in_template", "placement")
_MOST_LEVELS, _FEW_LEVELS = 40, 10


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One state of the study. Each part is worked out when it is first wanted."""

    cohort: Cohort
    columns: dict[str, tuple[Any, ...]]  # the mask rows behind it
    methods: list[Method]
    territory_from: str = ""  # an atlas, where the facts give none

    @cached_property
    def headline(self) -> str:
        return headline(self.cohort)

    @cached_property
    def general(self) -> Tables:
        tables = whatever_the_policy(self.cohort)
        if self.territory_from:
            region = f"the region of {self.territory_from} that holds most of the expert's mask"
            tables["best_worst"].say(f"A case's territory is {region}, on either side.")
            known = np.count_nonzero(self.cohort.facts["territory"])
            tables["best_worst"].say(f"It is known for the {known:,} cases in standard space.")
        return tables

    @cached_property
    def policies(self) -> dict[Policy, Tables]:
        return {policy: under_policy(self.cohort, policy) for policy in POLICIES}

    @cached_property
    def groupings(self) -> list[str]:
        return [
            name
            for name in self.cohort.facts
            if not name.endswith("_seconds") and 0 < len(self.cohort.levels(name)) <= _MOST_LEVELS
        ]

    @cached_property
    def broad_groupings(self) -> list[str]:
        """Those worth showing unasked: site, but not age in years."""
        return [name for name in self.groupings if len(self.cohort.levels(name)) <= _FEW_LEVELS]

    @property
    def main_metric(self) -> str:
        return "dice" if self.cohort.has("dice") else "volume_mm3"

    def mapped(self, policy: Policy) -> dict[str, list[str]]:
        """Return the compared methods that a policy takes, in each case in standard space."""
        cohort = self.cohort
        places = zip(
            *(self.columns[name] for name in ("case", "placement", "in_template")), strict=True
        )
        inside = {
            case: how == "placed" or (how == "waiting" and there) for case, how, there in places
        }
        taken = {
            case: [cohort.methods[at] for at in cohort.compared if row[at]]
            for case, row in zip(cohort.cases, cohort.taken(policy), strict=True)
            if inside[case]
        }
        return {case: methods for case, methods in taken.items() if methods}

    def by_facts(self, policy: Policy) -> list[Findings]:
        return [self.by_level(policy, self.main_metric, fact) for fact in self.broad_groupings[:6]]

    def by_level(self, policy: Policy, metric: str, fact: str) -> Findings:
        if metric not in METRICS:
            raise InputError(f"metric {metric!r} is not known; use {', '.join(METRICS)}")
        if fact not in self.groupings:
            raise InputError(
                f"cases cannot be grouped by {fact!r}; use {', '.join(self.groupings)}"
            )
        return describing.by_level(self.cohort, policy, metric, fact)

    def inputs(self, policy: Policy) -> str:
        """Return a key that changes only if the slow results do, which most verdicts do not."""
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
        self._evaluations, self._slow_results = once_per_key(1), once_per_key(16)

    def evaluation(self, user: User) -> Evaluation:
        with self._db.read() as session:
            visibility, generation = Visibility.of(session, user), values.GENERATION.get(session)
        visibility.require("verdicts")
        return self._evaluations(generation, lambda: self._evaluate(visibility.setup.methods))

    def agreement(self, user: User) -> Tables:
        with self._db.read() as session:
            Visibility.of(session, user).require("verdicts")
            given = reviews.given_verdicts(session)
        return reviewer_agreement(given)

    def intervals(self, now: Evaluation, policy: Policy) -> Tables:
        return self._slowly(now.inputs(policy), bootstrap, now.cohort, policy)

    def all_tables(self, now: Evaluation, policy: Policy) -> Tables:
        return now.general | now.policies[policy] | self.intervals(now, policy)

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
        mapped, files = now.mapped(policy), []
        for chunk in in_chunks(list(mapped)):
            with self._db.read() as session:
                found, masks = cases.get_many(session, chunk), cases.masks_of(session, chunk)
            files += [
                self._to_map(case, {key: masks[case.id][key] for key in mapped[case.id]})
                for case in found.values()
                if case.files.masks.keys() >= set(mapped[case.id])
            ]
        labels = {now.cohort.methods[at]: now.cohort.label(at) for at in now.cohort.compared}
        key = hashlib.sha256(repr((files, now.columns["version"], labels, encoding)).encode())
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
            table = now.general.get(key) or now.policies[policy].get(key)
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

    def _evaluate(self, methods: list[Method]) -> Evaluation:
        keys = [method.key for method in methods]
        columns = measurements.as_columns(self._db, *_OF_MASKS, *_OF_CASES, methods=keys)
        with self._db.read() as session:
            facts = {case: row.facts for case, row in cases.inventory(session).items()}
            detected = [method.key for method in methods if method.kind == "detected"]
            seconds = (
                cases.seconds_in(session, [own.name for own in TO_THE_MAP]) if detected else {}
            )
        made = zip(columns["case"], columns["method"], columns["version"], strict=True)
        for case, method, version in made:
            if version and method in detected and case in seconds:
                facts[case].setdefault(f"{method.casefold()}_seconds", f"{seconds[case]:.1f}")
        for case, side in zip(columns["case"], columns["expert_side"], strict=True):
            if side:  # the table of facts wins
                facts[case].setdefault("hemisphere", side)
        atlas, territories = "", dict[str, str]()
        if not any("territory" in known for known in facts.values()):
            atlas, territories = self._overview.territories()
        for case in territories.keys() & facts.keys():
            facts[case]["territory"] = territories[case]
        compared = {method.key: method.compared for method in methods}
        labels = {method.key: method.label for method in methods}
        return Evaluation(
            Cohort.of_columns(columns, compared, facts, labels=labels),
            columns,
            methods,
            atlas if territories else "",
        )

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
    from ...pipeline.load import masks_in_space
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

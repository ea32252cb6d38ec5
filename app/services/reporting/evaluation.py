"""One state of the study as matrices, and bringing it up to date after verdicts."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ...core.anatomy import Placement
from ...core.errors import InputError
from ...core.kinds import Method
from ...core.measurement import METRICS, Agreement
from ...core.review import StandingVerdict
from ...core.words import LESION_SIZES, Alignment, ExclusionReason, Policy, Status, Verdict
from ...pipeline.stages import TO_THE_MAP
from ...stats import describing
from ...stats.cohort import Array, Cohort
from ...stats.evaluation import Tables, headline, under_policy, whatever_the_policy
from ...stats.experts import expert_tables
from ...stats.findings import Findings
from ...store import cases, measurements
from ...store.database import Database

_MOST_LEVELS, _FEW_LEVELS = 40, 10


class _StoredMask(NamedTuple):
    """What the results need of a mask and its case, beside its metrics."""

    case: str
    method: str
    version: str | None
    status: Status
    suggestion: Verdict | None
    verdict: StandingVerdict | None
    decided: bool
    alignment: Alignment | None
    detection: list[list[int]] | None
    agreement: dict[str, float] | None
    subject: str
    excluded: ExclusionReason | None
    expert_side: str | None
    in_template: bool | None
    placement: Placement


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One state of the study. Each part is worked out when it is first wanted."""

    cohort: Cohort
    columns: dict[str, Array]  # the mask rows behind it, in which an undefined metric is NaN
    methods: list[Method]
    in_standard_space: Array  # by case
    agreements: dict[str, list[Agreement]]
    territory_from: str = ""  # an atlas, where the facts give none
    _tables: dict[Policy, Tables] = field(default_factory=dict)

    def after(self, verdicts: Sequence[tuple[str, str, str | None, bool]]) -> Self:
        """Return it with some masks' new verdicts, and whether a lead decided them."""
        cohort, columns = self.cohort, self.columns
        rows, places = cohort.remembered("places", "all", self._places)
        matrix, changed = (
            cohort.words["verdict"].copy(),
            {n: columns[n].copy() for n in ("verdict", "decided")},
        )
        for case, method, verdict, decided in verdicts:
            if case in places and method in cohort.methods:
                cell = places[case], cohort.methods.index(method)
                matrix[cell] = verdict or ""
                changed["verdict"][rows[cell]], changed["decided"][rows[cell]] = verdict, decided
        return replace(
            self, cohort=cohort.with_verdicts(matrix), columns=columns | changed, _tables={}
        )

    def _places(self) -> tuple[Array, dict[str, int]]:
        """Return each mask's entry in the columns, and each case's row in the cohort."""
        cohort = self.cohort
        places, rows = (
            {case: at for at, case in enumerate(cohort.cases)},
            np.zeros(cohort.scored.shape, int),
        )
        for at, (case, method) in enumerate(
            zip(self.columns["case"], self.columns["method"], strict=True)
        ):
            rows[places[case], cohort.methods.index(method)] = at
        return rows, places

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
        return tables | self.cohort.remembered(
            "experts", "all", lambda: expert_tables(self.cohort, self.agreements)
        )

    def under(self, policy: Policy) -> Tables:
        if policy not in self._tables:
            self._tables[policy] = under_policy(self.cohort, policy)
        return self._tables[policy]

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
    def measured(self) -> list[str]:
        return list(filter(self.cohort.has, METRICS))

    @property
    def main_metric(self) -> str:
        return "dice" if self.cohort.has("dice") else "volume_mm3"

    def mapped(self, policy: Policy) -> Array:
        """Return, by case and method, the compared masks in standard space that a policy takes."""
        is_compared = np.isin(np.arange(len(self.cohort.methods)), self.cohort.compared)
        return np.asarray(self.cohort.taken(policy) & is_compared & self.in_standard_space[:, None])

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


def read_evaluation(
    db: Database, methods: list[Method], territories: Callable[[], tuple[str, dict[str, str]]]
) -> Evaluation:
    columns = _read_columns(db, [method.key for method in methods])
    detected = [method.key for method in methods if method.kind == "detected"]
    with db.read() as session:
        facts = {case: row.facts for case, row in cases.inventory(session).items()}
        seconds = cases.seconds_in(session, [own.name for own in TO_THE_MAP]) if detected else {}
        agreements = measurements.agreements(session)
    for case, method, version, side in zip(
        *(columns[name] for name in ("case", "method", "version", "expert_side")), strict=True
    ):
        if version and method in detected and case in seconds:
            facts[case].setdefault(f"{method.casefold()}_seconds", f"{seconds[case]:.1f}")
        if side:  # the table of facts wins
            facts[case].setdefault("hemisphere", side)
    atlas, found = ("", {}) if any("territory" in own for own in facts.values()) else territories()
    for case in found.keys() & facts.keys():
        facts[case]["territory"] = found[case]
    compared = {method.key: method.compared for method in methods}
    labels = {method.key: method.label for method in methods}
    cohort = Cohort.of_columns(columns, compared, facts, labels=labels)
    placement = columns["placement"]
    is_placed = (placement == "placed") | (
        (placement == "waiting") & columns["in_template"].astype(bool)
    )
    inside = set(columns["case"][is_placed])
    in_standard_space = np.array([case in inside for case in cohort.cases], bool)
    kept = {name: own for name, own in columns.items() if name not in ("detection", "agreement")}
    return Evaluation(cohort, kept, methods, in_standard_space, agreements, atlas if found else "")


def _read_columns(db: Database, methods: list[str]) -> dict[str, Array]:
    """Return an array for each field of `_StoredMask` and each metric, with an entry per mask.

    It goes a few cases at a time, as Python's own objects would take ten times the memory.
    """
    chunks = [_as_columns([], [], methods)]
    for masks, metrics in measurements.with_metrics(db, _StoredMask, methods):
        chunks.append(_as_columns(masks, metrics, methods))
    return {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in [*chunks[0]]}


def _as_columns(
    masks: Sequence[_StoredMask], metrics: Sequence[Sequence[float | None]], methods: list[str]
) -> dict[str, Array]:
    """Return n masks as arrays of shape (n,), but for two.

    `detection` has shape (n, 2, size classes), and `agreement` has shape (n, methods).
    """
    no_lesions = [[0] * len(LESION_SIZES)] * 2
    detection = [mask.detection or no_lesions for mask in masks]
    agreement = [[(mask.agreement or {}).get(method) for method in methods] for mask in masks]
    columns = {
        "detection": np.array(detection, np.int32).reshape(-1, 2, len(LESION_SIZES)),
        "agreement": np.array(agreement, float).reshape(len(masks), len(methods)),
    }
    columns |= zip(METRICS, np.array(metrics, float).reshape(-1, len(METRICS)).T, strict=True)
    for index, name in enumerate(_StoredMask._fields):
        if name not in columns:
            cells = (mask[index] for mask in masks)
            shared = [sys.intern(cell) if isinstance(cell, str) else cell for cell in cells]
            columns[name] = np.array(shared, object)
    return columns

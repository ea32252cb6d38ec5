"""A study's masks at one moment as matrices, and the tables that follow from them."""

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
from ...stats.evaluation import Tables, headline, under_policy, whatever_the_policy
from ...stats.experts import expert_tables
from ...stats.findings import Findings
from ...stats.score_table import Array, ScoreTable
from ...store import cases, measurements
from ...store.database import Database

_MAX_LEVELS = 40  # of a fact by which cases can be grouped
_MAX_BROAD_LEVELS = 10  # of a fact that is shown unasked
_MAX_FACTS_IN_REPORT = 6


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
    """A study's results at one moment. Each part is worked out when it is first wanted."""

    scores: ScoreTable
    columns: dict[str, Array]  # the mask rows behind it, in which an undefined metric is NaN
    methods: list[Method]
    in_standard_space: Array  # by case
    agreements: dict[str, list[Agreement]]
    territory_atlas: str = ""  # the atlas that gave the territories, if no fact did
    _tables: dict[Policy, Tables] = field(default_factory=dict)

    def with_verdicts(self, changes: Sequence[tuple[str, str, str | None, bool]]) -> Self:
        """Return a copy with new verdicts: each a case, method, verdict and whether decided."""
        scores = self.scores
        mask_indices, case_rows = scores.remembered("indices", "all", self._indices)
        verdicts = scores.words["verdict"].copy()
        columns = {name: self.columns[name].copy() for name in ("verdict", "decided")}
        for case, method, verdict, decided in changes:
            if case in case_rows and method in scores.methods:
                cell = case_rows[case], scores.methods.index(method)
                verdicts[cell] = verdict or ""
                columns["verdict"][mask_indices[cell]] = verdict
                columns["decided"][mask_indices[cell]] = decided
        return replace(
            self, scores=scores.with_verdicts(verdicts), columns=self.columns | columns, _tables={}
        )

    def _indices(self) -> tuple[Array, dict[str, int]]:
        """Return each mask's index in `columns`, shape (cases, methods), and each case's row."""
        scores = self.scores
        case_rows = {case: row for row, case in enumerate(scores.cases)}
        mask_indices = np.zeros(scores.scored.shape, int)
        masks = zip(self.columns["case"], self.columns["method"], strict=True)
        for index, (case, method) in enumerate(masks):
            mask_indices[case_rows[case], scores.methods.index(method)] = index
        return mask_indices, case_rows

    @cached_property
    def headline(self) -> str:
        return headline(self.scores)

    @cached_property
    def general(self) -> Tables:
        """The tables that are the same under every policy."""
        tables = whatever_the_policy(self.scores)
        if self.territory_atlas:
            region = f"the region of {self.territory_atlas} that holds most of the expert's mask"
            tables["best_worst"].say(f"A case's territory is {region}, on either side.")
            placed_cases = np.count_nonzero(self.scores.facts["territory"])
            tables["best_worst"].say(
                f"It is known for the {placed_cases:,} cases in standard space."
            )
        return tables | self.scores.remembered(
            "experts", "all", lambda: expert_tables(self.scores, self.agreements)
        )

    def under(self, policy: Policy) -> Tables:
        """Return the tables that depend on a policy."""
        if policy not in self._tables:
            self._tables[policy] = under_policy(self.scores, policy)
        return self._tables[policy]

    @cached_property
    def groupings(self) -> list[str]:
        """The facts by which cases can be grouped."""
        return [
            name
            for name in self.scores.facts
            if not name.endswith("_seconds") and 0 < len(self.scores.levels(name)) <= _MAX_LEVELS
        ]

    @cached_property
    def broad_groupings(self) -> list[str]:
        """The groupings that are worth showing unasked: site, but not age in years."""
        return [
            name for name in self.groupings if len(self.scores.levels(name)) <= _MAX_BROAD_LEVELS
        ]

    @property
    def measured(self) -> list[str]:
        """The metrics that some mask has."""
        return list(filter(self.scores.has, METRICS))

    @property
    def main_metric(self) -> str:
        """Dice or, in a study without experts' masks, the volume."""
        return "dice" if self.scores.has("dice") else "volume_mm3"

    def mapped(self, policy: Policy) -> Array:
        """Return which masks go into the lesion maps, shape (cases, methods).

        They are the compared masks in standard space that the policy takes.
        """
        is_compared = np.isin(np.arange(len(self.scores.methods)), self.scores.compared)
        return np.asarray(
            self.scores.masks_under(policy) & is_compared & self.in_standard_space[:, None]
        )

    def by_facts(self, policy: Policy) -> list[Findings]:
        """Return a table of the main metric for each of the first few broad groupings."""
        return [
            self.by_level(policy, self.main_metric, fact)
            for fact in self.broad_groupings[:_MAX_FACTS_IN_REPORT]
        ]

    def by_level(self, policy: Policy, metric: str, fact: str) -> Findings:
        """Return a table of a metric at each level of a fact."""
        if metric not in METRICS:
            raise InputError(f"metric {metric!r} is not known; use {', '.join(METRICS)}")
        if fact not in self.groupings:
            raise InputError(
                f"cases cannot be grouped by {fact!r}; use {', '.join(self.groupings)}"
            )
        return describing.by_level(self.scores, policy, metric, fact)

    def inputs(self, policy: Policy) -> str:
        """Return a key that changes only if the slow results do, which most verdicts do not."""
        scores = self.scores
        names = (
            scores.cases,
            scores.methods,
            scores.compared,
            scores.labels,
            scores.subjects,
            policy,
        )
        arrays = (
            scores.masks_under(policy),
            describing.misclassified(scores),
            *scores.values.values(),
        )
        digest = hashlib.sha256(repr((names, list(scores.facts.get("hemisphere", ())))).encode())
        for array in arrays:
            digest.update(array.tobytes())
        return digest.hexdigest()[:16]


def read_evaluation(
    db: Database, methods: list[Method], territories: Callable[[], tuple[str, dict[str, str]]]
) -> Evaluation:
    """Return the evaluation of the stored masks.

    `territories` gives an atlas's name and each case's region. It is not called if a fact does.
    """
    columns = _read_columns(db, [method.key for method in methods])
    detectors = [method.key for method in methods if method.kind == "detected"]
    with db.read() as session:
        facts = {case: row.facts for case, row in cases.inventory(session).items()}
        stage_names = [stage.name for stage in TO_THE_MAP]
        seconds = cases.seconds_in(session, stage_names) if detectors else {}
        agreements = measurements.agreements(session)
    for case, method, version, side in zip(
        *(columns[name] for name in ("case", "method", "version", "expert_side")), strict=True
    ):
        if version and method in detectors and case in seconds:
            facts[case].setdefault(f"{method.casefold()}_seconds", f"{seconds[case]:.1f}")
        if side:  # the table of facts wins
            facts[case].setdefault("hemisphere", side)
    has_territories = any("territory" in case_facts for case_facts in facts.values())
    atlas_name, territory_by_case = ("", {}) if has_territories else territories()
    for case in territory_by_case.keys() & facts.keys():
        facts[case]["territory"] = territory_by_case[case]
    compared = {method.key: method.compared for method in methods}
    labels = {method.key: method.label for method in methods}
    scores = ScoreTable.of_columns(columns, compared, facts, labels=labels)
    placement = columns["placement"]
    is_placed = (placement == "placed") | (
        (placement == "waiting") & columns["in_template"].astype(bool)
    )
    placed_cases = set(columns["case"][is_placed])
    in_standard_space = np.array([case in placed_cases for case in scores.cases], bool)
    del columns["detection"], columns["agreement"]  # `scores` has them now
    territory_atlas = atlas_name if territory_by_case else ""
    return Evaluation(scores, columns, methods, in_standard_space, agreements, territory_atlas)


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
            interned_cells = [sys.intern(cell) if isinstance(cell, str) else cell for cell in cells]
            columns[name] = np.array(interned_cells, object)
    return columns

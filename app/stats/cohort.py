"""Mask rows as matrices, a row per case and a column per method, and what each policy takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.measurement import METRICS
from ..core.words import FLAGS, LESION_SIZES, NO_MASK, Policy

Array = NDArray[Any]

DISTANCES = tuple(name for name, metric in METRICS.items() if metric.is_distance)
TESTED = tuple(name for name, metric in METRICS.items() if metric.better)
RANKED = ("dice", "hd_mm", "assd_mm")  # the paper's overall rank is their mean
OF_THE_MASK_ALONE = ("lesions", "volume_mm3")
SIZES = ("small", "medium", "large")
WORDS = ("status", "suggestion", "verdict")


@dataclass(frozen=True, eq=False)
class Cohort:
    cases: list[str]
    methods: list[str]
    compared: list[int]
    words: dict[str, Array]  # status, suggestion and verdict; blank where there is none
    values: dict[str, Array]  # NaN where undefined
    subjects: list[str]
    excluded: Array
    facts: dict[str, Array]  # text by case
    labels: dict[str, str] = field(default_factory=dict)
    detection: Array | None = None  # case, method, found or all, size class
    agreement: Array | None = None  # case, method, method
    takes_every_row: bool = False  # a table from elsewhere has no states to wait for
    infinite: dict[str, Array] = field(default_factory=dict)  # by metric
    _paired: dict[Policy, Array] = field(default_factory=dict)

    @classmethod
    def of_columns(
        cls,
        columns: Mapping[str, Sequence[Any]],
        methods: Mapping[str, bool],  # whether each is compared
        facts: Mapping[str, Mapping[str, str]],  # by case
        **rest: Any,
    ) -> Self:
        """`columns` hold an entry per mask. Only `case` and `method` are needed."""
        case_at = {case: at for at, case in enumerate(dict.fromkeys(columns["case"]))}
        method_at = {method: at for at, method in enumerate(methods)}
        rows = np.array([case_at[case] for case in columns["case"]], int)
        place = rows, np.array([method_at[method] for method in columns["method"]], int)
        shape = len(case_at), len(methods)

        def matrix(values: Any, blank: Any, kind: Any, *depth: int) -> Array:
            filled = np.full((*shape, *depth), blank, kind)
            filled[place] = np.array(values, kind).reshape(len(rows), *depth)
            return filled

        def by_case(name: str) -> list[Any]:
            known = dict(zip(columns["case"], columns.get(name, ()), strict=False))
            return [known.get(case) for case in case_at]

        blank = [None] * len(rows)
        words = {
            name: matrix([w or "" for w in columns.get(name, blank)], "", "U13") for name in WORDS
        }
        words["status"][words["status"] == ""] = "missing"
        if "detection" in columns:
            none = [[0] * len(LESION_SIZES)] * 2
            counts = [counts or none for counts in columns["detection"]]
            rest["detection"] = matrix(counts, 0, int, 2, len(LESION_SIZES))
        if "agreement" in columns:
            dice = [[(own or {}).get(m) for m in methods] for own in columns["agreement"]]
            rest["agreement"] = matrix(dice, np.nan, float, len(methods))
        values = {
            name: matrix(columns[name], np.nan, float) for name in columns if name in _NUMBERS
        }
        # Some tools give an empty mask a distance of infinity.
        rest["infinite"] = {name: np.isinf(own) for name, own in values.items()}
        for own in values.values():
            own[np.isinf(own)] = np.nan
        names = dict.fromkeys(name for known in facts.values() for name in known)
        return cls(
            list(case_at),
            list(methods),
            [method_at[method] for method, compared in methods.items() if compared],
            words,
            values,
            [subject or case for case, subject in zip(case_at, by_case("subject"), strict=True)],
            np.array([bool(reason) for reason in by_case("excluded")], bool),
            {n: np.array([facts.get(c, {}).get(n, "") for c in case_at], object) for n in names},
            **rest,
        )

    def metric(self, name: str) -> Array:
        return self.values.get(name, np.full(self.scored.shape, np.nan))

    def has(self, name: str) -> bool:
        return name in self.values and not np.isnan(self.values[name]).all()

    def label(self, column: int) -> str:
        return self.labels.get(self.methods[column], self.methods[column])

    @cached_property
    def readable(self) -> Array:
        return np.asarray((self.words["status"] == "ok") & ~self.excluded[:, None])

    @cached_property
    def reviewable(self) -> Array:
        return np.asarray(~np.isin(self.words["status"], NO_MASK) & ~self.excluded[:, None])

    @cached_property
    def scored(self) -> Array:
        """Against an expert's mask, in a study that has any."""
        if self.takes_every_row or not self.has("dice"):
            return self.readable
        return np.asarray(self.readable & ~np.isnan(self.values["dice"]))

    @cached_property
    def flagged(self) -> Array:
        return np.isin(self.words["verdict"], FLAGS)

    @cached_property
    def outcome(self) -> Array:
        """The verdict where one stands, else the suggestion."""
        verdict = self.words["verdict"]
        return np.where(
            (verdict == "") | (verdict == "disputed"), self.words["suggestion"], verdict
        )

    @cached_property
    def any_empty(self) -> Array:
        return np.asarray((self.outcome[:, self.compared] == "empty").any(axis=1))

    @cached_property
    def all_misclassified(self) -> Array:
        """Of the compared masks that the case has."""
        there = self.readable[:, self.compared]
        wrong = (self.outcome[:, self.compared] == "misclassified") | ~there
        return np.asarray(wrong.all(axis=1) & there.any(axis=1))

    @cached_property
    def expert_volume(self) -> Array:
        return np.asarray(np.fmax.reduce(self.metric("expert_volume_mm3"), axis=1, initial=np.nan))

    def taken(self, policy: Policy, metric: str = "dice") -> Array:
        """Return the masks that a policy takes. A mask has a size even where there is no expert."""
        among = self.readable if metric in OF_THE_MASK_ALONE else self.scored
        if policy == "approved":
            return np.asarray(among & (self.words["verdict"] == "pass"))
        if policy == "paper":
            return np.asarray(among & ~(self.any_empty | self.all_misclassified)[:, None])
        return among

    def complete(self, policy: Policy) -> Array:
        """The cases in which every compared method is taken."""
        return np.asarray(self.taken(policy)[:, self.compared].all(axis=1) & bool(self.compared))

    def paired(self, policy: Policy) -> Array:
        if policy not in self._paired:
            self._paired[policy] = self.one_per_subject(self.complete(policy))
        return self._paired[policy]

    def one_per_subject(self, chosen: Array) -> Array:
        """Each subject's first: a person's scans are not independent."""
        rows = np.flatnonzero(chosen)[::-1].tolist()
        first = np.zeros(len(self.cases), bool)
        first[list({self.subjects[row]: row for row in rows}.values())] = True
        return first

    def contest(self, metric: str, policy: Policy) -> tuple[Array, Array]:
        """The cases that a test uses, and their values for the compared methods.

        On a distance, an empty mask is given a value that loses by more than any measured gap.
        """
        values = self.values[metric][:, self.compared]
        if metric in DISTANCES:
            empty = (self.metric("volume_mm3") == 0) | (self.words["suggestion"] == "empty")
            empty |= self.infinite.get(metric, False)
            lost = empty[:, self.compared] & np.isnan(values) & (self.expert_volume != 0)[:, None]
            values = np.where(lost, self.penalty(metric), values)
        used = self.paired(policy) & ~np.isnan(values).any(axis=1)
        return used, values[used]

    def worst_measured(self, metric: str) -> float:
        return float(np.fmax.reduce(self.values[metric], axis=None, initial=0))

    def penalty(self, metric: str) -> float:
        return 2 * self.worst_measured(metric) + 1

    def size_classes(self, among: Array) -> Array:
        """Cut at the 33rd and 67th percentile of the expert's volume, as in the paper."""
        known = among & ~np.isnan(self.expert_volume)
        classes = np.full(len(self.cases), "", object)
        if known.any():
            volumes = self.expert_volume[known]
            cuts = np.percentile(volumes, [33, 67])
            classes[known] = np.array(SIZES, object)[np.searchsorted(cuts, volumes)]
        return classes

    def levels(self, fact: str) -> list[str]:
        return sorted(set(self.facts[fact]) - {""})


_NUMBERS = {*METRICS, "run_time_s"}

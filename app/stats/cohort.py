"""Mask rows as matrices, a row per case and a column per method, and what each policy takes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..core.measurement import METRICS
from ..core.words import FLAGS, LESION_SIZES, NO_MASK, Policy

Array = NDArray[Any]
T = TypeVar("T")

DISTANCES = tuple(name for name, metric in METRICS.items() if metric.is_distance)
TESTED = tuple(name for name, metric in METRICS.items() if metric.better)
RANKED = ("dice", "hd_mm", "assd_mm")  # the paper's overall rank is their mean
ISLES = ("dice", "volume_error_mm3", "lesion_count_error", "lesion_f1_matched", "pr_auc")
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
    # Shared with the cohorts that differ from this one in their verdicts alone.
    _remembered: dict[Hashable, tuple[bytes, Any]] = field(default_factory=dict)

    @classmethod
    def of_columns(
        cls,
        columns: Mapping[str, Sequence[Any] | Array],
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
            rest["detection"] = matrix(columns["detection"], 0, np.int32, 2, len(LESION_SIZES))
        if "agreement" in columns:
            rest["agreement"] = matrix(columns["agreement"], np.nan, float, len(methods))
        values = {
            name: matrix(columns[name], np.nan, float) for name in columns if name in _NUMBERS
        }
        # Some tools give an empty mask a distance of infinity.
        rest["infinite"] = {name: np.isinf(own) for name, own in values.items()}
        for name, own in values.items():
            own[np.isinf(own)] = np.nan
            if name in METRICS and METRICS[name].is_error:
                np.abs(own, out=own)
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
        return self.values[name] if name in self.values else np.full(self.scored.shape, np.nan)

    def has(self, name: str) -> bool:
        return name in self._measured

    @cached_property
    def _measured(self) -> set[str]:
        return {name for name, own in self.values.items() if not np.isnan(own).all()}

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
        return self.remembered(
            "paired", policy, lambda: self.one_per_subject(self.complete(policy))
        )

    def remembered(self, name: Hashable, policy: Policy, make: Callable[[], T]) -> T:
        """Work something out again only if verdicts have changed which masks a policy takes."""
        key, last = self._keys.get(policy), self._remembered.get((name, policy))
        if key is None:
            taken = [self.taken(policy, metric) for metric in ("dice", OF_THE_MASK_ALONE[0])]
            key = self._keys[policy] = np.packbits(taken).tobytes()
        if last is None or last[0] != key:
            last = self._remembered[name, policy] = key, make()
        return cast(T, last[1])

    @cached_property
    def _keys(self) -> dict[Policy, bytes]:
        return {}

    def with_verdicts(self, verdicts: Array) -> Self:
        return replace(self, words=self.words | {"verdict": verdicts})

    @property
    def people(self) -> Array:
        """Each case's subject, as a number."""
        return self.remembered(
            "people", "all", lambda: np.unique(self.subjects, return_inverse=True)[1]
        )

    def methods_with(self, metric: str) -> list[str]:
        has = np.count_nonzero(self.scored & ~np.isnan(self.metric(metric)), axis=0)
        return [method for method, own in zip(self.methods, has, strict=True) if own]

    def one_per_subject(self, chosen: Array) -> Array:
        """Each subject's first: a person's scans are not independent."""
        rows, first = np.flatnonzero(chosen), np.zeros(len(self.cases), bool)
        first[rows[np.unique(self.people[rows], return_index=True)[1]]] = True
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
        return self.remembered(
            ("levels", fact), "all", lambda: sorted(set(self.facts[fact]) - {""})
        )


_NUMBERS = {*METRICS, "run_time_s"}

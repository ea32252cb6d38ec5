"""Every mask's metrics by case and method, and which masks each policy takes."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..core.measurement import METRICS
from ..core.words import DISPUTED, FLAGS, LESION_SIZES, NO_MASK, Policy

Array = NDArray[Any]
T = TypeVar("T")

DISTANCE_METRICS = tuple(name for name, metric in METRICS.items() if metric.is_distance)
TESTED = tuple(name for name, metric in METRICS.items() if metric.better)
RANKED_METRICS = ("dice", "hd_mm", "assd_mm")  # the paper's overall rank is their mean
ISLES_METRICS = ("dice", "volume_error_mm3", "lesion_count_error", "lesion_f1_matched", "pr_auc")
METRICS_WITHOUT_EXPERT = ("lesions", "volume_mm3")
SIZE_CLASSES = ("small", "medium", "large")
WORDS = ("status", "suggestion", "verdict")

_NUMBER_COLUMNS = {*METRICS, "run_time_s"}
_WORD_DTYPE = "U13"  # fits the longest word, "misclassified"
_SIZE_CUT_PERCENTILES = (33, 67)  # the paper's, which are not quite thirds


def direction_of(metric: str) -> int:
    """Return 1 if higher values of a tested metric are better, and -1 if lower ones are."""
    return 1 if METRICS[metric].better == "higher" else -1


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The metrics and verdicts of all masks, as matrices of shape (cases, methods).

    A `row` is an index into `cases`, and a `column` an index into `methods`. A set of masks is a
    boolean matrix of that shape, and a set of cases a boolean array of shape (cases,).
    """

    cases: list[str]
    methods: list[str]
    compared: list[int]  # the columns of the methods that are tested against each other
    words: dict[str, Array]  # status, suggestion and verdict; blank where there is none
    values: dict[str, Array]  # by metric; NaN where undefined
    subjects: list[str]  # of each case
    excluded: Array  # the cases that a person excluded
    facts: dict[str, Array]  # by name: text, shape (cases,)
    labels: dict[str, str] = field(default_factory=dict)  # by method
    # The expert's lesions that were found, and all of them: (cases, methods, 2, LESION_SIZES).
    detection: Array | None = None
    agreement: Array | None = None  # Dice between methods: (cases, methods, methods)
    takes_every_row: bool = False  # a table from elsewhere has no states to wait for
    was_infinite: dict[str, Array] = field(default_factory=dict)  # by metric; NaN in `values`
    # Shared with the tables that differ from this one in their verdicts alone.
    _cache: dict[Hashable, tuple[bytes, Any]] = field(default_factory=dict)

    @classmethod
    def of_columns(
        cls,
        columns: Mapping[str, Sequence[Any] | Array],
        methods: Mapping[str, bool],  # whether each is compared
        facts: Mapping[str, Mapping[str, str]],  # by case
        **fields: Any,
    ) -> Self:
        """Return the table of `columns`, each with a cell per mask.

        Only `case` and `method` are needed. `fields` go to the constructor.
        """
        row_of = {case: row for row, case in enumerate(dict.fromkeys(columns["case"]))}
        column_of = {method: column for column, method in enumerate(methods)}
        mask_rows = np.array([row_of[case] for case in columns["case"]], int)
        mask_columns = np.array([column_of[method] for method in columns["method"]], int)

        def as_matrix(cells: Any, blank: Any, dtype: Any, *cell_shape: int) -> Array:
            """Return a cell per mask as an array of shape (cases, methods, *cell_shape)."""
            matrix = np.full((len(row_of), len(methods), *cell_shape), blank, dtype)
            by_mask = np.array(cells, dtype).reshape(len(mask_rows), *cell_shape)
            matrix[mask_rows, mask_columns] = by_mask
            return matrix

        def by_case(name: str) -> list[Any]:
            cell_of = dict(zip(columns["case"], columns.get(name, ()), strict=False))
            return [cell_of.get(case) for case in row_of]

        blanks = [None] * len(mask_rows)
        words = {
            name: as_matrix([word or "" for word in columns.get(name, blanks)], "", _WORD_DTYPE)
            for name in WORDS
        }
        words["status"][words["status"] == ""] = "missing"
        if "detection" in columns:
            fields["detection"] = as_matrix(columns["detection"], 0, np.int32, 2, len(LESION_SIZES))
        if "agreement" in columns:
            fields["agreement"] = as_matrix(columns["agreement"], np.nan, float, len(methods))
        values = {
            name: as_matrix(columns[name], np.nan, float)
            for name in columns
            if name in _NUMBER_COLUMNS
        }
        # Some tools give an empty mask a distance of infinity.
        fields["was_infinite"] = {name: np.isinf(matrix) for name, matrix in values.items()}
        for name, matrix in values.items():
            matrix[np.isinf(matrix)] = np.nan
            if name in METRICS and METRICS[name].is_error:
                np.abs(matrix, out=matrix)
        fact_names = dict.fromkeys(name for case_facts in facts.values() for name in case_facts)
        subjects = zip(row_of, by_case("subject"), strict=True)
        return cls(
            cases=list(row_of),
            methods=list(methods),
            compared=[column_of[method] for method, is_compared in methods.items() if is_compared],
            words=words,
            values=values,
            subjects=[subject or case for case, subject in subjects],
            excluded=np.array([bool(reason) for reason in by_case("excluded")], bool),
            facts={
                name: np.array([facts.get(case, {}).get(name, "") for case in row_of], object)
                for name in fact_names
            },
            **fields,
        )

    def metric(self, name: str) -> Array:
        """Return a metric's values, shape (cases, methods): all NaN if the table lacks it."""
        return self.values[name] if name in self.values else np.full(self.scored.shape, np.nan)

    def has(self, metric: str) -> bool:
        """Whether any mask has a value of the metric."""
        return metric in self._measured_metrics

    @cached_property
    def _measured_metrics(self) -> set[str]:
        return {name for name, matrix in self.values.items() if not np.isnan(matrix).all()}

    def label(self, column: int) -> str:
        """Return a method's name as people read it."""
        return self.labels.get(self.methods[column], self.methods[column])

    @property
    def compared_methods(self) -> list[str]:
        """The keys of the methods in `compared`."""
        return [self.methods[column] for column in self.compared]

    @cached_property
    def readable(self) -> Array:
        """The masks whose status is ok, in cases that are not excluded."""
        return np.asarray((self.words["status"] == "ok") & ~self.excluded[:, None])

    @cached_property
    def reviewable(self) -> Array:
        """The masks that can have a verdict, in cases that are not excluded."""
        return np.asarray(~np.isin(self.words["status"], NO_MASK) & ~self.excluded[:, None])

    @cached_property
    def scored(self) -> Array:
        """The readable masks that have a Dice, or all readable ones in a study with no expert."""
        if self.takes_every_row or not self.has("dice"):
            return self.readable
        return np.asarray(self.readable & ~np.isnan(self.values["dice"]))

    @cached_property
    def flagged(self) -> Array:
        """The masks whose verdict is a flag."""
        return np.isin(self.words["verdict"], FLAGS)

    @cached_property
    def outcome(self) -> Array:
        """Each mask's verdict where one stands, else its suggestion; shape (cases, methods)."""
        verdicts = self.words["verdict"]
        is_undecided = (verdicts == "") | (verdicts == DISPUTED)
        return np.where(is_undecided, self.words["suggestion"], verdicts)

    @cached_property
    def any_empty(self) -> Array:
        """The cases in which a compared mask is empty."""
        return np.asarray((self.outcome[:, self.compared] == "empty").any(axis=1))

    @cached_property
    def all_misclassified(self) -> Array:
        """The cases that have compared masks, all of which are misclassified."""
        is_readable = self.readable[:, self.compared]
        is_misclassified = self.outcome[:, self.compared] == "misclassified"
        return np.asarray((is_misclassified | ~is_readable).all(axis=1) & is_readable.any(axis=1))

    @cached_property
    def expert_volume(self) -> Array:
        """The volume of each case's expert's mask, shape (cases,); NaN where there is none."""
        return np.asarray(np.fmax.reduce(self.metric("expert_volume_mm3"), axis=1, initial=np.nan))

    def masks_under(self, policy: Policy, metric: str = "dice") -> Array:
        """Return the masks that a policy takes. A mask has a size even where there is no expert."""
        candidates = self.readable if metric in METRICS_WITHOUT_EXPERT else self.scored
        if policy == "approved":
            return np.asarray(candidates & (self.words["verdict"] == "pass"))
        if policy == "paper":
            return np.asarray(candidates & ~(self.any_empty | self.all_misclassified)[:, None])
        return candidates

    def columns_under(self, policy: Policy) -> list[int]:
        """Return the columns of the methods of which a policy takes any mask."""
        return np.flatnonzero(self.masks_under(policy).any(axis=0)).tolist()

    def complete_cases(self, policy: Policy) -> Array:
        """Return the cases in which a policy takes every compared method."""
        return np.asarray(
            self.masks_under(policy)[:, self.compared].all(axis=1) & bool(self.compared)
        )

    def paired_cases(self, policy: Policy) -> Array:
        """Return the cases that paired tests may use: each subject's first complete one."""
        return self.remembered(
            "paired", policy, lambda: self.first_per_subject(self.complete_cases(policy))
        )

    def remembered(self, name: Hashable, policy: Policy, compute: Callable[[], T]) -> T:
        """Return `compute()`, cached until verdicts change which masks the policy takes."""
        key = self._cache_keys.get(policy)
        if key is None:
            masks = [
                self.masks_under(policy, metric) for metric in ("dice", METRICS_WITHOUT_EXPERT[0])
            ]
            key = self._cache_keys[policy] = np.packbits(masks).tobytes()
        keyed_answer = self._cache.get((name, policy))
        if keyed_answer is None or keyed_answer[0] != key:
            keyed_answer = self._cache[name, policy] = key, compute()
        return cast(T, keyed_answer[1])

    @cached_property
    def _cache_keys(self) -> dict[Policy, bytes]:
        """The masks that each policy takes, as bits. Not a field, which `replace` would share."""
        return {}

    def with_verdicts(self, verdicts: Array) -> Self:
        """Return the table with other verdicts, shape (cases, methods). It shares the cache."""
        return replace(self, words=self.words | {"verdict": verdicts})

    @property
    def subject_numbers(self) -> Array:
        """Each case's subject as a number from 0, shape (cases,)."""
        return self.remembered(
            "subject numbers", "all", lambda: np.unique(self.subjects, return_inverse=True)[1]
        )

    def methods_with(self, metric: str) -> list[str]:
        """Return the methods that have a value of the metric in any scored mask."""
        counts = np.count_nonzero(self.scored & ~np.isnan(self.metric(metric)), axis=0)
        return [method for method, count in zip(self.methods, counts, strict=True) if count]

    def first_per_subject(self, cases: Array) -> Array:
        """Return each subject's first among a set of cases: their scans are not independent."""
        rows = np.flatnonzero(cases)
        is_first = np.zeros(len(self.cases), bool)
        is_first[rows[np.unique(self.subject_numbers[rows], return_index=True)[1]]] = True
        return is_first

    def paired_values(self, metric: str, policy: Policy) -> tuple[Array, Array]:
        """Return the n cases that a test uses, and their values, shape (n, compared methods).

        On a distance, an empty mask is given a value that loses by more than any measured gap.
        """
        values = self.values[metric][:, self.compared]
        if metric in DISTANCE_METRICS:
            is_empty = (self.metric("volume_mm3") == 0) | (self.words["suggestion"] == "empty")
            is_empty |= self.was_infinite.get(metric, False)
            has_lesion = (self.expert_volume != 0)[:, None]
            is_total_miss = is_empty[:, self.compared] & np.isnan(values) & has_lesion
            values = np.where(is_total_miss, 2 * self.largest_measured(metric) + 1, values)
        cases = self.paired_cases(policy) & ~np.isnan(values).any(axis=1)
        return cases, values[cases]

    def largest_measured(self, metric: str) -> float:
        """Return a metric's largest value, or 0. Any larger one stands in for an empty mask."""
        return float(np.fmax.reduce(self.values[metric], axis=None, initial=0))

    def size_classes(self, cases: Array) -> Array:
        """Return each case's size class among a set of cases, or a blank; shape (cases,)."""
        has_volume = cases & ~np.isnan(self.expert_volume)
        classes = np.full(len(self.cases), "", object)
        if has_volume.any():
            volumes_mm3 = self.expert_volume[has_volume]
            indices = np.searchsorted(
                np.percentile(volumes_mm3, _SIZE_CUT_PERCENTILES), volumes_mm3
            )
            classes[has_volume] = np.array(SIZE_CLASSES, object)[indices]
        return classes

    def levels(self, fact: str) -> list[str]:
        """Return a fact's distinct values, sorted, without the blank."""
        return self.remembered(
            ("levels", fact), "all", lambda: sorted(set(self.facts[fact]) - {""})
        )

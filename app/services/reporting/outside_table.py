"""A table of mask rows from elsewhere, made ready for the same statistics as a study."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import InputError, TooLargeError
from ...core.kinds import OWN_METHODS
from ...core.limits import MAX_METHODS
from ...core.measurement import METRICS
from ...core.text import folded
from ...core.words import Policy
from ...stats.bootstrap import bootstrap
from ...stats.cohort import WORDS, Cohort
from ...stats.evaluation import Tables, headline, under_policy, whatever_the_policy
from ...tables.facts import read_facts
from ...tables.read import CASE_COLUMNS, Table, read_table_file
from ..cases.mask_row import COLUMNS

_SHARES = [name for name, metric in METRICS.items() if metric.is_share]
_SUMMARY = re.compile(
    r"(?:(?:mean|average|avg|mittelwert|moyenne|median?|sd|std|st(?:d|andard)?\.? ?dev(?:iation)?"
    r"|sem?|iqr|q[13]|min(?:imum)?|max(?:imum)?|(?:grand )?total|sum|overall|count|[257][05]%)"
    r"[\W_]*)+",
    re.I,
)
Tell = Callable[[str], object]
_NOT_EXCLUDED = ("", "no", "false", "0")


def _silently(message: str) -> None:
    pass


def evaluate_table(
    path: Path,
    policy: Policy,
    not_compared: Collection[str],
    *,
    with_intervals: bool,
    tell: Tell = _silently,
) -> tuple[str, Tables]:
    """The headline, and the tables that a study's results page would show."""
    cohort = cohort_of_table(path, not_compared, tell)
    general = whatever_the_policy(cohort)
    if not (cohort.outcome != "").any():
        if policy != "all":
            raise InputError(
                f"the policy {policy} needs a verdict or suggestion column in {path.name}"
            )
        del general["verdicts"], general["policies"]
    tables = under_policy(cohort, policy) | general
    return headline(cohort), tables | (bootstrap(cohort, policy) if with_intervals else {})


def cohort_of_table(
    path: Path, not_compared: Collection[str] = (), tell: Tell = _silently
) -> Cohort:
    """Every row that is not marked as excluded is taken, with whichever metrics it has."""
    table = read_table_file(path)
    case, method = table.require(CASE_COLUMNS), table.require(("method",))
    table.require(list(METRICS))
    summing = [line for line in table.rows if _SUMMARY.fullmatch(table.value(line, case))]
    if summing:
        named = ", ".join(dict.fromkeys(table.value(line, case) for line in summing))
        tell(f"The rows named {named} sum up the others, so they are left out.")
        table = replace(table, rows={n: row for n, row in table.rows.items() if n not in summing})
    if not table.rows:
        raise InputError(f"{table.name} has a header but no rows")
    columns: dict[str, list[Any]] = _keys(table, case, method)
    numbers = [name for name in (*METRICS, "run_time_s") if name in table.columns]
    for name in numbers:
        columns[name] = [_number(table, line, name) for line in table.rows]
    for name in WORDS:
        columns[name] = [folded(table.value(line, name)) for line in table.rows]
    for name in {"subject", "excluded"} & set(table.columns):
        columns[name] = [table.value(line, name) for line in table.rows]
    if "excluded" in columns:
        columns["excluded"] = [why.lower() not in _NOT_EXCLUDED for why in columns["excluded"]]
    columns["status"] = [status or "ok" for status in columns["status"]]

    methods = dict.fromkeys(columns["method"])
    if len(methods) > MAX_METHODS:
        raise TooLargeError(f"{table.name} has {len(methods)} methods; the limit is {MAX_METHODS}")
    for name in set(not_compared) - set(methods):
        raise InputError(f"{table.name} has no method {name}; it has {', '.join(methods)}")
    others = [name for name in table.columns if name not in (case, *COLUMNS, *numbers)]
    facts: dict[str, dict[str, str]] = {case: {} for case in columns["case"]}
    for name, values in read_facts(table, others).items():
        for owner, value in zip(columns["case"], values.values(), strict=True):
            facts[owner][name] = facts[owner].get(name) or value
    untested = {*not_compared, *(key for key, own in OWN_METHODS.items() if not own.compared)}
    compared = {name: name not in untested for name in methods}
    return Cohort.of_columns(columns, compared, facts, takes_every_row=True)


def _keys(table: Table, case: str, method: str) -> dict[str, list[str]]:
    spelling: dict[str, str] = {}
    lines: dict[tuple[str, str], int] = {}
    for line, row in table.rows.items():
        if not (row.get(case) and row.get(method)):
            raise InputError(f"{table.name}, line {line}: the case or the method is blank")
        mask = row[case], spelling.setdefault(folded(row[method]), row[method])
        if lines.setdefault(mask, line) != line:
            raise InputError(
                f"{table.name}: lines {lines[mask]} and {line} are both {mask[1]} in case {mask[0]}"
            )
    return {"case": [case for case, _ in lines], "method": [method for _, method in lines]}


def _number(table: Table, line: int, name: str) -> float | None:
    if table.value(line, name).lower() in ("inf", "infinity"):  # some tools' distance to nothing
        return math.inf
    value = table.number(line, name)
    if value is not None and name in METRICS and METRICS[name].is_error:
        value = abs(value)
    if value is not None and not 0 <= value <= (1 if name in _SHARES else 1e12):
        allowed = "between 0 and 1" if name in _SHARES else "0 or more"
        raise InputError(f"{table.name}, line {line}: {name} is {value:g}; it must be {allowed}")
    return value
